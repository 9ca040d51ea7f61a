package source

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/gzip"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

type chunk struct {
	text []byte
	err  error
}

// pump reads apart from the parser, because a read of a pipe can be neither cancelled nor timed.
func pump(ctx context.Context, raw io.Reader, fallback encoding.Encoding, chunks chan<- chunk) {
	text, err := decode(raw, fallback)
	buf := make([]byte, chunkBytes)
	for more := true; more; more = err == nil {
		n := 0
		if err == nil {
			n, err = text.Read(buf)
		}
		if errors.Is(err, io.ErrUnexpectedEOF) {
			err = errors.New("the gzip data is cut short; fetch the file again")
		}
		select {
		case chunks <- chunk{bytes.Clone(buf[:n]), err}:
		case <-ctx.Done():
			return
		}
	}
}

// decode looks at one byte before it looks at more, so that a first short line of a pipe is not held back.
func decode(raw io.Reader, fallback encoding.Encoding) (io.Reader, error) {
	in := bufio.NewReaderSize(raw, chunkBytes)
	if first, _ := in.Peek(1); len(first) == 1 && first[0] == 0x1f {
		inflated, err := gzip.NewReader(in)
		if err != nil {
			return nil, fmt.Errorf("read it as gzip: %w", err)
		}
		in = bufio.NewReaderSize(inflated, chunkBytes)
	}
	first, err := in.Peek(1)
	if err != nil {
		return nil, err
	}
	if fallback == nil {
		fallback = encoding.Nop
	}
	if first[0] < byteOrderMark[0] {
		return transform.NewReader(in, fallback.NewDecoder()), nil
	}
	return transform.NewReader(in, unicode.BOMOverride(fallback.NewDecoder())), nil
}
