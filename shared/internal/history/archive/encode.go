package archive

import (
	"io"
	"reflect"
	"slices"
	"strings"
	"unsafe"

	"github.com/klauspost/compress/s2"
	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress"

	"github.com/topk/topk/shared/internal/base/memory"
	"github.com/topk/topk/shared/internal/model/row"
	"github.com/topk/topk/shared/internal/model/schema"
)

const (
	// groupRows is the size of a row group, which is the least that a scan reads.
	groupRows = 128 << 10
	// groupBytes ends a group of long rows sooner, since a group is held in memory until it ends.
	groupBytes = 32 << 20
	// batchRows keeps a batch in the processor's cache while it is walked column by column.
	batchRows = 1024
)

// schemaOf keeps the columns' order, which parquet.Group would sort.
func schemaOf(name string, columns []schema.Column) *parquet.Schema {
	fields := make([]reflect.StructField, len(columns))
	for i, c := range columns {
		kind, options := reflect.TypeFor[string](), ",plain"
		switch c.Type {
		case schema.Integer:
			kind, options = reflect.TypeFor[int64](), ",delta"
		case schema.Date:
			kind, options = reflect.TypeFor[int32](), ",date"
		case schema.Texts:
			kind, options = reflect.TypeFor[[]string](), ",list"
		case schema.Integers:
			kind, options = reflect.TypeFor[[]int64](), ",list"
		}
		fields[i] = reflect.StructField{Name: strings.ToUpper(c.Name), Type: kind, Tag: reflect.StructTag(`parquet:"` + c.Name + `,optional` + options + `"`)}
	}
	return parquet.NewSchema(name, parquet.SchemaOf(reflect.New(reflect.StructOf(fields)).Interface()))
}

// quickSnappy is the Snappy format with less searching for matches, which are easy to find in these columns.
type quickSnappy struct{ compress.Codec }

func (quickSnappy) Encode(dst, src []byte) ([]byte, error) {
	return s2.EncodeSnappy(dst[:cap(dst)], src), nil
}

func newParquetWriter(w io.Writer, name string, columns []schema.Column) *parquet.GenericWriter[any] {
	options := []parquet.WriterOption{schemaOf(name, columns), parquet.Compression(quickSnappy{&parquet.Snappy}), parquet.DataPageVersion(1)}
	for _, c := range columns {
		if c.Type == schema.Text {
			// Bounds on text cost a comparison a value, and prune nothing in rows that are in order of time.
			options = append(options, parquet.SkipPageBounds(c.Name), parquet.SkipPageStatistics(c.Name))
		}
	}
	return parquet.NewGenericWriter[any](w, options...)
}

// Encoder writes rows as one Parquet file. Unlike Firehose it spells out a row's time, weight and board,
// so that the file reads plainly without the view.
type Encoder struct {
	parquet *parquet.GenericWriter[any]
	values  []parquet.Value
	inGroup int
	// recordBytes is the size on the stream of the group's rows. Only the Writer knows it, and adds to it.
	recordBytes int
}

func NewEncoder(w io.Writer) *Encoder {
	return &Encoder{parquet: newParquetWriter(w, schema.RawView, schema.RawColumns()), values: make([]parquet.Value, batchRows)}
}

// Write adds rows, and keeps no reference to them. They stay together in one row group.
func (e *Encoder) Write(rows []row.Row) error { return e.write(rows, 0) }

// write does not read the shared fields past the first row.
func (e *Encoder) write(rows []row.Row, shared row.FieldSet) error {
	for batch := range slices.Chunk(rows, batchRows) {
		for i, column := range e.parquet.ColumnWriters() {
			values := e.values[:len(batch)]
			if f := &row.Fields[i]; shared.Has(f) {
				fill(values[:1], batch[:1], f, i)
				for done := 1; done < len(values); done *= 2 {
					copy(values[done:], values[:done])
				}
			} else {
				fill(values, batch, f, i)
			}
			if _, err := column.WriteRowValues(values); err != nil {
				return err
			}
		}
	}
	e.inGroup += len(rows)
	if e.inGroup < groupRows && e.recordBytes < memory.Shrink(groupBytes, 0) {
		return nil
	}
	e.inGroup = 0
	e.recordBytes = 0
	return e.parquet.Flush()
}

// Close writes the footer.
func (e *Encoder) Close() error { return e.parquet.Close() }

// fill makes a value only where a column changes, because that costs several times a copy.
func fill(values []parquet.Value, rows []row.Row, f *row.Field, column int) {
	var value parquet.Value
	switch {
	case f.Key == row.KeyVersion:
		value = integerValue(-1, column)
		for i := range values {
			values[i] = value
		}
	case f.Key == row.KeyRequest:
		for i := range rows {
			if i == 0 || rows[i].Request != rows[i-1].Request {
				value = textValue(rows[i].Request.String(), column)
			}
			values[i] = value
		}
	case f.Text != nil:
		last := ""
		for i := range rows {
			if text := *f.Text(&rows[i]); i == 0 || text != last {
				last = text
				value = textValue(text, column)
			}
			values[i] = value
		}
	default:
		last := int64(0)
		for i := range rows {
			if n := f.Get(&rows[i]); i == 0 || n != last {
				last = n
				value = integerValue(nullable(n, f), column)
			}
			values[i] = value
		}
	}
}

// nullable is negative for null.
func nullable(n int64, f *row.Field) int64 {
	if f.ZeroIsNull && n == 0 {
		return -1
	}
	return n
}

// integerValue is null for a negative number.
func integerValue(n int64, column int) parquet.Value {
	if n < 0 {
		return parquet.NullValue().Level(0, 0, column)
	}
	return parquet.Int64Value(n).Level(0, 1, column)
}

// textValue is null for empty text. The writer copies the bytes and never changes them.
func textValue(text string, column int) parquet.Value {
	if text == "" {
		return parquet.NullValue().Level(0, 0, column)
	}
	return parquet.ByteArrayValue(unsafe.Slice(unsafe.StringData(text), len(text))).Level(0, 1, column)
}
