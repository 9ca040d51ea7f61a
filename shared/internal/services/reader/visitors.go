package reader

import (
	"cmp"
	"context"
	"time"

	"golang.org/x/sync/semaphore"
	"golang.org/x/time/rate"

	"github.com/topk/topk/shared/internal/base/fault"
	"github.com/topk/topk/shared/internal/base/memo"
	"github.com/topk/topk/shared/internal/base/memory"
	"github.com/topk/topk/shared/internal/model/query"
	"github.com/topk/topk/shared/internal/model/window"
	"github.com/topk/topk/shared/internal/services/engine"
	"github.com/topk/topk/shared/internal/storage/generation"
	"github.com/topk/topk/shared/internal/storage/lists"
)

// A process computes lists for visitors one at a time, and at this rate a second at most.
const (
	visitorRate  = 100
	visitorBurst = 200
	// visitorWait is the longest that one waits for its turn.
	visitorWait = 2 * time.Second
)

// visitors bounds the work for callers with no key, who can ask for the list of any value of a public dimension.
// They have a cache of their own, so they neither evict the results of other callers nor pass them an error.
type visitors struct {
	lists *memo.Cache[query.Subject, *listed]
	rate  *rate.Limiter
	turn  *semaphore.Weighted
}

func newVisitors(c Config) visitors {
	return visitors{
		lists: memo.NewBounded(memory.Shrink(cachedListBytes/2, 0), listBytes, max(c.ComputedTTL, time.Second), c.Now),
		rate:  rate.NewLimiter(visitorRate, visitorBurst),
		turn:  semaphore.NewWeighted(1),
	}
}

// visitorList answers for a value that no event has had without reading any counts.
// When the visitors' share of the work is spent, it serves the last result as stale.
func (r *Reader) visitorList(ctx context.Context, s query.Subject) (l *listed, stale bool, err error) {
	set, err := r.Generation(ctx)
	if err != nil {
		return nil, false, err
	}
	// If the names cannot be read, a cached list may still serve.
	if known, err := r.isCounted(ctx, set.Current(), s, r.ComputedTTL); !known && (err == nil || isCallerError(err)) {
		return r.emptyList(ctx, set, s, err)
	}
	got := r.visitors.lists.Get(ctx, s, func(ctx context.Context, _ memo.Result[*listed]) (*listed, error) {
		if err := r.visitors.enter(ctx, r.Now()); err != nil {
			return nil, err
		}
		defer r.visitors.turn.Release(1)
		return r.compute(ctx, s)
	})
	if !got.Found {
		return nil, false, got.Err
	}
	return got.Value, r.isStale(got), nil
}

func (v visitors) enter(ctx context.Context, now time.Time) error {
	ctx, cancel := context.WithTimeout(ctx, visitorWait)
	defer cancel()
	if !v.rate.AllowN(now, 1) || v.turn.Acquire(ctx, 1) != nil {
		return fault.New(fault.RateLimited, "rate_limited", "too many different lists are being asked for with no key; wait for Retry-After, or use a key")
	}
	return nil
}

func (r *Reader) emptyList(ctx context.Context, set generation.Set, s query.Subject, notCounted error) (*listed, bool, error) {
	v, err := r.lastTick(ctx)
	if err := cmp.Or(notCounted, err); err != nil {
		return nil, false, err
	}
	now := r.Now()
	plan := engine.NewPlan(s, r.Settings.Boards[s.Board], set.Current(), v.Clock(now))
	header := plan.Header(now.UnixMilli(), window.Extent{}, set.Changes)
	return &listed{Result: &lists.Result{Header: header}, transient: true}, r.stale(r.age(v, now), v.Lag()), nil
}
