package archive

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"

	"github.com/parquet-go/parquet-go"

	"github.com/topk/topk/shared/internal/base/memory"
	"github.com/topk/topk/shared/internal/model/schema"
)

// totalKey is a row of daily totals, less its counts. Only late totals have the day received.
type totalKey struct {
	day                          int32
	board, group, item, received string
}

// text is the field for a column, or nil.
func (k *totalKey) text(column string) *string {
	switch column {
	case "board":
		return &k.board
	case "group_name":
		return &k.group
	case "item_id":
		return &k.item
	case schema.DayColumn:
		return &k.received
	}
	return nil
}

// totalsWriter writes a file with schema.DailyColumns or schema.LateColumns.
type totalsWriter struct {
	*parquet.GenericWriter[any]
	columns []schema.Column
	// buffered is about the size of the open row group.
	buffered int
}

func newTotalsWriter(w io.Writer, columns []schema.Column) *totalsWriter {
	return &totalsWriter{GenericWriter: newParquetWriter(w, schema.PartsTable, columns), columns: columns}
}

func (w *totalsWriter) add(key totalKey, t tally) error {
	if w.buffered > memory.Shrink(groupBytes, 0) {
		w.buffered = 0
		if err := w.Flush(); err != nil {
			return err
		}
	}
	w.buffered += len(key.board) + len(key.group) + len(key.item) + 8
	values := make(parquet.Row, len(w.columns))
	for i, c := range w.columns {
		switch c.Name {
		case "day":
			values[i] = parquet.Int32Value(key.day).Level(0, 1, i)
		case "total":
			values[i] = integerValue(int64(min(t.weight, math.MaxInt64)), i)
		case "returned":
			values[i] = integerValue(int64(min(t.returned, math.MaxInt64)), i)
		default:
			values[i] = textValue(*key.text(c.Name), i)
		}
	}
	_, err := w.WriteRows([]parquet.Row{values})
	return err
}

// eachTotal reads a file of daily totals, whether Athena or this package wrote it. It returns the file's summedFor.
func (a Access) eachTotal(ctx context.Context, file File, visit func(totalKey, tally) error) (mark string, err error) {
	err = withParquet(ctx, a.Files, file, func(parsed *parquet.File) error {
		mark, _ = parsed.Lookup(summedFor)
		reader := parquet.NewReader(parsed)
		defer reader.Close()
		columns := parsed.Schema().Columns()
		rows := make([]parquet.Row, batchRows)
		for {
			n, readErr := reader.ReadRows(rows)
			for _, values := range rows[:n] {
				key, t, err := decodeTotal(columns, values)
				if err != nil {
					return err
				}
				if err := visit(key, t); err != nil {
					return callerError{err}
				}
			}
			if errors.Is(readErr, io.EOF) {
				return nil
			}
			if err := cmp.Or(readErr, ctx.Err()); err != nil {
				return err
			}
		}
	})
	return mark, err
}

func decodeTotal(columns [][]string, values parquet.Row) (key totalKey, t tally, err error) {
	for _, v := range values {
		switch name := columns[v.Column()][0]; {
		case v.IsNull():
		case name == "day":
			key.day = v.Int32()
		case name == "total":
			t.weight = v.Uint64()
		case name == "returned":
			t.returned = v.Uint64()
		case key.text(name) != nil:
			*key.text(name) = string(v.ByteArray())
		default:
			return key, t, fmt.Errorf("daily totals have no column %s", name)
		}
	}
	return key, t, nil
}
