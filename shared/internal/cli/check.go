package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/topk/topk/shared/internal/app/operator"
	"github.com/topk/topk/shared/internal/backend/store"
	"github.com/topk/topk/shared/internal/cli/render"
	"github.com/topk/topk/shared/internal/storage/counts"
	"github.com/topk/topk/shared/internal/storage/generation"
	"github.com/topk/topk/shared/internal/storage/meta"
	"github.com/topk/topk/shared/settings"
)

func checkCommand() *cobra.Command {
	var flags operatorFlags
	cmd := &cobra.Command{
		Use:   "check FILE",
		Short: "Validate a settings file, and show what it would change",
		Long: `Validate a settings file and summarize it. The exit status is 1 if it is invalid.

With --data or --stack, compare it with the running settings: what takes effect on reload or deploy,
what applies only to new events, and what needs a replay. No setting is changed.`,
		Example: "  topk check topk.yaml\n  topk check topk.yaml --data ./topk-data\n  topk check infra/topk.yaml --stack topk",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			config, err := settings.Load(args[0])
			if err != nil {
				return err
			}
			out := cmd.OutOrStdout()
			fmt.Fprintf(out, "%s is valid.\n", render.Text(args[0]))
			printSummary(out, config)
			if !flags.given() {
				printSection(out, "Once data exists, a change to these needs topk replay", storedLayout(config))
				fmt.Fprintln(out, "\nAdd --data DIR or --stack NAME to compare with a deployment.")
				return nil
			}
			return flags.with(cmd, func(d *operator.Deployment) error { return printChanges(cmd, d, config) })
		},
	}
	flags.add(cmd)
	return cmd
}

func printSummary(out io.Writer, s settings.Settings) {
	var boards, alerts, references []string
	for _, name := range s.Boards.Names() {
		boards = append(boards, name+": "+summarizeBoard(s.Boards[name]))
	}
	for _, name := range s.Alerts.Names() {
		a := s.Alerts[name]
		condition := "a breakout"
		if a.Over != nil {
			condition = "over " + render.Number(*a.Over)
		}
		alerts = append(alerts, fmt.Sprintf("%s: %s in %s on %s", name, condition, a.Window, cmp.Or(a.Board, settings.DefaultBoard)))
		references = append(references, a.References()...)
	}
	slices.Sort(references)
	printSection(out, "Boards", boards)
	printSection(out, "Alerts", alerts)
	printSection(out, "The alerts need these environment variables, or secrets on AWS", slices.Compact(references))
	printSection(out, "CORS origins", s.CORSOrigins)
}

func summarizeBoard(b settings.Board) string {
	parts := []string{"counts " + cmp.Or(b.Count, settings.CountEvents)}
	add := func(present bool, text string) {
		if present {
			parts = append(parts, text)
		}
	}
	add(len(b.Windows) > 0, "windows "+strings.Join(b.Windows, " "))
	add(len(b.Dimensions) > 0, "dimensions "+strings.Join(b.Dimensions, " "))
	add(b.Source != "", "source "+b.Source)
	add(len(b.Rules.ByKey()) > 0, "rules")
	add(b.Weights == settings.WeightsAmounts, "amounts")
	add(b.Returns, "returns")
	add(b.Exact, "exact")
	add(b.Dedupe, "dedupe")
	add(b.Public, "public")
	return strings.Join(parts, ", ")
}

// storedLayout lists the settings that a generation fixes.
func storedLayout(s settings.Settings) []string {
	width, depth := s.Sketch.Size()
	tiers := "tiers: the defaults"
	if s.Tiers != settings.Default().Tiers {
		tiers = "tiers: not the defaults"
	}
	return []string{fmt.Sprintf("lanes: %d", s.Lanes), fmt.Sprintf("sketch: %d x %d", depth, width), tiers}
}

func printChanges(cmd *cobra.Command, d *operator.Deployment, config settings.Settings) error {
	ctx, out := cmd.Context(), cmd.OutOrStdout()
	running, err := meta.LoadSettings(ctx, d.Store)
	if errors.Is(err, store.ErrNotFound) {
		fmt.Fprintln(out, "\nThis deployment has not run yet, so every setting takes effect when it starts.")
		return nil
	}
	if err != nil {
		return err
	}
	set, err := generation.Load(ctx, d.Store)
	if err != nil {
		return err
	}
	counted, err := counts.Boards(ctx, d.Store, set.Current())
	if err != nil {
		return err
	}
	changes, err := compareSettings(running, config, counted)
	if err != nil {
		return err
	}
	pending := set.Current().Pending(config)
	when, onAWS := "on reload or restart", "Has no effect on topk serve"
	if d.Stack != "" {
		when, onAWS = "on deploy", "Changes the stack on deploy"
	}
	printSection(out, "Takes effect "+when, changes.immediate)
	printSection(out, "Takes effect "+when+", for new events only", changes.newEvents)
	printSection(out, "Responses about earlier times will have changed_at", changes.redefined)
	printSection(out, onAWS, changes.aws)
	printSection(out, "Not in force until you run topk replay", pending)
	if len(slices.Concat(changes.immediate, changes.newEvents, changes.aws, pending)) == 0 {
		fmt.Fprintln(out, "\nNothing would change.")
	}
	return nil
}

// printSection prints nothing if there are no lines.
func printSection(out io.Writer, title string, lines []string) {
	if len(lines) > 0 {
		fmt.Fprintf(out, "\n%s:\n", title)
	}
	for _, line := range lines {
		fmt.Fprintf(out, "  %s\n", render.Message(line))
	}
}
