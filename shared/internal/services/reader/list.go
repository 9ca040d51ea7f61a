package reader

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/topk/topk/shared/internal/backend/cache"
	"github.com/topk/topk/shared/internal/base/fault"
	"github.com/topk/topk/shared/internal/base/memo"
	"github.com/topk/topk/shared/internal/base/metrics"
	"github.com/topk/topk/shared/internal/model/query"
	"github.com/topk/topk/shared/internal/storage/lists"
)

// listed is a list before anything is hidden from it.
type listed struct {
	*lists.Result
	generation int
	stale      bool
	// transient means that no other query will get this one.
	transient bool
	// ranked caches the ranking for queries that exclude nothing.
	ranked atomic.Pointer[ranked]
}

// errStandby means that a generation has just gone live, and has no list to trust until the next tick.
var errStandby = errors.New("the list is from before its generation went live")

// list serves the published list, and otherwise computes one. So a window can be queried as soon as it is declared,
// and a generation as soon as it is live.
func (r *Reader) list(ctx context.Context, q query.Query) (l *listed, stale bool, err error) {
	s := q.Subject
	if q.Visitor && s.Segment().Key != "" {
		return r.visitorList(ctx, s)
	}
	var published memo.Result[*listed]
	if s.IsPrecomputed(r.Settings.Boards[s.Board]) {
		published = r.published.Get(ctx, s, func(ctx context.Context, last memo.Result[*listed]) (*listed, error) {
			l, err := r.fetch(ctx, s, last.Value)
			return l, r.logFallback(err, last.Found && !errors.Is(err, errStandby))
		})
		if published.Found && !errors.Is(published.Err, errStandby) {
			return published.Value, r.isStale(published), nil
		}
	}
	got := r.computed.Get(ctx, s, func(ctx context.Context, last memo.Result[*listed]) (*listed, error) {
		l, err := r.compute(ctx, s)
		return l, r.logFallback(err, last.Found)
	})
	if got.Err != nil && published.Found && (!got.Found || got.Value.Tick < published.Value.Tick) {
		got = published
	}
	if !got.Found || isCallerError(got.Err) {
		return nil, false, got.Err
	}
	return got.Value, r.isStale(got), nil
}

func (r *Reader) isStale(got memo.Result[*listed]) bool {
	age := r.Now().Sub(time.UnixMilli(got.Value.Tick))
	lag := time.Duration(got.Value.Lag) * time.Millisecond
	return got.Err != nil || got.Value.stale || r.stale(age, lag)
}

// isCallerError tells an invalid query from a failure of the service.
func isCallerError(err error) bool {
	f, ok := errors.AsType[*fault.Error](err)
	return ok && f.Kind != fault.Unavailable
}

// fetch reads a published list, and never returns an older one than it returned before.
func (r *Reader) fetch(ctx context.Context, s query.Subject, last *listed) (*listed, error) {
	set, err := r.Generation(ctx)
	if err != nil {
		return nil, err
	}
	key := lists.Key(set.Current(), s, r.Settings.Boards[s.Board])
	next := &listed{generation: set.Live}
	var known *lists.Result
	if last != nil && last.generation == set.Live && !last.stale {
		known = last.Result
	}
	quick, cancel := context.WithTimeout(ctx, fallbackTimeout)
	defer cancel()
	if next.Result, err = lists.Latest(quick, r.Cache, key, known); err != nil {
		r.Metrics.Record(metrics.CacheMisses, 1)
		if !errors.Is(err, cache.ErrMiss) {
			r.Logger.Warn("the cache is down; serving the stored list", "error", err)
		}
		if next.Result, err = lists.Saved(ctx, r.Store, key); err != nil {
			return nil, err
		}
		next.stale = true
	}
	if next.Standby {
		return nil, errStandby
	}
	if last == nil || next.Tick > last.Tick {
		return next, nil
	}
	if last.stale == next.stale {
		return last, nil
	}
	return &listed{Result: last.Result, generation: last.generation, stale: next.stale}, nil
}
