package archive

import (
	"io"
	"slices"

	"github.com/parquet-go/parquet-go"

	"github.com/topk/topk/shared/internal/model/row"
	"github.com/topk/topk/shared/internal/model/schema"
)

// StreamRecord is the rows of one stream record.
type StreamRecord struct {
	Version int
	Rows    []row.Row
}

// recordWriter writes stream records as one Parquet file, and keeps no reference to them.
type recordWriter interface {
	writeRecord(StreamRecord) error
	Close() error
}

func newRecordWriter(w io.Writer, delivered bool) recordWriter {
	if !delivered {
		return NewEncoder(w)
	}
	columns := schemaOf(schema.RecordsTable, schema.RecordColumns())
	return deliveredWriter{parquet.NewWriter(w, columns, parquet.Compression(&parquet.Gzip), parquet.DataPageVersion(1))}
}

// WriteRecords writes a file of events. A delivered one is as Firehose writes it: a Parquet row for each JSON object,
// compressed with gzip. SQL detects duplicates by whole Parquet rows, so every copy of a record in S3 must have this shape.
func WriteRecords(w io.Writer, delivered bool, records []StreamRecord) error {
	out := newRecordWriter(w, delivered)
	for _, record := range records {
		if err := out.writeRecord(record); err != nil {
			return err
		}
	}
	return out.Close()
}

func (e *Encoder) writeRecord(record StreamRecord) error { return e.Write(record.Rows) }

type deliveredWriter struct{ *parquet.Writer }

func (w deliveredWriter) writeRecord(record StreamRecord) error {
	var objects []parquet.Row
	if record.Version == row.Columnar {
		objects = append(objects, deliveredRow(row.ColumnsOf(record.Rows), record.Rows))
	} else {
		for _, r := range record.Rows {
			objects = append(objects, deliveredRow(row.Columns{Shared: r}, nil))
		}
	}
	_, err := w.WriteRows(objects)
	return err
}

// deliveredRow has the columns of schema.RecordColumns. Rows is nil for an object of version 1.
func deliveredRow(c row.Columns, rows []row.Row) parquet.Row {
	values := make(parquet.Row, len(row.Fields))
	for i := range row.Fields {
		switch f := &row.Fields[i]; {
		case f.IsText():
			values[i] = textValue(textOf(f, &c.Shared), i)
		case f.Key == row.KeyVersion && rows != nil:
			values[i] = integerValue(row.Columnar, i)
		default:
			values[i] = integerValue(integerOf(f, &c.Shared), i)
		}
	}
	for i, f := range row.ArrayFields {
		column := len(row.Fields) + i
		if !slices.Contains(c.Arrays, f) {
			values = append(values, parquet.NullValue().Level(0, 0, column))
			continue
		}
		for n := range rows {
			values = append(values, element(f, &rows[n], &c.Shared).Level(min(n, 1), elementLevel, column))
		}
	}
	return values
}

// elementLevel is the definition level of an element of an optional list.
const elementLevel = 2

func element(f *row.Field, r, shared *row.Row) parquet.Value {
	if f.Text != nil {
		return parquet.ByteArrayValue([]byte(*f.Text(r)))
	}
	return parquet.Int64Value(f.Get(r) - f.Get(shared))
}
