package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/parquet-go/parquet-go"
)

// parquetReader reads a row at a time, and holds one page of each column.
type parquetReader struct {
	groups  []parquet.RowGroup
	columns []*parquetColumn
	// left counts the rows still to come in the current row group.
	left int64
}

type parquetColumn struct {
	index  int
	text   func(parquet.Value) string
	reader parquet.ColumnChunkValueReader
	buffer [256]parquet.Value
	unread []parquet.Value
}

func (r *reader) readParquet(ctx context.Context, file *os.File) error {
	p := new(parquetReader)
	defer p.closeColumns()
	var header, lists []string
	err := guard(func() (err error) {
		header, lists, err = p.open(file)
		return err
	})
	if err != nil {
		return fmt.Errorf("this Parquet file is damaged or cut short (%w)", err)
	}
	if len(lists) > 0 {
		r.warn("lists and maps are not read: %s; to use them, export the file as JSON", quoteAll(lists))
	}
	if len(header) == 0 {
		return errors.New("this Parquet file has no column that can be read, since lists and maps are not; export it as JSON")
	}
	t := &table{reader: r, generated: true}
	if r.NoHeader {
		return errors.New("a Parquet file's columns have names; drop --no-header, and give those")
	}
	if err := t.setHeader(header, "reading Parquet"); err != nil {
		return err
	}
	cells := make([]string, len(header))
	number := 0
	return t.read(func() ([]string, error) {
		number++
		err := guard(func() error { return p.next(cells) })
		if err != nil && !errors.Is(err, io.EOF) {
			err = fmt.Errorf("this Parquet file is damaged at row %d (%w)", number, err)
		}
		if err := cmp.Or(ctx.Err(), err); err != nil {
			return nil, err
		}
		return t.beginCells(number, cells)
	})
}

// open returns the dotted paths of the columns that have one value in a row, and the names of the others.
func (p *parquetReader) open(file *os.File) (header, lists []string, err error) {
	info, err := file.Stat()
	if err != nil {
		return nil, nil, err
	}
	opened, err := parquet.OpenFile(file, info.Size(), parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true))
	if err != nil {
		return nil, nil, err
	}
	p.groups = opened.RowGroups()
	for _, path := range opened.Schema().Columns() {
		leaf, _ := opened.Schema().Lookup(path...)
		if leaf.MaxRepetitionLevel > 0 {
			lists = append(lists, path[0])
			continue
		}
		header = append(header, strings.Join(path, "."))
		p.columns = append(p.columns, &parquetColumn{index: leaf.ColumnIndex, text: parquetText(leaf.Node.Type())})
	}
	return header, slices.Compact(lists), nil
}

// next fills cells with a row, or returns io.EOF.
func (p *parquetReader) next(cells []string) error {
	for p.left <= 0 {
		if len(p.groups) == 0 {
			return io.EOF
		}
		p.closeColumns()
		chunks := p.groups[0].ColumnChunks()
		for _, c := range p.columns {
			c.reader = parquet.NewColumnChunkValueReader(chunks[c.index])
			c.unread = nil
		}
		p.left = p.groups[0].NumRows()
		p.groups = p.groups[1:]
	}
	p.left--
	for i, c := range p.columns {
		var err error
		if cells[i], err = c.next(); err != nil {
			return err
		}
	}
	return nil
}

func (c *parquetColumn) next() (string, error) {
	if len(c.unread) == 0 {
		n, err := c.reader.ReadValues(c.buffer[:])
		if errors.Is(err, io.EOF) {
			err = errors.New("a column ends early")
		}
		if n == 0 {
			return "", err
		}
		c.unread = c.buffer[:n]
	}
	value := c.unread[0]
	c.unread = c.unread[1:]
	if value.IsNull() {
		return "", nil
	}
	return c.text(value), nil
}

func (p *parquetReader) closeColumns() {
	for _, c := range p.columns {
		if c.reader != nil {
			c.reader.Close()
		}
	}
}
