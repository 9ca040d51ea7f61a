// Package sketch counts the most frequent items of a stream in bounded space, with proof:
// for every item, Min <= true count <= Max, always and not with some probability.
//
// A Sketch is an exact head over a Count-Min tail. The head holds items by name, each with both bounds.
// The tail bounds every item that is not in the head, and takes no space until Trim evicts something.
// Until then, all counts are exact, and Merge adds no error of its own.
package sketch

import (
	"iter"
	"math"
	"math/bits"
	"slices"
	"unsafe"

	"github.com/cespare/xxhash/v2"
)

// Sketch is a summary of weighted items. The zero value is empty and has the default shape.
// Any number of goroutines may read a Sketch that none changes. Copy one with Clone, never by value.
type Sketch struct {
	shape Shape
	head  head
	tail  *tail // nil until something is evicted; never changed in place
	total uint64
	named uint64 // the sum of the head's lower bounds
}

// Item is an id with its bounds.
type Item struct {
	ID       string
	Min, Max uint64
}

// New returns an empty sketch whose tail will have the given shape.
func New(shape Shape) (*Sketch, error) {
	if err := shape.Validate(); err != nil {
		return nil, err
	}
	return &Sketch{shape: shape}, nil
}

// Add counts an item exactly. The sketch grows until Trim is called.
func (s *Sketch) Add(id string, weight uint64) {
	if weight == 0 {
		return
	}
	e := s.upsert(id)
	e.min, e.max = Sum(e.min, weight), Sum(e.max, weight)
	s.total = Sum(s.total, weight)
	s.named = Sum(s.named, weight)
}

// AddBytes is Add for a buffer that the caller may reuse.
func (s *Sketch) AddBytes(id []byte, weight uint64) { s.Add(text(id), weight) }

// Grow allocates space for n more distinct items, which saves Add from growing step by step.
func (s *Sketch) Grow(n int) { s.head.reserve(max(n, 0)) }

// upsert returns an item's entry in the head. A new one starts with what the tail allows it.
func (s *Sketch) upsert(id string) *entry {
	hash := xxhash.Sum64String(id)
	i, isNew := s.head.insert(hash, id)
	e := &s.head.entries[i]
	if isNew && s.tail != nil {
		e.max = s.tail.estimate(hash)
	}
	return e
}

// Bounds returns what is known of any item, named in the head or not.
func (s *Sketch) Bounds(id string) Item {
	hash := xxhash.Sum64String(id)
	if i := s.head.find(hash, id); i >= 0 {
		return s.item(i)
	}
	if s.tail == nil {
		return Item{ID: id}
	}
	return Item{ID: id, Max: min(s.tail.estimate(hash), s.slack())}
}

// All yields the head's items in no particular order, or in the order of their ids if the sketch is as it was decoded.
// The sketch must not change meanwhile.
func (s *Sketch) All() iter.Seq[Item] {
	return func(yield func(Item) bool) {
		for i := range s.head.entries {
			if item := s.item(i); item.Max > 0 && !yield(item) {
				return
			}
		}
	}
}

func (s *Sketch) item(i int) Item {
	e := &s.head.entries[i]
	return Item{ID: s.head.id(i), Min: e.min, Max: min(e.max, Sum(e.min, s.slack()))}
}

// slack is the weight that the head does not account for. No item can hide more than that.
func (s *Sketch) slack() uint64 {
	if s.Saturated() {
		return math.MaxUint64
	}
	return s.total - s.named
}

// Residual bounds every item that is not in the head.
func (s *Sketch) Residual() uint64 {
	if s.tail == nil {
		return 0
	}
	return min(s.tail.residual, s.slack())
}

// Total is the exact sum of all weights.
func (s *Sketch) Total() uint64 { return s.total }

// Saturated reports that the total has reached the largest uint64. That value then stands for "at least this".
func (s *Sketch) Saturated() bool { return s.total == math.MaxUint64 }

// Exact reports whether nothing was ever evicted, so that every item's bounds are equal.
func (s *Sketch) Exact() bool { return s.tail == nil }

// Len is the number of ids in the head.
func (s *Sketch) Len() int { return len(s.head.entries) }

// Shape is the shape of the tail.
func (s *Sketch) Shape() Shape {
	if s.shape == (Shape{}) {
		return DefaultShape()
	}
	return s.shape
}

// MemoryBytes is about how much memory the sketch holds.
func (s *Sketch) MemoryBytes() int {
	n := int(unsafe.Sizeof(*s)) + cap(s.head.ids) + cap(s.head.entries)*int(unsafe.Sizeof(entry{})) + 4*len(s.head.slots)
	if s.tail != nil {
		n += len(s.tail.planes)
	}
	return n
}

// Clone returns a copy that can change on its own.
func (s *Sketch) Clone() *Sketch {
	c := *s
	c.head = head{ids: slices.Clone(s.head.ids), entries: slices.Clone(s.head.entries)}
	return &c
}

// Sum adds two counts as the sketch does: it stops at the largest uint64 and never wraps.
func Sum(a, b uint64) uint64 {
	sum, carry := bits.Add64(a, b, 0)
	return sum | -carry
}

// text views bytes as a string without a copy.
func text(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }
