package source

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
)

// binaryFormat is a format that is not text, and that needs random access.
type binaryFormat struct{ name, magic string }

var binaryFormats = []binaryFormat{{Parquet, "PAR1\x15"}, {XLSX, "PK\x03\x04"}}

func binaryFormatOf(start []byte) *binaryFormat {
	for i, f := range binaryFormats {
		if bytes.HasPrefix(start, []byte(f.magic)) {
			return &binaryFormats[i]
		}
	}
	return nil
}

func (r *reader) readBinary(ctx context.Context, format *binaryFormat) error {
	if named := r.format(); named != "" && named != format.name {
		return fmt.Errorf("this is %s, and the flags describe a file of text", map[string]string{Parquet: "Parquet", XLSX: "an Excel workbook or a zip file"}[format.name])
	}
	file, release, err := r.seekable(format)
	if err != nil {
		return err
	}
	defer release()
	// A pipe is now in a file, so all of it can be surveyed.
	if r.profile == nil {
		copied := r.in
		copied.Reopen = func() (io.ReadCloser, error) { return os.Open(file.Name()) }
		if err := copied.Check(ctx, r.Options); err != nil {
			return err
		}
		r.profile = copied.profile
	}
	// A numeric cell has a decimal point, as in a comma-separated file.
	r.commaSeparated = true
	if format.name == Parquet {
		return r.readParquet(ctx, file)
	}
	return r.readWorkbook(ctx, file.Name())
}

// seekable opens the input itself, or a temporary copy if it is a pipe or compressed.
func (r *reader) seekable(format *binaryFormat) (file *os.File, release func(), err error) {
	if r.in.Reopen != nil {
		again, err := r.in.Reopen()
		if err != nil {
			return nil, nil, err
		}
		if file, ok := again.(*os.File); ok && startsWith(bufio.NewReader(file), format.magic) {
			return file, func() { file.Close() }, nil
		}
		again.Close()
	}
	if file, err = os.CreateTemp("", "topk-send-"); err != nil {
		return nil, nil, err
	}
	release = func() {
		file.Close()
		os.Remove(file.Name())
	}
	if err := r.window.copyTo(file); err != nil {
		release()
		// The index is at the end, so no row of a partial file can be read, and this is no corruptError.
		return nil, nil, errors.New(err.Error())
	}
	return file, release, nil
}

// guard turns a library's panic on a corrupt file into an error.
func guard(call func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%v", cause)
		}
	}()
	return call()
}

// appendCells writes a row as one line of tab-separated text, for sniffing and for reports.
func appendCells(text []byte, cells []string) []byte {
	for i, cell := range cells {
		if i > 0 {
			text = append(text, '\t')
		}
		for _, c := range []byte(cell) {
			if c == '\t' || c == '\n' {
				c = ' '
			}
			text = append(text, c)
		}
	}
	return text
}

// beginCells starts a row that was not read from text. Its number stands for a line's.
func (t *table) beginCells(number int, cells []string) ([]string, error) {
	t.begin(appendCells(t.row.Text[:0], cells))
	t.row.Line = number
	if len(t.row.Text) > maxRowBytes {
		t.row.Text = t.row.Text[:1024]
		return nil, rowErrorf(codeMalformed, "the row is over %d MB", maxRowBytes>>20)
	}
	return cells, nil
}
