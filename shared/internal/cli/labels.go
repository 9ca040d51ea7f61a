package cli

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/topk/topk/shared/client"
	"github.com/topk/topk/shared/internal/cli/render"
	"github.com/topk/topk/shared/internal/cli/source"
	"github.com/topk/topk/shared/settings"
)

type labelsFlags struct {
	api            apiFlags
	source         source.Options
	columns        source.LabelColumns
	board          string
	delete, dryRun bool
}

func labelsCommand() *cobra.Command {
	f := new(labelsFlags)
	cmd := &cobra.Command{
		Use:   "labels {FILE... | --delete ID...}",
		Short: "Give items titles, links and images",
		Long: `Give items titles, links and images, from any table or JSON file that send reads. "-" is standard input.

Columns are found by their usual names, such as item_id, title, url and image, or named by flag. A row replaces
its item's whole label. Bad rows are reported by line, the rest are stored, and the exit status is 1.`,
		Example: `  topk labels --board articles titles.csv
  topk labels --board products --item SKU --title "Product name" --image images.main catalog.json
  topk labels --board articles --delete /2026/withdrawn`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) == 0 {
				return errors.New("name the files of labels, or - for standard input, or the ids to --delete")
			}
			return nil
		},
		RunE: f.run,
	}
	flags := cmd.Flags()
	for i, field := range source.LabelFields {
		flags.StringVar(&f.columns[i], field.Flag, "", "the "+field.Flag+"'s `COLUMN`, or none")
	}
	addFormatFlags(cmd, &f.source)
	f.api.add(cmd)
	flags.StringVar(&f.board, "board", "", "the board's `NAME` (default \"default\")")
	flags.BoolVar(&f.delete, "delete", false, "remove the labels of the items that are named")
	flags.BoolVar(&f.dryRun, "dry-run", false, "print the labels as they would be stored, and store nothing")
	cmd.MarkFlagsMutuallyExclusive("delete", "dry-run")
	return cmd
}

func (f *labelsFlags) run(cmd *cobra.Command, args []string) error {
	if err := f.source.Validate(); err != nil {
		return usagef("%v", err)
	}
	api, err := f.api.client(client.Options{RetryFor: labelsRetryFor})
	if err != nil {
		return err
	}
	if f.delete {
		return f.remove(cmd, api, args)
	}
	file := labelSet{cmd: cmd, index: map[string]int{}}
	if err := f.read(&file, args); err != nil {
		return err
	}
	if err := f.store(cmd, api, file.labels); err != nil {
		return err
	}
	if file.rejected > 0 {
		return fmt.Errorf("rows were rejected: %s", render.Number(file.rejected))
	}
	return nil
}

// labelsRetryFor outlasts throttling, and still soon reports a server that is not running.
const labelsRetryFor = 10 * time.Second

func (f *labelsFlags) remove(cmd *cobra.Command, api *client.Client, ids []string) error {
	for _, id := range ids {
		if err := api.DeleteLabel(cmd.Context(), f.board, id); err != nil {
			return f.api.explain(err)
		}
		fmt.Fprintf(cmd.OutOrStdout(), "%s has no label on board %s.\n", render.Text(id), f.boardName())
	}
	return nil
}

func (f *labelsFlags) boardName() string { return render.Text(cmp.Or(f.board, settings.DefaultBoard)) }

func (f *labelsFlags) read(set *labelSet, paths []string) error {
	inputs, err := findInputs(paths, "")
	if err != nil {
		return err
	}
	for _, in := range inputs {
		set.file = in.name
		var rows []source.LabelRow
		err := in.read(set.cmd, func(input source.Input) (err error) {
			rows, err = source.ReadLabels(set.cmd.Context(), input, f.source, f.columns, set.warn)
			return err
		})
		if err != nil {
			return fmt.Errorf("%s: %w\nNothing was stored", render.Message(in.name), err)
		}
		for _, row := range rows {
			set.add(row)
		}
	}
	if set.changed > 0 {
		set.warn(render.Number(set.changed) + " rows differ from an earlier row for the same item; the last one wins")
	}
	return nil
}

func (f *labelsFlags) store(cmd *cobra.Command, api *client.Client, labels []client.ItemLabel) error {
	if f.dryRun {
		for _, label := range labels {
			if err := printJSON(cmd.OutOrStdout(), label); err != nil {
				return err
			}
		}
		return nil
	}
	if err := api.SetLabels(cmd.Context(), f.board, labels); err != nil {
		return fmt.Errorf("%w\nIt is safe to run the command again", f.api.explain(err))
	}
	_, err := fmt.Fprintf(cmd.OutOrStdout(), "%s labelled on board %s\n", render.Number(len(labels)), f.boardName())
	return err
}

// labelSet keeps the last good row for each item, and reports the bad ones.
type labelSet struct {
	cmd               *cobra.Command
	file              string
	labels            []client.ItemLabel
	index             map[string]int
	rejected, changed int
}

func (s *labelSet) warn(text string) {
	fmt.Fprintln(s.cmd.ErrOrStderr(), render.Message(s.file+": "+text))
}

func (s *labelSet) add(row source.LabelRow) {
	i, seen := s.index[row.ItemID]
	switch {
	case row.Problem != "":
		s.rejected++
		if s.rejected <= shownPerCode {
			s.warn(fmt.Sprintf("line %d: %s", row.Line, row.Problem))
		}
	case !seen:
		s.index[row.ItemID] = len(s.labels)
		s.labels = append(s.labels, row.ItemLabel)
	case s.labels[i] != row.ItemLabel:
		s.changed++
		s.labels[i] = row.ItemLabel
	}
}
