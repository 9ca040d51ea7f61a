package source

import (
	"context"
	"fmt"

	"github.com/go-json-experiment/json/jsontext"
)

// ReadIDs reads the item of each row, from the column that Options names or else by the usual names. One bad row fails it.
func ReadIDs(ctx context.Context, in Input, options Options, warn func(string)) ([]string, error) {
	for field := Item + 1; field < fieldCount; field++ {
		options.Columns[field] = none
	}
	options.notEvents = true
	file := &idFile{warn: warn, json: jsonReader{reader: new(reader)}}
	err := Read(ctx, in, options, file)
	return file.ids, err
}

type idFile struct {
	warn func(string)
	json jsonReader
	ids  []string
}

func (f *idFile) Warn(text string) { f.warn(text) }
func (f *idFile) Idle() error      { return nil }

func (f *idFile) Row(row *Row) error {
	if row.Problem != "" {
		return fmt.Errorf("line %d: %s", row.Line, row.Problem)
	}
	found := f.json.membersNamed(row.Event, fields[Item].key)
	if len(found) != 1 {
		return fmt.Errorf("line %d has no id; name its field with --column", row.Line)
	}
	id := found[0]
	switch jsontext.Value(id).Kind() {
	case '"':
		var err error
		if id, err = jsontext.AppendUnquote(nil, id); err != nil {
			return fmt.Errorf("line %d: the id is not UTF-8; name the file's --encoding", row.Line)
		}
	case '0':
	default:
		return fmt.Errorf("line %d: the id must be a string or a number", row.Line)
	}
	f.ids = append(f.ids, string(id))
	return nil
}
