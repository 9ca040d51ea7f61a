package trend

import (
	"math"

	"github.com/topk/topk/shared/internal/model/rank"
	"github.com/topk/topk/shared/internal/model/series"
	"github.com/topk/topk/shared/internal/model/window"
)

// Input is what a method may use. It describes one lane.
type Input struct {
	Params
	// Counts are those of the series that the query names.
	Counts
	// Events reads the series' numbers of events. It is nil unless the weights are amounts.
	Events func() (Counts, error)
	Spans
	// RoundDown is the latest edge of a bucket at or before a time.
	RoundDown func(time int64) int64
}

// Spans are the times that a method looks at.
type Spans struct {
	Span window.Span
	// End is the end of the span's counts, in epoch seconds. It is before Span.To while the span is still filling.
	End int64
	// Baselines holds the previous span if the method has a baseline, and then the seasonal one if it has that.
	Baselines []Baseline
	// Recent is about the last quarter of the span, for a seasonal method. It is zero if buckets are too coarse for that.
	Recent window.Span
}

// Counts is one series.
type Counts struct {
	Kind series.Kind
	// Sum is the table of the query's span.
	Sum rank.Table
	// Scan visits the counts in any span, a batch of buckets at a time.
	// No bucket is longer than grain seconds, wherever buckets that fine are kept.
	// Unless only is nil, the counts of other items may be left out.
	Scan func(span window.Span, grain int64, only []string, visit func([]window.Bucket, []rank.Parts) error) error
}

// lookUp returns the bounds of some items in a span, and the span's traffic.
func (c Counts) lookUp(ids []string, span window.Span) (items []rank.Candidate, traffic uint64, err error) {
	probe := rank.NewProbe(c.Kind, ids)
	err = c.Scan(span, math.MaxInt64, append([]string{}, ids...), func(_ []window.Bucket, batch []rank.Parts) error { return probe.Add(batch...) })
	list, traffic := probe.Result()
	return list.Items, traffic, err
}
