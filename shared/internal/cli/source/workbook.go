package source

import (
	"archive/zip"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/xuri/excelize/v2"

	"github.com/topk/topk/shared/internal/base/fault"
)

// maxWorkbookBytes bounds a workbook once it is unzipped. Large sheets are unzipped to temporary files.
const maxWorkbookBytes = 2 << 30

func (r *reader) readWorkbook(ctx context.Context, path string) error {
	var book *excelize.File
	err := guard(func() (err error) {
		book, err = openWorkbook(path)
		return err
	})
	if book != nil {
		defer book.Close()
	}
	if err != nil {
		return fmt.Errorf("this zip file cannot be read as an Excel workbook (%w); unpack it, or save it again as xlsx", err)
	}
	name, err := r.chooseSheet(book)
	if err != nil {
		return err
	}
	top, err := topRows(book, name)
	if err != nil || len(top) == 0 {
		return err
	}
	t, err := r.sniffSheet(top)
	if err != nil {
		return fmt.Errorf("sheet %s: %w", fault.Quote(name), err)
	}
	rows, err := openSheet(book, name)
	if err != nil {
		return err
	}
	defer rows.Close()
	return t.readSheet(ctx, rows, len(top[0]))
}

func openWorkbook(path string) (*excelize.File, error) {
	if err := checkZip(path); err != nil {
		return nil, err
	}
	book, err := excelize.OpenFile(path, excelize.Options{UnzipSizeLimit: maxWorkbookBytes, UnzipXMLSizeLimit: excelize.StreamChunkSize})
	if err != nil {
		return book, err
	}
	if len(book.GetSheetList()) == 0 {
		return book, errors.New("it has no sheets")
	}
	return book, usePlainFormats(book)
}

// checkZip verifies the checksums, because excelize reads a damaged sheet as a short one.
func checkZip(path string) error {
	archive, err := zip.OpenReader(path)
	if err != nil {
		return err
	}
	defer archive.Close()
	room := uint64(maxWorkbookBytes)
	for _, file := range archive.File {
		if file.UncompressedSize64 > room {
			return fmt.Errorf("it unzips to over %d GB", maxWorkbookBytes>>30)
		}
		room -= file.UncompressedSize64
		part, err := file.Open()
		if err != nil {
			return err
		}
		if _, err := io.Copy(io.Discard, part); err != nil {
			return err
		}
	}
	return nil
}

// chooseSheet returns the sheet that is named, or else the only visible one that has rows, or a table.
func (r *reader) chooseSheet(book *excelize.File) (string, error) {
	names := book.GetSheetList()
	if r.Sheet != "" {
		if i := slices.IndexFunc(names, func(name string) bool { return strings.EqualFold(name, r.Sheet) }); i >= 0 {
			return names[i], nil
		}
		return "", fmt.Errorf("--sheet names %q, but the sheets are %s", r.Sheet, quoteAll(names))
	}
	var used, tables []string
	for _, name := range names {
		if visible, _ := book.GetSheetVisible(name); !visible || len(names) == 1 {
			continue
		}
		top, err := topRows(book, name)
		if err != nil {
			return "", err
		}
		if len(top) == 0 {
			continue
		}
		used = append(used, name)
		if r.holdsTable(top) {
			tables = append(tables, name)
		}
	}
	switch {
	case len(used) < 2:
		return append(used, names...)[0], nil
	case len(tables) == 1:
		r.warn("reading only %s of the sheets %s; --sheet names another", fault.Quote(tables[0]), quoteAll(used))
		return tables[0], nil
	}
	return "", fmt.Errorf("the sheets %s all have rows; name one with --sheet", quoteAll(used))
}

// holdsTable is false for a sheet of notes, which has no header with the item's column.
func (r *reader) holdsTable(top [][]string) bool {
	quiet := &reader{Options: r.Options, sink: discard{}, warned: map[string]bool{}}
	_, err := quiet.sniffSheet(top)
	return err == nil
}

// topRows returns the first rows that are not empty and any between them, all at one width.
func topRows(book *excelize.File, name string) ([][]string, error) {
	rows, err := openSheet(book, name)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	var top [][]string
	width := 0
	for len(top) < 2*headerDepth || width == 0 {
		cells, err := rows.next()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return nil, err
		}
		top = append(top, cells)
		width = max(width, len(cells))
	}
	if width == 0 {
		return nil, nil
	}
	for i := range top {
		top[i] = resize(top[i], width)
	}
	return top, nil
}

// sniffSheet finds the header as it would in the sheet's TSV export.
func (r *reader) sniffSheet(top [][]string) (*table, error) {
	var lines []string
	for _, cells := range top {
		lines = append(lines, string(appendCells(nil, cells)))
	}
	r.Delimiter = "\t"
	r.NoQuotes = true
	s, err := r.sniffTable(lines, true)
	return &table{reader: r, shape: s}, err
}

func (t *table) readSheet(ctx context.Context, rows *sheet, width int) error {
	next := func() ([]string, error) {
		cells, err := rows.next()
		if err := cmp.Or(ctx.Err(), err); err != nil {
			return nil, err
		}
		return t.beginCells(rows.number, resize(cells, width))
	}
	for range t.skip {
		if _, err := rows.next(); err != nil {
			return err
		}
	}
	if err := t.readHeader(next); err != nil {
		return err
	}
	return t.read(next)
}

// resize pads or cuts a row. A sheet's rows end at their last value.
func resize(cells []string, width int) []string {
	return append(cells, make([]string, max(width-len(cells), 0))...)[:width]
}

// sheet streams the rows of a worksheet.
type sheet struct {
	*excelize.Rows
	// number is the last row's, from 1.
	number int
}

func openSheet(book *excelize.File, name string) (*sheet, error) {
	rows, err := book.Rows(name)
	return &sheet{Rows: rows}, err
}

func (s *sheet) next() (cells []string, err error) {
	s.number++
	err = guard(func() (err error) {
		if !s.Next() {
			return cmp.Or(s.Error(), io.EOF)
		}
		cells, err = s.Columns()
		return err
	})
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, fmt.Errorf("the sheet is damaged at row %d (%w)", s.number, err)
	}
	for i, cell := range cells {
		cells[i] = withoutMidnight(cell)
	}
	return cells, err
}
