package counts

import (
	"encoding/binary"
	"fmt"
	"math"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/topk/topk/shared/internal/backend/store"
	"github.com/topk/topk/shared/internal/base/frame"
	"github.com/topk/topk/shared/internal/model/series"
	"github.com/topk/topk/shared/internal/storage/meta"
)

// manifest is a stored bucket. The zero value is an absent one. It is immutable.
//
// An ordinary board's sketch lies in the manifest itself. What outgrows one item (a board's groups, an exact board)
// lies in segments of immutable pages. New counts go in a new segment, and segments are merged by size, as in a
// size-tiered LSM tree. So a write costs in proportion to what changed.
type manifest struct {
	// lastEntry is the last log entry that the bucket includes.
	lastEntry uint64
	segments  []segment // oldest first
	// inline holds the newest cells, while they are few.
	inline page
}

// segment is a sorted run of pages, written together.
type segment struct {
	// The writer's last entry and a random number name it, so concurrent writers never share a page.
	lastEntry, nonce uint64
	bytes            int
	fences           []fence
	// stripes is how many partition keys its pages take in turn, since one key takes only 1 MB of writes a second.
	stripes int
}

// fence is the range of key hashes in a page.
type fence struct{ first, last uint64 }

func (s segment) name() string { return fmt.Sprintf("%016x-%016x", s.lastEntry, s.nonce) }

func (s segment) pageKey(manifest store.Key, n int) store.Key {
	return meta.Pages(manifest, n%s.stripes).At(fmt.Sprintf("%s-%06x", s.name(), n)).Key
}

// mostStripes is zero if there are no segments.
func mostStripes(segments []segment) (most int) {
	for _, s := range segments {
		most = max(most, s.stripes)
	}
	return most
}

// page is a sorted run of cells.
type page struct{ cells []cell }

// summaries decodes the page's summaries under one key.
func (p page) summaries(kind series.Kind, key string) ([]series.Summary, error) {
	var summaries []series.Summary
	first, _ := slices.BinarySearchFunc(p.cells, newCell(key, nil), compareCells)
	for _, c := range p.cells[first:] {
		if c.key != key {
			break
		}
		s, err := c.decode(kind)
		if err != nil {
			return nil, err
		}
		summaries = append(summaries, s)
	}
	return summaries, nil
}

func (p page) bytes() int {
	n := 0
	for _, c := range p.cells {
		n += c.bytes()
	}
	return n
}

// memoryBytes is about how much memory the page holds.
func (p page) memoryBytes() int { return p.bytes() + 56*len(p.cells) }

// memoryBytes is about how much memory the manifest holds.
func (m *manifest) memoryBytes() int {
	n := m.inline.memoryBytes()
	for _, s := range m.segments {
		n += 48 + 16*len(s.fences)
	}
	return n
}

// pagesOf names the pages that may hold a key, given the manifest's own key.
func (m *manifest) pagesOf(at store.Key, key string) []store.Key {
	var pages []store.Key
	hash := xxhash.Sum64String(key)
	for _, s := range m.segments {
		for n, f := range s.fences {
			if f.first <= hash && hash <= f.last {
				pages = append(pages, s.pageKey(at, n))
			}
		}
	}
	return pages
}

func (p page) append(b []byte) []byte {
	b = frame.AppendUints(slices.Grow(b, p.bytes()+2*len(p.cells)+8), uint64(len(p.cells)))
	for _, c := range p.cells {
		b = frame.AppendText(frame.AppendText(b, c.key), c.raw)
	}
	return b
}

func readPage(f *frame.Fields) page {
	n := f.Count()
	p := page{cells: slices.Grow([]cell(nil), n)}
	for ; n > 0 && !f.Failed(); n-- {
		p.cells = append(p.cells, newCell(f.Text(), f.Bytes()))
	}
	if !slices.IsSortedFunc(p.cells, compareCells) {
		f.Fail("the cells are out of order")
	}
	return p
}

func (p page) encode() []byte { return meta.PageFormat.Seal(p.append(nil)) }

func decodePage(data []byte) (page, error) {
	body, _, err := meta.PageFormat.Open(data)
	if err != nil {
		return page{}, err
	}
	f := frame.Read(body)
	p := readPage(f)
	return p, f.Close()
}

// encode writes version 1, which has no stripes, wherever that can hold the manifest.
func (m *manifest) encode() []byte {
	format := meta.ManifestFormat
	if mostStripes(m.segments) <= 1 {
		format.Version = 1
	}
	b := frame.AppendUints(nil, m.lastEntry, uint64(len(m.segments)))
	for _, s := range m.segments {
		if format.Version > 1 {
			b = frame.AppendUints(b, uint64(s.stripes-1))
		}
		b = frame.AppendUints(b, s.lastEntry, s.nonce, uint64(s.bytes), uint64(len(s.fences)))
		for _, f := range s.fences {
			b = binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(b, f.first), f.last)
		}
	}
	return format.Seal(m.inline.append(b))
}

func decodeManifest(data []byte) (*manifest, error) {
	body, version, err := meta.ManifestFormat.Open(data)
	if err != nil {
		return nil, err
	}
	f := frame.Read(body)
	m := &manifest{lastEntry: f.Uint()}
	for n := f.Count(); n > 0 && !f.Failed(); n-- {
		stripes := 1
		if version > 1 {
			stripes += f.UpTo(maxStripes - 1)
		}
		s := segment{lastEntry: f.Uint(), nonce: f.Uint(), bytes: f.UpTo(math.MaxInt), stripes: stripes}
		for pair := range slices.Chunk(f.Take(16*f.Count()), 16) {
			s.fences = append(s.fences, fence{binary.LittleEndian.Uint64(pair), binary.LittleEndian.Uint64(pair[8:])})
		}
		m.segments = append(m.segments, s)
	}
	m.inline = readPage(f)
	return m, f.Close()
}
