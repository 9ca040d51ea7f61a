package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/topk/topk/shared/internal/cli/render"
	"github.com/topk/topk/shared/internal/history/replay"
	"github.com/topk/topk/shared/internal/storage/generation"
)

// replayStep is a subcommand of replay.
func replayStep(use, short string, run func(*cobra.Command, *deployment) error) *cobra.Command {
	var where operatorFlags
	cmd := &cobra.Command{Use: use, Short: short, Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error {
		return where.withArchive(cmd, func(d *deployment) error { return run(cmd, d) })
	}}
	where.addForArchive(cmd)
	return cmd
}

func replayStatusCommand() *cobra.Command {
	var asJSON bool
	cmd := replayStep("status", "Show the generations, and how far a replay has come", func(cmd *cobra.Command, d *deployment) error {
		set, err := generation.Load(cmd.Context(), d.Store)
		if err != nil {
			return err
		}
		var job *replay.Status
		if status, err := replay.Watch(cmd.Context(), d.Store); err == nil {
			job = &status
		} else if !errors.Is(err, replay.ErrNoJob) {
			return err
		}
		if asJSON {
			return printJSON(cmd.OutOrStdout(), map[string]any{"live": set.Live, "generations": set.All, "replay": job})
		}
		return printReplay(cmd, set, job)
	})
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

func announceLive(cmd *cobra.Command, id int, err error) error {
	if err == nil {
		cmd.PrintErrf("Generation %d is live.\n", id)
	}
	return err
}

func replaySwitchCommand() *cobra.Command {
	var force bool
	cmd := replayStep("switch", "Move readers to the replayed generation", func(cmd *cobra.Command, d *deployment) error {
		id, err := replay.Switch(cmd.Context(), d.Store, force)
		return announceLive(cmd, id, err)
	})
	cmd.Flags().BoolVar(&force, "force", false, "switch though the totals differ")
	return cmd
}

func replayBackCommand() *cobra.Command {
	return replayStep("back", "Move readers back to the generation from before the replay", func(cmd *cobra.Command, d *deployment) error {
		id, err := replay.Back(cmd.Context(), d.Store)
		return announceLive(cmd, id, err)
	})
}

func replayDropCommand() *cobra.Command {
	return replayStep("drop", "Delete the generation that is not live, or give up a replay", func(cmd *cobra.Command, d *deployment) error {
		r := d.replay()
		if d.idle != nil {
			r.Timing.Linger = 0
		} else {
			cmd.PrintErrf("Dropping takes at least %v, for the services to stop using the generation.\n", r.Timing.Linger)
		}
		id, err := r.Drop(cmd.Context())
		if err == nil {
			cmd.PrintErrf("Dropped generation %d.\n", id)
		}
		return err
	})
}

func replayRefeedCommand() *cobra.Command {
	var discard bool
	cmd := replayStep("refeed", "Feed back in what Firehose could not convert, and the consumer's dead letters", func(cmd *cobra.Command, d *deployment) error {
		done, err := d.replay().Refeed(cmd.Context(), discard)
		w := cmd.OutOrStdout()
		fmt.Fprintf(w, "Archived %s events from failed conversions, and counted %s from dead letters.\n",
			render.Number(done.Archived), render.Number(done.Counted))
		if done.NeedReplay > 0 {
			fmt.Fprintf(w, "%s more are older than the live generation. They are archived, and count after topk replay.\n", render.Number(done.NeedReplay))
		}
		for _, u := range done.Unreadable {
			fmt.Fprintf(w, "Unreadable: %s: %s\n", render.Message(u.Where), render.Message(u.Reason))
		}
		if err == nil && len(done.Unreadable) > 0 && !discard {
			return errors.New("what is unreadable was kept; try again with a later release of topk, or delete it with --discard")
		}
		return err
	})
	cmd.Flags().BoolVar(&discard, "discard", false, "delete what is still unreadable")
	return cmd
}
