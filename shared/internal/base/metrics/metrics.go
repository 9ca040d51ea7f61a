// Package metrics names what the services measure.
package metrics

// Name is a metric. The stack's alarms spell the same names.
type Name string

// Descriptions says what each of these measures.
const (
	EventsAccepted    Name = "EventsAccepted"
	EventsRejected    Name = "EventsRejected"
	ThrottledWrites   Name = "ThrottledWrites"
	DeadLetters       Name = "SetAsideRecords"
	LogGaps           Name = "LogGaps"
	CacheMisses       Name = "CacheMisses"
	ConsumerLag       Name = "ConsumerLag"
	TickAge           Name = "TickAge"
	AlertDelay        Name = "AlertDelay"
	AuditBrokenBounds Name = "AuditBrokenBounds"
	AuditDisagreeing  Name = "AuditDisagreeing"
	AuditRecall       Name = "AuditRecall"
	AuditOvercount    Name = "AuditOvercount"
)

// Kind says how a metric's measurements combine.
type Kind int

// Only audits have a board dimension. CloudWatch bills each combination, but only for the hours that have data.
const (
	// Count is summed.
	Count Kind = iota
	// Seconds is a gauge.
	Seconds
	// Audit is a gauge that each audit reports for each board.
	Audit
)

// Description is what CloudWatch and Prometheus need to know of a metric.
type Description struct {
	Kind Kind
	// PerRequest means that a measurement can come with every request.
	PerRequest bool
	// Prometheus is the metric's name there.
	Prometheus string
	Help       string
}

// Descriptions has every metric.
var Descriptions = map[Name]Description{
	EventsAccepted:    {Kind: Count, PerRequest: true, Prometheus: "topk_events_accepted_total", Help: "Events that ingest accepted."},
	EventsRejected:    {Kind: Count, PerRequest: true, Prometheus: "topk_events_rejected_total", Help: "Events that ingest rejected."},
	ThrottledWrites:   {Kind: Count, PerRequest: true, Prometheus: "topk_throttled_writes_total", Help: "Records that a shard throttled."},
	DeadLetters:       {Kind: Count, Prometheus: "topk_dead_letters_total", Help: "Deliveries of records that the consumer could not read."},
	LogGaps:           {Kind: Count, Prometheus: "topk_log_gaps_total", Help: "Log entries that expired before compaction."},
	CacheMisses:       {Kind: Count, PerRequest: true, Prometheus: "topk_cache_misses_total", Help: "Precomputed lists that the cache could not supply."},
	ConsumerLag:       {Kind: Seconds, Prometheus: "topk_consumer_lag_seconds", Help: "How far the counts trailed the stream at the last tick."},
	TickAge:           {Kind: Seconds, Prometheus: "topk_tick_interval_seconds", Help: "The time between the last completed tick and the one before."},
	AlertDelay:        {Kind: Seconds, Prometheus: "topk_alert_delay_seconds", Help: "How long the oldest undelivered alert has waited."},
	AuditBrokenBounds: {Kind: Audit, Prometheus: "topk_audit_broken_bounds", Help: "Items whose true count was outside their bounds."},
	AuditDisagreeing:  {Kind: Audit, Prometheus: "topk_audit_totals_differ", Help: "1 if served and archived totals disagreed in two consecutive checks."},
	AuditRecall:       {Kind: Audit, Prometheus: "topk_audit_recall_ratio", Help: "The share of the true top list that was served."},
	AuditOvercount:    {Kind: Audit, Prometheus: "topk_audit_overcount_ratio", Help: "The largest overcount, as a share of the true count."},
}

// Recorder takes measurements. It is safe for concurrent use and never blocks.
type Recorder interface {
	Record(name Name, value float64)
}

// Discard drops every measurement.
type Discard struct{}

// Record does nothing.
func (Discard) Record(Name, float64) {}
