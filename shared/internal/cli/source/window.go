package source

import (
	"bytes"
	"context"
	"errors"
	"io"
	"time"

	"golang.org/x/text/encoding"
)

const (
	// maxRowBytes bounds a row, and so the reader's memory.
	maxRowBytes = 2 << 20
	sampleBytes = 1 << 20
	chunkBytes  = 64 << 10
	// idleInterval is the longest that rows already read wait for more from a pipe before they are sent.
	idleInterval  = 200 * time.Millisecond
	byteOrderMark = "\uFEFF"
	codeMalformed = "malformed_row"
)

var errTooLong = rowErrorf(codeMalformed, "the row is over %d MB; check its quotes and line ends", maxRowBytes>>20)

// window is the input, as UTF-8 if it is text. It keeps the text from mark, the start of the current row, so that a parser that has
// read too far can rewind, and it counts lines. base is the offset of buf, and pos is the read offset.
type window struct {
	ctx    context.Context
	chunks <-chan chunk
	ticks  <-chan time.Time // Nil for a file, which never keeps the reader waiting.
	idle   func() error
	// err is what ended the input, once all before it is in buf.
	err error

	buf             []byte
	base, mark, pos int64
	// line is the line number at mark.
	line   int
	crOnly bool
	// hasBOM means that the input starts with the UTF-8 byte-order mark.
	hasBOM bool
}

func newWindow(ctx context.Context, in Input, fallback encoding.Encoding, idle func() error) *window {
	chunks := make(chan chunk, 4)
	w := &window{ctx: ctx, chunks: chunks, idle: idle, line: 1}
	if in.Reopen == nil {
		w.ticks = time.Tick(idleInterval)
	}
	go pump(ctx, in.Reader, fallback, chunks)
	return w
}

// receive waits for more text, the input's end or a tick.
func (w *window) receive() (ticked bool) {
	select {
	case c := <-w.chunks:
		if w.crOnly {
			c.text = bytes.ReplaceAll(c.text, []byte{'\r'}, []byte{'\n'})
		}
		if spent := int(w.mark - w.base); spent > len(w.buf)/2 {
			w.buf = append(w.buf[:0], w.buf[spent:]...)
			w.base = w.mark
		}
		w.buf = append(w.buf, c.text...)
		w.err = c.err
		w.hasBOM = c.hasBOM
	case <-w.ctx.Done():
		w.err = w.ctx.Err()
	case <-w.ticks:
		return true
	}
	return false
}

// sample returns the start of the text in whole lines: a megabyte, or what a slow pipe gives in a moment.
func (w *window) sample() ([]byte, error) {
	for waited := 0; w.err == nil && len(w.buf) < sampleBytes && waited < 2; {
		if w.receive() && (looksLikeJSON(w.buf) || bytes.ContainsRune(bytes.TrimLeft(w.buf, blanks), '\n')) {
			waited++
		}
	}
	if len(w.buf) == 0 && !errors.Is(w.err, io.EOF) {
		return nil, w.err
	}
	w.crOnly = !bytes.ContainsRune(w.buf, '\n') && bytes.ContainsRune(w.buf, '\r') && binaryFormatOf(w.buf) == nil
	if w.crOnly {
		w.buf = bytes.ReplaceAll(w.buf, []byte{'\r'}, []byte{'\n'})
	}
	sample := w.buf
	if end := bytes.LastIndexByte(sample, '\n'); end > 0 && w.err == nil && !looksLikeJSON(sample) {
		sample = sample[:end+1]
	}
	return bytes.Clone(sample), nil
}

func (w *window) end() int64 { return w.base + int64(len(w.buf)) }

// isEnd is true of the offset at which the whole input is known to end.
func (w *window) isEnd(offset int64) bool { return offset == w.end() && errors.Is(w.err, io.EOF) }

// endsMidLine is true if the line just read is the input's last, and has no line end.
func (w *window) endsMidLine() bool {
	return w.isEnd(w.pos) && !bytes.HasSuffix(w.buf, []byte{'\n'})
}

// fill waits until there is text at pos.
func (w *window) fill() error {
	for w.pos == w.end() {
		if w.err != nil {
			return w.err
		}
		if w.receive() {
			w.err = w.idle()
		}
	}
	return nil
}

// failure is the error that ended the input early, if there is one and the reading has come to it.
func (w *window) failure() error {
	if w.pos < w.end() || errors.Is(w.err, io.EOF) {
		return nil
	}
	return w.err
}

func (w *window) Read(p []byte) (int, error) {
	remaining := maxRowBytes - int(w.pos-w.mark)
	if remaining <= 0 {
		return 0, errTooLong
	}
	if err := w.fill(); err != nil {
		return 0, err
	}
	n := copy(p[:min(len(p), remaining)], w.buf[w.pos-w.base:])
	w.pos += int64(n)
	return n, nil
}

// slice is valid until the next read.
func (w *window) slice(from, to int64) []byte { return w.buf[from-w.base : to-w.base] }

// advance moves the mark forward, and releases the text before it.
func (w *window) advance(to int64) {
	w.line += bytes.Count(w.slice(w.mark, to), []byte{'\n'})
	w.mark = to
}

// skip moves the mark and the reading position over any bytes of the set, and returns the byte after them.
func (w *window) skip(set string) (byte, error) {
	for w.pos = w.mark; ; {
		if err := w.fill(); err != nil {
			return 0, err
		}
		rest := bytes.TrimLeft(w.slice(w.pos, w.end()), set)
		w.pos = w.end() - int64(len(rest))
		w.advance(w.pos)
		if len(rest) > 0 {
			return rest[0], nil
		}
	}
}

// copyTo writes out the rest of the input.
func (w *window) copyTo(out io.Writer) error {
	for ; w.fill() == nil; w.advance(w.pos) {
		if _, err := out.Write(w.slice(w.pos, w.end())); err != nil {
			return err
		}
		w.pos = w.end()
	}
	return w.failure()
}

// readLine returns the line at the mark without its end, and leaves pos after it.
// Of a line that is too long it returns the start, with errTooLong.
func (w *window) readLine() ([]byte, error) {
	var head []byte
	for w.pos = w.mark; ; {
		err := w.fill()
		if err != nil && (!errors.Is(err, io.EOF) || w.pos == w.mark && head == nil) {
			return nil, err
		}
		before, _, found := bytes.Cut(w.slice(w.pos, w.end()), []byte{'\n'})
		w.pos += int64(len(before))
		if head == nil && w.pos-w.mark > maxRowBytes {
			head = bytes.Clone(w.slice(w.mark, w.mark+1024))
		}
		line := bytes.TrimSuffix(w.slice(w.mark, w.pos), []byte{'\r'})
		if head != nil {
			w.advance(w.pos)
		}
		if found {
			w.pos++
		} else if err == nil {
			continue
		}
		if head != nil {
			return head, errTooLong
		}
		return line, nil
	}
}
