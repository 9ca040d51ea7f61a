package sketch

import (
	"math/bits"
	"slices"
	"sort"
	"strings"
)

// head is a hash table of ids with no pointers in it, so the garbage collector never walks it.
type head struct {
	// ids holds every entry's id, back to back. Bytes once written never change, so strings may share them.
	ids     []byte
	entries []entry
	// slots is an open-addressed index. A slot is zero, or holds an entry's index plus one in its low bits and the
	// hash's high bits above that, so most probes need not read the entry.
	// Only writers build it. A sketch that was decoded or trimmed has none.
	slots []uint32
	// ordered means that the ids are in byte order, as they are when decoded.
	ordered bool
}

type entry struct {
	hash, min, max uint64
	end            int // of the id in head.ids
}

func (h *head) id(i int) string {
	start := 0
	if i > 0 {
		start = h.entries[i-1].end
	}
	return text(h.ids[start:h.entries[i].end])
}

// find returns an id's index, or -1.
func (h *head) find(hash uint64, id string) int {
	if h.slots != nil {
		return int(*h.slot(hash, id)&h.mask()) - 1
	}
	if h.ordered {
		if i, found := sort.Find(len(h.entries), func(i int) int { return strings.Compare(id, h.id(i)) }); found {
			return i
		}
		return -1
	}
	for i := range h.entries {
		if h.entries[i].hash == hash && h.id(i) == id {
			return i
		}
	}
	return -1
}

// slot returns the slot that holds an id, or the free one where it belongs.
func (h *head) slot(hash uint64, id string) *uint32 {
	mask := h.mask()
	for at := uint32(hash) & mask; ; at = (at + 1) & mask {
		slot := &h.slots[at]
		if *slot == 0 || (*slot^uint32(hash))&^mask == 0 && h.id(int(*slot&mask)-1) == id {
			return slot
		}
	}
}

func (h *head) mask() uint32 { return uint32(len(h.slots) - 1) }

// insert returns an id's index, and adds it with zero bounds if it is new.
func (h *head) insert(hash uint64, id string) (i int, isNew bool) {
	if 2*len(h.entries) > len(h.slots) || len(h.entries)+1 >= len(h.slots) {
		h.reserve(max(len(h.entries), 2))
	}
	slot := h.slot(hash, id)
	if *slot != 0 {
		return int(*slot&h.mask()) - 1, false
	}
	h.push(id, entry{hash: hash})
	*slot = uint32(hash)&^h.mask() | uint32(len(h.entries))
	return len(h.entries) - 1, true
}

// push appends an entry without touching the index.
func (h *head) push(id string, e entry) {
	h.ordered = false
	h.ids = append(h.ids, id...)
	e.end = len(h.ids)
	h.entries = append(h.entries, e)
}

// reserve allocates space for n more entries, with an index that they fill at most half of.
func (h *head) reserve(n int) {
	idBytes := 12
	if len(h.entries) > 0 {
		idBytes = len(h.ids)/len(h.entries) + 1
	}
	h.ids = slices.Grow(h.ids, n*idBytes)
	h.entries = slices.Grow(h.entries, n)
	size := 1 << bits.Len(uint(max(2*(len(h.entries)+n)-1, 1)))
	if size <= len(h.slots) {
		return
	}
	h.slots = make([]uint32, size)
	mask := h.mask()
	for i := range h.entries {
		hash := uint32(h.entries[i].hash)
		at := hash & mask
		for h.slots[at] != 0 {
			at = (at + 1) & mask
		}
		h.slots[at] = hash&^mask | uint32(i+1)
	}
}
