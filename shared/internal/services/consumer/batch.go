package consumer

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"sync"

	"github.com/topk/topk/shared/internal/backend/stream"
	"github.com/topk/topk/shared/internal/base/memory"
	"github.com/topk/topk/shared/internal/model/row"
)

// maxBatchRows bounds memory, since an invocation can hold a million short rows. It is 5 s of a full shard of usual ones.
const maxBatchRows = 256 << 10

// MaxBatchSegmentBytes does the same for dimensions, where one row counts in many series. It is about as many of those.
const MaxBatchSegmentBytes = 16 << 20

// batch is one shard's deliveries, decoded.
type batch struct {
	shard   string
	records []record
	// chunks hold the records' rows. One buffer would be copied each time that it grew.
	chunks []*[]row.Row
	// rows and segmentBytes are sums over the records.
	rows, segmentBytes int
}

type record struct {
	sequence string
	arrived  int64
	// id and received are those of the first row. They are zero for a record that cannot come twice.
	id       row.ID
	received int64
	rows     []row.Row
	// plain is set if no row has a group, a dimension or an event id to claim. That saves two passes over the batch.
	plain bool
}

// isPlain reads one row, if the rows share the fields that matter.
func isPlain(rows []row.Row, shared row.FieldSet) bool {
	if shared.HasAll(row.KeyGroup, row.KeyDimensions, row.KeyDedupe) {
		rows = rows[:1]
	}
	for i := range rows {
		if r := &rows[i]; r.Group != "" || r.Dimensions != "" || r.Dedupe > 0 {
			return false
		}
	}
	return true
}

var rowChunks = sync.Pool{New: func() any { return new(make([]row.Row, 0, 4*row.MaxRecordRows)) }}

// room returns a chunk that can take another record.
func (b *batch) room() *[]row.Row {
	if n := len(b.chunks); n == 0 || cap(*b.chunks[n-1])-len(*b.chunks[n-1]) < row.MaxRecordRows {
		b.chunks = append(b.chunks, rowChunks.Get().(*[]row.Row))
	}
	return b.chunks[len(b.chunks)-1]
}

func (b *batch) release() {
	for _, chunk := range b.chunks {
		clear(*chunk)
		*chunk = (*chunk)[:0]
		rowChunks.Put(chunk)
	}
}

// open decodes the first deliveries, until they fill a batch. It stores the unreadable ones as dead letters.
func (c *Consumer) open(ctx context.Context, shard string, deliveries []stream.Delivery) (*batch, error) {
	b := &batch{shard: shard, records: make([]record, 0, len(deliveries))}
	maxRows, maxSegmentBytes := memory.Shrink(maxBatchRows, 1), memory.Shrink(MaxBatchSegmentBytes, 1)
	for _, d := range deliveries {
		if b.rows >= maxRows || b.segmentBytes >= maxSegmentBytes {
			break
		}
		r := record{sequence: d.Sequence, arrived: d.Arrived.UnixMilli()}
		err := b.decode(&r, d.Data)
		young := c.Now().Sub(d.Arrived) < c.UpgradeGrace && c.UpgradeGrace > 0
		switch {
		case young && errors.Is(err, row.ErrNewerVersion):
			return nil, fmt.Errorf("record %s of %s waits for a deploy to finish: %w", d.Sequence, shard, err)
		case err != nil:
			err = c.deadLetter(ctx, shard, d, err)
		}
		if err != nil {
			return nil, fmt.Errorf("record %s of %s: %w", d.Sequence, shard, err)
		}
		b.records = append(b.records, r)
	}
	return b, nil
}

// decode refuses a record past the limits, which could block its shard.
func (b *batch) decode(r *record, data []byte) error {
	if err := row.CheckLimits(data, 0, 0); err != nil {
		return err
	}
	chunk := b.room()
	all, shared, err := row.DecodeShared(*chunk, data)
	if err != nil {
		return err
	}
	rows := all[len(*chunk):]
	plain, segmentBytes := isPlain(rows, shared), 0
	if !plain {
		segmentBytes = row.SegmentBytes(rows)
	}
	if err := row.CheckLimits(data, len(rows), segmentBytes); err != nil {
		return err
	}
	*chunk = all
	b.rows += len(rows)
	b.segmentBytes += segmentBytes
	r.rows = rows
	r.plain = plain
	r.id = rows[0].ID
	r.received = rows[0].Received
	return nil
}

// counted yields the rows that add to a generation with the given cut.
func (r *record) counted(cut int64) iter.Seq[*row.Row] {
	return func(yield func(*row.Row) bool) {
		for i := range r.rows {
			if ev := &r.rows[i]; ev.Counts() && ev.Received >= cut && !yield(ev) {
				return
			}
		}
	}
}
