package erase

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/topk/topk/shared/internal/backend/store"
	"github.com/topk/topk/shared/internal/history/replay"
	"github.com/topk/topk/shared/internal/model/erasure"
	"github.com/topk/topk/shared/internal/storage/counts"
	"github.com/topk/topk/shared/internal/storage/generation"
	"github.com/topk/topk/shared/internal/storage/labels"
	"github.com/topk/topk/shared/internal/storage/meta"
	"github.com/topk/topk/shared/internal/storage/tombstones"
)

// The limits of one job. Each actor costs a lookup in every exact set of actors.
const (
	maxNames  = 100_000
	maxActors = 10_000
)

// Plan is what the operator asks for.
type Plan struct {
	erasure.Names
	// Board, Workers and Wait are as in Job.
	Board   string
	Workers int
	Wait    *time.Duration
}

// CheckLimits fails for more ids than one job takes.
func (p Plan) CheckLimits() error {
	if p.Len() > maxNames || len(p.Actors) > maxActors {
		return fmt.Errorf("these are %d ids, and one run erases up to %d, of which %d may be actors; split them", p.Len(), maxNames, maxActors)
	}
	return nil
}

// ErrBusy means that an erasure of other ids must finish first.
var ErrBusy = errors.New("an earlier erasure is unfinished")

// Begin stores a new job, and has reads hide its ids. It resumes an unfinished job that covers the plan,
// which any does if the plan has no names. It may return ErrBusy.
func (e *Eraser) Begin(ctx context.Context, plan Plan) (job Job, resumed bool, err error) {
	actorKey, err := meta.EnsureActorKey(ctx, e.Store)
	if err != nil {
		return Job{}, false, err
	}
	last, err := Load(ctx, e.Store)
	if err != nil {
		return Job{}, false, err
	}
	if last.Unfinished() {
		return last, true, e.resume(ctx, &last, plan, actorKey)
	}
	if err := e.check(ctx, plan); err != nil {
		return Job{}, false, err
	}
	// A label's key is a plain hash of its id, so only this step, which has the ids, can find it.
	if err := e.eraseLabels(ctx, plan); err != nil {
		return Job{}, false, err
	}
	job = Job{ID: rand.Text(), Phase: Planned, Board: plan.Board, Names: plan.Len(), Workers: plan.Workers, Wait: plan.Wait, version: last.version}
	err = e.save(ctx, &job, last, plan.Names, actorKey)
	if errors.Is(err, store.ErrConflict) {
		return Job{}, false, errors.New("another erasure has just begun; run this again")
	}
	if err == nil {
		_, err = e.register(ctx, job)
	}
	return job, false, err
}

// save stores the job before its tombstones, so that the next one finds any that a crash leaves.
func (e *Eraser) save(ctx context.Context, job *Job, last Job, names erasure.Names, actorKey []byte) error {
	if err := job.save(ctx, e.Store); err != nil {
		return err
	}
	var err error
	switch last.Phase {
	case Planned:
		err = store.DeletePartitions(ctx, e.Store, meta.Tombstones(last.ID).Name)
	case Done:
		err = tombstones.Expire(ctx, e.Store, last.ID, last.tombstonesEnd())
	}
	if err != nil {
		return err
	}
	var secret erasure.Secret
	_, _ = rand.Read(secret[:]) // It never fails.
	if err := tombstones.Save(ctx, e.Store, job.ID, secret, secret.Tombstones(names, actorKey)); err != nil {
		return err
	}
	job.Phase = Hiding
	return job.save(ctx, e.Store)
}

func (e *Eraser) resume(ctx context.Context, job *Job, plan Plan, actorKey []byte) error {
	unfinished, err := tombstones.Load(ctx, e.Store, erasure.State{ID: job.ID, Board: job.Board})
	switch {
	case err != nil:
		return err
	case plan.Len() > 0 && !unfinished.Includes(plan.Board, plan.Names, actorKey):
		return ErrBusy
	case plan.Wait == nil:
		return nil
	}
	*job, err = meta.Update(ctx, e.Store, meta.EraseJob, func(stored *Job) error {
		stored.Wait = plan.Wait
		return nil
	})
	return err
}

func (e *Eraser) check(ctx context.Context, plan Plan) error {
	if plan.Len() == 0 {
		return errors.New("no erasure is unfinished; name the ids to erase")
	}
	if err := plan.CheckLimits(); err != nil {
		return err
	}
	replaying, err := replay.Load(ctx, e.Store)
	switch {
	case errors.Is(err, replay.ErrNoJob):
		return nil
	case err == nil && (!replaying.Phase.Ended() || replaying.Phase == replay.Dropping):
		return errors.New("a replay is unfinished; finish it with topk replay, or abandon it with topk replay drop")
	}
	return err
}

// Boards names the declared boards, and any others that have counts.
func (e *Eraser) Boards(ctx context.Context) ([]string, error) {
	set, err := generation.Load(ctx, e.Store)
	if err != nil {
		return nil, err
	}
	counted, err := counts.Boards(ctx, e.Store, set.All...)
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(counted, e.Compactor.Boards.Names())))), err
}

func (e *Eraser) eraseLabels(ctx context.Context, plan Plan) error {
	boards, err := e.Boards(ctx)
	if plan.Board != "" {
		boards = []string{plan.Board}
	}
	for i := 0; i < len(boards) && err == nil; i++ {
		err = labels.New(e.Store, 0, e.Now).Erase(ctx, boards[i], plan.Items)
	}
	return err
}

// register tells every process of the job, and forgets the erasures that have expired.
func (e *Eraser) register(ctx context.Context, job Job) (*erasure.Erasure, error) {
	return e.update(ctx, job, func(set *generation.Set, _ *erasure.State) {
		set.Erasures = slices.DeleteFunc(set.Erasures, func(s erasure.State) bool { return s.ID != job.ID && s.Expires <= e.Now().UnixMilli() })
	})
}

// update changes the state that every process reads, after adding it if need be. Change may be called again.
func (e *Eraser) update(ctx context.Context, job Job, change func(*generation.Set, *erasure.State)) (*erasure.Erasure, error) {
	set, err := generation.Update(ctx, e.Store, func(set *generation.Set) error {
		if n := len(set.Erasures); n == 0 || set.Erasures[n-1].ID != job.ID {
			if current, err := Load(ctx, e.Store); err != nil || current.ID != job.ID {
				return errors.Join(err, store.ErrConflict)
			}
			set.Erasures = append(set.Erasures, erasure.State{ID: job.ID, Board: job.Board})
		}
		change(set, &set.Erasures[len(set.Erasures)-1])
		return nil
	})
	if err != nil {
		return nil, err
	}
	return tombstones.Load(ctx, e.Store, set.Erasures[len(set.Erasures)-1])
}
