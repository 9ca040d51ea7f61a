package source

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/topk/topk/shared/internal/base/fault"
)

// absent is how a log writes a field that has no value.
const absent = "-"

// requestColumns have the same names and meanings in every format of access log.
var requestColumns = []string{"ip", "time", "method", "uri", "status", "bytes", "referer", "agent"}

// request holds the requestColumns of one line.
type request struct{ ip, time, method, uri, status, bytes, referer, agent string }

// appendTo adds the cells in the order of requestColumns. It is false if the status or the size is not a number.
func (q *request) appendTo(cells []string) ([]string, bool) {
	status, isStatus := logNumber(q.status)
	size, isSize := logNumber(q.bytes)
	cells = append(cells, q.ip, q.time, q.method, q.uri, status, size, cmp.Or(q.referer, absent), cmp.Or(q.agent, absent))
	return cells, isStatus && isSize
}

// logNumber reads an absent number as 0.
func logNumber(text string) (string, bool) {
	if text == absent {
		return "0", true
	}
	return text, text != "" && !strings.ContainsFunc(text, func(c rune) bool { return c < '0' || c > '9' })
}

func (r *reader) readAccessLog(format string) error {
	if !r.Records {
		r.Columns[Item] = cmp.Or(r.Columns[Item], "uri")
	}
	// Every request counts 1 unless a flag says otherwise, so numeric columns deserve no warning.
	r.Columns[Weight] = cmp.Or(r.Columns[Weight], none)
	t := &table{reader: r, generated: true}
	if format == W3C {
		return t.read(t.eachLine((&w3cLog{table: t}).parse))
	}
	header, parse, expected := requestColumns, parseCLF, "the common or combined log format"
	if format == ALB {
		header, parse, expected = albColumns, parseALB, "the format of an Application Load Balancer"
	}
	if err := t.setHeader(header, "reading an access log"); err != nil {
		return err
	}
	cells := make([]string, 0, len(header))
	return t.read(t.eachLine(func(line string) ([]string, error) {
		if cells, ok := parse(cells, line); ok {
			return cells, nil
		}
		return nil, rowErrorf(codeMalformed, "%s is cut short, or not in %s; --pattern reads other formats", fault.Quote(line), expected)
	}))
}

// logSignatures match a line of each format. They are looser than the parsers, so as to catch customized logs too.
var logSignatures = []struct {
	format string
	line   *regexp.Regexp
}{
	{W3C, regexp.MustCompile(`^#Fields:.*\s(c-ip|cs-uri|cs-method|sc-status)`)},
	{ALB, regexp.MustCompile(`^\w+ \d{4}-\d\d-\d\dT\S+Z app/`)},
	{CLF, regexp.MustCompile(`\[\d\d?/\w{3}/\d{4}[: ]\d\d:\d\d:\d\d[^\]]*\].*"|"[A-Z]+ \S+ HTTP/\d[.\d]*" \d{3} `)},
}

// refuseAccessLog keeps a log's lines from being taken for ids, or for a table that was sniffed as s.
func refuseAccessLog(lines []string, s shape) error {
	for _, signature := range logSignatures {
		at := slices.IndexFunc(lines, signature.line.MatchString)
		// A table may have a column of log lines.
		isInTable := len(s.header) > 0 && s.skip < at
		if at >= 0 && !isInTable {
			return fmt.Errorf("line %d looks like an access log; add --format %s, or a --pattern if the log is customized. "+
				"If each whole line is an id, use --format lines", at+1, signature.format)
		}
	}
	return nil
}

// cutField takes the first of the fields that spaces separate. One in quotes loses them, and keeps its escapes.
// It is false if there is no field, or if a quote is not closed.
func cutField(text string) (field, rest string, ok bool) {
	text = strings.TrimLeft(text, " \t")
	if strings.HasPrefix(text, `"`) {
		return cutQuoted(text[1:], func(string) bool { return true })
	}
	if end := strings.IndexAny(text, " \t"); end >= 0 {
		return text[:end], text[end:], true
	}
	return text, "", text != ""
}

// cutQuoted ends a field at the first unescaped quote that ends a word, and whose rest is accepted.
// Older servers do not escape the quotes inside a field.
func cutQuoted(text string, accept func(rest string) bool) (field, rest string, ok bool) {
	for i := 0; i < len(text); i++ {
		switch text[i] {
		case '\\':
			i++
		case '"':
			rest = text[i+1:]
			if (rest == "" || rest[0] == ' ' || rest[0] == '\t') && accept(rest) {
				return text[:i], rest, true
			}
		}
	}
	return "", "", false
}

// unescape undoes nginx's and Apache's escapes, such as \x22 and \". It leaves a field that would not be printable UTF-8 as it was logged.
func unescape(field string) string {
	if !strings.Contains(field, `\`) {
		return field
	}
	plain, err := strconv.Unquote(`"` + field + `"`)
	if err != nil || !utf8.ValidString(field) || !utf8.ValidString(plain) || strings.ContainsFunc(plain, unicode.IsControl) {
		return field
	}
	return plain
}

// splitRequestLine gives absent for both parts of what is not a request line, such as a TLS handshake on a plain port.
func splitRequestLine(line string) (method, target string) {
	method, target, _ = strings.Cut(line, " ")
	if version := strings.LastIndex(line, " HTTP/"); version >= 0 {
		target = line[len(method):version]
	}
	target = strings.Trim(target, " ")
	isMethod := method != "" && !strings.ContainsFunc(method, func(c rune) bool { return (c < 'A' || c > 'Z') && c != '-' && c != '_' })
	if !isMethod || target == "" {
		return absent, absent
	}
	return method, unescape(target)
}
