package distinct

import (
	"encoding/binary"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/topk/topk/shared/sketch"
)

// hashBytes is the size of a hash in an exact set. The hashes are big-endian, in order and distinct.
const hashBytes = 8

// Builder collects events for an exact Summary. The zero value is empty.
type Builder struct {
	pairs []pair
	total uint64
}

type pair struct {
	// prefix is the item's first bytes, which decide most comparisons.
	prefix uint64
	item   string
	hash   uint64
}

// Add counts some events of one actor. The builder keeps the item, and the summary a copy of it.
func (b *Builder) Add(item, actor string, events uint64) {
	if events == 0 {
		return
	}
	var prefix [8]byte
	copy(prefix[:], item)
	b.pairs = append(b.pairs, pair{binary.BigEndian.Uint64(prefix[:]), item, pairHash(item, actor)})
	b.total = sketch.Sum(b.total, events)
}

// pairHash is part of the stored format. It depends on the item, so that the items' errors are independent.
func pairHash(item, actor string) uint64 {
	return joinHashes(xxhash.Sum64String(item), xxhash.Sum64String(actor))
}

func joinHashes(item, actor uint64) uint64 {
	var both [16]byte
	binary.LittleEndian.PutUint64(both[:], item)
	binary.LittleEndian.PutUint64(both[8:], actor)
	return xxhash.Sum64(both[:])
}

func comparePairs(a, b pair) int {
	switch {
	case a.prefix < b.prefix:
		return -1
	case a.prefix > b.prefix:
		return 1
	}
	return strings.Compare(a.item, b.item)
}

// Summary empties the builder.
func (b *Builder) Summary() *Summary {
	pairs := b.pairs
	slices.SortFunc(pairs, comparePairs)
	s := &Summary{total: b.total, entries: make([]entry, 0, b.items()), data: make([]byte, 0, hashBytes*len(pairs))}
	var hashes []uint64
	for i, p := range pairs {
		hashes = append(hashes, p.hash)
		if i+1 == len(pairs) || pairs[i+1].item != p.item {
			s.data = appendHashes(s.data, hashes)
			s.push(p.item, 0)
			hashes = hashes[:0]
		}
	}
	s.detach()
	*b = Builder{}
	return s
}

// items takes the pairs to be in order.
func (b *Builder) items() (n int) {
	for i := range b.pairs {
		if i == 0 || b.pairs[i].item != b.pairs[i-1].item {
			n++
		}
	}
	return n
}

// appendHashes writes an exact set, and reorders its argument.
func appendHashes(data []byte, hashes []uint64) []byte {
	slices.Sort(hashes)
	for _, hash := range slices.Compact(hashes) {
		data = binary.BigEndian.AppendUint64(data, hash)
	}
	return data
}

// detach copies the ids into one string, so that the summary does not keep what they were cut from.
func (s *Summary) detach() {
	var all strings.Builder
	all.Grow(s.idBytes())
	for i := range s.entries {
		start := all.Len()
		all.WriteString(s.entries[i].id)
		s.entries[i].id = all.String()[start:]
	}
}
