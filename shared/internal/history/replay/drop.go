package replay

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/topk/topk/shared/internal/backend/store"
	"github.com/topk/topk/shared/internal/storage/counts"
	"github.com/topk/topk/shared/internal/storage/generation"
	"github.com/topk/topk/shared/internal/storage/meta"
)

// Drop deletes the generation that is not live, finished or not, and returns its id. If it stops, run it again.
func (r *Replay) Drop(ctx context.Context) (int, error) {
	if err := generation.CheckNotErasing(ctx, r.Store); err != nil {
		return 0, err
	}
	job, err := r.markDropping(ctx)
	if err != nil {
		return 0, err
	}
	g := job.Generation
	_, err = generation.Update(ctx, r.Store, func(set *generation.Set) error {
		if set.Live == g.ID {
			return fmt.Errorf("generation %d has just gone live, so it was not dropped; run this again to drop the other", g.ID)
		}
		set.All = slices.DeleteFunc(set.All, func(each generation.Generation) bool { return each.ID == g.ID })
		set.LastID = max(set.LastID, g.ID)
		return nil
	})
	if err != nil {
		return 0, err
	}
	if err := r.Sleep(ctx, r.Timing.Linger); err != nil {
		return 0, err
	}
	keys := g.Keys()
	err = store.DeletePartitions(ctx, r.Store, keys.Lists().Name, keys.ReplayWorkers().Name, keys.ReplayRepeats().Name)
	if err == nil {
		err = counts.Drop(ctx, r.Store, g)
	}
	if err != nil {
		return 0, fmt.Errorf("delete generation %d: %w", g.ID, err)
	}
	return g.ID, r.Store.Delete(ctx, meta.ReplayJob.Key)
}

// markDropping records in the job which generation is being dropped, because the set is about to forget it.
func (r *Replay) markDropping(ctx context.Context) (Job, error) {
	job, err := Load(ctx, r.Store)
	if err != nil && !errors.Is(err, ErrNoJob) {
		return job, err
	}
	set, err := generation.Load(ctx, r.Store)
	if err != nil {
		return job, err
	}
	if other, ok := standby(set); ok {
		job.Generation = other
	} else if job.version == 0 {
		return job, fmt.Errorf("generation %d is the only one, and is live; there is nothing to drop", set.Live)
	}
	job.Phase = Dropping
	return job, job.save(ctx, r.Store)
}
