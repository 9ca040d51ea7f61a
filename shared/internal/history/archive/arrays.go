package archive

import (
	"errors"
	"fmt"

	"github.com/parquet-go/parquet-go"

	"github.com/topk/topk/shared/internal/model/row"
)

// arrayChunkOf finds the elements of a field's array, whatever the writer calls the levels in between.
// It is nil if the file lacks the column or the group has no element in it.
func arrayChunkOf(file *parquet.File, group parquet.RowGroup, f *row.Field) (*parquet.FileColumnChunk, error) {
	for _, path := range file.Schema().Columns() {
		if path[0] == f.ArrayColumn() {
			leaf, _ := file.Schema().Lookup(path...)
			return typedChunk(group, leaf, f, 1)
		}
	}
	return nil, nil
}

// arrayCursor walks a column of arrays, one Parquet row at a time.
type arrayCursor struct {
	cursor
	// An entry is an element if its definition level is elementLevel, and starts a row if its repetition level is 0.
	// Firehose's pages can end within a row.
	elementLevel byte
}

// next consumes one row's array, and passes each element's index to use, with the element first among the cursor's values.
// It returns the array's length.
func (c *arrayCursor) next(use func(index int)) (length int, err error) {
	for started := false; ; started = true {
		for len(c.present) == 0 {
			err := c.nextPage()
			if started && errors.Is(err, errColumnEnded) {
				return length, nil
			}
			if err != nil {
				return 0, fmt.Errorf("column %s: %w", c.field.ArrayColumn(), err)
			}
		}
		if started && c.repeated[0] == 0 {
			return length, nil
		}
		if c.present[0] == c.elementLevel {
			use(length)
			length++
			c.dropValue()
		}
		c.present = c.present[1:]
		c.repeated = c.repeated[1:]
	}
}

func (c *arrayCursor) dropValue() {
	if c.field.IsText() {
		c.texts = c.texts[1:]
	} else {
		c.integers = c.integers[1:]
	}
}

// set applies the next element to a row. It zeroes the request id if the result is out of range.
func (c *arrayCursor) set(r *row.Row) {
	f := c.field
	switch {
	case f.Text != nil && uint64(len(c.texts[0])) <= f.Max:
		*f.Text(r) = c.texts[0]
	case f.Text == nil && uint64(c.integers[0]) <= f.Max-uint64(f.Get(r)):
		f.Set(r, f.Get(r)+c.integers[0])
	default:
		r.Request = row.RequestID{}
	}
}

// expand appends the rows that one Parquet row stands for. The first cursor is the items'.
func expand(rows []row.Row, shared row.Row, arrays []*arrayCursor) ([]row.Row, error) {
	if shared.Time < 0 {
		shared.Time = shared.Received
	}
	before := len(rows)
	items, err := arrays[0].next(func(index int) {
		rows = append(rows, shared)
		rows[before+index].Position += uint32(index)
		arrays[0].set(&rows[before+index])
	})
	if err != nil {
		return nil, err
	}
	if items == 0 {
		rows = append(rows, shared)
	}
	for _, c := range arrays[1:] {
		_, err := c.next(func(index int) {
			if index < items {
				c.set(&rows[before+index])
			}
		})
		if err != nil {
			return nil, err
		}
	}
	return rows, nil
}
