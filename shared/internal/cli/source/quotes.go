package source

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"
)

// hasQuotes is true if quotes may enclose a cell.
func (r *reader) hasQuotes(separator string) bool {
	return !r.NoQuotes && utf8.RuneCountInString(separator) == 1 && separator != `"` && separator != string(utf8.RuneError)
}

// split reads one line as a record, forgiving stray quotes.
func (r *reader) split(line string, separator string) []string {
	padded := isPadded(line, separator)
	if !r.hasQuotes(separator) {
		return splitUnquoted(line, separator, padded)
	}
	c := csv.NewReader(strings.NewReader(line))
	c.Comma, _ = utf8.DecodeRuneInString(separator)
	c.LazyQuotes = true
	c.TrimLeadingSpace = padded
	cells, err := c.Read()
	if err != nil {
		return []string{line}
	}
	return cells
}

func splitUnquoted(line string, separator string, padded bool) []string {
	if separator == " " {
		return strings.FieldsFunc(line, func(c rune) bool { return c == ' ' || c == '\t' })
	}
	cells := strings.Split(line, separator)
	if padded {
		for i := range cells {
			cells[i] = strings.TrimLeft(cells[i], " ")
		}
	}
	return cells
}

// recoverLine handles the first line of a record that is not strict CSV, and restarts the parser after it,
// so that one stray quote cannot swallow the rows below. It returns any other error, io.EOF included, unchanged.
func (t *delimited) recoverLine(cause error) ([]string, error) {
	if !errors.As(cause, new(*csv.ParseError)) && !errors.Is(cause, errTooLong) {
		return nil, cause
	}
	w := t.window
	// The writer may yet close a quote that is open at the end of the input.
	open := errors.Is(cause, csv.ErrQuote) && w.isEnd(t.origin+t.parser.InputOffset()) && bytes.Count(w.slice(w.mark, w.end()), []byte{'"'})%2 == 1
	if _, err := w.skip("\r\n"); err != nil {
		return nil, err
	}
	line, err := w.readLine()
	t.begin(line)
	t.row.unfinished = w.endsMidLine() || open && t.separator != "\t"
	t.restart()
	switch {
	case err != nil:
		return nil, err
	case t.separator == "\t":
		// Most programs quote nothing in TSV.
		return splitUnquoted(string(line), "\t", false), nil
	case errors.Is(cause, csv.ErrBareQuote):
		return t.split(string(line), t.separator), nil
	}
	return nil, rowErrorf(codeMalformed, `a quoted cell is not closed where it ends; inside one, write a quote as "", or add --no-quotes if quotes are plain text`)
}

// checkQuotes fails on a multi-line record whose lines also parse as rows, since two stray quotes may have joined them.
// In CSV, where free text often has commas and line breaks, only an item cell with both is suspect.
func (t *table) checkQuotes(cells []string) error {
	below := bytes.Count(t.row.Text, []byte{'\n'})
	if below == 0 {
		return nil
	}
	joined := slices.IndexFunc(cells, func(cell string) bool {
		return strings.Contains(cell, "\n") && strings.Contains(cell, t.separator)
	})
	inDoubt := joined >= 0 && (t.separator == "\t" || joined == t.of[Item]) && t.Format != CSV && !t.alreadySent()
	if inDoubt && t.eachLineIsARow() {
		return fmt.Errorf("a quote opens here and closes on line %d, but each line also reads as a row; "+
			"add --no-quotes if quotes are plain text, or --format csv if they enclose a cell", t.row.Line+below)
	}
	t.warn("lines %d to %d are read as one row, because a quoted cell runs over them; --no-quotes changes that", t.row.Line, t.row.Line+below)
	return nil
}

func (t *table) eachLineIsARow() bool {
	for line := range strings.Lines(string(t.row.Text)) {
		if !isBlank(line) && strings.Count(line, t.separator)+1 < t.needed() {
			return false
		}
	}
	return true
}
