package cli

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/topk/topk/shared/internal/cli/cost"
	"github.com/topk/topk/shared/internal/model/dimension"
	"github.com/topk/topk/shared/internal/model/rule"
	"github.com/topk/topk/shared/internal/model/window"
	"github.com/topk/topk/shared/settings"
)

// costFeatures are the flags of topk cost that say what the boards count.
type costFeatures struct {
	config          string
	values, matches []string
}

func (f *costFeatures) register(cmd *cobra.Command, load *cost.Load) {
	flags := cmd.Flags()
	flags.StringVar(&f.config, "config", "", "price the boards of the settings in `FILE`")
	flags.BoolVar(&load.Actors, "actors", false, "the boards count distinct actors")
	flags.StringSliceVar(&load.Dimensions, "dimensions", nil, "each board's dimensions, a `LIST` such as section,country,section+country")
	flags.StringSliceVar(&f.values, "values", nil,
		fmt.Sprintf("how many values are active in a dimension or combination, as `NAME=N` (default %d, and for a combination the product)", cost.DefaultValues))
	flags.Float64Var(&load.Returns, "returns", 0,
		fmt.Sprintf("the `SHARE` of the events that are returns (default %g on the returns boards of --config)", cost.DefaultReturns))
	flags.Float64Var(&load.RowsPerRecord, "rows-per-record", 0, "the boards read one source, and `N` of them count a record on average")
	flags.StringSliceVar(&f.matches, "match", nil, "the share of its records that a board of --config counts, as `BOARD=SHARE` (default 1)")
}

// apply completes the load, and fails for a flag that would have no effect.
func (f *costFeatures) apply(cmd *cobra.Command, load *cost.Load) error {
	if !(load.Returns == 0 || load.Returns >= 1e-6 && load.Returns < 1) {
		return usagef("--returns must be 0, or from 0.000001 to below 1, such as 0.05 if one event in 20 is a return")
	}
	describe := describeBoards
	if cmd.Flags().Changed("config") {
		describe = f.readBoards
	}
	if err := describe(cmd, load); err != nil {
		return err
	}
	if err := f.readValues(load); err != nil {
		return err
	}
	if err := f.readMatches(load); err != nil {
		return err
	}
	if rows := load.RowsPerSecond(); math.Round(rows) > 1e8 {
		return usagef("the boards would count %.0f rows a second, and topk cost takes up to 100000000", rows)
	}
	return nil
}

// describeBoards checks the flags that stand in for a settings file.
func describeBoards(cmd *cobra.Command, load *cost.Load) error {
	rows := load.RowsPerRecord
	fromSource := cmd.Flags().Changed("rows-per-record")
	switch {
	case load.Actors && load.Returns > 0:
		return usagef("a board cannot have both --actors and --returns; declare two boards in a file, and name it with --config")
	case len(load.Dimensions) > dimension.MaxCombinations:
		return usagef("--dimensions has %d entries, over the limit of %d", len(load.Dimensions), dimension.MaxCombinations)
	case fromSource && !(rows >= 1e-6 && rows <= rule.MaxSourceBoards):
		return usagef("--rows-per-record must be from 0.000001 to %d", rule.MaxSourceBoards)
	case fromSource && !cmd.Flags().Changed("boards"):
		load.Boards = int(math.Ceil(rows))
	case fromSource && (float64(load.Boards) < rows || load.Boards > rule.MaxSourceBoards):
		return usagef("with --rows-per-record %g, --boards must be from %.0f to %d", rows, math.Ceil(rows), rule.MaxSourceBoards)
	}
	var seen []dimension.Combination
	for _, text := range load.Dimensions {
		c, err := dimension.Parse(text)
		if err != nil {
			return usagef("--dimensions: %v", err)
		}
		if slices.Contains(seen, c) {
			return usagef("--dimensions lists %s twice", c)
		}
		seen = append(seen, c)
	}
	return nil
}

func (f *costFeatures) readBoards(cmd *cobra.Command, load *cost.Load) error {
	for _, name := range []string{"boards", "dedupe", "actors", "dimensions", "rows-per-record"} {
		if cmd.Flags().Changed(name) {
			return usagef("--config describes the boards, so leave out --%s", name)
		}
	}
	s, err := settings.Load(f.config)
	if err != nil {
		return err
	}
	load.Declared = s.Boards
	load.ArchiveDays = int(s.ArchiveKeep(true) / window.Day)
	load.Boards = len(s.Boards)
	takesReturns := slices.ContainsFunc(s.Boards.Names(), func(name string) bool { return s.Boards[name].Returns })
	if load.Returns > 0 && !takesReturns {
		return usagef("--returns needs a board with returns: true, and %s has none", f.config)
	}
	if takesReturns && !cmd.Flags().Changed("returns") {
		load.Returns = cost.DefaultReturns
	}
	return nil
}

func (f *costFeatures) readValues(load *cost.Load) error {
	declared := dimension.ParseAll(load.Dimensions)
	for _, board := range load.Declared {
		declared = append(declared, dimension.ParseAll(board.Dimensions)...)
	}
	names := dimension.Named(declared)
	values := map[dimension.Combination]int{}
	for _, pair := range f.values {
		name, number, _ := strings.Cut(pair, "=")
		n, err := strconv.Atoi(number)
		if err != nil || n < 1 || n > 1e9 {
			return usagef("--values %q must be a name and a whole number from 1 to 1000000000, such as section=20", pair)
		}
		c, err := dimension.Parse(name)
		switch {
		case err != nil:
			return usagef("--values: %v", err)
		case c == "":
			return usagef("give the number of groups with --groups, and not --values")
		case !slices.Contains(declared, c) && !slices.Contains(names, string(c)):
			return usagef("--values: no board has %s; add it to --dimensions, or to a board of --config", c)
		case cmp.Or(values[c], n) != n:
			return usagef("--values gives %s twice, with different values; it takes one", c)
		}
		values[c] = n
	}
	load.Values = values
	return nil
}

func (f *costFeatures) readMatches(load *cost.Load) error {
	matches := map[string]float64{}
	for _, pair := range f.matches {
		name, number, _ := strings.Cut(pair, "=")
		share, err := strconv.ParseFloat(number, 64)
		_, declared := load.Declared[name]
		switch {
		case load.Declared == nil:
			return usagef("--match needs --config; without a file, use --rows-per-record")
		case err != nil || !(share >= 1e-6 && share <= 1):
			return usagef("--match %q must be a board and a share from 0.000001 to 1, such as failing_pages=0.02", pair)
		case !declared:
			return usagef("--match: %s has no board %q; it has %s", f.config, name, strings.Join(load.Declared.Names(), ", "))
		case cmp.Or(matches[name], share) != share:
			return usagef("--match gives %s twice, with different values; it takes one", name)
		}
		matches[name] = share
	}
	load.Matches = matches
	return nil
}
