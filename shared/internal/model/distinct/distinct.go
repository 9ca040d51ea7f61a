// Package distinct counts the distinct actors of each item, in bounded space.
//
// A Summary names items, each with the set of its actors' hashes. Merging is union, so repeats change nothing.
// The counts are exact until Trim finds the summary over its budget. The sets then become HyperLogLogs,
// the smallest items are evicted, and the bounds are a confidence interval.
package distinct

import (
	"math"
	"slices"
	"strings"
	"unsafe"

	"github.com/topk/topk/shared/sketch"
)

// Confidence is the probability that an estimated item's true count is within its bounds.
const Confidence = 0.997

// margin is three standard errors of a HyperLogLog, 1.04 / sqrt(registers) each.
const margin = 0.0975

// Summary is safe for any number of readers. The zero value is empty.
type Summary struct {
	// entries are in order of id.
	entries []entry
	// data holds their sets, back to back.
	data  []byte
	total uint64
	// estimated means that the sets are registers, and not hashes.
	estimated bool
	// tail bounds each item that is not named.
	tail uint64
}

type entry struct {
	id string
	// missed bounds the item's actors that are not in its set, because it was evicted at some time.
	missed uint64
	// count is the size of the set, or its estimate.
	count float64
	end   int // of the set in data
}

// Item is an id with its bounds, and the estimate between them.
type Item struct {
	sketch.Item
	Estimate uint64
}

func (s *Summary) set(i int) []byte {
	start := 0
	if i > 0 {
		start = s.entries[i-1].end
	}
	return s.data[start:s.entries[i].end]
}

// push names an item whose set has just been appended to data.
func (s *Summary) push(id string, missed uint64) {
	s.entries = append(s.entries, entry{id: id, missed: missed, end: len(s.data)})
	last := len(s.entries) - 1
	if set := s.set(last); s.estimated {
		s.entries[last].count = estimate(set)
	} else {
		s.entries[last].count = float64(len(set) / hashBytes)
	}
}

// item keeps every number within the total, since an actor takes an event.
func (s *Summary) item(i int) Item {
	e := &s.entries[i]
	low, high := e.count, e.count
	if s.estimated && e.count > 0 {
		low = math.Ceil(e.count / (1 + margin))
		high = e.count/(1-margin) + 1
	}
	within := func(n float64) uint64 { return min(uint64(min(n, math.MaxInt64)), s.total) }
	return Item{
		Item:     sketch.Item{ID: e.id, Min: within(low), Max: min(sketch.Sum(within(high), e.missed), s.total)},
		Estimate: within(max(math.Round(e.count), low)),
	}
}

func (s *Summary) find(id string) (int, bool) {
	return slices.BinarySearchFunc(s.entries, id, func(e entry, id string) int { return strings.Compare(e.id, id) })
}

// Bounds returns what is known of any item, named or not.
func (s *Summary) Bounds(id string) Item {
	if i, named := s.find(id); named {
		return s.item(i)
	}
	return Item{Item: sketch.Item{ID: id, Max: s.Residual()}}
}

// All yields the named items that may have an actor, in order of id.
func (s *Summary) All(yield func(Item) bool) {
	for i := range s.entries {
		if item := s.item(i); item.Max > 0 && !yield(item) {
			return
		}
	}
}

// Only is the summary of the same events that names some items at most, and says nothing true of any other.
// The ids must be sorted, with no repeats.
func (s *Summary) Only(ids []string) *Summary {
	only := &Summary{total: s.total, estimated: s.estimated, tail: s.tail}
	for _, id := range ids {
		if i, named := s.find(id); named {
			only.data = append(only.data, s.set(i)...)
			only.push(id, s.entries[i].missed)
		}
	}
	return only
}

// Residual bounds every item that is not named.
func (s *Summary) Residual() uint64 { return min(s.tail, s.total) }

// Total is the exact number of events.
func (s *Summary) Total() uint64 { return s.total }

// Exact reports whether every item's bounds are equal, and certain.
func (s *Summary) Exact() bool { return !s.estimated }

// Len is the number of named items.
func (s *Summary) Len() int { return len(s.entries) }

// MemoryBytes is about how much memory the summary holds.
func (s *Summary) MemoryBytes() int {
	return int(unsafe.Sizeof(*s)) + cap(s.entries)*int(unsafe.Sizeof(entry{})) + cap(s.data) + s.idBytes()
}

func (s *Summary) idBytes() (n int) {
	for i := range s.entries {
		n += len(s.entries[i].id)
	}
	return n
}
