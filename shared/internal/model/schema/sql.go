package schema

import (
	"encoding/hex"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"
)

// quote makes a SQL expression of any text.
func quote(text string) string {
	if !utf8.ValidString(text) || strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsPrint(r) }) {
		return `from_utf8(X'` + hex.EncodeToString([]byte(text)) + `')`
	}
	return `'` + strings.ReplaceAll(text, `'`, `''`) + `'`
}

// selectList takes each column from its expression, if it has one.
func selectList(columns []Column, expressions map[string]string) string {
	parts := make([]string, len(columns))
	for i, c := range columns {
		parts[i] = c.Name
		if expression, computed := expressions[c.Name]; computed {
			parts[i] = expression + ` AS ` + c.Name
		}
	}
	return strings.Join(parts, ", ")
}

// timeOf turns epoch milliseconds into a UTC timestamp with no zone. Athena has rejected the cast that from_unixtime
// would need. Days are added apart, because date_add takes only 32 bits of any unit.
func timeOf(ms string) string {
	return `date_add('millisecond', ` + ms + ` % 86400000, date_add('day', ` + ms + ` / 86400000, TIMESTAMP '1970-01-01 00:00:00.000'))`
}

func hourOf(timestamp string) string { return `date_format(` + timestamp + `, '` + hourSQL + `')` }

// Day names the UTC day of a time. It sorts just before the day's first hour. A zero time sorts before all.
func Day(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.UTC().Format(time.DateOnly)
}
