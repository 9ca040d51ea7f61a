package archive

import (
	"bytes"
	"encoding/binary"
	"io"
	"slices"
	"sync"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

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

const parquetMagic = "PAR1"

// Encoder writes rows as one Parquet file. Unlike Firehose it spells out a row's time, weight and board,
// so that the file reads plainly without the view.
//
// It lays out the pages itself, because parquet-go's writer pays for every value, nulls too.
// Most columns hold one value for a whole stream record, and here they cost next to nothing.
type Encoder struct {
	w       io.Writer
	written int64
	columns []column
	groups  []format.RowGroup
	inGroup int
	// recordBytes is the size on the stream of the group's rows. Only the Writer knows it, and adds to it.
	recordBytes int
}

func NewEncoder(w io.Writer) *Encoder {
	e := &Encoder{w: w, columns: make([]column, len(row.Fields))}
	for i := range e.columns {
		e.columns[i].field = &row.Fields[i]
	}
	return e
}

// Write adds rows, and keeps no reference to them. They stay together in one row group.
func (e *Encoder) Write(rows []row.Row) error { return e.write(rows, 0) }

// write does not read the shared fields past the first row.
func (e *Encoder) write(rows []row.Row, shared row.FieldSet) error {
	for batch := range slices.Chunk(rows, batchRows) {
		for i := range e.columns {
			if err := e.columns[i].add(batch, shared); err != nil {
				return err
			}
		}
	}
	e.inGroup += len(rows)
	if e.inGroup < groupRows && e.recordBytes < memory.Shrink(groupBytes, 0) {
		return nil
	}
	return e.endGroup()
}

func (e *Encoder) endGroup() error {
	if e.written == 0 {
		if err := e.put([]byte(parquetMagic)); err != nil {
			return err
		}
	}
	if e.inGroup == 0 {
		return nil
	}
	group := format.RowGroup{NumRows: int64(e.inGroup), FileOffset: e.written, Ordinal: int16(len(e.groups))}
	for i := range e.columns {
		pages, about, err := e.columns[i].endChunk()
		about.DataPageOffset = e.written
		if err == nil {
			err = e.put(pages)
		}
		if err != nil {
			return err
		}
		group.Columns = append(group.Columns, format.ColumnChunk{MetaData: about})
		group.TotalByteSize += about.TotalUncompressedSize
		group.TotalCompressedSize += about.TotalCompressedSize
	}
	e.groups = append(e.groups, group)
	e.inGroup = 0
	e.recordBytes = 0
	return nil
}

func (e *Encoder) put(data []byte) error {
	n, err := e.w.Write(data)
	e.written += int64(n)
	return err
}

// Close writes the footer.
func (e *Encoder) Close() error {
	footer, err := emptyFooter()
	if err == nil {
		err = e.endGroup()
	}
	if err != nil {
		return err
	}
	footer.RowGroups = e.groups
	for _, group := range e.groups {
		footer.NumRows += group.NumRows
	}
	encoded, err := thrift.Marshal(new(thrift.CompactProtocol), &footer)
	if err != nil {
		return err
	}
	return e.put(append(binary.LittleEndian.AppendUint32(encoded, uint32(len(encoded))), parquetMagic...))
}

// emptyFooter has parquet-go describe the columns, so that they have the same types as in every other file.
var emptyFooter = sync.OnceValues(func() (format.FileMetaData, error) {
	var empty bytes.Buffer
	if err := newParquetWriter(&empty, schema.RawView, schema.RawColumns()).Close(); err != nil {
		return format.FileMetaData{}, err
	}
	file, err := parquet.OpenFile(bytes.NewReader(empty.Bytes()), int64(empty.Len()))
	if err != nil {
		return format.FileMetaData{}, err
	}
	return *file.Metadata(), nil
})
