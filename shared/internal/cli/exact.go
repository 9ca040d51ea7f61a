package cli

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"net/url"
	"slices"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/topk/topk/shared/client"
	"github.com/topk/topk/shared/internal/cli/render"
	"github.com/topk/topk/shared/internal/history/archive"
	"github.com/topk/topk/shared/internal/history/exact"
	"github.com/topk/topk/shared/internal/model/csvout"
	"github.com/topk/topk/shared/internal/model/query"
	"github.com/topk/topk/shared/internal/model/window"
	"github.com/topk/topk/shared/settings"
)

type exactFlags struct {
	where   operatorFlags
	out     outputFlags
	every   string
	byGroup bool
}

func exactCommand() *cobra.Command {
	var f exactFlags
	cmd := &cobra.Command{
		Use:   "exact",
		Short: "List the exact top items, counted from the archive",
		Long: `List the exact top items, counted from the archive.

With --data it scans the Parquet files, and includes every event accepted so far.
With --stack it runs an Athena query, billed by the bytes scanned, and says how
far the archive reaches: it trails the stream by about five minutes.

If files that may hold the span's events are missing from the archive, it prints
what the others hold, names the missing ones, and exits with status 1.`,
		Example: `  topk exact --data topk-data --window 30d -k 100
  topk exact --stack topk --from 2026-01-01 --every week --tz Europe/Berlin --by-group --csv`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			q, err := f.query(queryValues(cmd, query.Top))
			if err != nil {
				return usageError{err}
			}
			return f.where.withArchive(cmd, func(d *deployment) error { return f.run(cmd, d, q) })
		},
	}
	f.where.addForArchive(cmd)
	addQueryFlags(cmd, query.Top, "compare", "labels")
	f.out.add(cmd)
	choiceFlag(cmd, &f.every, "every", "a list for each calendar `UNIT` in --tz: hour, day, week or month (of all time, unless a span is named)",
		"hour", "day", "week", "month")
	cmd.Flags().BoolVar(&f.byGroup, "by-group", false, "a list for each group")
	cmd.MarkFlagsMutuallyExclusive("group", "by-group")
	return cmd
}

func (f *exactFlags) query(values url.Values) (q exact.Query, err error) {
	q = exact.Query{Every: window.Period(f.every), ByGroup: f.byGroup}
	if q.Zone, err = time.LoadLocation(values.Get("tz")); err != nil {
		return q, err
	}
	if q.Every != "" && !slices.ContainsFunc([]string{"period", "window", "from", "to"}, values.Has) {
		values.Set("window", window.All)
	}
	q.Query, err = query.Parse(query.Top, values, settings.Board{})
	return q, err
}

// coverage is the part of the JSON response that says what the archive holds.
type coverage struct {
	// Reaches is when the newest archived event was received. It is set on AWS.
	Reaches time.Time `json:"archive_reaches,omitzero"`
	// MissingFiles and Expired mean that the counts may be too low.
	MissingFiles int  `json:"archive_missing_files,omitempty"`
	Expired      bool `json:"archive_expired,omitempty"`
}

func (f *exactFlags) run(cmd *cobra.Command, d *deployment, q exact.Query) (err error) {
	var r coverage
	if d.stack != nil {
		if r.Reaches, err = archive.Reach(cmd.Context(), d.Files); err != nil {
			return err
		}
		if r.Reaches.IsZero() {
			cmd.PrintErrln("The archive is empty. Events reach it about five minutes after they are accepted.")
		} else {
			cmd.PrintErrf("The archive reaches to the events received at %s.\n", r.Reaches.Format(time.RFC3339))
		}
	}
	lists, err := exact.Top(cmd.Context(), d.Access, d.settings, q)
	if err != nil {
		return err
	}
	inventory, err := exact.Inventory(cmd.Context(), d.Access, q)
	if err != nil {
		return err
	}
	r.MissingFiles = len(inventory.Missing)
	r.Expired = !inventory.ExpiredFrom.IsZero()
	if r.Expired {
		cmd.PrintErrln("Warning: the archive is short: its oldest files have expired or been deleted, and these counts leave their events out.")
	}
	return errors.Join(f.print(cmd.OutOrStdout(), q, lists, r), inventory.Err())
}

func (f *exactFlags) print(w io.Writer, q exact.Query, lists []client.TopList, r coverage) error {
	switch {
	case f.out.json && q.Split():
		return printJSON(w, struct {
			Lists []client.TopList `json:"lists"`
			coverage
		}{lists, r})
	case f.out.json:
		return printJSON(w, struct {
			client.TopList
			coverage
		}{lists[0], r})
	case f.out.csv && q.Split():
		return listsCSV(w, lists)
	case f.out.csv:
		return csvout.Write(w, lists[0], false)
	default:
		return listsText(w, lists)
	}
}

func listsCSV(w io.Writer, lists []client.TopList) error {
	rows := [][]string{{"from", "to", "group", "rank", "item_id", "count"}}
	for _, list := range lists {
		from := ""
		if list.From != nil {
			from = list.From.Format(time.RFC3339)
		}
		for _, item := range list.Items {
			rows = append(rows, []string{
				from, list.To.Format(time.RFC3339), csvout.Text(list.Group),
				strconv.Itoa(item.Rank), csvout.Text(item.ItemID), strconv.FormatUint(item.MinCount, 10),
			})
		}
	}
	return csv.NewWriter(w).WriteAll(rows)
}

func listsText(w io.Writer, lists []client.TopList) error {
	if len(lists) == 0 {
		_, err := fmt.Fprintln(w, "No events.")
		return err
	}
	for i, list := range lists {
		if i > 0 {
			fmt.Fprintln(w)
		}
		if err := render.Top(w, list); err != nil {
			return err
		}
	}
	return nil
}
