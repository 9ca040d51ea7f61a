package reader

import (
	"context"
	"errors"
	"time"

	"github.com/topk/topk/shared/internal/base/fault"
	"github.com/topk/topk/shared/internal/base/memo"
	"github.com/topk/topk/shared/internal/model/query"
	"github.com/topk/topk/shared/internal/model/rank"
	"github.com/topk/topk/shared/internal/services/engine"
	"github.com/topk/topk/shared/internal/storage/counts"
	"github.com/topk/topk/shared/internal/storage/generation"
	"github.com/topk/topk/shared/internal/storage/lists"
)

// job is a query that is being computed.
type job struct {
	generation generation.Generation
	plan       engine.Plan
	header     lists.Header
	stale      bool
	// all is every lane, and lanes those that hold the series.
	all, lanes []*counts.Snapshot
}

// run calls do with current snapshots of the live generation's lanes.
func (r *Reader) run(ctx context.Context, s query.Subject, do func(job) error) error {
	if err := r.computing.Acquire(ctx, 1); err != nil {
		return fault.New(fault.Unavailable, "busy", "too many queries are being computed; retry, or use a precomputed window").Because(err)
	}
	defer r.computing.Release(1)
	v, err := r.lastTick(ctx)
	if err != nil {
		return err
	}
	read, err := r.readLanes(ctx)
	if err != nil {
		return err
	}
	j := job{generation: read.generation, all: read.lanes}
	j.plan = engine.NewPlan(s, r.Settings.Boards[s.Board], j.generation, v.Clock(read.ended))
	j.lanes = j.plan.Lanes(j.all)
	j.header = j.plan.Header(read.began.UnixMilli(), j.plan.Extent(j.all))
	j.stale = r.stale(r.age(v, read.ended), v.Lag())
	return do(j)
}

// snapshots is every lane of a generation, and when they were read.
type snapshots struct {
	generation   generation.Generation
	lanes        []*counts.Snapshot
	began, ended time.Time
}

// readLanes shares one read among concurrent queries. A query whose buckets are cached then does no I/O of its own.
func (r *Reader) readLanes(ctx context.Context) (snapshots, error) {
	got := r.snapshots.Get(ctx, struct{}{}, func(ctx context.Context, _ memo.Result[snapshots]) (snapshots, error) {
		set, err := r.Generation(ctx)
		if err != nil {
			return snapshots{}, err
		}
		r.Counts.Retain(set)
		began := r.Now()
		lanes, err := r.Counts.Snapshots(ctx, set.Current())
		return snapshots{generation: set.Current(), lanes: lanes, began: began, ended: r.Now()}, err
	})
	if errors.Is(got.Err, counts.ErrBehind) {
		return snapshots{}, fault.New(fault.Unavailable, "behind", "the aggregator is too far behind for this query; precomputed windows still answer, and status says more").Because(got.Err)
	}
	return got.Value, got.Err
}

func (r *Reader) compute(ctx context.Context, s query.Subject) (*listed, error) {
	blocked, err := r.Blocklists.Of(ctx, s.Board)
	if err != nil {
		return nil, err
	}
	length := rank.MaxK + query.MaxExclusions + len(blocked.Since)
	var l *listed
	err = r.run(ctx, s, func(j job) error {
		list, err := j.plan.List(ctx, j.lanes, length)
		if err != nil {
			return err
		}
		l = &listed{Result: &lists.Result{Header: j.header, List: list}, stale: j.stale}
		return r.checkGroup(ctx, j, l.Total)
	})
	return l, err
}

// checkGroup tells a group that is past the limit from one with no events.
func (r *Reader) checkGroup(ctx context.Context, j job, total uint64) error {
	s := j.plan.Subject
	if !s.Series().Keyed() || total > 0 {
		return nil
	}
	limit := r.Settings.Boards[s.Board].MaxGroups
	if n, err := r.groups.Count(ctx, j.generation, s.Board); err != nil || n < limit {
		return err
	}
	if known, err := r.groups.Has(ctx, j.generation, s.Board, s.Group); err != nil || known {
		return err
	}
	return fault.New(fault.NotFound, "group_not_counted", "board %s has its limit of %d groups and %s is not among them, so its events count in the board alone; raise max_groups",
		s.Board, limit, fault.Quote(s.Group))
}
