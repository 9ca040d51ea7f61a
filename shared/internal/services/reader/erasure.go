package reader

import (
	"context"

	"github.com/topk/topk/shared/internal/base/fault"
	"github.com/topk/topk/shared/internal/model/erasure"
	"github.com/topk/topk/shared/internal/model/query"
)

// erasing returns the unfinished erasure, whose ids the caller hides, or nil. It fails for a group that is being erased.
// Once the counts have been rewritten it drops the cached results, or one could later serve as the last good one.
func (r *Reader) erasing(ctx context.Context, s query.Subject) (*erasure.Erasure, error) {
	set, err := r.Generation(ctx)
	if err != nil || len(set.Erasures) == 0 {
		return nil, err
	}
	if revision := int64(set.Current().Revision); r.revision.Load() != revision {
		r.snapshots.Clear()
		r.published.Clear()
		r.computed.Clear()
		r.tallies.Clear()
		r.visitors.lists.Clear()
		r.Labels.Invalidate()
		r.revision.Store(revision)
	}
	if !set.Erasing() {
		return nil, nil
	}
	all, err := r.Tombstones.Of(ctx, set)
	if err != nil {
		return nil, err
	}
	if all.Unfinished().HasSegment(s.Board, s.Segment()) {
		return nil, fault.New(fault.NotFound, "being_erased", "this group or value of board %s is being erased", s.Board)
	}
	return all.Unfinished(), nil
}
