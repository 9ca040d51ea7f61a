package source

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/topk/topk/shared/client"
	"github.com/topk/topk/shared/internal/base/dotted"
	"github.com/topk/topk/shared/internal/base/fault"
	"github.com/topk/topk/shared/internal/model/label"
)

// LabelFields are the parts of a label, each with its flag and the ranks of its usual names.
var LabelFields = [...]struct {
	Flag  string
	usual []string
}{
	{"item", []string{"itemid", "item", "id key sku stockcode productid videoid articleid", "uri path page", "url"}},
	{"title", []string{"title", "name productname headline label", "description"}},
	{"link", []string{"url", "link href permalink"}},
	{"image", []string{"image", "imageurl imagelink img thumbnail"}},
}

// LabelColumns name the column, or the dotted path in JSON, of each of LabelFields. An empty one is found by its usual names.
type LabelColumns [len(LabelFields)]string

// LabelRow is a label, or why its row gives none.
type LabelRow struct {
	client.ItemLabel
	Line    int
	Problem string
}

// ReadLabels reads a whole input. It chooses the columns once it has seen every row, since any of them may be blank at first.
func ReadLabels(ctx context.Context, in Input, options Options, columns LabelColumns, warn func(string)) ([]LabelRow, error) {
	options.Records = true
	options.notEvents = true
	options.Columns[Time] = none
	file := &labelFile{warn: warn, names: map[string]bool{}, json: jsonReader{reader: new(reader)}}
	if err := Read(ctx, in, options, file); err != nil {
		return nil, err
	}
	if len(file.names) == 0 {
		return file.rows, nil
	}
	columns, err := file.choose(columns)
	if err != nil {
		return nil, err
	}
	for i, object := range file.objects {
		if file.rows[i].Problem != "" {
			continue
		}
		at := func(field int) jsontext.Value { return file.valueAt(object, columns[field]) }
		file.rows[i].ItemLabel, err = label.Fields{ItemID: at(0), Title: at(1), URL: at(2), Image: at(3)}.Parse("")
		if err != nil {
			file.rows[i].Problem = err.Error()
		}
	}
	return file.rows, nil
}

// labelFile is a Sink that keeps each row's object, and the names of all their members.
type labelFile struct {
	warn    func(string)
	rows    []LabelRow
	objects []jsontext.Value
	names   map[string]bool
	json    jsonReader
}

func (f *labelFile) Warn(text string) { f.warn(text) }
func (f *labelFile) Idle() error      { return nil }

func (f *labelFile) Row(row *Row) error {
	f.rows = append(f.rows, LabelRow{Line: row.Line, Problem: row.Problem})
	f.objects = append(f.objects, bytes.Clone(row.Event))
	f.json.inner.Reset(bytes.NewBuffer(row.Event), lenient...)
	// A row that is not an object has no members.
	members, _ := scanMembers(&f.json.inner, nil, 0)
	for _, m := range members {
		f.names[string(m.key(row.Event))] = true
	}
	return nil
}

func (f *labelFile) choose(columns LabelColumns) (chosen LabelColumns, err error) {
	names := slices.Sorted(maps.Keys(f.names))
	var parts []string
	for i, field := range LabelFields {
		if columns[i] == none {
			continue
		}
		found := f.candidates(names, columns[i], field.usual)
		switch {
		case len(found) > 1:
			return chosen, fmt.Errorf("both %s and %s could be the %s; name the right one with --%[3]s", fault.Quote(found[0]), fault.Quote(found[1]), field.Flag)
		case len(found) == 1:
			chosen[i] = found[0]
			parts = append(parts, field.Flag+" from "+fault.Quote(found[0]))
		case columns[i] != "":
			return chosen, fmt.Errorf("--%s names %q, but the columns with values are %s", field.Flag, columns[i], quoteAll(names))
		}
	}
	switch {
	case chosen[0] == "":
		return chosen, fmt.Errorf("name the column of ids with --item; the columns are %s", quoteAll(names))
	case cmp.Or(chosen[1:]...) == "":
		return chosen, fmt.Errorf("name a column with --title, --link or --image; the columns are %s", quoteAll(names))
	}
	f.warn("reading " + strings.Join(parts, ", "))
	return chosen, nil
}

// candidates are the columns that a flag names, or else those with the best of the usual names.
func (f *labelFile) candidates(names []string, flagged string, usual []string) []string {
	if flagged != "" {
		hasPath := func(object jsontext.Value) bool { return f.valueAt(object, flagged) != nil }
		if f.names[flagged] || strings.Contains(flagged, ".") && slices.ContainsFunc(f.objects, hasPath) {
			return []string{flagged}
		}
		usual = []string{normalizeName(flagged)}
	}
	for _, rank := range usual {
		found := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !slices.Contains(strings.Fields(rank), normalizeName(name)) })
		if len(found) > 0 {
			return found
		}
	}
	return nil
}

// valueAt is nil if the path is empty, or leads to nothing.
func (f *labelFile) valueAt(object jsontext.Value, path string) jsontext.Value {
	if found := dotted.Find([]byte(object), path, f.json.membersNamed); path != "" && len(found) > 0 {
		return found[0]
	}
	return nil
}
