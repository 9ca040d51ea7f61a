// Package replay rebuilds every count from the archive into a new generation, beside the live one.
//
// All of its state is in the store. Advance and Work may be stopped at any moment, repeated, and run side by side.
package replay

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/topk/topk/shared/internal/backend/store"
	"github.com/topk/topk/shared/internal/history/archive"
	"github.com/topk/topk/shared/internal/history/steps"
	"github.com/topk/topk/shared/internal/services/consumer"
	"github.com/topk/topk/shared/internal/services/ingest"
	"github.com/topk/topk/shared/internal/storage/counts"
	"github.com/topk/topk/shared/internal/storage/generation"
)

// Timing holds the delays that differ between AWS and a local deployment.
type Timing struct {
	// Margin puts the cut ahead of every clock, so that each consumer knows of the generation before it reads a later row.
	Margin time.Duration
	// Wait after the cut lets the archive take in all that was received before it.
	Wait time.Duration
	// Poll is the pause between polls of the aggregator.
	Poll time.Duration
	// Linger is how long a running service may go on using a generation that has been removed.
	Linger time.Duration
}

// AWSTiming waits out every retry, since a function that is cut off leaves no trace, and then Firehose's buffer.
func AWSTiming() Timing {
	return Timing{Margin: 10 * time.Second, Wait: ingest.RetryWindow + 15*time.Minute, Poll: 2 * time.Second, Linger: time.Minute}
}

// LocalTiming waits only for requests in flight.
func LocalTiming() Timing {
	return Timing{Margin: time.Second, Wait: time.Second, Poll: 100 * time.Millisecond, Linger: 3 * time.Second}
}

// Replay works on a deployment's job.
type Replay struct {
	archive.Access
	Consumer *consumer.Consumer
	// Compactor is the replay's own, because it appends far faster than ticks would compact.
	Compactor counts.Compactor
	Timing    Timing
}

// Run takes the job to its end in this process.
func (r *Replay) Run(ctx context.Context) error { return steps.Run(ctx, r, r.Sleep) }

// Advance does all of the job but the reading.
func (r *Replay) Advance(ctx context.Context) (steps.Next, error) {
	job, err := Load(ctx, r.Store)
	if errors.Is(err, ErrNoJob) || err == nil && job.Phase.Ended() {
		return steps.Next{Done: true}, nil
	}
	if err != nil {
		return steps.Next{}, err
	}
	var next steps.Next
	switch job.Phase {
	case Planned:
		err = r.register(ctx, job)
	case Waiting:
		next, err = r.awaitArchive(ctx, job)
	case Reading:
		next, err = r.assign(ctx, job)
	case Checking:
		next, err = r.finish(ctx, job)
	default:
		err = fmt.Errorf("its phase %q is from a later release of topk", job.Phase)
	}
	if err != nil && !errors.Is(err, store.ErrConflict) {
		return steps.Next{}, fmt.Errorf("replay into generation %d: %w", job.Generation.ID, err)
	}
	return next, nil
}

// register sets the cut by the deployment's own clock, not the operator's.
func (r *Replay) register(ctx context.Context, job Job) error {
	set, err := generation.Update(ctx, r.Store, func(set *generation.Set) error {
		if set.Erasing() {
			return generation.ErrErasing
		}
		if set.LastID < job.Generation.ID {
			g := job.Generation
			// Claims are dated to the second, so the cut must be a whole second to tell which side a claim is on.
			g.Cut = r.Now().Add(r.Timing.Margin + time.Second - 1).Truncate(time.Second).UnixMilli()
			set.LastID = g.ID
			set.All = append(set.All, g)
		}
		return nil
	})
	if err != nil {
		return err
	}
	g, ok := set.Find(job.Generation.ID)
	if !ok {
		return errDropped
	}
	job.Generation, job.Phase = g, Waiting
	return job.save(ctx, r.Store)
}

var errDropped = errors.New("the generation has been dropped; finish that with topk replay drop")

func (r *Replay) awaitArchive(ctx context.Context, job Job) (steps.Next, error) {
	readAt, err := r.readAt(ctx, job)
	if err != nil {
		return steps.Next{}, err
	}
	if wait := readAt.Sub(r.Now()); wait > 0 {
		if !readAt.Equal(job.ReadAt) {
			job.ReadAt = readAt
			err = job.save(ctx, r.Store)
		}
		// Wake periodically, to notice a shortened wait or a drop.
		return steps.Next{Wait: min(wait, 30*r.Timing.Poll)}, err
	}
	if err := r.Flush(ctx); err != nil {
		return steps.Next{}, err
	}
	// The archive may have been empty when the job began, so its first hour is certain only now.
	if job.FirstHour, err = r.firstHour(ctx); err != nil {
		return steps.Next{}, err
	}
	job.Phase = Reading
	return steps.Next{}, job.save(ctx, r.Store)
}

// readAt is when no more rows from before the cut can reach the archive. A keyed request that failed or was cut off
// can be repeated for an hour, and its rows then carry the time of its first attempt.
func (r *Replay) readAt(ctx context.Context, job Job) (time.Time, error) {
	if job.Wait != nil {
		return job.cut().Add(*job.Wait), nil
	}
	failed, err := ingest.Unfinished(ctx, r.Store)
	if err != nil {
		return time.Time{}, err
	}
	state, err := archive.UpdateState(ctx, r.Store, func(*archive.State) {})
	if state.Crashed.After(failed) {
		failed = state.Crashed
	}
	if failed.After(job.cut()) {
		// Only the newest failure is known, and it may hide one from just before the cut.
		failed = job.cut()
	}
	readAt := job.cut().Add(r.Timing.Wait)
	if retried := failed.Add(ingest.RetryWindow); retried.After(readAt) {
		readAt = retried.UTC()
	}
	return readAt, err
}

func (r *Replay) assign(ctx context.Context, job Job) (steps.Next, error) {
	var next steps.Next
	for worker := range job.Workers {
		p, err := loadCursor(ctx, r.Store, job, worker)
		switch {
		case err != nil:
			return steps.Next{}, err
		case p.NeedsRepeats && !job.RepeatsStored:
			return steps.Next{}, r.storeRepeats(ctx, job)
		case p.hour(job, worker) < job.hours():
			next.Workers = append(next.Workers, worker)
		}
	}
	if len(next.Workers) > 0 {
		return next, nil
	}
	job.Phase = Checking
	job.ReadEnd = r.Now().UTC()
	return steps.Next{}, job.save(ctx, r.Store)
}
