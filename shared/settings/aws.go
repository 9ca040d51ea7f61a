package settings

import (
	"fmt"
	"net/mail"
	"regexp"
	"strconv"
	"time"
)

// AWS shapes the stack. `topk serve` ignores it.
type AWS struct {
	// Shards is a number, or "on-demand".
	Shards string `yaml:"shards"`
	// OnDestroy is "retain" or "delete": what happens to the table and the archive when the stack goes.
	OnDestroy string   `yaml:"on_destroy"`
	Throttle  Throttle `yaml:"throttle"`
	MemoryMB  Memory   `yaml:"memory_mb"`
	Zones     Zones    `yaml:"zones,omitempty"`
	Domain    Domain   `yaml:"domain,omitempty"`
	Alarms    Alarms   `yaml:"alarms,omitempty"`
	Archive   Archive  `yaml:"archive"`
	// CDN adds a CloudFront distribution, which caches public lists and serves them while the API fails.
	CDN bool `yaml:"cdn,omitempty"`
	// Aggregators is how many functions share the lanes. Zero means one.
	Aggregators int   `yaml:"aggregators,omitempty"`
	Adopt       Adopt `yaml:"adopt,omitempty"`
}

// MaxAggregators is as many as the tick function's environment has room for the queues of.
const MaxAggregators = 24

// Throttle caps requests at the gateway. Events and queries each get this much, so neither starves the other.
type Throttle struct {
	// Rate is in requests a second.
	Rate  int `yaml:"rate"`
	Burst int `yaml:"burst"`
}

// Memory sizes the functions. Lambda gives CPU in proportion: one core at 1,769 MB.
type Memory struct {
	Ingest     int `yaml:"ingest"`
	Consumer   int `yaml:"consumer"`
	Aggregator int `yaml:"aggregator"`
	Reader     int `yaml:"reader"`
	// Max caps every function, including those with no setting of their own. Zero means no cap.
	Max int `yaml:"max,omitempty"`
}

// Zones names the Availability Zones of the stack's two subnets. The zero value takes the Region's first two.
type Zones [2]string

// IsZero reports whether no zone is named.
func (z Zones) IsZero() bool { return z == Zones{} }

// UnmarshalYAML reads a list of two names.
func (z *Zones) UnmarshalYAML(unmarshal func(any) error) error {
	var names []string
	if err := unmarshal(&names); err != nil {
		return err
	}
	if len(names) != 0 && len(names) != len(z) {
		return fmt.Errorf("aws.zones is %v; it must name two zones, such as [us-east-1a, us-east-1b]", names)
	}
	copy(z[:], names)
	return nil
}

// Domain serves the API under a name of your own.
type Domain struct {
	Name string `yaml:"name,omitempty"`
	// CertificateARN is an issued ACM certificate for Name, in the stack's Region.
	CertificateARN string `yaml:"certificate_arn,omitempty"`
	// HostedZoneID, when set, is the Route 53 zone in which the stack makes the DNS record.
	HostedZoneID string `yaml:"hosted_zone_id,omitempty"`
}

// Alarms says where alarm notifications go.
type Alarms struct {
	// Email is subscribed to the topic.
	Email string `yaml:"email,omitempty"`
	// TopicARN is an SNS topic to use in place of a new one.
	TopicARN string `yaml:"topic_arn,omitempty"`
}

// Archive shapes the Parquet archive and its audit.
type Archive struct {
	// Keep is how long events stay, in whole days. Zero leaves that to [Settings.Archive].
	Keep Duration `yaml:"keep,omitempty"`
	// ScanLimitGB stops any one Athena query that reads more.
	ScanLimitGB int `yaml:"scan_limit_gb"`
	// FirstDay, as 2026-12-01, is the earliest day of arrival that queries look at.
	FirstDay string `yaml:"first_day"`
	// MinRecall is the audit's recall, from 0 to 1, under which an alarm fires. Zero turns that alarm off.
	MinRecall float64 `yaml:"min_recall"`
}

// The throttle is under the smallest default account quota of any Region, 2,500 and 1,250, which a stage may not exceed.
func defaultAWS() AWS {
	return AWS{
		Shards:    "1",
		OnDestroy: "retain",
		Throttle:  Throttle{Rate: 2000, Burst: 1000},
		MemoryMB:  Memory{Ingest: 512, Consumer: 512, Aggregator: 1769, Reader: 1024},
		Archive:   Archive{ScanLimitGB: 1000, FirstDay: "2026-12-01", MinRecall: 0.9},
	}
}

// ShardCount is the number of provisioned shards, or 0 for an on-demand stream.
func (a AWS) ShardCount() int {
	n, _ := strconv.Atoi(a.Shards)
	return n
}

var (
	hostName       = regexp.MustCompile(`^([a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?\.)+[a-z][a-z0-9-]{0,61}[a-z0-9]$`)
	certificateARN = regexp.MustCompile(`^arn:aws[a-z-]*:acm:[a-z0-9-]+:\d{12}:certificate/[\w-]+$`)
	zoneName       = regexp.MustCompile(`^[a-z]+(-[a-z]+)+-\d+[a-z]$`)
	hostedZoneID   = regexp.MustCompile(`^Z[A-Z0-9]{1,31}$`)
	topicARN       = regexp.MustCompile(`^arn:aws[a-z-]*:sns:[a-z0-9-]+:\d{12}:[\w-]{1,256}$`)
)

func (a AWS) validate(p *problems) {
	p.need(a.Shards == "on-demand" || a.ShardCount() >= 1 && a.ShardCount() <= 10_000,
		"aws.shards is %q; it must be a whole number from 1 to 10000, or on-demand", a.Shards)
	p.need(a.OnDestroy == "retain" || a.OnDestroy == "delete", "aws.on_destroy is %q; it must be retain or delete", a.OnDestroy)
	p.need(a.Throttle.Rate >= 1, "aws.throttle.rate is %d; it must be at least 1 request a second", a.Throttle.Rate)
	p.need(a.Throttle.Burst >= 1, "aws.throttle.burst is %d; it must be at least 1 request", a.Throttle.Burst)
	p.need(a.Aggregators >= 0 && a.Aggregators <= MaxAggregators, "aws.aggregators is %d; it must be from 1 to %d", a.Aggregators, MaxAggregators)
	a.MemoryMB.validate(p)
	a.Zones.validate(p)
	a.Domain.validate(p)
	a.Alarms.validate(p)
	a.Archive.validate(p)
	a.Adopt.validate(p, a.OnDestroy)
}

func (a Archive) validate(p *problems) {
	validateKeep(p, "aws.archive.keep", a.Keep)
	p.need(a.ScanLimitGB >= 1 && a.ScanLimitGB <= 1_000_000,
		"aws.archive.scan_limit_gb is %d; it must be from 1 to 1000000", a.ScanLimitGB)
	_, err := time.Parse(time.DateOnly, a.FirstDay)
	p.need(err == nil, "aws.archive.first_day is %q; it must be a date such as 2026-12-01", a.FirstDay)
	p.need(a.MinRecall >= 0 && a.MinRecall <= 1, "aws.archive.min_recall is %v; it must be from 0 to 1", a.MinRecall)
}

func (m Memory) validate(p *problems) {
	for i, size := range []int{m.Ingest, m.Consumer, m.Aggregator, m.Reader} {
		name := []string{"ingest", "consumer", "aggregator", "reader"}[i]
		p.need(size >= 256 && size <= 10240, "aws.memory_mb.%s is %d; it must be from 256 to 10240", name, size)
	}
	p.need(m.Max == 0 || m.Max >= 512 && m.Max <= 10240, "aws.memory_mb.max is %d; it must be from 512 to 10240, or be left out", m.Max)
}

func (z Zones) validate(p *problems) {
	p.need(z.IsZero() || zoneName.MatchString(z[0]) && zoneName.MatchString(z[1]) && z[0] != z[1],
		"aws.zones is %v; it must be the names of two different zones, such as [us-east-1a, us-east-1b], and not their ids", z)
}

func (d Domain) validate(p *problems) {
	if d == (Domain{}) {
		return
	}
	p.need(hostName.MatchString(d.Name) && len(d.Name) <= 253,
		"aws.domain.name is %q; it must be a lower-case host name with no scheme or path, such as topk.example.com", d.Name)
	p.need(certificateARN.MatchString(d.CertificateARN),
		"aws.domain.certificate_arn is %q; it must be the ARN of an ACM certificate for that name, in the stack's Region", d.CertificateARN)
	p.need(d.HostedZoneID == "" || hostedZoneID.MatchString(d.HostedZoneID),
		"aws.domain.hosted_zone_id is %q; it must be a Route 53 zone's id, such as Z0123456789ABCDEFGHIJ, not its name", d.HostedZoneID)
}

func (a Alarms) validate(p *problems) {
	address, err := mail.ParseAddress(a.Email)
	p.need(a.Email == "" || err == nil && address.Address == a.Email,
		"aws.alarms.email is %q; it must be one bare address, such as ops@example.com", a.Email)
	p.need(a.TopicARN == "" || topicARN.MatchString(a.TopicARN),
		"aws.alarms.topic_arn is %q; it must be the ARN of a standard SNS topic", a.TopicARN)
}
