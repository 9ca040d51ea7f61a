package archive

import (
	"io"
	"reflect"
	"strings"
	"unsafe"

	"github.com/klauspost/compress/s2"
	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress"

	"github.com/topk/topk/shared/internal/model/schema"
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

// newParquetWriter keeps the bounds of text. Without them parquet-go writes a page index by which Trino skips every page.
func newParquetWriter(w io.Writer, name string, columns []schema.Column) *parquet.GenericWriter[any] {
	return parquet.NewGenericWriter[any](w, schemaOf(name, columns), parquet.Compression(quickSnappy{&parquet.Snappy}), parquet.DataPageVersion(1))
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
