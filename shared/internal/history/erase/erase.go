// Package erase removes ids from everything that a deployment stores, while it goes on counting.
//
// From the start, reads hide the ids and consumers erase every row that has one. The counts are then rewritten,
// which nothing can undo. That fixes a time, and the archive's rows from before it are rewritten too.
// So the counts and the archive have lost the same rows' ids, and later rows are new data to both.
package erase

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/topk/topk/shared/internal/backend/store"
	"github.com/topk/topk/shared/internal/history/archive"
	"github.com/topk/topk/shared/internal/history/audit"
	"github.com/topk/topk/shared/internal/history/replay"
	"github.com/topk/topk/shared/internal/history/steps"
	"github.com/topk/topk/shared/internal/model/erasure"
	"github.com/topk/topk/shared/internal/model/schema"
	"github.com/topk/topk/shared/internal/services/consumer"
	"github.com/topk/topk/shared/internal/services/ingest"
	"github.com/topk/topk/shared/internal/storage/blocklist"
	"github.com/topk/topk/shared/internal/storage/counts"
	"github.com/topk/topk/shared/internal/storage/firings"
	"github.com/topk/topk/shared/internal/storage/generation"
	"github.com/topk/topk/shared/internal/storage/lists"
	"github.com/topk/topk/shared/internal/storage/meta"
	"github.com/topk/topk/shared/internal/storage/progress"
	"github.com/topk/topk/shared/internal/storage/tombstones"
)

// TombstoneTTL is how long tombstones outlast their job. Until then, a retried request's rows are erased as they come.
const TombstoneTTL = 2 * ingest.RetryWindow

// Eraser is the steps.Job of a deployment's erasure.
type Eraser struct {
	archive.Access
	Compactor counts.Compactor
	LogTTL    time.Duration
	// Timing is replay's, which waits for the same things.
	Timing replay.Timing
}

// Advance does all of the job but the rewriting of lanes and files.
func (e *Eraser) Advance(ctx context.Context) (steps.Next, error) {
	job, err := Load(ctx, e.Store)
	if err != nil || !job.Unfinished() {
		return steps.Next{Done: err == nil}, err
	}
	workers, done, err := job.workLeft(ctx, e.Store)
	if err != nil || len(workers) > 0 {
		return steps.Next{Workers: workers}, err
	}
	before := job
	job.add(done)
	var wait time.Duration
	switch job.Phase {
	case Hiding:
		wait, err = e.hide(ctx, &job)
	case Counts:
		err = e.endCounts(ctx, &job)
	case Waiting:
		wait, err = e.awaitArchive(ctx, &job)
	case Archive:
		err = e.finish(ctx, &job)
	default:
		err = fmt.Errorf("its phase %q is from a later release of topk", job.Phase)
	}
	if err == nil && job != before {
		err = job.save(ctx, e.Store)
	}
	if err == nil && job.Phase != before.Phase {
		err = store.DeletePartitions(ctx, e.Store, meta.EraseWorkers(job.ID).Name)
	}
	if err != nil && !errors.Is(err, store.ErrConflict) {
		return steps.Next{}, fmt.Errorf("erase: %w", err)
	}
	// Wake periodically, to notice a shortened wait.
	return steps.Next{Wait: min(wait, 30*e.Timing.Poll)}, nil
}

// hide goes by the deployment's own clock, not the operator's.
func (e *Eraser) hide(ctx context.Context, job *Job) (time.Duration, error) {
	if job.Hidden.IsZero() {
		erasing, err := e.register(ctx, *job)
		if err != nil {
			return 0, err
		}
		job.Hidden = e.Now().Add(e.Timing.Margin).UTC()
		return e.Timing.Margin, e.eraseRecords(ctx, erasing)
	}
	wait, err := e.awaitConsumers(ctx, job.Hidden)
	if err == nil && wait == 0 {
		job.Phase = Counts
	}
	return wait, err
}

// awaitConsumers returns zero once no consumer is at work on a batch from before a time.
func (e *Eraser) awaitConsumers(ctx context.Context, t time.Time) (time.Duration, error) {
	// Ingest reports its write positions this much later.
	if wait := t.Add(e.Timing.Margin).Sub(e.Now()); wait > 0 {
		return wait, nil
	}
	set, err := generation.Load(ctx, e.Store)
	if err != nil {
		return 0, err
	}
	written, err := progress.ReadWritten(ctx, e.Store, e.Now())
	g := set.Current()
	ends := make([]counts.Position, g.Lanes)
	for lane := 0; lane < g.Lanes && err == nil; lane++ {
		ends[lane], err = counts.Open(e.Store, g, lane).End(ctx)
	}
	if err != nil || !written.ConsumedTo(t, g.Cut, ends) {
		return e.Timing.Poll, err
	}
	return 0, nil
}

func (e *Eraser) endCounts(ctx context.Context, job *Job) error {
	erasing, err := e.register(ctx, *job)
	if err != nil {
		return err
	}
	err = e.eachGeneration(ctx, func(g generation.Generation) error { return counts.EraseGroups(ctx, e.Store, g, erasing) })
	if err != nil {
		return err
	}
	erasing, err = e.update(ctx, *job, func(set *generation.Set, state *erasure.State) {
		if state.Until != 0 {
			return
		}
		// It is ahead of every clock. Claims are dated to the second, so it is a whole one.
		state.Until = e.Now().Add(e.Timing.Margin + time.Second - 1).Truncate(time.Second).UnixMilli()
		for i := range set.All {
			set.All[i].Revision++
		}
	})
	if err != nil {
		return err
	}
	job.Until = time.UnixMilli(erasing.Until).UTC()
	job.Phase = Waiting
	return nil
}

func (e *Eraser) eachGeneration(ctx context.Context, do func(generation.Generation) error) error {
	set, err := generation.Load(ctx, e.Store)
	for i := 0; i < len(set.All) && err == nil; i++ {
		err = do(set.All[i])
	}
	return err
}

func (e *Eraser) awaitArchive(ctx context.Context, job *Job) (time.Duration, error) {
	job.ReadAt = job.Until.Add(*cmp.Or(job.Wait, &e.Timing.Wait))
	if wait := job.ReadAt.Sub(e.Now()); wait > 0 {
		return wait, nil
	}
	if wait, err := e.awaitConsumers(ctx, job.Until); err != nil || wait > 0 {
		return wait, err
	}
	if behind, err := e.firehoseIsBehind(ctx, *job); err != nil || behind {
		return 30 * e.Timing.Poll, err
	}
	// The job must see each row as it was sent, to find its claim. Only after that may the writer erase late copies.
	if err := e.Flush(ctx); err != nil {
		return 0, err
	}
	if _, err := e.update(ctx, *job, func(_ *generation.Set, state *erasure.State) { state.Archiving = true }); err != nil {
		return 0, err
	}
	job.Phase = Archive
	return 0, e.Flush(ctx)
}

// firehoseIsBehind compares the newest archived row with the last write. Once the stream has dropped its records,
// or if the operator has set the wait, it is false.
func (e *Eraser) firehoseIsBehind(ctx context.Context, job Job) (bool, error) {
	if !e.Delivered || job.Wait != nil || e.Now().Sub(job.Until) > schema.EarlySlack {
		return false, nil
	}
	written, err := progress.ReadWritten(ctx, e.Store, e.Now())
	if err != nil {
		return false, err
	}
	reach, err := archive.Reach(ctx, e.Files)
	return reach.Before(job.Until) && reach.Add(time.Minute).Before(written.Last()), err
}

func (e *Eraser) finish(ctx context.Context, job *Job) error {
	erasing, err := e.register(ctx, *job)
	if err != nil {
		return err
	}
	if err := e.eraseRecords(ctx, erasing); err != nil {
		return err
	}
	if err := consumer.EraseDeadLetters(ctx, e.Store, erasing); err != nil {
		return err
	}
	err = e.eachGeneration(ctx, func(g generation.Generation) error { return lists.DeleteBefore(ctx, e.Store, g, erasing.Until) })
	if err != nil {
		return err
	}
	if err := tombstones.DropActors(ctx, e.Store, job.ID); err != nil {
		return err
	}
	if err := e.Purge(ctx); err != nil {
		return err
	}
	_, err = e.update(ctx, *job, func(_ *generation.Set, state *erasure.State) {
		state.Expires = cmp.Or(state.Expires, e.Now().Add(TombstoneTTL).UnixMilli())
	})
	if err != nil {
		return err
	}
	job.Phase = Done
	job.Ended = e.Now().UTC()
	if err := job.save(ctx, e.Store); err != nil {
		return err
	}
	// This comes last, since an unfinished job needs them.
	return tombstones.Expire(ctx, e.Store, job.ID, job.tombstonesEnd())
}

// eraseRecords erases what operators can read back: blocklists, alerts and the audit's report.
func (e *Eraser) eraseRecords(ctx context.Context, erasing *erasure.Erasure) error {
	boards, err := e.Boards(ctx)
	for i := 0; i < len(boards) && err == nil; i++ {
		err = blocklist.Erase(ctx, e.Store, erasing, boards[i])
	}
	return errors.Join(err, firings.Erase(ctx, e.Store, erasing), audit.Erase(ctx, e.Store, erasing))
}
