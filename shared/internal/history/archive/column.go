package archive

import (
	"encoding/binary"
	"hash/crc32"
	"slices"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/topk/topk/shared/internal/model/row"
)

const pageBytes = 256 << 10

// column encodes a field as an optional Parquet column, one row group's chunk at a time.
// Its pages are of version 1, with text in the plain encoding and integers in the delta encoding.
type column struct {
	field *row.Field

	// rows are those of the open page, and levels their definition levels as RLE runs.
	rows, nulls int
	levels      []byte
	// run is how many rows are not in levels yet. They are all null or all present.
	run        int
	runPresent bool
	// values are the open page's texts, encoded. Its integers are encoded there when it ends.
	values   []byte
	integers []int64

	// chunk is the ended pages.
	chunk       []byte
	about       format.ColumnMetaData
	hasIntegers bool
	least, most int64

	page, compressed []byte
}

// textOf is empty for null.
func textOf(f *row.Field, r *row.Row) string {
	if f.Key == row.KeyRequest {
		return r.Request.String()
	}
	return *f.Text(r)
}

// integerOf is negative for null.
func integerOf(f *row.Field, r *row.Row) int64 {
	if f.Key == row.KeyVersion {
		return -1
	}
	n := f.Get(r)
	if f.ZeroIsNull && n == 0 {
		return -1
	}
	return n
}

func (c *column) add(rows []row.Row, shared row.FieldSet) error {
	step := 1
	if shared.Has(c.field) {
		step = len(rows)
	}
	if c.field.IsText() {
		for i := 0; i < len(rows); i += step {
			c.addText(textOf(c.field, &rows[i]), step)
		}
	} else {
		for i := 0; i < len(rows); i += step {
			c.addInteger(integerOf(c.field, &rows[i]), step)
		}
	}
	c.rows += len(rows)
	if len(c.values)+8*len(c.integers) < pageBytes {
		return nil
	}
	return c.endPage()
}

func (c *column) addText(text string, times int) {
	c.define(text != "", times)
	if text != "" {
		c.values = append(binary.LittleEndian.AppendUint32(c.values, uint32(len(text))), text...)
		c.values = repeatLast(c.values, 4+len(text), times)
	}
}

func (c *column) addInteger(n int64, times int) {
	c.define(n >= 0, times)
	if n >= 0 {
		c.integers = repeatLast(append(c.integers, n), 1, times)
	}
}

// repeatLast makes the last n elements stand that many times.
func repeatLast[T any](s []T, n, times int) []T {
	for start, end := len(s)-n, len(s)+n*(times-1); len(s) < end; {
		s = append(s, s[start:min(len(s), start+end-len(s))]...)
	}
	return s
}

func (c *column) define(present bool, rows int) {
	if present != c.runPresent {
		c.endRun()
		c.runPresent = present
	}
	c.run += rows
}

func (c *column) endRun() {
	if c.run == 0 {
		return
	}
	level := byte(1)
	if !c.runPresent {
		level = 0
		c.nulls += c.run
	}
	c.levels = append(binary.AppendUvarint(c.levels, uint64(c.run)<<1), level)
	c.run = 0
}

func (c *column) layout() (format.Type, format.Encoding) {
	if c.field.IsText() {
		return format.ByteArray, format.Plain
	}
	return format.Int64, format.DeltaBinaryPacked
}

func (c *column) endPage() (err error) {
	c.endRun()
	if !c.field.IsText() {
		c.widenBounds()
		if c.values, err = parquet.DeltaBinaryPacked.EncodeInt64(c.values, c.integers); err != nil {
			return err
		}
	}
	c.page = binary.LittleEndian.AppendUint32(c.page[:0], uint32(len(c.levels)))
	c.page = append(append(c.page, c.levels...), c.values...)
	if c.compressed, err = (quickSnappy{}).Encode(c.compressed, c.page); err != nil {
		return err
	}
	_, encoding := c.layout()
	data := format.DataPageHeader{NumValues: int32(c.rows), Encoding: encoding, DefinitionLevelEncoding: format.RLE, RepetitionLevelEncoding: format.RLE}
	data.Statistics.NullCount = int64(c.nulls)
	header, err := thrift.Marshal(new(thrift.CompactProtocol), &format.PageHeader{
		Type: format.DataPage, DataPageHeader: thrift.New(data), CRC: int32(crc32.ChecksumIEEE(c.compressed)),
		UncompressedPageSize: int32(len(c.page)), CompressedPageSize: int32(len(c.compressed)),
	})
	c.chunk = append(append(c.chunk, header...), c.compressed...)
	c.about.NumValues += int64(c.rows)
	c.about.Statistics.NullCount += int64(c.nulls)
	c.about.TotalUncompressedSize += int64(len(header) + len(c.page))
	c.rows = 0
	c.nulls = 0
	c.levels = c.levels[:0]
	c.values = c.values[:0]
	c.integers = c.integers[:0]
	return err
}

func (c *column) widenBounds() {
	if len(c.integers) == 0 {
		return
	}
	if !c.hasIntegers {
		c.least, c.most = c.integers[0], c.integers[0]
		c.hasIntegers = true
	}
	c.least = min(c.least, slices.Min(c.integers))
	c.most = max(c.most, slices.Max(c.integers))
}

// endChunk returns pages that are valid until the next add.
func (c *column) endChunk() (pages []byte, about format.ColumnMetaData, err error) {
	if c.rows > 0 {
		err = c.endPage()
	}
	pages, about = c.chunk, c.about
	kind, encoding := c.layout()
	about.Type = kind
	about.Encoding = []format.Encoding{encoding, format.RLE}
	about.PathInSchema = []string{c.field.Column}
	about.Codec = format.Snappy
	about.TotalCompressedSize = int64(len(pages))
	if c.hasIntegers {
		about.Statistics.MinValue = parquet.Int64Value(c.least).Bytes()
		about.Statistics.MaxValue = parquet.Int64Value(c.most).Bytes()
	}
	c.chunk = c.chunk[:0]
	c.about = format.ColumnMetaData{}
	c.hasIntegers = false
	return pages, about, err
}
