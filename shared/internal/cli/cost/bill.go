package cost

import (
	"slices"

	"github.com/topk/topk/shared/internal/model/dimension"
	"github.com/topk/topk/shared/settings"
)

// Assumptions that only a real account can confirm.
const (
	// archiveBytes is an event in Parquet, and dailyBytes a row of daily_counts.
	archiveBytes, dailyBytes = 9, 10
	// In Parquet, an actor's hash takes this much, and so does an amount or a dimension's value.
	archivedActorBytes, archivedNumberBytes = 9, 2
	// keyRotation is how often Kinesis calls KMS for each set of credentials that uses the stream, in seconds.
	keyRotation             = 300
	receiptBytes, listBytes = 250, 1400
	// The stack's alarms, and its metrics that have data in every hour when busy and when idle.
	alarms, busyMetrics, idleMetrics = 15, 4, 2.5
	// queueRequests is a tick queue's requests a second, most of them Lambda's polls.
	queueRequests = 0.5
	billedMonth   = 12
)

// Line is one line of the monthly bill.
type Line struct {
	Name    string  `json:"name"`
	Dollars float64 `json:"dollars"`
}

// Estimate is the twelfth month of a steady load, when a year of history is stored.
type Estimate struct {
	Load Load `json:"load"`
	Size
	// Lines add up to Total, which is for counting and archiving the events.
	Lines []Line  `json:"lines"`
	Total float64 `json:"total"`
	// PerMillionEvents is Total over the month's events, and zero when there are none.
	PerMillionEvents float64 `json:"per_million_events"`
	// Apart is what reads and the boards' features add, and what each option would.
	Apart []Line `json:"apart"`
	// Bill is Total with the load's reads and its boards' features.
	Bill        float64  `json:"bill"`
	Quotas      []Quota  `json:"quotas"`
	Unconfirmed []string `json:"unconfirmed"`
	// Assumed says what was taken for the sources, actors, returns and dimensions, and which settings were not modelled.
	Assumed []string `json:"assumed,omitempty"`
}

// For estimates a load whose batch is at least 1.
func For(l Load) Estimate {
	e := Estimate{Load: l, Size: SizeFor(l), Unconfirmed: []string{
		"the prices (us-east-1, no free tier, mostly from secondary sources)",
		"how long each function runs, which depends on AWS's latencies and Graviton's speed",
		"that Firehose converts array columns as its documentation says",
		"the size of Firehose's Parquet files, and what Athena scans of them",
	}}
	all := l.traffic()
	t := all.with(func(b *board) { *b = board{name: b.name, source: b.source, copies: b.copies, match: b.match} })
	e.Lines = sized(t).lines()
	e.Total = sum(e.Lines)
	if l.EventsPerSecond > 0 {
		e.PerMillionEvents = e.Total / millions(l.EventsPerSecond)
	}
	// Each feature is priced on top of those before it.
	running := e.Total
	add := func(name string, restore func(b *board, full board)) Line {
		for i := range t.boards {
			restore(&t.boards[i], all.boards[i])
		}
		before := running
		running = sum(sized(t).lines())
		return Line{name, running - before}
	}
	var features []Line
	for _, f := range boardFeatures {
		if slices.ContainsFunc(all.boards, f.usedBy) {
			features = append(features, add(f.name, f.restore))
		}
	}
	groups := add("Groups", func(b *board, full board) { b.groups = full.groups })
	var dedupe Line
	if slices.ContainsFunc(all.boards, func(b board) bool { return b.dedupe }) {
		dedupe = add("Dedupe", func(b *board, full board) { b.dedupe = full.dedupe })
	} else {
		dedupe = add("If the board is dedupe", func(b *board, _ board) { b.dedupe = true })
	}
	whole := sized(all)
	e.Apart = append([]Line{
		{"Reads", whole.readsCost()},
		groups,
		{"If every request has an Idempotency-Key", millions(l.requests())*priceMillionWrites +
			lambda(l.requests(), TableCall, memory.Ingest) - lambda(l.requests(), 0, 0)},
		dedupe,
		{"If there are alerts", alertsCost()},
		{"Computed reads", whole.computedCost()},
		{"If the stream is on-demand", max(whole.onDemandCost()-whole.streamCost(), 0)},
	}, features...)
	e.Bill = sum(whole.lines()) + whole.readsCost() + whole.computedCost()
	e.Quotas = whole.quotas()
	e.Assumed = all.assumed()
	return e
}

// boardFeatures have a line only if some board uses them.
var boardFeatures = []struct {
	name    string
	usedBy  func(board) bool
	restore func(b *board, full board)
}{
	{"Actors", func(b board) bool { return b.actors }, func(b *board, full board) { b.actors = full.actors }},
	{"Amounts", func(b board) bool { return b.amounts }, func(b *board, full board) { b.amounts = full.amounts }},
	{"Returns", func(b board) bool { return b.returns > 0 }, func(b *board, full board) { b.returns = full.returns }},
	{"Dimensions", func(b board) bool { return b.combinations != nil }, func(b *board, full board) { b.combinations = full.combinations }},
}

func sized(t traffic) model { return newModel(t, sizeFor(t), billedMonth*month) }

// archivedBytes is a row in Parquet. A group's name or a UUID compresses to about half.
func (b board) archivedBytes() float64 {
	return archiveBytes + when(b.groups > 0, groupBytes/2.0) + when(b.dedupe, eventIDBytes/2.0) + when(b.actors, archivedActorBytes) +
		when(b.amounts, archivedNumberBytes) + float64(len(dimension.Named(b.declared())))*archivedNumberBytes
}

func sum(lines []Line) (total float64) {
	for _, line := range lines {
		total += line.Dollars
	}
	return total
}

func millions(perSecond float64) float64 { return perSecond * month / 1e6 }

func gigabytes(bytesPerSecond float64) float64 { return bytesPerSecond * month / gb }

var memory = settings.Default().AWS.MemoryMB

func lambda(perSecond, seconds float64, memoryMB int) float64 {
	return millions(perSecond)*priceMillionInvoke + perSecond*month*seconds*float64(memoryMB)/1024*priceGBSecond
}

func gateway(perSecond float64) float64 {
	requests := perSecond * month
	return (min(requests, httpFirstTier)*priceMillionHTTP + max(requests-httpFirstTier, 0)*priceMillionHTTP2) / 1e6
}

func (m model) streamCost() float64 {
	return m.shards*730*priceShardHour + millions(m.usage().putUnits)*priceMillionPuts
}

// onDemandCost has two readers, the consumer and Firehose.
func (m model) onDemandCost() float64 {
	u := m.usage()
	return 730*priceStreamHour + gigabytes(u.streamBytes+u.records*kb/2)*priceStreamInGB + 2*gigabytes(u.streamBytes)*priceStreamOutGB
}

// keyCalls are to KMS each second. The stream's writers each have credentials of their own, and its two readers decrypt every writer's keys.
func (m model) keyCalls() float64 {
	return 3 * min(max(m.ingestInstances(), 1)*m.shards/keyRotation, m.records())
}

// archivePrice is the month's bill for an archive that gains a gigabyte each month. Files move to cheaper tiers after one month and after three.
func (m model) archivePrice() float64 {
	months := float64(billedMonth)
	if m.ArchiveDays > 0 {
		months = min(months, float64(m.ArchiveDays)*day/month)
	}
	return min(months, 1)*priceS3GB + min(max(months-1, 0), 2)*priceS3CoolGB + max(months-3, 0)*priceS3ColdGB
}

func (m model) lines() []Line {
	u := m.usage()
	archived := gigabytes(m.EventsPerSecond * m.perEvent(board.archivedBytes))
	aggregators := float64(m.size.Aggregators)
	metrics := float64(busyMetrics)
	if m.EventsPerSecond == 0 {
		metrics = idleMetrics
	}
	files := max(min(1.0/300, u.records), u.streamBytes/(128*mb))
	daily := distinct(m.rows()*day) * dailyBytes / gb * m.age / day
	return []Line{
		{"API Gateway", gateway(m.requests()*units(float64(m.Batch)*60, 512*kb)) + gigabytes(m.requests()*receiptBytes)*priceEgressGB},
		{"Lambda: ingest", lambda(m.requests(), m.ingestSeconds(), memory.Ingest)},
		{"Kinesis", m.streamCost()},
		{"KMS", millions(m.keyCalls()) * priceMillionKMS},
		{"Lambda: consumer", lambda(m.batches(), m.consumerSeconds(), m.size.ConsumerMB)},
		{"Lambda: aggregator", lambda(aggregators/tick, m.aggregatorSeconds(), m.size.AggregatorMB)},
		{"Ticks: Lambda and SQS", lambda(1.0/60, 0.05, 128) + millions(aggregators*queueRequests)*priceMillionSQS},
		{"DynamoDB: writes", millions(u.writes()) * priceMillionWrites},
		{"DynamoDB: reads", millions(u.reads) * priceMillionReads},
		{"DynamoDB: storage and backups", u.tableBytes / gb * priceTableGB},
		{"ElastiCache", 0.1*730*priceCacheGBHour + millions(u.ecpu)*priceMillionECPU},
		{"Firehose", gigabytes(u.firehoseBytes) * priceFirehoseGB},
		{"S3", archived*m.archivePrice() + daily*priceS3GB + files*month/1000*priceThousandS3Put},
		// The audit reads the last day and some hours for each board, and the day once more for its totals.
		{"Audit: Athena and Lambda", archived*(1.5*m.boardCount()+1.5)/1024*priceAthenaTB + lambda(1.0/day, 120, 1024)},
		{"CloudWatch", metrics*priceMetric + alarms*priceAlarm + priceDashboard + gigabytes((aggregators+m.requests()*m.ingestSeconds())*400/tick)*priceLogGB},
	}
}

// readsCost assumes precomputed lists of ten. Each reader fetches a list every second, and its blocklist and generation every five.
func (m model) readsCost() float64 {
	fetches := min(m.ReadsPerSecond, 1+2*m.ReadsPerSecond*readCall)
	return gateway(m.ReadsPerSecond) + lambda(m.ReadsPerSecond, readCall, m.size.ReaderMB) + gigabytes(m.ReadsPerSecond*listBytes)*priceEgressGB +
		millions(fetches*(m.lanes+1)*laneCandidateBytes)*priceMillionECPU + millions(fetches*2/5)*priceMillionReads
}

// computedCost assumes that no two queries are alike. Each reader that computes any also follows every lane's log.
func (m model) computedCost() float64 {
	log := m.log()
	followers := min(max(m.readerInstances(), 1), m.ComputedPerSecond*m.compaction())
	reads := followers*log.entries*log.bytes/(4*kb) + min(m.ComputedPerSecond, followers)*2*m.lanes
	return gateway(m.ComputedPerSecond) + lambda(m.ComputedPerSecond, m.computedSeconds(), m.size.ReaderMB) +
		gigabytes(m.ComputedPerSecond*listBytes)*priceEgressGB + millions(reads)*priceMillionReads
}

// alertsCost is the alerts function's ticks, each of which reads the log of firings and reports one metric.
// It leaves out secrets and deliveries.
func alertsCost() float64 {
	const memoryMB = 256
	return lambda(1/tick, TableCall+onCPU(requestCPU, memoryMB), memoryMB) + millions(queueRequests)*priceMillionSQS +
		millions(1/tick)*priceMillionReads + priceMetric + priceAlarm + gigabytes(400/tick)*priceLogGB
}
