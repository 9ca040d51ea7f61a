package sketch

import (
	"fmt"
	"slices"
)

// Split returns the sketches of a part of the stream and of all the rest, and leaves s as it is. It takes the part's
// total, and the part's true count of each item that All yields, in the byte order of their ids.
//
// Both share the ids and the tail of s, so a sketch and one column of counts can stand for three sketches.
// Where both are wanted, use s: their merge has the tail twice, and so looser upper bounds.
func (s *Sketch) Split(total uint64, counts []uint64) (part, rest *Sketch, err error) {
	if total > s.total || s.Saturated() {
		return nil, nil, fmt.Errorf("sketch: cannot take %d from a total of %d, or anything from one that is saturated", total, s.total)
	}
	order := slices.DeleteFunc(s.head.sorted(), func(o sortEntry) bool { return s.item(int(o.index)).Max == 0 })
	if len(counts) != len(order) {
		return nil, nil, fmt.Errorf("sketch: %d counts for %d items", len(counts), len(order))
	}
	part, rest = s.sharing(total), s.sharing(s.total-total)
	for k, o := range order {
		item, count := s.item(int(o.index)), counts[k]
		if count > item.Max {
			return nil, nil, fmt.Errorf("sketch: a part cannot hold %d of %q, which has at most %d", count, item.ID, item.Max)
		}
		part.bound(int(o.index), count, count)
		rest.bound(int(o.index), item.Min-min(count, item.Min), item.Max-count)
	}
	if part.named > part.total || rest.named > rest.total {
		return nil, nil, fmt.Errorf("sketch: counts that add up to %d do not agree with a part of %d in %d", part.named, total, s.total)
	}
	return part, rest, nil
}

// sharing returns a sketch that names the same ids, each at zero.
func (s *Sketch) sharing(total uint64) *Sketch {
	c := &Sketch{shape: s.shape, tail: s.tail, total: total, head: head{ids: slices.Clip(s.head.ids), entries: slices.Clone(s.head.entries)}}
	for i := range c.head.entries {
		c.head.entries[i].min, c.head.entries[i].max = 0, 0
	}
	return c
}

func (s *Sketch) bound(i int, least, most uint64) {
	s.head.entries[i].min, s.head.entries[i].max = least, most
	s.named = Sum(s.named, least)
}
