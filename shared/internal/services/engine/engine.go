// Package engine computes a query's result from the lanes' snapshots.
// The aggregator uses it for precomputed lists and the reader for all else, so the two cannot disagree.
package engine

import (
	"fmt"

	"github.com/topk/topk/shared/internal/base/fault"
	"github.com/topk/topk/shared/internal/model/query"
	"github.com/topk/topk/shared/internal/model/series"
	"github.com/topk/topk/shared/internal/model/trend"
	"github.com/topk/topk/shared/internal/model/window"
	"github.com/topk/topk/shared/internal/storage/counts"
	"github.com/topk/topk/shared/internal/storage/generation"
	"github.com/topk/topk/shared/internal/storage/lists"
	"github.com/topk/topk/shared/settings"
)

// MaxBuckets caps what one query reads in a lane: over ten years of days.
const MaxBuckets = 4000

// Plan is a subject with its times resolved.
type Plan struct {
	query.Subject
	Span window.Span

	spans     trend.Spans
	board     settings.Board
	retention window.Retention
	clock     query.Clock
}

// NewPlan resolves a subject.
func NewPlan(s query.Subject, board settings.Board, g generation.Generation, clock query.Clock) Plan {
	p := Plan{Subject: s, board: board, retention: g.Retention(), clock: clock}
	p.Span = s.When.Span(p.retention, clock)
	p.spans = s.TrendSpans(p.Span, p.retention, clock)
	return p
}

// Series is the one that the plan ranks.
func (p Plan) Series() series.Series { return p.Subject.Series(p.board) }

// Lanes picks, from all of a generation's lanes, those that hold the plan's series.
func (p Plan) Lanes(all []*counts.Snapshot) []*counts.Snapshot {
	if p.Series().Keyed() {
		return all[p.FirstLane(len(all)):][:1]
	}
	return all
}

// FirstLane is the number of the first of those.
func (p Plan) FirstLane(lanes int) int {
	if of := p.Series(); of.Keyed() {
		return of.Lane("", lanes)
	}
	return 0
}

// Digest is the same in two processes only if the lanes that each measures can be joined into one list.
func (p Plan) Digest() string {
	params, method := p.Trend, ""
	if params.Method != nil {
		method = params.Method.Name
		params.Method = nil
	}
	return fmt.Sprint(p.Kind, p.Series(), p.Span, p.spans, p.clock, method, params, p.board.Weights, p.board.Returns)
}

// Header describes the plan's results at a tick, given the board's extent in all lanes.
func (p Plan) Header(tick int64, events window.Extent, changes generation.Changes) lists.Header {
	h := lists.Header{
		Tick: tick, From: p.Span.From, To: p.Span.To,
		Behind: p.clock.Counted < p.clock.Now, Rounded: p.When.Rounded(p.Span, p.clock),
		ChangedAt: changes.Since(p.Series().Family, p.earliest(len(p.spans.Baselines))),
	}
	if !p.HasBaseline() {
		return h
	}
	previous := p.spans.Baselines[0]
	h.BaselineFrom = previous.From
	h.BaselineComplete = events.ActiveAt(previous.From)
	if p.Trend.Method.Seasonal {
		h.BaselineTo = previous.To
		h.SeasonalFrom = p.spans.Baselines[1].From
		h.SeasonalTo = p.spans.Baselines[1].To
	}
	return h
}

// earliest is the start of the span and its first n baselines.
func (p Plan) earliest(n int) int64 {
	from := p.Span.From
	for _, baseline := range p.spans.Baselines[:n] {
		from = min(from, baseline.From)
	}
	return from
}

// ComparesAcross reports whether a change lies between the span and the baseline just before it.
// Items that only the new rules make would then all seem to rise.
func (p Plan) ComparesAcross(changes generation.Changes) bool {
	return p.HasBaseline() && changes.Since(p.Series().Family, p.earliest(1)) != 0
}

// Extent is where in time the board's events lie, over all the lanes.
func (p Plan) Extent(lanes []*counts.Snapshot) window.Extent {
	var all window.Extent
	for _, lane := range lanes {
		all = all.Join(lane.Extent(p.Board))
	}
	return all
}

func tooManyBuckets(fix string) error {
	return fault.New(fault.Invalid, "too_many_buckets", "the query would read more than the limit of %d buckets; %s", MaxBuckets, fix)
}

// covers returns the buckets of the span, and then those of each other span that the plan reads.
func (p Plan) covers(lane *counts.Snapshot) ([][]window.Bucket, error) {
	spans := []window.Span{p.Span}
	for _, baseline := range p.spans.Baselines {
		spans = append(spans, baseline.Span)
	}
	spans = append(spans, p.spans.Recent)
	covers := make([][]window.Bucket, len(spans))
	left := MaxBuckets
	for i, span := range spans {
		var ok bool
		if covers[i], ok = window.Cover(span, lane.Extent(p.Board), left); !ok {
			return nil, tooManyBuckets("name a shorter span, or window=all")
		}
		left -= len(covers[i])
	}
	return covers, nil
}

// Stamp is far quicker than a Signature. If it is equal for two plans of one subject, so is that.
type Stamp struct {
	counts       counts.Version
	spans        [4]window.Span
	scalePercent int64
}

func (p Plan) Stamp(lane *counts.Snapshot) Stamp {
	s := Stamp{counts: lane.Version(p.Board), spans: [4]window.Span{p.Span, p.spans.Recent}}
	for i, baseline := range p.spans.Baselines {
		s.spans[2+i] = baseline.Span
	}
	if p.HasBaseline() {
		s.scalePercent = p.spans.Baselines[0].Percent()
	}
	return s
}

// Signature is equal for two plans of one subject only if Measure would give the same result in this lane.
type Signature struct {
	// covers has room for the span, two baselines and the recent part.
	covers, returns [4]uint64
	scalePercent    int64
}

// Signature does no I/O. It is not for the decay method.
func (p Plan) Signature(lane *counts.Snapshot) (Signature, error) {
	var sig Signature
	covers, err := p.covers(lane)
	for i, cover := range covers {
		sig.covers[i] = lane.Signature(p.Series(), cover)
		if p.board.Returns {
			sig.returns[i] = lane.Signature(p.Series().With(series.Returns), cover)
		}
	}
	if err == nil && p.HasBaseline() && len(covers[0]) > 0 && (len(covers[1]) > 0 || p.Trend.Method.Seasonal) {
		// The baseline's scale changes every second. While no count has changed, under 1% is not worth the work.
		sig.scalePercent = p.spans.Baselines[0].Percent()
	}
	return sig, err
}
