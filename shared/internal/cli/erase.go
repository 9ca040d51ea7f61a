package cli

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/topk/topk/shared/internal/cli/render"
	"github.com/topk/topk/shared/internal/history/erase"
	"github.com/topk/topk/shared/internal/history/steps"
)

type eraseFlags struct {
	where operatorFlags
	names namesFlags
	board string
	wait  time.Duration
	yes   bool
}

func eraseCommand() *cobra.Command {
	var f eraseFlags
	cmd := &cobra.Command{
		Use:   "erase",
		Short: "Remove items, actors or groups from everything that is stored",
		Long: `Remove items, actors or groups from the counts, the archive and everything else that is stored.

Their events stay in the totals, with no id. Reads hide the ids within seconds, and events and reads go on throughout.
A run reads the whole archive, so give it many ids at once. It cannot be undone. Events that come later count anew.

If it stops, run it again, with the same ids or none, and it resumes. On AWS it goes on without this command.`,
		Example: `  topk erase --data topk-data --item /users/ann --actor ann
  topk erase --stack topk --from-file requests.csv --column user_id --as actor --yes`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			switch {
			case f.wait < 0:
				return usagef("--wait must not be negative")
			case f.names.file == "-" && !f.yes:
				return usagef("with the ids on standard input, it cannot ask; add --yes")
			case cmd.Flags().Changed("board") && f.board == "":
				return usagef("--board is empty; leave it out to erase from every board")
			}
			if err := f.names.read(cmd); err != nil {
				return err
			}
			return f.where.withArchive(cmd, func(d *deployment) error {
				return d.whileRunning(cmd.Context(), func() error { return f.run(cmd, d) })
			})
		},
	}
	f.where.addForArchive(cmd)
	f.names.add(cmd)
	flags := cmd.Flags()
	flags.StringVar(&f.board, "board", "", "erase only from the board with this `NAME` (default: every board)")
	flags.BoolVar(&f.yes, "yes", false, "do not ask first")
	flags.DurationVar(&f.wait, "wait", 0, "wait this `DURATION` for retries and for the archive (default: as long as they can take, 1h15m on AWS)")
	return cmd
}

func (f *eraseFlags) run(cmd *cobra.Command, d *deployment) error {
	ctx := cmd.Context()
	eraser := d.process().NewEraser(d.Access, d.jobTiming())
	plan, err := f.plan(cmd, d, eraser)
	if err != nil {
		return err
	}
	if err := f.confirm(cmd, plan); err != nil {
		return err
	}
	job, resumed, err := eraser.Begin(ctx, plan)
	if errors.Is(err, erase.ErrBusy) {
		cmd.PrintErrln("An earlier erasure must finish first. Until then these ids are not hidden, and stopping this command drops them.")
		if err = followErasure(cmd, d, eraser); err == nil {
			job, resumed, err = eraser.Begin(ctx, plan)
		}
	}
	if err != nil {
		return err
	}
	if resumed {
		cmd.PrintErrf("Resuming the erasure of %s ids.\n", render.Number(job.Names))
	}
	if err := followErasure(cmd, d, eraser); err != nil {
		return err
	}
	if job, err = erase.Load(ctx, d.Store); err != nil {
		return err
	}
	_, err = fmt.Fprint(cmd.OutOrStdout(), erasureOutcome(job, d.stack != nil))
	return err
}

func (f *eraseFlags) plan(cmd *cobra.Command, d *deployment, eraser *erase.Eraser) (plan erase.Plan, err error) {
	plan = erase.Plan{Board: f.board, Workers: 2}
	if d.stack != nil {
		plan.Workers = stackWorkers
	}
	if cmd.Flags().Changed("wait") {
		plan.Wait = &f.wait
	}
	if plan.Names, err = f.names.names(d.settings.Boards, f.board); err != nil {
		return plan, err
	}
	known, err := eraser.Boards(cmd.Context())
	if err == nil && f.board != "" && !slices.Contains(known, f.board) {
		return plan, fmt.Errorf("there is no board %s; name one of: %s", render.Text(f.board), strings.Join(d.settings.Boards.Names(), ", "))
	}
	return plan, cmp.Or(err, plan.CheckLimits())
}

func (f *eraseFlags) confirm(cmd *cobra.Command, plan erase.Plan) error {
	if plan.Len() == 0 {
		return nil
	}
	from := "every board"
	if plan.Board != "" {
		from = "board " + plan.Board
	}
	if f.yes {
		// Output that nobody is asked to check may end up in a log, so it names no id.
		cmd.PrintErrf("Erasing %s ids from %s.\n", render.Number(plan.Len()), from)
		return nil
	}
	cmd.PrintErrf("This erases from %s, for good:\n%sGo ahead? [y/N] ", from, describeNames(plan.Names))
	answers := make(chan string, 1)
	go func() {
		answer, _ := bufio.NewReader(cmd.InOrStdin()).ReadString('\n') // No answer is no.
		answers <- strings.ToLower(strings.TrimSpace(answer))
	}()
	select {
	case answer := <-answers:
		if answer == "y" || answer == "yes" {
			return nil
		}
	case <-cmd.Context().Done():
	}
	return errors.New("nothing was erased; answer y, or add --yes")
}

func followErasure(cmd *cobra.Command, d *deployment, eraser *erase.Eraser) error {
	drive := func(ctx context.Context) error { return steps.Run(ctx, eraser, d.Sleep) }
	if d.stack != nil {
		drive = d.driveMachine(func(ctx context.Context) (bool, error) {
			job, err := erase.Load(ctx, d.Store)
			return !job.Unfinished(), err
		})
	}
	err := followJob(cmd, drive, func(ctx context.Context) (phase, text string) {
		job, _ := erase.Watch(ctx, d.Store)
		return string(job.Phase), describeErasure(job)
	})
	if cmd.Context().Err() != nil {
		err = errors.New("interrupted")
	}
	if err != nil {
		return fmt.Errorf("%w\nThe erasure is unfinished, and its ids stay hidden. Run topk erase with no ids to resume it, or on AWS to follow it", err)
	}
	return nil
}

func describeErasure(job erase.Job) string {
	switch {
	case job.Phase == erase.Hiding:
		return "Hiding the ids, and waiting for the consumers."
	case job.Phase == erase.Counts:
		return fmt.Sprintf("Rewriting the counts: %s buckets and log entries so far.", render.Number(job.Items))
	case job.Phase == erase.Waiting && !job.ReadAt.IsZero():
		return "Waiting for the consumers and the archive, until at least " + job.ReadAt.Format(time.RFC3339) + "."
	case job.Phase == erase.Archive:
		return fmt.Sprintf("Rewriting the archive: %s in %s so far.", counted(job.Rows, "event"), counted(job.Files, "file"))
	}
	return ""
}

func counted(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return render.Number(n) + " " + noun
}

func erasureOutcome(job erase.Job, onAWS bool) string {
	text := fmt.Sprintf("Erased %s from %s buckets and log entries, and from %s in %s.\n",
		counted(job.Names, "id"), render.Number(job.Items), counted(job.Rows, "event"), counted(job.Files, "archive file"))
	if job.Items+job.Files == 0 {
		text += "No count and no event had them. An id must be exactly as the board counts it, after its rules.\n"
	}
	after := func(d time.Duration) string { return job.Until.Add(d).Format(time.RFC3339) }
	text += "Events received from " + after(0) + " on count anew.\n\nOut of reach:\n"
	if onAWS {
		const day = 24 * time.Hour
		text += "  The Kinesis stream keeps its records until " + after(day) + ".\n" +
			"  Athena's results, and table items that have expired, stay for about a week.\n" +
			"  The table's point-in-time recovery reaches back 35 days, so until " + job.Ended.Add(35*day).Format(time.DateOnly) + ".\n" +
			"  The functions' logs, which can quote an id in an error or an alert, stay for 30 days.\n"
	} else {
		text += "  The server's log can quote an id in an alert, and the disk keeps freed blocks until it reuses them.\n"
	}
	return text + "  Backups, exports and delivered alerts stay until you delete them. After a restore, erase again.\n" +
		"  Browsers and CDNs keep a public list for its cache_for.\n"
}
