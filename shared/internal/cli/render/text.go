// Package render formats responses for a terminal. Users' text never reaches it as control codes.
package render

import (
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/rivo/uniseg"
)

// Text shows an id as it is, or as a quoted string with escapes if it could act on a terminal or be misread.
// Different ids never give the same result.
func Text(text string) string {
	if text == "" || text[0] == '"' || strings.TrimSpace(text) != text || !utf8.ValidString(text) || strings.ContainsFunc(text, hidden) {
		return strconv.Quote(text)
	}
	return text
}

// Message escapes what is not printable in a sentence, and leaves the rest.
func Message(text string) string {
	var b strings.Builder
	for _, r := range text {
		if hidden(r) {
			b.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}

// hidden lets the two joiners pass, since emoji and Persian need them.
func hidden(r rune) bool { return !unicode.IsGraphic(r) && r != '\u200c' && r != '\u200d' }

// Number groups digits in threes.
func Number[N int | int64 | uint64](n N) string {
	text := fmt.Sprint(n)
	for i := len(text) - 3; i > 0 && text[i-1] != '-'; i -= 3 {
		text = text[:i] + "," + text[i:]
	}
	return text
}

type Column struct {
	Title string
	// Right aligns the column as numbers are.
	Right bool
	// Optional leaves the column out if all its cells are empty.
	Optional bool
}

// One long id overflows its row, and does not push every other row's numbers off the screen.
const widestColumn = 60

// Table writes aligned rows under their titles. Every cell but an empty one goes through Text.
func Table(w io.Writer, columns []Column, rows [][]string) error {
	lines := make([][]string, len(rows)+1)
	var shown []Column
	var widths []int
	for c, column := range columns {
		if column.Optional && !slices.ContainsFunc(rows, func(row []string) bool { return row[c] != "" }) {
			continue
		}
		width := 0
		for r := range lines {
			cell := ""
			if r == 0 {
				cell = column.Title
			} else if rows[r-1][c] != "" {
				cell = Text(rows[r-1][c])
			}
			lines[r] = append(lines[r], cell)
			width = max(width, min(uniseg.StringWidth(cell), widestColumn))
		}
		shown = append(shown, column)
		widths = append(widths, width)
	}
	var b strings.Builder
	for _, cells := range lines {
		for c, cell := range cells {
			padding := strings.Repeat(" ", max(widths[c]-uniseg.StringWidth(cell), 0))
			cells[c] = cell + padding
			if shown[c].Right {
				cells[c] = padding + cell
			}
		}
		b.WriteString(strings.TrimRight(strings.Join(cells, "  "), " ") + "\n")
	}
	_, err := io.WriteString(w, b.String())
	return err
}
