package source

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"strings"
	"unicode/utf8"
)

// delimited reads a table from CSV, TSV and other delimited text.
type delimited struct {
	table
	parser *csv.Reader
	// origin is the offset at which the parser started.
	origin int64
}

func (r *reader) readDelimited(s shape) error {
	r.commaSeparated = s.separator == ","
	t := &delimited{table: table{reader: r, shape: s}}
	for range t.skip {
		if _, err := t.window.readLine(); err != nil {
			return err
		}
		t.window.advance(t.window.pos)
	}
	next := t.eachLine(func(line string) ([]string, error) { return splitUnquoted(line, t.separator, t.padded), nil })
	if t.hasQuotes(t.separator) {
		t.restart()
		next = t.nextQuoted
	}
	if err := t.readHeader(next); err != nil {
		return err
	}
	return t.read(next)
}

// readHeader reads the header again, because sniffing saw one line, and a heading may have a line break in it.
func (t *table) readHeader(next rowReader) error {
	if t.header == nil {
		return t.setHeader(nil, "")
	}
	cells, err := next()
	if err != nil {
		return fmt.Errorf("line %d, the header: %w", t.skip+1, err)
	}
	if t.mustWait() {
		return errHeldBack
	}
	return t.setHeader(cells, fmt.Sprintf("line %d is the header", t.skip+1))
}

// restart makes a parser for the text from the window's reading position.
func (t *delimited) restart() {
	t.origin = t.window.pos
	t.parser = csv.NewReader(t.window)
	t.parser.Comma, _ = utf8.DecodeRuneInString(t.separator)
	t.parser.FieldsPerRecord = -1
	t.parser.ReuseRecord = true
	t.parser.TrimLeadingSpace = t.padded
}

func (t *delimited) nextQuoted() ([]string, error) {
	w := t.window
	w.advance(t.origin + t.parser.InputOffset())
	cells, err := t.parser.Read()
	if err != nil {
		return t.recoverLine(err)
	}
	text := w.slice(w.mark, t.origin+t.parser.InputOffset())
	row := bytes.TrimLeft(text, "\r\n")
	w.advance(w.mark + int64(len(text)-len(row)))
	t.begin(bytes.TrimRight(row, "\r\n"))
	t.row.unfinished = !bytes.HasSuffix(row, []byte{'\n'})
	cells[0] = strings.TrimPrefix(cells[0], byteOrderMark)
	// Spaces at the end of a line add no cell.
	if t.separator == " " && bytes.HasSuffix(t.row.Text, []byte{' '}) {
		cells = cells[:len(cells)-1]
	}
	return cells, nil
}
