// Package steps runs a job whose state is all in the store: in one process, or from the stack's state machine.
package steps

import (
	"context"
	"errors"
	"time"

	"golang.org/x/sync/errgroup"
)

// Job's methods may be stopped at any moment, repeated, and run side by side.
type Job interface {
	// Advance does all but the workers' share.
	Advance(ctx context.Context) (Next, error)
	// Work does one worker's share, until that is done or the context's deadline is near.
	Work(ctx context.Context, worker int) error
}

// Next is what to do before calling Advance again: nothing more, run these workers, or wait.
type Next struct {
	Done    bool
	Workers []int
	Wait    time.Duration
}

// Run takes a job to its end in this process.
func Run(ctx context.Context, job Job, sleep func(context.Context, time.Duration) error) error {
	for {
		next, err := job.Advance(ctx)
		if err != nil || next.Done {
			return err
		}
		workers, workCtx := errgroup.WithContext(ctx)
		for _, worker := range next.Workers {
			workers.Go(func() error { return job.Work(workCtx, worker) })
		}
		if err := workers.Wait(); err != nil {
			return err
		}
		if err := sleep(ctx, next.Wait); err != nil {
			return err
		}
	}
}

// stopTime is reserved before a deadline for finishing a piece of work.
const stopTime = 4 * time.Minute

// ErrYield ends a worker's turn early. Advance then says what comes next.
var ErrYield = errors.New("the worker's turn is over")

// NearDeadline returns ErrYield if a worker should start nothing more.
func NearDeadline(ctx context.Context) error {
	if deadline, ok := ctx.Deadline(); ok && time.Until(deadline) < stopTime {
		return ErrYield
	}
	return ctx.Err()
}
