package sketch

import (
	"fmt"
	"math"
)

// Merge returns the sketch of all the given streams together, and changes none of them.
// They must have one shape. The result does not depend on their order.
//
// Merging many at once takes one pass over them, so it is far faster than merging by pairs.
func Merge(sketches ...*Sketch) (*Sketch, error) {
	if len(sketches) == 0 {
		return &Sketch{}, nil
	}
	m := merger{out: &Sketch{shape: sketches[0].Shape()}}
	for _, s := range sketches {
		if s.Shape() != m.out.shape {
			return nil, fmt.Errorf("sketch: cannot merge shape %+v with %+v", s.Shape(), m.out.shape)
		}
	}
	m.out.head.reserve(distinctIDs(sketches))
	for _, s := range sketches {
		m.add(s)
	}
	m.finish()
	return m.out, nil
}

// distinctIDs is a little over how many the sketches name, so that their merge need not grow. It counts a sample, by hash.
func distinctIDs(sketches []*Sketch) int {
	const oneIn = 128
	all := 0
	for _, s := range sketches {
		all += s.Len()
	}
	if all < 32*oneIn || len(sketches) == 1 {
		return all
	}
	sample := make(map[uint64]struct{}, all/oneIn)
	for _, s := range sketches {
		for i := range s.head.entries {
			if hash := s.head.entries[i].hash; hash%oneIn == 0 {
				sample[hash] = struct{}{}
			}
		}
	}
	n := float64(len(sample))
	return min(all, oneIn*int(n+3*math.Sqrt(n)))
}

// An item's upper bound is its own bound in each sketch that names it, plus the tail of each that does not.
// The merger gets the second part by subtraction: all tails, less those of the sketches that name it.
type merger struct {
	out   *Sketch
	tails *grid
	// own has, for each entry and row, the sum of its cells in the sketches that name it.
	own []uint64
}

func (m *merger) add(s *Sketch) {
	out, depth := m.out, m.out.shape.Depth
	out.total = Sum(out.total, s.total)
	out.named = Sum(out.named, s.named)
	if s.tail != nil {
		if m.tails == nil {
			m.tails = newGrid(out.shape)
		}
		s.tail.addTo(*m.tails)
		m.growOwn(out.Len() + s.Len())
	}
	for i, from := range s.head.entries {
		at, _ := out.head.insert(from.hash, s.head.id(i))
		e := &out.head.entries[at]
		e.min, e.max = Sum(e.min, from.min), Sum(e.max, from.max)
		for row := 0; s.tail != nil && row < depth; row++ {
			m.own[at*depth+row] += s.tail.at(out.shape.cell(from.hash, row))
		}
	}
}

func (m *merger) growOwn(entries int) {
	if need := entries * m.out.shape.Depth; need > len(m.own) {
		grown := make([]uint64, max(need, cap(m.out.head.entries)*m.out.shape.Depth, 2*len(m.own)))
		copy(grown, m.own)
		m.own = grown
	}
}

func (m *merger) finish() {
	if m.tails == nil {
		return
	}
	defer grids.Put(m.tails)
	out, tails := m.out, *m.tails
	m.growOwn(out.Len())
	for i := range out.head.entries {
		e := &out.head.entries[i]
		missing := uint64(math.MaxUint64)
		for row := range out.shape.Depth {
			// A saturated cell has lost its true sum, so nothing can be taken from it.
			if all := tails[out.shape.cell(e.hash, row)]; all != math.MaxUint64 {
				missing = min(missing, all-m.own[i*out.shape.Depth+row])
			}
		}
		e.max = Sum(e.max, missing)
	}
	out.tail = tails.pack(out.shape, 0)
}
