package source

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/xuri/excelize/v2"
)

const (
	dateFormat  = "yyyy-mm-dd hh:mm:ss"
	clockFormat = "hh:mm:ss"
	// noFormat is an id that no format has, for which excelize gives a number to 15 digits.
	noFormat = -1
)

var (
	// formatLiterals are the parts of a format code that show no value: text, colours, locales and elapsed time.
	formatLiterals = regexp.MustCompile(`(?i)"[^"]*"|[\\_*].|\[[hms]+\].*|\[[^\]]*\]|general`)
	// zeroPadded is the format of ids such as 00501.
	zeroPadded = regexp.MustCompile(`^00[0\\ -]*$`)
)

// usePlainFormats changes the formats in memory, so that a cell gives its value whatever it displays:
// a date with its time and in one order, and a number unrounded.
func usePlainFormats(book *excelize.File) error {
	if book.Styles.CellXfs == nil {
		return nil
	}
	count := len(book.Styles.CellXfs.Xf)
	ids := map[string]*int{"": new(noFormat)}
	for _, code := range []string{dateFormat, clockFormat} {
		style, err := book.NewStyle(&excelize.Style{CustomNumFmt: &code})
		if err != nil {
			return err
		}
		ids[code] = book.Styles.CellXfs.Xf[style].NumFmtID
	}
	codes := map[int]string{}
	for _, custom := range book.Styles.NumFmts.NumFmt {
		codes[custom.NumFmtID] = custom.FormatCode
	}
	for i := range count {
		style := &book.Styles.CellXfs.Xf[i]
		id := *cmp.Or(style.NumFmtID, new(0))
		if !zeroPadded.MatchString(codes[id]) {
			style.NumFmtID = ids[plainFormat(id, codes[id])]
		}
	}
	return nil
}

// plainFormat returns dateFormat, clockFormat, or "" for a number. A built-in format has an id and no code.
func plainFormat(id int, code string) string {
	letters := strings.ToLower(formatLiterals.ReplaceAllString(code, ""))
	switch {
	case strings.ContainsAny(letters, "dy"):
		return dateFormat
	case strings.ContainsAny(letters, "hs"):
		return clockFormat
	case strings.Contains(letters, "m"):
		return dateFormat
	case code != "":
		return ""
	case id >= 18 && id <= 21 || id == 32 || id == 33 || id == 45 || id == 47:
		return clockFormat
	case id >= 14 && id <= 22 || id >= 27 && id <= 36 || id >= 50 && id <= 58:
		return dateFormat
	}
	return ""
}

// withoutMidnight makes a date of a cell in dateFormat that has no time of day.
func withoutMidnight(cell string) string {
	if len(cell) == len(dateFormat) && cell[len("yyyy")] == '-' {
		return strings.TrimSuffix(cell, " 00:00:00")
	}
	return cell
}
