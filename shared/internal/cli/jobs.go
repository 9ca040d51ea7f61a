package cli

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/topk/topk/shared/internal/history/replay"
)

// jobTiming is for a replay or an erasure.
func (d *deployment) jobTiming() replay.Timing {
	if d.stack != nil {
		return replay.AWSTiming()
	}
	return replay.LocalTiming()
}

// driveMachine runs the state machine until a job has ended. An execution that started before the job
// may end without finishing it, so it then starts another.
func (d *deployment) driveMachine(jobEnded func(context.Context) (bool, error)) func(context.Context) error {
	return func(ctx context.Context) error {
		for {
			execution, err := d.stack.StartReplay(ctx)
			for ended := false; err == nil && !ended; {
				if err = d.Sleep(ctx, 2*time.Second); err == nil {
					ended, err = execution.Ended(ctx)
				}
			}
			if err != nil {
				return err
			}
			if ended, err := jobEnded(ctx); err != nil || ended {
				return err
			}
		}
	}
}

// followJob prints a line when the phase changes, and at most one every few seconds otherwise.
// Describe gives no text after a failed read, since drive reports the job's own errors.
func followJob(cmd *cobra.Command, drive func(context.Context) error, describe func(context.Context) (phase, text string)) error {
	done := make(chan error, 1)
	go func() { done <- drive(cmd.Context()) }()
	var shownPhase, shownText string
	var shownAt time.Time
	for poll := time.Tick(500 * time.Millisecond); ; {
		select {
		case err := <-done:
			return err
		case <-poll:
		}
		phase, text := describe(cmd.Context())
		if text != "" && text != shownText && (phase != shownPhase || time.Since(shownAt) > 5*time.Second) {
			cmd.PrintErrln(text)
			shownPhase, shownText, shownAt = phase, text, time.Now()
		}
	}
}
