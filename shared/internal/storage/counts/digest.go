package counts

import (
	"context"
	"hash/maphash"
	"maps"
	"slices"
	"strings"

	"github.com/parquet-go/parquet-go/bloom"

	"github.com/topk/topk/shared/internal/backend/store"
	"github.com/topk/topk/shared/internal/model/series"
	"github.com/topk/topk/shared/sketch"
)

const (
	// filterBits for each id give about 0.5% of false positives.
	filterBits = 12
	// maxKnown is how many counts a digest remembers.
	maxKnown = 1024
	// otherItems is the id that the rest of a page's weight is lumped under. No real id is invalid UTF-8.
	otherItems = "\xff"
)

// digest stands for a page of an exact board in a search for some ids, in a twentieth of the memory. It is immutable.
type digest struct {
	shape       sketch.Shape
	total       uint64
	first, last string
	filter      bloom.SplitBlockFilter
	// known are counts that were looked up before, as a trending list's baselines are on every tick.
	known map[string]uint64
}

func hasDigests(kind series.Kind) bool { return kind.Scope == series.Whole && !kind.Distinct() }

// filterHash is not the hash that picks a lane, whose high bits all of a page's ids share.
func filterHash(id string) uint64 { return maphash.String(seed, id) }

func digestOf(page []*sketch.Sketch) digest {
	d := digest{shape: page[0].Shape(), first: otherItems}
	var hashes []uint64
	for _, s := range page {
		d.total = sketch.Sum(d.total, s.Total())
		for item := range s.All() {
			d.first = min(d.first, item.ID)
			d.last = max(d.last, item.ID)
			hashes = append(hashes, filterHash(item.ID))
		}
	}
	d.first = strings.Clone(d.first)
	d.last = strings.Clone(d.last)
	d.filter = make(bloom.SplitBlockFilter, bloom.NumSplitBlocksOf(int64(len(hashes)+1), filterBits))
	d.filter.InsertBulk(hashes)
	return d
}

// mayHold picks from sorted ids.
func (d digest) mayHold(ids []string) (held []string) {
	start, _ := slices.BinarySearch(ids, d.first)
	for _, id := range ids[start:] {
		if id > d.last {
			break
		}
		if d.filter.Check(filterHash(id)) {
			held = append(held, id)
		}
	}
	return held
}

// knowing adds the counts of some ids, and forgets the others if there would be too many.
func (d digest) knowing(ids []string, page []*sketch.Sketch) digest {
	known := make(map[string]uint64, len(ids))
	if len(d.known)+len(ids) <= maxKnown {
		maps.Copy(known, d.known)
	}
	for _, item := range sketch.Lookup(ids, page...) {
		known[strings.Clone(item.ID)] = item.Min
	}
	d.known = known
	return d
}

// reduce is the page with all other items lumped together. It is nil unless the ids' counts are known.
func (d digest) reduce(ids []string) *sketch.Sketch {
	s, _ := sketch.New(d.shape) // The shape of a sketch is valid.
	for _, id := range ids {
		count, known := d.known[id]
		if !known {
			return nil
		}
		s.Add(id, count)
	}
	s.Add(otherItems, d.total-s.Total())
	return s
}

func (d digest) memoryBytes() int {
	n := len(d.first) + len(d.last) + len(d.filter)*bloom.BlockSize
	for id := range d.known {
		n += len(id) + 48
	}
	return n
}

// lookUp is what a bucket holds of the snapshot's ids. It reads a page only if the page's digest cannot answer for it.
func (s *Snapshot) lookUp(ctx context.Context, kind series.Kind, inline page, keys []store.Key) ([]series.Summary, error) {
	all, err := inline.summaries(kind, "")
	if err != nil {
		return nil, err
	}
	var unanswered []store.Key
	for _, key := range keys {
		var reduced *sketch.Sketch
		if d, found := s.lane.digests.Get(key); found {
			reduced = d.reduce(d.mayHold(s.only))
		}
		if reduced == nil {
			unanswered = append(unanswered, key)
		} else {
			all = append(all, reduced)
		}
	}
	for some := range slices.Chunk(unanswered, 4*pagesInFlight) {
		pages, err := s.lane.readPages(ctx, some...)
		if err != nil {
			return nil, err
		}
		for i, p := range pages {
			summaries, err := p.summaries(kind, "")
			if err != nil {
				return nil, err
			}
			all = append(all, s.reducePage(some[i], summaries)...)
		}
	}
	return all, nil
}

// ensureDigest reports false for a page with a trimmed sketch, which can have none.
func (s *Snapshot) ensureDigest(key store.Key, summaries []series.Summary) (digest, bool) {
	if len(summaries) == 0 || slices.ContainsFunc(summaries, func(one series.Summary) bool { return !one.Exact() }) {
		return digest{}, false
	}
	d, found := s.lane.digests.Get(key)
	if !found {
		d = digestOf(series.As[*sketch.Sketch](summaries))
		s.lane.digests.Add(key, d, d.memoryBytes())
	}
	return d, true
}

// reducePage has the page's digest remember the snapshot's ids.
func (s *Snapshot) reducePage(key store.Key, summaries []series.Summary) []series.Summary {
	d, ok := s.ensureDigest(key, summaries)
	if !ok {
		return summaries
	}
	held := d.mayHold(s.only)
	d = d.knowing(held, series.As[*sketch.Sketch](summaries))
	s.lane.digests.Add(key, d, d.memoryBytes())
	return []series.Summary{d.reduce(held)}
}
