package cli

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/topk/topk/shared/internal/base/fault"
	"github.com/topk/topk/shared/internal/cli/render"
	"github.com/topk/topk/shared/internal/cli/source"
	"github.com/topk/topk/shared/internal/model/dimension"
	"github.com/topk/topk/shared/internal/model/erasure"
	"github.com/topk/topk/shared/settings"
)

// namesFlags are the ids to erase.
type namesFlags struct {
	items, actors, groups, dimensions []string
	file, as                          string
	source                            source.Options
	// listed are the file's ids.
	listed []string
}

func (f *namesFlags) add(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringArrayVar(&f.items, "item", nil, "an item's `ID` (repeatable)")
	flags.StringArrayVar(&f.actors, "actor", nil, "an actor's `ID`, as producers send it (repeatable)")
	flags.StringArrayVar(&f.groups, "group", nil, "a group's `NAME` (repeatable)")
	flags.StringArrayVar(&f.dimensions, "dim", nil, "a dimension's `NAME=VALUE` (repeatable)")
	flags.StringVar(&f.file, "from-file", "", "a `FILE` of ids: one a line, or any table that send reads. - is standard input")
	choiceFlag(cmd, &f.as, "as", "the `KIND` of the file's ids: item, actor or group (default item, unless a board counts actors)", "item", "actor", "group")
	flags.StringVar(&f.source.Columns[source.Item], "column", "", "the file's `COLUMN` of ids")
	addFormatFlags(cmd, &f.source)
}

// read checks the flags and reads the file, before anything is opened.
func (f *namesFlags) read(cmd *cobra.Command) error {
	for _, pair := range f.dimensions {
		if name, value, _ := strings.Cut(pair, "="); dimension.CheckName(name) != nil || value == "" {
			return usagef("--dim takes a dimension's name and a value, as in author=ann; the group's flag is --group")
		}
	}
	if slices.ContainsFunc(slices.Concat(f.items, f.actors, f.groups, f.dimensions), func(id string) bool { return id == "" || !utf8.ValidString(id) }) {
		return usagef("an id is empty, or is not UTF-8")
	}
	if f.file == "" && (f.as != "" || cmd.Flags().Changed("from-file")) {
		return usagef("--from-file must name a file, which --as describes")
	}
	if err := f.source.Validate(); err != nil {
		return usagef("%v", err)
	}
	if f.file == "" {
		return nil
	}
	inputs, err := findInputs([]string{f.file}, "")
	if err != nil {
		return err
	}
	warn := func(text string) { cmd.PrintErrln(render.Message(inputs[0].name + ": " + text)) }
	err = inputs[0].read(cmd, func(in source.Input) (err error) {
		f.listed, err = source.ReadIDs(cmd.Context(), in, f.source, warn)
		return err
	})
	if err == nil && len(f.listed) == 0 {
		err = errors.New("it has no ids")
	}
	if err != nil {
		// The reader's advice names send's flag for the column.
		return fmt.Errorf("%s: %s\nNothing was erased", render.Message(inputs[0].name), strings.ReplaceAll(err.Error(), "--item", "--column"))
	}
	f.addTrimmed(warn)
	return nil
}

// addTrimmed keeps a stray space from sparing an id.
func (f *namesFlags) addTrimmed(warn func(string)) {
	read := len(f.listed)
	for _, id := range f.listed[:read] {
		if trimmed := strings.TrimSpace(id); trimmed != id && trimmed != "" {
			f.listed = append(f.listed, trimmed)
		}
	}
	if len(f.listed) > read {
		warn(render.Number(len(f.listed)-read) + " ids have spaces around them, and are erased both with and without those")
	}
}

func (f *namesFlags) names(boards settings.Boards, board string) (erasure.Names, error) {
	countsActors := func(name string) bool {
		return boards[name].Count == settings.CountActors && (board == "" || board == name)
	}
	if f.file != "" && f.as == "" && slices.ContainsFunc(boards.Names(), countsActors) {
		return erasure.Names{}, usagef("the file's ids could be items or actors; add --as item or --as actor")
	}
	of := func(kind string, flagged []string) []string {
		if kind == cmp.Or(f.as, "item") {
			flagged = slices.Concat(flagged, f.listed)
		}
		return slices.Compact(slices.Sorted(slices.Values(flagged)))
	}
	names := erasure.Names{Items: of("item", f.items), Actors: of("actor", f.actors)}
	for _, group := range of("group", f.groups) {
		names.Values = append(names.Values, erasure.Value{Name: dimension.Group, Value: group})
	}
	for _, pair := range of("", f.dimensions) {
		name, value, _ := strings.Cut(pair, "=")
		names.Values = append(names.Values, erasure.Value{Name: name, Value: value})
	}
	return names, nil
}

// describeNames has a line for each kind, with its first few ids.
func describeNames(names erasure.Names) (text string) {
	var values []string
	for _, v := range names.Values {
		values = append(values, v.Name+"="+v.Value)
	}
	const shown = 5
	for i, ids := range [][]string{names.Items, names.Actors, values} {
		if len(ids) == 0 {
			continue
		}
		text += fmt.Sprintf("  %s (%s):", []string{"items", "actors", "groups and values"}[i], render.Number(len(ids)))
		for _, id := range ids[:min(len(ids), shown)] {
			text += " " + fault.Quote(id)
		}
		if len(ids) > shown {
			text += " ..."
		}
		text += "\n"
	}
	return text
}
