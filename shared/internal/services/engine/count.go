package engine

import (
	"context"

	"github.com/topk/topk/shared/internal/model/window"
	"github.com/topk/topk/shared/internal/storage/counts"
	"github.com/topk/topk/shared/sketch"
)

// Tally is one item's bounds in a span, and the weight of all items there.
type Tally struct {
	Span            window.Span
	Min, Max, Total uint64
}

// Steps returns the spans of the plan's series, or none if it has no step.
func (p Plan) Steps(lanes []*counts.Snapshot) ([]window.Span, error) {
	events := p.Extent(lanes)
	if p.Step == 0 || events.Empty() && p.When.Endless() {
		return nil, nil
	}
	return p.Subject.Steps(p.Span, events.From, p.retention, p.clock.Now)
}

// Count returns the plan's item in each of some spans of a lane. The spans must be in order, and must not overlap.
func (p Plan) Count(ctx context.Context, lane *counts.Snapshot, spans ...window.Span) ([]Tally, error) {
	if len(spans) == 0 {
		return nil, nil
	}
	tallies := make([]Tally, len(spans))
	var buckets []window.Bucket
	var owners []int
	for i, span := range spans {
		cover, ok := window.Cover(span, lane.Extent(p.Board), MaxBuckets-len(buckets))
		if !ok {
			return nil, tooManyBuckets("name a shorter span, or a start and step in whole minutes, hours or days")
		}
		for _, b := range cover {
			buckets = append(buckets, b)
			owners = append(owners, i)
		}
		tallies[i].Span = span
	}
	err := lane.Scan(ctx, p.Series(), buckets, spans[len(spans)-1].To, func(_ []window.Bucket, batch [][]*sketch.Sketch) error {
		for _, sketches := range batch {
			t := &tallies[owners[0]]
			owners = owners[1:]
			for _, s := range sketches {
				item := s.Bounds(p.ItemID)
				t.Min = sketch.Sum(t.Min, item.Min)
				t.Max = sketch.Sum(t.Max, item.Max)
				t.Total = sketch.Sum(t.Total, s.Total())
			}
		}
		return nil
	})
	return tallies, err
}
