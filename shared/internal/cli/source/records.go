package source

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
)

// putRecord adds every cell under its column's name, or its number if there is no header.
func (t *table) putRecord(cells []string) error {
	for i, cell := range cells[:min(len(cells), t.width)] {
		name := strconv.Itoa(i + 1)
		if t.header != nil {
			name = strings.TrimSpace(t.header[i])
		}
		if name == "" || t.isReplaced(name) {
			continue
		}
		if !t.generated && !t.notEvents {
			cell = t.plainNumber(i, name, cell)
		}
		if err := t.putText(name, cell); err != nil {
			return err
		}
	}
	return nil
}

// isReplaced is true of a name under which the event already has a field, or a flag has turned one off.
func (t *table) isReplaced(name string) bool {
	for field := range fieldCount {
		if name == fields[field].key && (t.of[field] >= 0 || t.Columns[field] == none) {
			return true
		}
	}
	return false
}

// recordsHeader is the shape of a table in which no column needs a known name.
func (r *reader) recordsHeader(lines []string, first int, separators []string) shape {
	for first < len(lines)-1 && (isBlank(lines[first]) || commentLine.MatchString(lines[first])) {
		first++
	}
	rows := slices.DeleteFunc(slices.Clone(lines[first:]), isBlank)
	separator, _, _ := r.commonWidth(rows, separators)
	separator = cmp.Or(separator, separators[0])
	header := r.likelyHeader(rows, separators)
	skip := first + slices.IndexFunc(lines[first:], func(line string) bool { return slices.Equal(r.split(line, separator), header) })
	return shape{format: CSV, separator: separator, skip: skip, header: header, padded: isPadded(lines[skip], separator)}
}
