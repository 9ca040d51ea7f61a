package replay

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/topk/topk/shared/internal/backend/store"
	"github.com/topk/topk/shared/internal/history/archive"
	"github.com/topk/topk/shared/internal/model/schema"
	"github.com/topk/topk/shared/internal/storage/generation"
	"github.com/topk/topk/shared/settings"
)

// MaxWorkers limits contention on each lane's log, to which the consumers also append.
const MaxWorkers = 32

// Plan is what the operator asks for.
type Plan struct {
	// Settings give the lanes, sketch and tiers. The rest of them is not read.
	Settings settings.Settings
	Workers  int
	// Wait and NoSwitch are as in Job.
	Wait     *time.Duration
	NoSwitch bool
	// AllowExpired goes ahead though files of the archive have expired or are missing.
	AllowExpired bool
	// Resume continues an unfinished job whatever its layout.
	Resume bool
}

// Begin stores a new job, or finds the unfinished one that has the same layout.
func (r *Replay) Begin(ctx context.Context, plan Plan) (job Job, resumed bool, err error) {
	set, err := generation.Load(ctx, r.Store)
	if errors.Is(err, store.ErrNotFound) {
		return Job{}, false, errors.New("nothing has been counted yet, so there is nothing to replay; new settings apply as they are")
	}
	if err != nil {
		return Job{}, false, err
	}
	job, err = Load(ctx, r.Store)
	switch {
	case set.Erasing():
		return Job{}, false, generation.ErrErasing
	case err == nil && !job.Phase.Ended():
		return resume(ctx, r.Store, job, plan)
	case err == nil && job.Phase == Dropping:
		return Job{}, false, fmt.Errorf("generation %d is half dropped; finish that with topk replay drop", job.Generation.ID)
	case err != nil && !errors.Is(err, ErrNoJob):
		return Job{}, false, err
	}
	if other, ok := standby(set); ok {
		return Job{}, false, fmt.Errorf("generation %d is still kept beside the live one, %d; remove it with topk replay drop first", other.ID, set.Live)
	}
	if !plan.AllowExpired {
		if err := r.checkArchive(ctx); err != nil {
			return Job{}, false, err
		}
	}
	first, err := r.firstHour(ctx)
	if err != nil {
		return Job{}, false, err
	}
	job = Job{
		Phase: Planned, Generation: generation.From(plan.Settings, set.LastID+1),
		FirstHour: first, Workers: plan.Workers, Wait: plan.Wait, NoSwitch: plan.NoSwitch,
	}
	err = job.save(ctx, r.Store)
	if errors.Is(err, store.ErrConflict) {
		return Job{}, false, errors.New("another replay has just begun; run this again to follow it")
	}
	return job, false, err
}

// resume applies a new Wait or NoSwitch to an unfinished job. Its number of workers cannot change.
func resume(ctx context.Context, st store.Store, job Job, plan Plan) (Job, bool, error) {
	if pending := job.Generation.Pending(plan.Settings); len(pending) > 0 && !plan.Resume {
		return Job{}, false, fmt.Errorf("an unfinished replay differs in %s; finish it with topk replay, or abandon it with topk replay drop",
			strings.Join(pending, " and "))
	}
	if plan.Wait == nil && (job.NoSwitch || !plan.NoSwitch) {
		return job, true, nil
	}
	job.NoSwitch = job.NoSwitch || plan.NoSwitch
	job.Wait = cmp.Or(plan.Wait, job.Wait)
	return job, true, job.save(ctx, st)
}

// checkArchive fails if the archive is known to have lost events.
func (r *Replay) checkArchive(ctx context.Context) error {
	inventory, err := r.Inventory(ctx, time.Time{})
	if err != nil {
		return err
	}
	if err := inventory.Err(); err != nil {
		return err
	}
	first, state, err := r.survey(ctx)
	if err != nil {
		return err
	}
	expiredFrom := inventory.ExpiredFrom
	if !state.FirstHour.IsZero() && state.FirstHour.Before(first) {
		expiredFrom = state.FirstHour
	}
	if expiredFrom.IsZero() {
		return nil
	}
	return fmt.Errorf("the archive no longer holds the events received from %s to %s, so a replay would leave them out "+
		"of every window that reaches them, all-time included; to accept that, add --allow-expired",
		expiredFrom.Format(time.RFC3339), first.Format(time.RFC3339))
}

// survey is archive.Survey, except that an empty archive begins in the current hour.
func (r *Replay) survey(ctx context.Context) (first time.Time, state archive.State, err error) {
	first, state, err = archive.Survey(ctx, r.Store, r.Files)
	if now := r.Now(); first.IsZero() || first.After(now) {
		first = now.UTC().Truncate(time.Hour)
	}
	return first, state, err
}

func (r *Replay) firstHour(ctx context.Context) (time.Time, error) {
	first, _, err := r.survey(ctx)
	return first.Add(-schema.LateSlack), err
}

// standby is the generation that is not live. There is at most one.
func standby(set generation.Set) (generation.Generation, bool) {
	for _, g := range set.All {
		if g.ID != set.Live {
			return g, true
		}
	}
	return generation.Generation{}, false
}
