package source

import (
	"regexp"
	"slices"

	"github.com/topk/topk/shared/internal/base/fault"
)

// patternFormat is the format that Options.Pattern implies.
const patternFormat = "pattern"

// groupNames lists each name once, since alternatives may share one.
func groupNames(pattern *regexp.Regexp) []string {
	var names []string
	for _, name := range pattern.SubexpNames() {
		if name != "" && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

func (r *reader) readPattern() error {
	t := &table{reader: r, generated: true}
	if err := t.setHeader(groupNames(r.Pattern), "reading lines by --pattern"); err != nil {
		return err
	}
	var columnOf []int
	for _, name := range r.Pattern.SubexpNames() {
		columnOf = append(columnOf, slices.Index(t.header, name))
	}
	cells := make([]string, t.width)
	return t.read(t.eachLine(func(line string) ([]string, error) {
		groups := r.Pattern.FindStringSubmatch(line)
		if groups == nil {
			return nil, rowErrorf(codeMalformed, "%s does not match --pattern", fault.Quote(line))
		}
		clear(cells)
		for i, text := range groups {
			if column := columnOf[i]; column >= 0 && text != "" {
				cells[column] = text
			}
		}
		return cells, nil
	}))
}
