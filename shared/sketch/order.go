package sketch

import (
	"cmp"
	"encoding/binary"
	"slices"
	"strings"
)

// radixFrom is the number of entries from which a radix sort beats comparing them.
const radixFrom = 128

type sortEntry struct {
	key           uint64
	index, shared int32
}

// sorted orders the entries by id.
func (h *head) sorted() []sortEntry {
	order := make([]sortEntry, len(h.entries))
	for i := range order {
		order[i].index = int32(i)
	}
	if !h.ordered && len(order) > 1 {
		h.sort(order, nil)
	}
	return order
}

// sort goes by eight bytes past the prefix that the ids share. It then sorts the runs which those leave tied.
func (h *head) sort(order, spare []sortEntry) {
	first := h.id(int(order[0].index))
	for _, o := range order[1:] {
		first = first[:commonPrefix(first, h.id(int(o.index)))]
	}
	for i, o := range order {
		var key [8]byte
		copy(key[:], h.id(int(o.index))[len(first):])
		order[i].key = binary.BigEndian.Uint64(key[:])
	}
	byID := func(a, b sortEntry) int {
		if a.key != b.key {
			return cmp.Compare(a.key, b.key)
		}
		return strings.Compare(h.id(int(a.index)), h.id(int(b.index)))
	}
	if len(order) < radixFrom {
		slices.SortFunc(order, byID)
		return
	}
	if spare == nil {
		spare = make([]sortEntry, len(order))
	}
	sortByHighHalf(order, spare[:len(order)])
	for rest := order; len(rest) > 0; {
		n := 1
		for n < len(rest) && rest[n].key>>32 == rest[0].key>>32 {
			n++
		}
		// A run that is most of the ids would make the recursion deep.
		if n >= radixFrom && n <= len(order)/2 {
			h.sort(rest[:n], spare)
		} else if n > 1 {
			slices.SortFunc(rest[:n], byID)
		}
		rest = rest[n:]
	}
}

// sortByHighHalf is a radix sort by the keys' first four bytes.
func sortByHighHalf(order, spare []sortEntry) {
	for shift := 32; shift < 64; shift += 8 {
		var next [256]int32
		for i := range order {
			next[byte(order[i].key>>shift)]++
		}
		start := int32(0)
		for digit, count := range next {
			next[digit] = start
			start += count
		}
		for _, o := range order {
			digit := byte(o.key >> shift)
			spare[next[digit]] = o
			next[digit]++
		}
		order, spare = spare, order
	}
}
