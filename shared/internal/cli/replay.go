package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/topk/topk/shared/internal/history/replay"
	"github.com/topk/topk/shared/settings"
)

// stackWorkers is the default of --workers on AWS.
const stackWorkers = 8

type replayFlags struct {
	where  operatorFlags
	config string
	wait   time.Duration
	plan   replay.Plan
}

func replayCommand() *cobra.Command {
	var f replayFlags
	cmd := &cobra.Command{
		Use:   "replay",
		Short: "Rebuild every count from the archive under new settings, and switch",
		Long: `Rebuild every count from the archive under new settings, and switch.

It builds a new generation beside the live one, with the lanes, sketch and tiers
of --config or else of the running settings. When the totals agree, readers move
to it in one write. Events and reads go on throughout. If it stops, run it again
and it resumes. On AWS it goes on without this command.`,
		Example: `  topk replay --data topk-data --config topk.yaml
  topk replay drop --data topk-data`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := f.check(cmd); err != nil {
				return err
			}
			return f.where.withArchive(cmd, func(d *deployment) error {
				return d.whileRunning(cmd.Context(), func() error { return f.run(cmd, d) })
			})
		},
	}
	f.where.addForArchive(cmd)
	flags := cmd.Flags()
	flags.StringVar(&f.config, "config", "", "take lanes, sketch and tiers from this settings `FILE`")
	flags.BoolVar(&f.plan.NoSwitch, "no-switch", false, "stop after the check, and leave the switch to topk replay switch")
	flags.BoolVar(&f.plan.AllowExpired, "allow-expired", false, "go ahead though files of the archive have expired or are missing")
	flags.IntVar(&f.plan.Workers, "workers", 0, "read `N` hours of the archive at once (default 1, and 8 on AWS)")
	flags.DurationVar(&f.wait, "wait", 0, "wait this `DURATION` for retries and for the archive (default: as long as they can take, 1h15m on AWS)")
	cmd.AddCommand(replayStatusCommand(), replaySwitchCommand(), replayBackCommand(), replayDropCommand(), replayRefeedCommand())
	return cmd
}

func (f *replayFlags) check(cmd *cobra.Command) (err error) {
	if cmd.Flags().Changed("workers") && (f.plan.Workers < 1 || f.plan.Workers > replay.MaxWorkers) {
		return usagef("--workers must be from 1 to %d", replay.MaxWorkers)
	}
	if f.wait < 0 {
		return usagef("--wait must not be negative")
	}
	if cmd.Flags().Changed("wait") {
		f.plan.Wait = &f.wait
	}
	f.plan.Resume = f.config == ""
	if f.config != "" {
		f.plan.Settings, err = settings.Load(f.config)
	}
	return err
}

func (d *deployment) replay() *replay.Replay { return d.process().NewReplay(d.Access, d.jobTiming()) }

func (f *replayFlags) run(cmd *cobra.Command, d *deployment) error {
	ctx := cmd.Context()
	r := d.replay()
	if f.config == "" {
		f.plan.Settings = d.settings
	}
	drive := r.Run
	workers := 1
	if d.stack != nil {
		drive = d.driveMachine(func(ctx context.Context) (bool, error) {
			job, err := replay.Load(ctx, d.Store)
			return job.Phase.Ended(), err
		})
		workers = stackWorkers
	}
	f.plan.Workers = cmp.Or(f.plan.Workers, workers)
	job, resumed, err := r.Begin(ctx, f.plan)
	if err != nil {
		return err
	}
	verb := "Building"
	if resumed {
		verb = "Resuming"
	}
	cmd.PrintErrf("%s %s.\n", verb, describeGeneration(job.Generation))
	err = followJob(cmd, drive, func(ctx context.Context) (phase, text string) {
		status, err := replay.Watch(ctx, d.Store)
		if err != nil || status.Phase.Ended() {
			return "", ""
		}
		return string(status.Phase), describeJob(status)
	})
	if ctx.Err() != nil {
		return errors.New("interrupted, with nothing lost; run topk replay again to resume it, or topk replay drop to abandon it")
	}
	if err != nil {
		return fmt.Errorf("%w\nNothing is lost: run topk replay again to resume it, or topk replay drop to abandon it", err)
	}
	return replayOutcome(cmd, d)
}

func replayOutcome(cmd *cobra.Command, d *deployment) error {
	status, err := replay.Watch(cmd.Context(), d.Store)
	if errors.Is(err, replay.ErrNoJob) || err == nil && status.Phase == replay.Dropping {
		return errors.New("the replay was dropped before it finished")
	}
	if err != nil {
		return err
	}
	if err := printTotals(cmd.OutOrStdout(), status.Totals); err != nil {
		return err
	}
	if status.Phase == replay.Differs {
		return errors.New(describeJob(status))
	}
	cmd.PrintErrln(describeJob(status))
	if pending := status.Generation.Pending(d.settings); len(pending) > 0 {
		cmd.PrintErrf("The running settings still differ in %s. Deploy or serve the new ones when it suits you.\n", strings.Join(pending, " and "))
	}
	return nil
}
