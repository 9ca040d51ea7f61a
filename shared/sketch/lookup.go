package sketch

import (
	"math"

	"github.com/cespare/xxhash/v2"
)

// Lookup returns each id's bounds summed over the sketches, which may differ in shape.
// It is cheaper than Merge when few items matter, and its upper bounds are at least as tight.
func Lookup(ids []string, sketches ...*Sketch) []Item {
	var l lookup
	l.wanted.reserve(len(ids))
	indexes := make([]int, len(ids))
	for i, id := range ids {
		indexes[i], _ = l.wanted.insert(xxhash.Sum64String(id), id)
	}
	l.namedBy = make([]int, len(l.wanted.entries))
	for n := 0; n < len(sketches) && len(ids) > 0; n++ {
		l.add(sketches[n], n+1)
	}
	items := make([]Item, len(ids))
	for i, id := range ids {
		e := l.wanted.entries[indexes[i]]
		items[i] = Item{ID: id, Min: e.min, Max: e.max}
	}
	return items
}

type lookup struct {
	wanted head
	// namedBy is, for each wanted id, the last sketch that had it in its head.
	namedBy []int
	// cells holds each wanted id's cell in each row of shape.
	shape Shape
	cells []int
}

// searchCost is about how many entries can be scanned in the time of one search.
const searchCost = 32

func (l *lookup) add(s *Sketch, number int) {
	take := func(at, i int) {
		if at >= 0 && i >= 0 {
			e, item := &l.wanted.entries[at], s.item(i)
			e.min = Sum(e.min, item.Min)
			e.max = Sum(e.max, item.Max)
			l.namedBy[at] = number
		}
	}
	if (s.head.ordered || s.head.slots != nil) && searchCost*len(l.wanted.entries) < s.Len() {
		for at, e := range l.wanted.entries {
			take(at, s.head.find(e.hash, l.wanted.id(at)))
		}
	} else {
		for i := range s.head.entries {
			take(l.wanted.find(s.head.entries[i].hash, s.head.id(i)), i)
		}
	}
	if s.tail == nil {
		return
	}
	l.locateCells(s.Shape())
	for at := range l.wanted.entries {
		if l.namedBy[at] == number {
			continue
		}
		least := uint64(math.MaxUint64)
		for _, cell := range l.cells[at*l.shape.Depth:][:l.shape.Depth] {
			least = min(least, s.tail.at(cell))
		}
		l.wanted.entries[at].max = Sum(l.wanted.entries[at].max, min(least, s.slack()))
	}
}

func (l *lookup) locateCells(shape Shape) {
	if shape == l.shape {
		return
	}
	l.shape = shape
	l.cells = l.cells[:0]
	for _, e := range l.wanted.entries {
		for row := range shape.Depth {
			l.cells = append(l.cells, shape.cell(e.hash, row))
		}
	}
}
