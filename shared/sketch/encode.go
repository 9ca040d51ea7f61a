package sketch

import (
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/topk/topk/shared/internal/base/frame"
)

var format = frame.Format{Kind: 'S', Version: 1}

const (
	// headerBytes is the most that the shape, total, item count and the tail's two numbers take.
	headerBytes = 32
	// maxShared caps the prefix that an id shares with the one before, and so how far a decoder can be made to inflate.
	maxShared = 127
)

// MarshalBinary encodes the sketch with a version and a checksum, compressed.
// Equal sketches give equal bytes, and every later release reads them. It never fails.
func (s *Sketch) MarshalBinary() ([]byte, error) { return s.seal(), nil }

func (s *Sketch) seal() []byte { return format.Seal(s.AppendRaw(nil)) }

// AppendRaw appends the encoding with no version, checksum or compression. It is for containers of many
// sketches that bring their own. UnmarshalRaw reads it, in this release and every later one.
func (s *Sketch) AppendRaw(b []byte) []byte {
	b = slices.Grow(b, s.maxRawBytes())
	b = frame.AppendUints(b, uint64(s.Shape().Width), uint64(s.Shape().Depth), s.total, uint64(s.Len()))
	order := s.head.sorted()
	// The layout is columnar, because similar values compress better together.
	previous := ""
	for k := range order {
		id := s.head.id(int(order[k].index))
		order[k].shared = int32(commonPrefix(previous[:min(len(previous), maxShared)], id))
		b = append(b, byte(order[k].shared))
		previous = id
	}
	for _, o := range order {
		b = binary.AppendUvarint(b, uint64(len(s.head.id(int(o.index)))-int(o.shared)))
	}
	for _, o := range order {
		b = append(b, s.head.id(int(o.index))[o.shared:]...)
	}
	for _, o := range order {
		b = binary.AppendUvarint(b, s.head.entries[o.index].min)
	}
	if s.tail == nil {
		return append(b, 0)
	}
	b = s.tail.append(b)
	for _, o := range order {
		e := s.head.entries[o.index]
		b = binary.AppendUvarint(b, e.max-e.min)
	}
	return b
}

// maxRawBytes is a quick upper bound on what AppendRaw writes.
func (s *Sketch) maxRawBytes() int {
	n := headerBytes + len(s.head.ids)
	start := 0
	for _, e := range s.head.entries {
		n += 1 + varintBytes(uint64(e.end-start)) + varintBytes(e.min)
		start = e.end
		if s.tail != nil {
			n += varintBytes(e.max - e.min)
		}
	}
	if s.tail != nil {
		whole, topBits := planeLayout(s.tail.bits)
		n += whole*s.Shape().cells() + (topBits*s.Shape().cells()+7)/8
	}
	return n
}

func varintBytes(v uint64) int { return (bits.Len64(v|1) + 6) / 7 }

func commonPrefix(a, b string) int {
	n, most := 0, min(len(a), len(b))
	for n < most && a[n] == b[n] {
		n++
	}
	return n
}

// planeLayout splits a cell's bits into whole bytes and a top plane of 1, 2, 4 or 8 bits.
func planeLayout(cellBits int) (whole, topBits int) {
	whole = (cellBits - 1) / 8
	return whole, 1 << bits.Len(uint(cellBits-8*whole-1))
}

func (t *tail) append(b []byte) []byte {
	whole, topBits := planeLayout(t.bits)
	split := whole * t.shape.cells()
	b = append(append(b, byte(t.bits), byte(t.shift)), t.planes[:split]...)
	start := len(b)
	b = append(b, make([]byte, (topBits*t.shape.cells()+7)/8)...)
	packed := b[start:]
	for i, v := range t.planes[split:] {
		bit := uint(i * topBits)
		packed[bit/8] |= v << (bit % 8)
	}
	return b
}

func (t *tail) sealedBytes() int { return len(format.Seal(t.append(nil))) }
