package source

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/topk/topk/shared/internal/base/fault"
)

// w3cNames gives the requestColumns' names to the fields that hold them.
var w3cNames = map[string]string{
	"c-ip": "ip", "cs-method": "method", "cs-uri-stem": "uri", "cs-uri": "uri", "sc-status": "status", "sc-bytes": "bytes",
	"cs(referer)": "referer", "cs(referrer)": "referer", "cs(user-agent)": "agent",
}

// cloudFrontEscapes undoes the percent-encoding of punctuation that CloudFront adds to what the client sent.
var cloudFrontEscapes = func() *strings.Replacer {
	var pairs []string
	for _, c := range "<>\"#%{}|\\^~[]`'" {
		pairs = append(pairs, fmt.Sprintf("%%%X", c), string(c))
	}
	return strings.NewReplacer(pairs...)
}()

// w3cLog reads the W3C extended log format. Each #Fields line names the fields of the lines below it.
type w3cLog struct {
	*table
	// The positions of the fields that are joined to others, or -1.
	date, query int
}

func (l *w3cLog) parse(line string) ([]string, error) {
	if directive, ok := strings.CutPrefix(line, "#"); ok {
		if name, list, _ := strings.Cut(directive, ":"); strings.EqualFold(name, "Fields") {
			return nil, l.setFields(strings.Fields(list))
		}
		return nil, nil
	}
	if l.width == 0 {
		return nil, fmt.Errorf("line %d has no #Fields line above it, so its columns are unknown; send the log from its start", l.row.Line)
	}
	cells, tabbed := l.split(line)
	if len(cells) < l.width {
		return nil, rowErrorf(codeMalformed, "the line has %d fields, and #Fields names %d", len(cells), l.width)
	}
	cells = cells[:l.width]
	for i, name := range l.header {
		var ok bool
		if cells[i], ok = l.convert(name, cells[i], cells, tabbed); !ok {
			return nil, rowErrorf(codeMalformed, "%s is %s, which is not a number; check the line against #Fields", name, fault.Quote(cells[i]))
		}
	}
	return cells, nil
}

func (l *w3cLog) setFields(fields []string) error {
	header := slices.Clone(fields)
	for i, field := range fields {
		if name, ok := w3cNames[strings.ToLower(field)]; ok && !slices.Contains(header, name) {
			header[i] = name
		}
	}
	l.date = slices.Index(fields, "date")
	l.query = slices.Index(fields, "cs-uri-query")
	if l.date >= 0 && slices.Contains(fields, "time") {
		l.Columns[Time] = cmp.Or(l.Columns[Time], "time")
	}
	if err := l.setHeader(header, "reading an access log"); err != nil {
		return fmt.Errorf("line %d, #Fields: %w", l.row.Line, err)
	}
	return nil
}

// split takes tabs, as CloudFront writes them, or spaces, as IIS does. Other servers quote a field that has spaces.
func (l *w3cLog) split(line string) (cells []string, tabbed bool) {
	tabbed = strings.Contains(line, "\t")
	separator := " "
	if tabbed {
		separator = "\t"
	}
	cells = splitUnquoted(strings.TrimSpace(line), separator, false)
	// IIS logs a client's quotes as they are, so quotes count only if the line does not fit without them.
	if !tabbed && len(cells) != l.width {
		return l.reader.split(line, separator), false
	}
	for i, cell := range cells {
		if len(cell) > 1 && cell[0] == '"' && cell[len(cell)-1] == '"' {
			cells[i] = strings.ReplaceAll(cell[1:len(cell)-1], `""`, `"`)
		}
	}
	return cells, tabbed
}

// convert gives one of the requestColumns the form that it has in other logs. It is false for a bad number.
func (l *w3cLog) convert(name, cell string, cells []string, tabbed bool) (string, bool) {
	switch name {
	case "status", "bytes":
		return logNumber(cell)
	case "time":
		if l.date >= 0 {
			cell = cells[l.date] + "T" + cell + "Z"
		}
	case "uri":
		if l.query >= 0 && cells[l.query] != absent && cells[l.query] != "" && !strings.Contains(cell, "?") {
			cell += "?" + cells[l.query]
		}
		fallthrough
	case "referer":
		if tabbed && strings.Contains(cell, "%") {
			cell = cloudFrontEscapes.Replace(cell)
		}
	case "agent":
		if tabbed {
			cell = cloudFrontEscapes.Replace(strings.ReplaceAll(cell, "%20", " "))
		} else if !strings.Contains(cell, " ") {
			cell = strings.ReplaceAll(cell, "+", " ")
		}
	}
	return cell, true
}
