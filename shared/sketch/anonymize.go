package sketch

import (
	"slices"
)

// Anonymize moves the counts of the named ids that match to the empty id, and reports whether any did.
// The total and every other item's bounds stay true. The tail holds no ids, and is not changed.
func (s *Sketch) Anonymize(matches func(id string) bool) bool {
	var moved []int
	for i := range s.head.entries {
		if id := s.head.id(i); id != "" && matches(id) {
			moved = append(moved, i)
		}
	}
	if moved == nil {
		return false
	}
	old := s.head
	s.head = head{}
	for i, e := range old.entries {
		if _, isMoved := slices.BinarySearch(moved, i); !isMoved {
			s.head.push(old.id(i), e)
		}
	}
	anonymous := s.upsert("")
	for _, i := range moved {
		anonymous.min = Sum(anonymous.min, old.entries[i].min)
		anonymous.max = Sum(anonymous.max, old.entries[i].max)
	}
	return true
}
