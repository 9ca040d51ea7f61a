package sketch

import (
	"fmt"

	"github.com/cespare/xxhash/v2"

	"github.com/topk/topk/shared/internal/base/frame"
)

// UnmarshalBinary replaces the sketch with what MarshalBinary wrote. On an error the sketch is unchanged.
func (s *Sketch) UnmarshalBinary(data []byte) error {
	body, _, err := format.Open(data)
	if err != nil {
		return fmt.Errorf("sketch: %w", err)
	}
	return s.UnmarshalRaw(body)
}

// UnmarshalRaw replaces the sketch with what AppendRaw wrote. On an error the sketch is unchanged.
func (s *Sketch) UnmarshalRaw(data []byte) error {
	f := frame.Read(data)
	read := Sketch{shape: Shape{Width: f.UpTo(maxWidth), Depth: f.UpTo(maxDepth)}, total: f.Uint()}
	if read.shape.Validate() != nil {
		f.Fail("an empty shape")
	}
	read.head = decodeIDs(f)
	entries := read.head.entries
	for i := range entries {
		entries[i].min = f.Uint()
		entries[i].max = entries[i].min
		read.named = Sum(read.named, entries[i].min)
	}
	read.tail = decodeTail(f, read.shape)
	if read.tail != nil {
		for i := range entries {
			entries[i].max = Sum(entries[i].min, f.Uint())
		}
	}
	if read.named > read.total || read.tail == nil && read.named != read.total {
		f.Fail("the items add up to %d and the total is %d", read.named, read.total)
	}
	if err := f.Close(); err != nil {
		return fmt.Errorf("sketch: %w", err)
	}
	*s = read
	return nil
}

func decodeIDs(f *frame.Fields) head {
	shared := f.Take(f.Count())
	h := head{entries: make([]entry, len(shared)), ordered: true}
	end, own, previous := 0, 0, 0
	for i, prefix := range shared {
		suffix := f.Count()
		if int(prefix) > min(previous, maxShared) {
			f.Fail("an id shares more than the one before has")
		}
		previous = int(prefix) + suffix
		end += previous
		own += suffix
		h.entries[i].end = end
	}
	suffixes := f.Take(own)
	if f.Failed() {
		return head{}
	}
	h.ids = make([]byte, 0, end)
	last := ""
	for i, prefix := range shared {
		h.ids = append(h.ids, last[:prefix]...)
		suffix := h.entries[i].end - len(h.ids)
		h.ids = append(h.ids, suffixes[:suffix]...)
		suffixes = suffixes[suffix:]
		id := h.id(i)
		if i > 0 && id <= last {
			f.Fail("the ids are out of order")
		}
		h.entries[i].hash = xxhash.Sum64String(id)
		last = id
	}
	return h
}

func decodeTail(f *frame.Fields, shape Shape) *tail {
	cellBits := f.UpTo(64)
	if cellBits == 0 {
		return nil
	}
	t := &tail{shape: shape, bits: cellBits}
	shift := f.UpTo(maxShift)
	whole, topBits := planeLayout(cellBits)
	low := f.Take(whole * shape.cells())
	packed := f.Take((topBits*shape.cells() + 7) / 8)
	if f.Failed() {
		return nil
	}
	t.planes = make([]byte, len(low)+shape.cells())
	top := t.planes[copy(t.planes, low):]
	for i := range top {
		bit := uint(i * topBits)
		top[i] = packed[bit/8] >> (bit % 8) & byte(1<<topBits-1)
	}
	units := newGrid(shape)
	defer grids.Put(units)
	t.addTo(*units)
	t.shift = shift
	t.measure(*units)
	if t.bits != cellBits {
		f.Fail("the tail's cells take %d bits, not %d", t.bits, cellBits)
	}
	return t
}
