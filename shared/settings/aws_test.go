package settings_test

import (
	"strings"
	"testing"

	"github.com/topk/topk/shared/settings"
)

func TestAWSShardCount(t *testing.T) {
	for text, want := range map[string]int{"{}": 1, "{shards: 20}": 20, `{shards: "3"}`: 3, "{shards: on-demand}": 0} {
		s, err := settings.Parse([]byte("aws: " + text))
		if err != nil || s.AWS.ShardCount() != want {
			t.Errorf("%s: %d shards, %v; want %d", text, s.AWS.ShardCount(), err, want)
		}
	}
}

func TestAWSSurvivesARoundTrip(t *testing.T) {
	first, err := settings.Parse([]byte(`
aws:
  throttle: {rate: 9000}
  memory_mb: {aggregator: 3008, max: 512}
  zones: [us-gov-west-1a, us-gov-west-1c]
  domain: {name: topk.example.com, certificate_arn: "arn:aws:acm:eu-west-1:123456789012:certificate/ab-12", hosted_zone_id: Z123}
  alarms: {email: ops+topk@example.com, topic_arn: "arn:aws:sns:eu-west-1:123456789012:pager"}
  archive: {keep: 400d, first_day: 2027-03-01}
`))
	if err != nil {
		t.Fatal(err)
	}
	if first.AWS.Throttle != (settings.Throttle{Rate: 9000, Burst: 1000}) {
		t.Errorf("throttle = %+v; want the given rate and the default burst", first.AWS.Throttle)
	}
	text, err := first.YAML()
	if err != nil {
		t.Fatal(err)
	}
	if second, err := settings.Parse(text); err != nil || second.AWS != first.AWS {
		t.Errorf("read back %+v, %v; want %+v", second.AWS, err, first.AWS)
	}
}

func TestAWSMistakesAreNamed(t *testing.T) {
	for text, key := range map[string]string{
		"shards: 0":                   "shards",
		"shards: -2":                  "shards",
		"shards: 1.5":                 "shards",
		"shards: 10001":               "shards",
		"shards: ondemand":            "shards",
		"aggregators: -1":             "aggregators",
		"aggregators: 5":              "aggregators",
		"aggregators: 25":             "aggregators",
		"on_destroy: destroy":         "on_destroy",
		"throttle: {rate: 0}":         "throttle.rate",
		"throttle: {burst: 0}":        "throttle.burst",
		"memory_mb: {reader: 64}":     "memory_mb.reader",
		"memory_mb: {max: 256}":       "memory_mb.max",
		"zones: [us-east-1a]":         "zones",
		"zones: [use1-az1, use1-az2]": "zones",
		"domain: {name: example.com}": "domain.certificate_arn",
		"archive: {keep: 36h}":        "archive.keep",
		"archive: {scan_limit_gb: 0}": "archive.scan_limit_gb",
		"archive: {first_day: May}":   "archive.first_day",
		"archive: {min_recall: 90}":   "archive.min_recall",
		"alarms: {topic_arn: pager}":  "alarms.topic_arn",
		"alarms: {mail: a@b.example}": "alarms.mail",

		"zones: [us-east-1a, us-east-1a]":             "zones",
		`domain: {name: "https://example.com"}`:       "domain.name",
		"domain: {hosted_zone_id: example.com}":       "domain.hosted_zone_id",
		`alarms: {email: "Ops <ops@example.com>"}`:    "alarms.email",
		`alarms: {email: "a@b.example, c@d.example"}`: "alarms.email",
	} {
		if _, err := settings.Parse([]byte("aws: {" + text + "}")); err == nil || !strings.Contains(err.Error(), "aws."+key) {
			t.Errorf("%s: got %v; want an error that names aws.%s", text, err, key)
		}
	}
}

// The running settings are stored, and an earlier release rejects a key that it does not know.
func TestUnsetAWSOptionsAreNotWritten(t *testing.T) {
	text, err := settings.Default().YAML()
	if err != nil || strings.Contains(string(text), "zones:") || strings.Contains(string(text), " max:") {
		t.Errorf("got %s, %v", text, err)
	}
}
