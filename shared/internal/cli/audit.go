package cli

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/topk/topk/shared/internal/cli/render"
	"github.com/topk/topk/shared/internal/history/audit"
	"github.com/topk/topk/shared/internal/model/timestamp"
)

func auditCommand() *cobra.Command {
	var where operatorFlags
	var out outputFlags
	var span audit.Span
	var acceptLoss bool
	cmd := &cobra.Command{
		Use:   "audit",
		Short: "Check the served counts against the archive",
		Long: `Check the served counts against the archive.

For each board it compares the served top 100 of a span with an exact recount,
and then brings the daily totals up to date. This also runs by itself each night.
The exit status is 1 if a bound is broken, the totals keep disagreeing, or files
are missing from the archive.`,
		Example: `  topk audit --data topk-data
  topk audit --stack topk --from 2026-05-01 --to 2026-05-08`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if !span.To.IsZero() && !span.From.Before(span.To) {
				return usagef("--to must be after --from")
			}
			return where.withArchive(cmd, func(d *deployment) error {
				if acceptLoss {
					lost, err := d.AcceptLoss(cmd.Context())
					if err != nil {
						return err
					}
					cmd.PrintErrf("Accepted the loss of %s of the archive's files.\n", render.Number(lost))
				}
				return runAudit(cmd, d, span, out)
			})
		},
	}
	where.addForArchive(cmd)
	out.add(cmd)
	cmd.Flags().BoolVar(&acceptLoss, "accept-loss", false, "stop reporting the files that are now missing from the archive, and store daily totals without them")
	timeFlag(cmd, &span.From, "from", "the span's first `TIME` (default: a day before its end)")
	timeFlag(cmd, &span.To, "to", "the `TIME` that ends the span (default: the latest that is certain to be archived)")
	return cmd
}

func timeFlag(cmd *cobra.Command, value *time.Time, name, usage string) {
	cmd.Flags().Func(name, usage, func(text string) error {
		ms, err := timestamp.Parse(text)
		*value = time.UnixMilli(ms).UTC()
		return err
	})
}

func runAudit(cmd *cobra.Command, d *deployment, span audit.Span, out outputFlags) error {
	ctx := cmd.Context()
	if d.idle != nil {
		if err := d.idle.Step(ctx); err != nil {
			return err
		}
	}
	var report audit.Report
	var err error
	if d.stack != nil {
		err = d.stack.InvokeAudit(ctx, span, &report)
	} else {
		report, err = d.process().NewAuditor(d.Access, audit.LocalLag).Run(ctx, span)
	}
	if report.At.IsZero() {
		return err
	}
	if err == nil && !report.OK {
		err = fmt.Errorf("the audit failed: %s", report.Summary)
	}
	w := cmd.OutOrStdout()
	switch {
	case out.json:
		return errors.Join(err, printJSON(w, report))
	case out.csv:
		return errors.Join(err, auditCSV(w, report))
	default:
		return errors.Join(err, auditText(w, report))
	}
}

func auditCSV(w io.Writer, report audit.Report) error {
	rows := [][]string{{"board", "verdict", "from", "to", "served_total", "exact_total", "recall", "overcount", "broken_bounds"}}
	for _, b := range report.Boards {
		rows = append(rows, []string{
			b.Board, string(b.Verdict), b.From.Format(time.RFC3339), b.To.Format(time.RFC3339), strconv.FormatUint(b.Served, 10), strconv.FormatUint(b.Exact, 10),
			strconv.FormatFloat(b.Recall, 'f', -1, 64), strconv.FormatFloat(b.Overcount, 'f', -1, 64), strconv.Itoa(b.BrokenBounds),
		})
	}
	return csv.NewWriter(w).WriteAll(rows)
}

func auditText(w io.Writer, report audit.Report) error {
	var rows [][]string
	for _, b := range report.Boards {
		if b.Verdict == audit.Failed {
			rows = append(rows, []string{b.Board, string(b.Verdict), "", "", "", "", "", "", ""})
			continue
		}
		rows = append(rows, []string{
			b.Board, string(b.Verdict), b.From.Format(time.RFC3339), b.To.Format(time.RFC3339), render.Number(b.Served), render.Number(b.Exact),
			fmt.Sprintf("%.2f", b.Recall), fmt.Sprintf("%.2f%%", 100*b.Overcount), render.Number(b.BrokenBounds),
		})
	}
	err := render.Table(w, []render.Column{
		{Title: "BOARD"}, {Title: "VERDICT"}, {Title: "FROM"}, {Title: "TO"}, {Title: "SERVED", Right: true}, {Title: "EXACT", Right: true},
		{Title: "RECALL", Right: true}, {Title: "OVERCOUNT", Right: true}, {Title: "BROKEN", Right: true},
	}, rows)
	for _, b := range report.Boards {
		for _, e := range b.Examples {
			fmt.Fprintf(w, "%s: %s has %s, but was served as %s to %s.\n",
				b.Board, render.Text(e.ItemID), render.Number(e.Exact), render.Number(e.MinCount), render.Number(e.ApproxCount))
		}
		if d := b.Disputed; d != nil {
			fmt.Fprintf(w, "%s: from %s to %s, %s was served and %s archived.\n",
				b.Board, d.From.Format(time.RFC3339), d.To.Format(time.RFC3339), render.Number(d.Served), render.Number(d.Exact))
		}
		if d := b.Disputed; d != nil && d.ServedReturned != d.ExactReturned {
			fmt.Fprintf(w, "%s: of its returns, %s was served and %s archived.\n", b.Board, render.Number(d.ServedReturned), render.Number(d.ExactReturned))
		}
	}
	return err
}
