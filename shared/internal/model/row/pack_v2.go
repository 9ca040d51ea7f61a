package row

import (
	"slices"
	"sync"
)

// minSplitBytes is the least that a request's records average. Firehose then bills about 1.5 times their size at most.
const minSplitBytes = billedBytes * 7 / 10

// Ranges is how many equal ranges of lanes a request of that many bytes is split into.
// More ranges waste more of Firehose's billing units. With fewer, each shard feeds more lanes and so writes more log entries.
func Ranges(bytes, lanes int) int {
	ranges := min(max(bytes/minSplitBytes, 1), lanes)
	for lanes%ranges != 0 {
		ranges--
	}
	return ranges
}

// columnarPacker writes version 2. A change to how it splits or numbers rows needs a new version, for the sake of retries.
type columnarPacker struct {
	lanes int
	// added is nil while it would be empty.
	added *[]Row
	bytes int
	// next is the next row's position.
	next uint32
}

var rowBuffers = sync.Pool{New: func() any { return new([]Row) }}

func release(buffer *[]Row) {
	clear(*buffer)
	*buffer = (*buffer)[:0]
	rowBuffers.Put(buffer)
}

func (p *columnarPacker) Add(r *Row) {
	if p.added == nil {
		p.added = rowBuffers.Get().(*[]Row)
	}
	*p.added = append(*p.added, *r)
	p.bytes += estimateBytes(r)
}

// estimateBytes is about what a row adds to a columnar record.
func estimateBytes(r *Row) int {
	const quotes, offset = len(`"",`), len(`999,`)
	bytes := len(r.Item) + quotes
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
	if p.added == nil {
		return nil
	}
	sorted := rowBuffers.Get().(*[]Row)
	defer release(sorted)
	ranges := Ranges(p.bytes, p.lanes)
	for number, rows := range splitByRange(*p.added, ranges, sorted) {
		for i := range rows {
			rows[i].Position = p.next
			p.next++
		}
		for chunk := range slices.Chunk(rows, MaxRecordRows) {
			records = appendRecords(records, chunk, number, ranges)
		}
	}
	release(p.added)
	p.added = nil
	p.bytes = 0
	return records
}

// splitByRange is a counting sort into a buffer, so each range keeps the order of the request.
func splitByRange(rows []Row, ranges int, buffer *[]Row) [][]Row {
	if ranges == 1 {
		return [][]Row{rows}
	}
	sizes := make([]int, ranges)
	for i := range rows {
		sizes[Lane(rows[i].Item, ranges)]++
	}
	*buffer = slices.Grow(*buffer, len(rows))[:len(rows)]
	split := make([][]Row, ranges)
	start := 0
	for i, size := range sizes {
		split[i] = (*buffer)[start:start]
		start += size
	}
	for i := range rows {
		number := Lane(rows[i].Item, ranges)
		split[number] = append(split[number], rows[i])
	}
	return split
}

// appendRecords cuts rows that are too large for one record into equal parts.
func appendRecords(records []Packed, rows []Row, number, ranges int) []Packed {
	data := AppendColumnar(make([]byte, 0, 128+len(rows)*(estimateBytes(&rows[0])+2)), rows)
	if len(data) <= MaxRecordBytes {
		return append(records, Packed{HashKey: hashKey(rows[0].ID, number, ranges), Data: data})
	}
	parts := len(data)/MaxRecordBytes + 1
	for part := range slices.Chunk(rows, (len(rows)+parts-1)/parts) {
		records = appendRecords(records, part, number, ranges)
	}
	return records
}
