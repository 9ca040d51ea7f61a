package consumer

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/topk/topk/shared/internal/base/memo"
	"github.com/topk/topk/shared/internal/model/distinct"
	"github.com/topk/topk/shared/internal/model/window"
	"github.com/topk/topk/shared/internal/storage/counts"
	"github.com/topk/topk/shared/sketch"
)

const (
	leastItemBytes = 4 // as sketch.Budget promises
	// A part of at most fewItems is no larger as an exact sketch of its own than as half of a shared one.
	fewItems = 64
	// ActorsShare is the part of their budget that a live batch's actors are trimmed to. The rest is for the entry's record ids.
	ActorsShare = 0.66
)

// trim returns the parts within their budgets. Every other batch straddles two 10-second buckets, and on a busy
// board a sketch for each would double both what is written and the error. So there, neighbours share one.
func (w *writer) trim(ctx context.Context, parts []counts.Part) ([]counts.Part, error) {
	for _, pair := range w.neighbours(parts) {
		if err := w.trimTogether(ctx, pair[0], pair[1]); err != nil {
			return nil, err
		}
	}
	parts = slices.DeleteFunc(parts, func(p counts.Part) bool { return p.Summary == nil })
	for i := range parts {
		if p := &parts[i]; !p.Straddles() {
			if err := w.trimPart(ctx, p); err != nil {
				return nil, err
			}
		}
	}
	return parts, nil
}

// trimPart gives a part the budget of its tier, so that backfill is as exact as the buckets it lands in.
func (w *writer) trimPart(ctx context.Context, p *counts.Part) error {
	budget := w.generation.Budget(p.Series.Kind, p.Bucket.Tier)
	if actors, ok := p.Summary.(*distinct.Summary); ok {
		if actors.Fits(budget.Bytes) {
			return nil
		}
		if p.Bucket.Tier == window.Seconds {
			budget.Bytes = int(ActorsShare * float64(budget.Bytes))
		}
	}
	return w.trimTo(ctx, p, budget)
}

func (w *writer) trimTo(ctx context.Context, p *counts.Part, budget sketch.Budget) error {
	switch {
	case p.Series.Untrimmed(w.consumer.board(p.Series.Board).Exact):
		return nil
	case p.Series.Watched() && (p.Summary.Len() > budget.Head || p.Series.Distinct()):
		return p.Summary.Trim(budget, w.watched(ctx, p.Series.Board)...)
	default:
		return p.Summary.Trim(budget)
	}
}

// trimTogether makes the first of two neighbouring sketches hold both, and leaves the second with none.
func (w *writer) trimTogether(ctx context.Context, first, second *counts.Part) error {
	if first.Series.Distinct() {
		return w.shareBudget(ctx, first, second)
	}
	both, smaller, half := first.Summary.(*sketch.Sketch), second.Summary.(*sketch.Sketch), 1
	if both.Len() < smaller.Len() {
		both, smaller, half = smaller, both, 0
	}
	for item := range smaller.All() {
		both.Add(item.ID, item.Min)
	}
	first.Summary = both
	second.Summary = nil
	if err := w.trimPart(ctx, first); err != nil {
		return err
	}
	return first.Divide(half, smaller)
}

// shareBudget divides one budget between two neighbours' actors, whose sets cannot be split as counts can.
// A summary's size grows about as the root of its events.
func (w *writer) shareBudget(ctx context.Context, first, second *counts.Part) error {
	budget := w.generation.Budget(first.Series.Kind, window.Seconds)
	room := ActorsShare * float64(budget.Bytes)
	root := func(p *counts.Part) float64 { return math.Sqrt(float64(p.Summary.Total())) }
	roots := root(first) + root(second)
	for _, p := range []*counts.Part{first, second} {
		budget.Bytes = int(room * root(p) / roots)
		if err := w.trimTo(ctx, p, budget); err != nil {
			return err
		}
	}
	return nil
}

// neighbours pairs off the adjacent 10-second parts of a board that have more items than one budget holds, newest first.
func (w *writer) neighbours(parts []counts.Part) (pairs [][2]*counts.Part) {
	var live []*counts.Part
	for i := range parts {
		p := &parts[i]
		if !p.Series.Keyed() && p.Bucket.Tier == window.Seconds && p.Summary.Len() > fewItems && !p.Series.Untrimmed(w.consumer.board(p.Series.Board).Exact) {
			live = append(live, p)
		}
	}
	slices.SortFunc(live, func(a, b *counts.Part) int {
		return cmp.Or(cmp.Compare(a.Series.Board, b.Series.Board), cmp.Compare(a.Series.Measure, b.Series.Measure), cmp.Compare(a.Bucket.Start, b.Bucket.Start))
	})
	for i := len(live) - 1; i > 0; i-- {
		first, second := live[i-1], live[i]
		if first.Series == second.Series && first.Bucket.End() == second.Bucket.Start && w.overOneBudget(first, second) {
			pairs = append(pairs, [2]*counts.Part{first, second})
			i--
		}
	}
	return pairs
}

func (w *writer) overOneBudget(first, second *counts.Part) bool {
	bytes := w.generation.Budget(first.Series.Kind, window.Seconds).Bytes
	if first.Summary.Len()+second.Summary.Len() > bytes/leastItemBytes {
		return sketch.Sum(first.Summary.Total(), second.Summary.Total()) < math.MaxUint64
	}
	a, isDistinct := first.Summary.(*distinct.Summary)
	return isDistinct && (!a.Fits(bytes) || !second.Summary.(*distinct.Summary).Fits(bytes-a.StoredBytes()))
}

// watched only tightens the bounds, so counting goes on without it when the read fails.
func (w *writer) watched(ctx context.Context, board string) []string {
	load := func(ctx context.Context, _ memo.Result[[]string]) ([]string, error) { return w.log.Watched(ctx, board) }
	ids := w.watchedIDs.Get(ctx, board, load).Value
	if e := w.consumer.erasing.Load(); e != nil {
		return slices.DeleteFunc(slices.Clone(ids), func(id string) bool { return e.HasItem(board, id) })
	}
	return ids
}
