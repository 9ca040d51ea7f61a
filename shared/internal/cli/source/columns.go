package source

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/topk/topk/shared/internal/base/fault"
)

// columns says where in a record each field is, or -1.
type columns struct {
	of [fieldCount]int
	// clock is a column of times of day that goes with a column of dates.
	clock int
	// actor is a column that is called so, and that no flag names.
	actor      int
	dimensions []namedColumn
}

type namedColumn struct {
	name  string
	index int
}

func (r *reader) findColumns(header []string) (columns, error) {
	c := columns{clock: -1, actor: -1}
	for field := range fieldCount {
		var err error
		if c.of[field], err = r.flaggedColumn(field, header); err != nil {
			return c, err
		}
	}
	for field := range fieldCount {
		if r.Columns[field] == "" && (!r.Records || field == Time) {
			if err := c.findUsual(field, header); err != nil {
				return c, err
			}
		}
	}
	if c.of[Item] < 0 && !r.Records {
		return c, fmt.Errorf("no column has a usual name for the item; the columns are %s. Name one with --item", quoteAll(header))
	}
	return c, r.findPassed(&c, header)
}

func (r *reader) flaggedColumn(field Field, header []string) (int, error) {
	name := r.Columns[field]
	if r.NoHeader && field == Item && !r.Records {
		name = cmp.Or(name, "1")
	}
	if name == "" || name == none && field != Item {
		return -1, nil
	}
	return r.columnNamed(name, fields[field].flag, header)
}

// columnNamed finds the column that a flag names. An exact match wins over another spelling.
func (r *reader) columnNamed(name, flag string, header []string) (int, error) {
	if r.NoHeader {
		n, err := strconv.Atoi(name)
		if err != nil || n < 1 {
			return 0, fmt.Errorf("with --no-header, %s takes a column's number from 1, not %q", flag, name)
		}
		return n - 1, nil
	}
	found := indexes(header, func(cell string) bool { return cell == name })
	if len(found) == 0 {
		found = indexes(header, func(cell string) bool { return sameName(cell, name) })
	}
	switch len(found) {
	case 0:
		return 0, fmt.Errorf("%s names %q, but the columns are %s", flag, name, quoteAll(header))
	case 1:
		return found[0], nil
	}
	return 0, fmt.Errorf("%s names %q, and so do columns %d and %d; rename one", flag, name, found[0]+1, found[1]+1)
}

func indexes(cells []string, match func(string) bool) []int {
	var found []int
	for i, cell := range cells {
		if match(cell) {
			found = append(found, i)
		}
	}
	return found
}

// findUsual matches the field's usual names against the columns that are not yet taken.
func (c *columns) findUsual(field Field, header []string) error {
	for rank := range fields[field].usual {
		found := indexes(header, func(cell string) bool { return meaningOf(cell) == meaning{field, rank} })
		found = slices.DeleteFunc(found, func(i int) bool { return slices.Contains(c.of[:], i) })
		switch {
		case len(found) == 0:
			continue
		case len(found) == 1:
			c.of[field] = found[0]
		case len(found) == 2 && field == Time && c.pairDateAndClock(header, found[0], found[1]):
		default:
			return errTwoNames(field, header[found[0]], header[found[1]])
		}
		return nil
	}
	return nil
}

func (c *columns) pairDateAndClock(header []string, date, clock int) bool {
	if normalizeName(header[date]) == "time" {
		date, clock = clock, date
	}
	c.of[Time], c.clock = date, clock
	return normalizeName(header[date]) == "date" && strings.HasPrefix(normalizeName(header[clock]), "time")
}

// needed is how many cells a record must have.
func (c *columns) needed() int { return max(slices.Max(c.of[:]), c.clock) + 1 }

// describe tells the user which columns are read, and which are not.
func (c *columns) describe(header []string, records bool) string {
	var parts, ignored []string
	for field, i := range c.of {
		if i >= 0 {
			parts = append(parts, fields[field].key+" from "+fault.Quote(header[i]))
		}
		if Field(field) == Time && c.clock >= 0 {
			parts[len(parts)-1] += " and " + fault.Quote(header[c.clock])
		}
	}
	read := append(c.of[:], c.clock)
	for _, passed := range append([]namedColumn{{"actor", c.actor}}, c.dimensions...) {
		if passed.index >= 0 {
			parts = append(parts, passed.name+" from "+fault.Quote(header[passed.index]))
			read = append(read, passed.index)
		}
	}
	if records {
		parts = append(parts, "fields "+quoteAll(header))
	}
	for i, name := range header {
		if !slices.Contains(read, i) && !isBlank(name) && !records {
			ignored = append(ignored, name)
		}
	}
	text := strings.Join(parts, ", ")
	if len(ignored) > 0 {
		text += "; ignoring " + quoteAll(ignored)
	}
	if c.of[Time] < 0 {
		text += "; with no time column (--time), events count as now"
	}
	return text
}
