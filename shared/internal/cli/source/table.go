package source

import (
	"cmp"
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/topk/topk/shared/internal/base/fault"
)

var totalLabel = regexp.MustCompile(`(?i)^\s*(grand |sub-?)?(totals?|sum):?\s*$`)

// table turns rows of cells into events, whatever format they come from.
type table struct {
	*reader
	shape
	columns
	sections
	// generated means that a program wrote the rows, so there are no titles, totals or numbers in a locale's spelling.
	generated bool
	// width is the header's, or the first row's if there is none.
	width int
	// rows and sum describe the rows so far, for recognizing a row of totals.
	rows int
	sum  uint64
}

// rowReader begins a row, and returns its cells, or nil for a line that holds no row.
// It returns io.EOF after the last, and a rowError for one that it rejects.
type rowReader func() ([]string, error)

// setHeader finds the columns, and tells the user of them after intro. A table with no header has a nil one.
func (t *table) setHeader(header []string, intro string) (err error) {
	t.header = slices.Clone(header)
	t.width = len(header)
	t.columns, err = t.findColumns(t.header)
	if err == nil && header != nil && !t.notEvents {
		t.warn("%s: %s", intro, t.describe(t.header, t.Records))
	}
	return err
}

// eachLine is the rowReader of a format that has a row on each line. Blank lines do not reach parse.
func (t *table) eachLine(parse func(line string) ([]string, error)) rowReader {
	return func() ([]string, error) {
		t.window.advance(t.window.pos)
		text, err := t.window.readLine()
		t.begin(text)
		t.row.unfinished = t.window.endsMidLine()
		line := strings.TrimPrefix(string(text), byteOrderMark)
		if err != nil || isBlank(line) || t.mustWait() {
			return nil, err
		}
		return parse(line)
	}
}

// read passes on all the rows below the header.
func (t *table) read(next rowReader) error {
	for {
		cells, err := next()
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil && !errors.As(err, new(*rowError)):
		case t.mustWait():
			err = errHeldBack
		case err == nil:
			err = t.readRow(cells)
		case t.inOther:
			err = nil
		default:
			t.lastLine = t.row.Line
			err = t.finish(err)
		}
		if err != nil {
			return err
		}
	}
}

// readRow passes a row on, unless it holds no event.
func (t *table) readRow(cells []string) error {
	if t.generated && cells != nil {
		return t.finish(t.build(cells))
	}
	if filled(cells) == 0 {
		return nil
	}
	other, err := t.inOtherTable(cells)
	switch {
	case err != nil:
		return t.finish(err)
	case other || t.isFiller(cells):
		return nil
	}
	return t.finish(t.build(cells))
}

// isFiller is true of the header again (as in joined files), and of totals.
func (t *table) isFiller(cells []string) bool {
	first := slices.IndexFunc(cells, func(cell string) bool { return !isBlank(cell) })
	switch {
	case slices.Equal(cells, t.header) && len(cells) > 1:
		t.warn("line %d repeats the header, and is skipped", t.row.Line)
		return true
	case !mayBeTotal(cells[first]):
		return false
	case t.isTotal(cells, first):
		t.warn("line %d is a row of totals, and is skipped", t.row.Line)
		return true
	}
	t.warn("line %d starts with %s, and is read like any other row; remove it if it sums others", t.row.Line, fault.Quote(cells[first]))
	return false
}

func mayBeTotal(cell string) bool {
	return strings.IndexByte("TtGgSs ", cell[0]) >= 0 && len(cell) < 16 && totalLabel.MatchString(cell)
}

// isTotal needs more than the label, since "total" may be an id: no time, no item, or the sum of the weights above.
func (t *table) isTotal(cells []string, label int) bool {
	if t.rows == 0 || len(cells) < t.needed() {
		return false
	}
	if i := t.of[Time]; i >= 0 {
		return i == label || isBlank(cells[i])
	}
	if i := t.of[Item]; i >= 0 && isBlank(cells[i]) {
		return true
	}
	if t.of[Weight] < 0 || t.rows < 2 {
		return false
	}
	weight, isNegative, err := t.weight(strings.TrimSpace(cells[t.of[Weight]]))
	return err == nil && !isNegative && weight == t.sum
}

func (t *table) build(cells []string) error {
	if err := cmp.Or(t.checkQuotes(cells), t.checkWidth(cells)); err != nil {
		return err
	}
	t.rows++
	if t.rows == 1 {
		if err := t.checkUnusedTime(cells); err != nil {
			return err
		}
	}
	t.warnUnusedWeight(cells)
	t.lastWeight = 0
	for field, i := range t.of {
		if i < 0 {
			continue
		}
		cell := cells[i]
		if Field(field) == Time && t.clock >= 0 {
			cell = strings.TrimSpace(cell) + " " + strings.TrimSpace(cells[t.clock])
		}
		if err := t.put(Field(field), cell); err != nil {
			return err
		}
	}
	t.sum += t.lastWeight
	if t.Records {
		return cmp.Or(t.passOn(cells), t.putRecord(cells))
	}
	return t.passOn(cells)
}

// checkWidth allows extra cells that are empty, and missing cells that are not read.
func (t *table) checkWidth(cells []string) error {
	if t.width == 0 {
		t.width = len(cells)
	}
	if len(cells) < t.needed() {
		return rowErrorf(codeMalformed, "the row ends after cell %d, and cell %d is needed", len(cells), t.needed())
	}
	if len(cells) < t.width && t.separator == " " {
		return rowErrorf(codeMalformed, "the row has %d cells, not %d, and spaces do not show which are empty", len(cells), t.width)
	}
	if len(cells) > t.width && !isBlank(strings.Join(cells[t.width:], "")) {
		return rowErrorf(codeMalformed, "the row has %d cells, not %d; put quotes around a cell that holds %q", len(cells), t.width, t.separator)
	}
	return nil
}
