package replay

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/topk/topk/shared/internal/base/frame"
	"github.com/topk/topk/shared/internal/history/steps"
	"github.com/topk/topk/shared/internal/model/dimension"
	"github.com/topk/topk/shared/internal/model/series"
	"github.com/topk/topk/shared/internal/model/window"
	"github.com/topk/topk/shared/internal/storage/counts"
	"github.com/topk/topk/shared/internal/storage/generation"
	"github.com/topk/topk/shared/internal/storage/progress"
	"github.com/topk/topk/shared/sketch"
)

// comparisons is how often unequal totals are read again, in case a batch had reached only one generation.
const comparisons = 4

func (r *Replay) finish(ctx context.Context, job Job) (steps.Next, error) {
	set, err := generation.Load(ctx, r.Store)
	if err != nil {
		return steps.Next{}, err
	}
	if set.Live == job.Generation.ID {
		job.Phase = Switched
		return steps.Next{}, job.save(ctx, r.Store)
	}
	// Readers need whole lists at once, both in the cache and, for when that is down, in the store.
	saved, err := progress.Saved(ctx, r.Store)
	if err != nil || saved.Tick <= job.ReadEnd.UnixMilli() {
		return steps.Next{Wait: r.Timing.Poll}, err
	}
	if job.Totals, err = r.compare(ctx, set.Current(), job.Generation); err != nil {
		return steps.Next{}, fmt.Errorf("compare the totals: %w", err)
	}
	switch {
	case slices.ContainsFunc(job.Totals, func(t Total) bool { return !t.Agree }):
		job.Phase = Differs
	case job.NoSwitch:
		job.Phase = Ready
	}
	if err := job.save(ctx, r.Store); err != nil || job.Phase.Ended() {
		return steps.Next{}, err
	}
	return steps.Next{}, goLive(ctx, r.Store, job.Generation.ID)
}

// comparison reads the totals of two generations.
type comparison struct {
	*Replay
	cache      *counts.Cache
	old, fresh generation.Generation
}

// compare takes two totals for each board. Events from before the cut have nearly all arrived, so those totals must
// match exactly. All-time totals move under traffic, but they also cover the events around the cut.
func (r *Replay) compare(ctx context.Context, old, fresh generation.Generation) ([]Total, error) {
	c := comparison{Replay: r, cache: counts.NewCache(r.Store, r.Compactor.MemoryBytes), old: old, fresh: fresh}
	boards, err := counts.Boards(ctx, r.Store, old, fresh)
	if err != nil {
		return nil, err
	}
	cut := fresh.Cut / 1000
	later := r.Now().Add(time.Minute).Unix()
	edge := max(old.Retention().Finest(cut, later), fresh.Retention().Finest(cut, later)).At(cut).Start
	var totals []Total
	for _, board := range boards {
		for _, m := range comparedMeasures {
			pair, err := c.both(ctx, series.Of(board, m.measure, dimension.Segment{}), edge)
			if err != nil {
				return nil, err
			}
			if m.name == "" || slices.ContainsFunc(pair, func(t Total) bool { return t.Old > 0 || t.New > 0 }) {
				pair[0].Of, pair[1].Of = m.name, m.name
				totals = append(totals, pair...)
			}
		}
	}
	return totals, nil
}

// comparedMeasures are compared one by one, since each total only rises. A row counts in just one of them.
var comparedMeasures = []struct {
	measure series.Measure
	name    string
}{{series.Weights, ""}, {series.Returns, "returns"}, {series.Actors, "actors"}}

// both compares a series before a time, and then over all time.
func (c comparison) both(ctx context.Context, of series.Series, edge int64) ([]Total, error) {
	before, err := c.board(ctx, of, window.Span{To: edge})
	if err != nil {
		return nil, err
	}
	before.Before = time.Unix(edge, 0).UTC()
	all, err := c.board(ctx, of, window.Span{Open: true})
	return []Total{before, all}, err
}

// board retries until the totals are equal. If they never are, the generations still agree when the old total lies
// between two readings of the new one, because totals only grow. With no traffic, that is the same as equality.
func (c comparison) board(ctx context.Context, of series.Series, span window.Span) (Total, error) {
	t := Total{Board: of.Board}
	var first uint64
	var err error
	for try := range comparisons {
		if t.New, err = c.total(ctx, c.fresh, of, span); err != nil {
			return t, err
		}
		if try == 0 {
			first = t.New
		}
		if try == comparisons-1 {
			t.Agree = first <= t.Old && t.Old <= t.New
			break
		}
		if t.Old, err = c.total(ctx, c.old, of, span); errors.Is(err, frame.ErrCorrupt) {
			t.Unreadable = err.Error()
			return t, nil
		}
		t.Agree = t.Old == t.New
		if t.Agree || err != nil {
			return t, err
		}
		if err := c.Sleep(ctx, c.Timing.Poll); err != nil {
			return t, err
		}
	}
	return t, nil
}

func (c comparison) total(ctx context.Context, g generation.Generation, of series.Series, span window.Span) (total uint64, err error) {
	lanes, err := c.cache.Snapshots(ctx, g)
	if err != nil {
		return 0, err
	}
	for _, lane := range lanes {
		// Since 1970 there have been fewer days than this.
		buckets, _ := window.Cover(span, lane.Extent(of.Board), 1<<20)
		err := lane.Scan(ctx, of, buckets, math.MaxInt64, func(_ []window.Bucket, summaries [][]series.Summary) error {
			for _, s := range slices.Concat(summaries...) {
				total = sketch.Sum(total, s.Total())
			}
			return nil
		})
		if err != nil {
			return 0, err
		}
	}
	return total, nil
}
