package source

import (
	"bytes"
	"errors"
	"io"
	"strings"
)

// readLines takes each line that is not blank as an id.
func (r *reader) readLines() error {
	if r.namesColumns() || len(r.Dimensions) > 0 {
		return errors.New("one id a line has no columns to name; drop the column flags, or use --format csv")
	}
	r.warn("reading one id a line")
	for w := r.window; ; w.advance(w.pos) {
		line, err := w.readLine()
		r.begin(line)
		r.row.unfinished = w.endsMidLine()
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case r.mustWait():
			return errHeldBack
		case errors.Is(err, errTooLong):
			err = r.finish(err)
		case err == nil:
			err = r.listLine(bytes.TrimPrefix(line, []byte(byteOrderMark)))
		}
		if err != nil {
			return err
		}
	}
}

// listLine takes a lone carriage return as a line's end too.
func (r *reader) listLine(line []byte) error {
	for id := range strings.SplitSeq(string(line), "\r") {
		if isBlank(id) {
			continue
		}
		r.begin(line)
		if err := r.finish(r.put(Item, id)); err != nil {
			return err
		}
	}
	return nil
}
