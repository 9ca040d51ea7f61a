package distinct

import (
	"encoding/binary"
	"slices"

	"github.com/cespare/xxhash/v2"
)

// Remove takes out the named items that match, and reports whether any did. The total stays.
func (s *Summary) Remove(matches func(id string) bool) bool {
	var kept []string
	for _, e := range s.entries {
		if !matches(e.id) {
			kept = append(kept, e.id)
		}
	}
	if len(kept) == s.Len() {
		return false
	}
	*s = *s.Only(kept)
	s.detach()
	return true
}

// Replacement says that one actor's events are now another's.
type Replacement struct{ from, to uint64 }

// NewReplacement takes the actors as Builder.Add does.
func NewReplacement(from, to string) Replacement {
	return Replacement{xxhash.Sum64String(from), xxhash.Sum64String(to)}
}

// Replace applies the replacements to exact sets, and reports whether any set changed.
// It leaves an estimated summary alone, since a HyperLogLog does not record its members.
func (s *Summary) Replace(replacements []Replacement) (changed bool) {
	if s.estimated || len(replacements) == 0 {
		return false
	}
	out := &Summary{total: s.total}
	var hashes []uint64
	for i, e := range s.entries {
		hashes = hashes[:0]
		for hash := range slices.Chunk(s.set(i), hashBytes) {
			hashes = append(hashes, binary.BigEndian.Uint64(hash))
		}
		item := xxhash.Sum64String(e.id)
		for _, r := range replacements {
			if at, found := slices.BinarySearch(hashes, joinHashes(item, r.from)); found {
				hashes[at] = joinHashes(item, r.to)
				slices.Sort(hashes)
				changed = true
			}
		}
		out.data = appendHashes(out.data, hashes)
		out.push(e.id, e.missed)
	}
	*s = *out
	return changed
}
