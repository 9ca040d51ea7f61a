package engine

import (
	"context"

	"github.com/topk/topk/shared/internal/model/rank"
	"github.com/topk/topk/shared/internal/model/window"
	"github.com/topk/topk/shared/internal/storage/counts"
)

// Tally is some items in a span.
type Tally struct {
	Span window.Span
	rank.List
}

// Steps returns the spans of the plan's series, or none if it has no step.
func (p Plan) Steps(lanes []*counts.Snapshot) ([]window.Span, error) {
	events := p.Extent(lanes)
	if p.Step == 0 || events.Empty() && p.When.Endless() {
		return nil, nil
	}
	return p.Subject.Steps(p.Span, events.From, p.retention, p.clock.Now)
}

// Count returns some items in each of some spans of a lane. The ids must be sorted, with no repeats.
// The spans must be in order, and must not overlap.
func (p Plan) Count(ctx context.Context, lane *counts.Snapshot, ids []string, spans ...window.Span) ([]Tally, error) {
	if len(spans) == 0 {
		return nil, nil
	}
	tallies := make([]Tally, len(spans))
	probes := make([]*rank.Probe, len(spans))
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
		probes[i] = rank.NewProbe(p.Series().Kind, ids)
	}
	err := p.scan(ctx, lane.Only(ids), p.Series(), buckets, spans[len(spans)-1].To, func(_ []window.Bucket, batch []rank.Parts) error {
		for _, parts := range batch {
			if err := probes[owners[0]].Add(parts.Only(ids)); err != nil {
				return err
			}
			owners = owners[1:]
		}
		return nil
	})
	for i, probe := range probes {
		tallies[i].Span = spans[i]
		tallies[i].List, _ = probe.Result()
	}
	return tallies, err
}
