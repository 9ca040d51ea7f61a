package rank

import (
	"slices"
	"strings"
)

// maxExcerpt bounds an excerpt's items, and so the work of each update.
const maxExcerpt = 20_000

// Excerpt is the leading items of an exact table. It follows the table at a cost that does not depend on the table's size.
// It is a Table too, but one that may be asked only what Has allows.
type Excerpt struct {
	// list is every item that ranks before the cutoff, in order.
	list List
	// cutoff is zero if no item is left out.
	cutoff Candidate
}

// ExcerptOf holds the best n items and those that reach a floor, with a margin of n more. It is nil unless the table is exact.
func ExcerptOf(t Table, n int, floor uint64) *Excerpt {
	if t.Outline().Residual > 0 {
		return nil
	}
	reaching := 0
	for c := range t.All {
		if c.Min != c.Max {
			return nil
		}
		if c.Min >= floor {
			reaching++
		}
	}
	if reaching < n || reaching > maxExcerpt {
		reaching = n
	}
	e := &Excerpt{list: t.Top(reaching + n + 1).Detached()}
	e.cut(reaching + n)
	return e
}

func (e *Excerpt) cut(n int) {
	if len(e.list.Items) > n {
		e.cutoff = e.list.Items[n]
		e.list.Items = e.list.Items[:n]
	}
}

// Has reports whether the excerpt holds the best n items and the next, and every item that reaches a floor.
func (e *Excerpt) Has(n int, floor uint64) bool {
	return e.cutoff.Max == 0 || len(e.list.Items) > n && e.cutoff.Max < floor
}

// Update takes the table's totals and the exact counts of every item that has changed.
func (e *Excerpt) Update(changed List) {
	ids := make(map[string]bool, len(changed.Items))
	for _, c := range changed.Items {
		ids[c.ID] = true
	}
	items := slices.DeleteFunc(e.list.Items, func(c Candidate) bool { return ids[c.ID] })
	for _, c := range changed.Items {
		if c.Max > 0 && byRank(c, e.cutoff) < 0 {
			c.ID = strings.Clone(c.ID)
			items = append(items, c)
		}
	}
	slices.SortFunc(items, byRank)
	e.list = List{Total: changed.Total, Returned: changed.Returned, Items: items}
	e.cut(2 * maxExcerpt)
}

func (e *Excerpt) Outline() List {
	return List{Total: e.list.Total, Returned: e.list.Returned, Residual: e.cutoff.Max}
}

func (e *Excerpt) Traffic() uint64 { return e.list.Total }

func (e *Excerpt) All(yield func(Candidate) bool) { slices.Values(e.list.Items)(yield) }

// Lookup has only the cutoff for a bound on an item that is left out.
func (e *Excerpt) Lookup(ids []string) []Candidate {
	held := make(map[string]Candidate, len(e.list.Items))
	for _, c := range e.list.Items {
		held[c.ID] = c
	}
	found := make([]Candidate, len(ids))
	for i, id := range ids {
		c, isHeld := held[id]
		if !isHeld {
			c.ID = id
			c.Max = e.cutoff.Max
		}
		found[i] = c
	}
	return found
}

func (e *Excerpt) Top(n int) List {
	list := e.Outline()
	list.Items = e.list.Items
	list = list.Best(n)
	list.Items = slices.Clone(list.Items)
	list.Truncated = list.Residual > 0
	return list
}
