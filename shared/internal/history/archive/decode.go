package archive

import (
	"context"
	"fmt"
	"strings"

	"github.com/parquet-go/parquet-go"

	"github.com/topk/topk/shared/internal/model/row"
)

// withParquet names the file in any error of reading it. parquet-go can panic on a damaged file.
func withParquet(ctx context.Context, files Files, file File, use func(*parquet.File) error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%v", cause)
		}
		if wrapped, ok := err.(callerError); ok { //nolint:errorlint // Only this package wraps it, and directly.
			err = wrapped.error
		} else if err != nil {
			err = fmt.Errorf("read the archive file %s (if it is damaged, restore it or move it out of the archive): %w", file.Name, err)
		}
	}()
	content, err := files.Open(ctx, file)
	if err != nil {
		return err
	}
	defer content.Close()
	parsed, err := parquet.OpenFile(content, file.Size, parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true),
		parquet.SkipMagicBytes(true), parquet.ReadBufferSize(1<<20))
	if err != nil {
		return err
	}
	return use(parsed)
}

// callerError wraps an error of the caller's, so that withParquet does not blame the file.
type callerError struct{ error }

// chunkOf finds a column of the stream's rows by name, so that a file may order its columns as it likes.
// It is nil if the file lacks the column or the group has only nulls in it.
func chunkOf(file *parquet.File, group parquet.RowGroup, f *row.Field) (*parquet.FileColumnChunk, error) {
	leaf, ok := file.Schema().Lookup(f.Column)
	if !ok {
		return nil, nil
	}
	return typedChunk(group, leaf, f, 0)
}

// typedChunk takes the depth of the arrays that the field's values should lie in.
func typedChunk(group parquet.RowGroup, leaf parquet.LeafColumn, f *row.Field, depth int) (*parquet.FileColumnChunk, error) {
	kind := parquet.Int64
	if f.IsText() {
		kind = parquet.ByteArray
	}
	if leaf.Node.Type().Kind() != kind || leaf.MaxRepetitionLevel != depth {
		return nil, fmt.Errorf("column %s is not of type %s%s", leaf.Path[0], strings.Repeat("LIST of ", depth), kind)
	}
	chunk := group.ColumnChunks()[leaf.ColumnIndex].(*parquet.FileColumnChunk)
	if chunk.NullCount() == chunk.NumValues() {
		return nil, nil
	}
	return chunk, nil
}

// groupReader walks the columns of one row group.
type groupReader struct {
	scalars []*cursor
	// arrays is empty unless the group has columnar records. Then the items come first.
	arrays   []*arrayCursor
	expanded []row.Row
}

func (g *groupReader) open(file *parquet.File, group parquet.RowGroup) error {
	for i := range row.Fields {
		chunk, err := chunkOf(file, group, &row.Fields[i])
		if err != nil {
			return err
		}
		if chunk != nil {
			g.scalars = append(g.scalars, &cursor{field: &row.Fields[i], pages: chunk.Pages()})
		}
	}
	for _, f := range row.ArrayFields {
		chunk, err := arrayChunkOf(file, group, f)
		if err != nil || chunk == nil && f.Key == row.KeyItem {
			return err
		}
		if chunk != nil {
			leaf, _ := file.Schema().Lookup(file.Schema().Columns()[chunk.Column()]...)
			g.arrays = append(g.arrays, &arrayCursor{cursor{field: f, pages: chunk.Pages()}, byte(leaf.MaxDefinitionLevel)})
		}
	}
	return nil
}

func (g *groupReader) close() {
	for _, c := range g.scalars {
		c.pages.Close()
	}
	for _, c := range g.arrays {
		c.pages.Close()
	}
}

// readGroup passes a row group's rows to emit, a batch at a time. The batch is reused, and emit may change it.
func readGroup(file *parquet.File, group parquet.RowGroup, emit func([]row.Row) error) error {
	return walkGroup(file, group, func(g *groupReader, batch []row.Row) error { return g.emitExpanded(batch, emit) })
}

// walkGroup passes use the single values of a batch of Parquet rows. It must then read their arrays.
func walkGroup(file *parquet.File, group parquet.RowGroup, use func(*groupReader, []row.Row) error) error {
	var g groupReader
	defer g.close()
	if err := g.open(file, group); err != nil {
		return err
	}
	buffer := make([]row.Row, min(batchRows, group.NumRows()))
	for left := group.NumRows(); left > 0; left -= batchRows {
		batch := buffer[:min(batchRows, left)]
		if err := g.readScalars(batch); err != nil {
			return err
		}
		if err := use(&g, batch); err != nil {
			return err
		}
	}
	return nil
}

func (g *groupReader) emitExpanded(batch []row.Row, emit func([]row.Row) error) (err error) {
	if len(g.arrays) == 0 {
		return emit(finish(batch))
	}
	for i := 0; i < len(batch) && err == nil; i++ {
		g.expanded, err = expand(g.expanded, batch[i], g.arrays)
		if err == nil && (len(g.expanded) >= batchRows || i == len(batch)-1) {
			err = emit(finish(g.expanded))
			g.expanded = g.expanded[:0]
		}
	}
	return err
}

func (g *groupReader) readScalars(batch []row.Row) error {
	for i := range batch {
		batch[i] = row.Blank
	}
	for _, c := range g.scalars {
		if err := c.read(batch); err != nil {
			return fmt.Errorf("column %s: %w", c.field.Column, err)
		}
	}
	return nil
}

// finish zeroes the request id of each invalid row. Firehose converts any JSON, so what another program put on the stream can be here.
func finish(rows []row.Row) []row.Row {
	for i := range rows {
		if r := &rows[i]; r.Finish() != nil {
			r.Request = row.RequestID{}
		}
	}
	return rows
}

func isValid(r *row.Row) bool { return r.Request != row.RequestID{} }
