package row

import (
	"slices"
	"sync"
)

// MinSplitBytes is the least that a request's records average. Firehose then bills about 1.5 times their size at most.
const MinSplitBytes = billedBytes * 7 / 10

// Ranges is how many equal ranges of lanes a request of that many bytes is split into.
// More ranges waste more of Firehose's billing units. With fewer, each shard feeds more lanes and so writes more log entries.
func Ranges(bytes, lanes int) int {
	ranges := min(max(bytes/MinSplitBytes, 1), lanes)
	for lanes%ranges != 0 {
		ranges--
	}
	return ranges
}

// columnarPacker writes version 2. A change to how it splits or numbers rows needs a new version, for the sake of retries.
type columnarPacker struct {
	lanes int
	// packing is nil while it would be empty.
	*packing
	// next is the next row's position.
	next uint32
}

// packing is the rows that have been added, and buffers for sorting them.
type packing struct {
	entries []entry
	// templates hold all but the rows' items and times. Neighbouring rows mostly share one.
	templates []Row
	// mixed means that the rows have several boards.
	mixed bool

	byBoard, byRange []entry
	// chunk is the rows of one record, which stay in the processor's cache while each field is written.
	chunk []Row
}

// entry is a row in a sixth of the space.
type entry struct {
	item     string
	time     int64
	template int32
	bytes    uint16
	// set is where the current sort puts it.
	set uint16
}

var packings = sync.Pool{New: func() any { return &packing{chunk: make([]Row, 0, MaxRecordRows)} }}

// release clears the buffers, whose text would keep the request's body in memory.
func (p *packing) release() {
	*p = packing{entries: emptied(p.entries), templates: emptied(p.templates), byBoard: emptied(p.byBoard), byRange: emptied(p.byRange), chunk: emptied(p.chunk)}
	packings.Put(p)
}

func emptied[T any](buffer []T) []T {
	clear(buffer)
	return buffer[:0]
}

func (p *columnarPacker) Add(r *Row) {
	if p.packing == nil {
		p.packing = packings.Get().(*packing)
	}
	if !p.fitsLastTemplate(r) {
		p.templates = append(withRoom(p.templates), *r)
		p.mixed = p.mixed || r.Board != p.templates[0].Board
	}
	p.entries = append(withRoom(p.entries), entry{item: r.Item, time: r.Time, template: int32(len(p.templates) - 1), bytes: uint16(estimateBytes(r))})
}

// withRoom doubles a full buffer. Append would grow a large one by a quarter, and so copy it five times over.
func withRoom[T any](buffer []T) []T {
	if len(buffer) < cap(buffer) {
		return buffer
	}
	return slices.Grow(buffer, len(buffer))
}

// perEntry are the fields that differ between rows with one template.
var perEntry = bitOf(KeyItem) | bitOf(keyTime) | bitOf(KeyPosition)

func (p *packing) fitsLastTemplate(r *Row) bool {
	if len(p.templates) == 0 {
		return false
	}
	last := &p.templates[len(p.templates)-1]
	last.Item = r.Item
	last.Time = r.Time
	last.Position = r.Position
	return *last == *r
}

// estimateBytes is about what a row adds to a columnar record.
func estimateBytes(r *Row) int {
	const quotes, offset = len(`"",`), len(`999,`)
	bytes := len(r.Item) + quotes + len(r.Dimensions)
	for i := range Attributes {
		if text := *Attributes[i].Text(r); text != "" {
			bytes += len(text) + quotes
		}
	}
	if r.Time != r.Received {
		bytes += offset
	}
	return bytes
}

func (p *columnarPacker) Records() (records []Packed) {
	if p.packing == nil {
		return nil
	}
	if p.mixed {
		records = p.appendByBoard(records)
	} else {
		records = p.appendByRange(records, p.entries)
	}
	p.release()
	p.packing = nil
	return records
}

// appendByBoard gives a board records of its own if it can fill one. Those need no arrays for what its rows share.
func (p *columnarPacker) appendByBoard(records []Packed) []Packed {
	numbers := map[string]int{}
	var bytes []int
	for i := range p.entries {
		e := &p.entries[i]
		board := p.templates[e.template].Board
		number, known := numbers[board]
		if !known {
			number = len(bytes)
			numbers[board] = number
			bytes = append(bytes, 0)
		}
		e.set = uint16(number)
		bytes[number] += int(e.bytes)
	}
	// The small boards share a last set.
	for i := range p.entries {
		if e := &p.entries[i]; bytes[e.set] < MinSplitBytes {
			e.set = uint16(len(bytes))
		}
	}
	for _, entries := range split(p.entries, len(bytes)+1, &p.byBoard) {
		records = p.appendByRange(records, entries)
	}
	return records
}

func (p *columnarPacker) appendByRange(records []Packed, entries []entry) []Packed {
	bytes := 0
	for i := range entries {
		bytes += int(entries[i].bytes)
	}
	ranges := Ranges(bytes, p.lanes)
	for i := range entries {
		entries[i].set = uint16(Lane(entries[i].item, ranges))
	}
	for number, entries := range split(entries, ranges, &p.byRange) {
		for chunk := range slices.Chunk(entries, MaxRecordRows) {
			rows, shared := p.rowsOf(chunk)
			records = appendRecords(records, rows, shared, number, ranges)
		}
	}
	return records
}

// rowsOf numbers the rows. They are valid until the next call.
func (p *columnarPacker) rowsOf(entries []entry) (rows []Row, shared FieldSet) {
	p.chunk = p.chunk[:max(len(p.chunk), len(entries))]
	rows = p.chunk[:len(entries)]
	for i, e := range entries {
		r := &rows[i]
		*r = p.templates[e.template]
		r.Item = e.item
		r.Time = e.time
		r.Position = p.next
		p.next++
	}
	if entries[0].template == entries[len(entries)-1].template {
		shared = ^perEntry
	}
	return rows, shared
}

// split is a counting sort into a buffer, so each set keeps the order of the request.
func split(entries []entry, sets int, buffer *[]entry) [][]entry {
	sizes := make([]int, sets)
	for i := range entries {
		sizes[entries[i].set]++
	}
	*buffer = append(*buffer, make([]entry, max(len(entries)-len(*buffer), 0))...)
	split := make([][]entry, sets)
	start := 0
	for i, size := range sizes {
		split[i] = (*buffer)[start:start]
		start += size
	}
	for _, e := range entries {
		split[e.set] = append(split[e.set], e)
	}
	return split
}

// appendRecords cuts rows that are too large for one record into equal parts.
func appendRecords(records []Packed, rows []Row, shared FieldSet, number, ranges int) []Packed {
	parts := (SegmentBytes(rows)-1)/MaxSegmentBytes + 1
	if parts == 1 || len(rows) == 1 {
		data := columnsOf(rows, shared).append(make([]byte, 0, 128+len(rows)*(estimateBytes(&rows[0])+2)), rows)
		if len(data) <= MaxRecordBytes {
			return append(records, Packed{HashKey: hashKey(rows[0].ID, number, ranges), Data: data})
		}
		parts = len(data)/MaxRecordBytes + 1
	}
	for part := range slices.Chunk(rows, (len(rows)+parts-1)/parts) {
		records = appendRecords(records, part, shared, number, ranges)
	}
	return records
}
