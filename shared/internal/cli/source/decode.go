package source

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	gzipMagic = "\x1f\x8b"
	zstdMagic = "\x28\xb5\x2f\xfd"
	// zstdSkippableMagic starts the output of pzstd.
	zstdSkippableMagic = "\x50\x2a\x4d\x18"
	// maxZstdWindow is the zstd command's own default limit.
	maxZstdWindow = 128 << 20
)

type chunk struct {
	text []byte
	err  error
	// hasBOM means that the input starts with the UTF-8 byte-order mark.
	hasBOM bool
}

// pump reads in its own goroutine, because a read of a pipe can be neither cancelled nor timed out.
func pump(ctx context.Context, raw io.Reader, fallback encoding.Encoding, chunks chan<- chunk) {
	text, hasBOM, err := decode(raw, fallback)
	buf := make([]byte, chunkBytes)
	for more := true; more; more = err == nil {
		n := 0
		if err == nil {
			n, err = text.Read(buf)
		}
		if errors.Is(err, io.ErrUnexpectedEOF) {
			err = errors.New("the compressed data is cut short; fetch the file again")
		}
		if errors.Is(err, zstd.ErrWindowSizeExceeded) || errors.Is(err, zstd.ErrDecoderSizeExceeded) {
			err = fmt.Errorf("the zstd window is over %d MB; pipe the file through zstd -dc --long=31", maxZstdWindow>>20)
		}
		if err != nil && !errors.Is(err, io.EOF) {
			err = corruptError{err}
		}
		select {
		case chunks <- chunk{bytes.Clone(buf[:n]), err, hasBOM}:
		case <-ctx.Done():
			return
		}
	}
}

// startsWith peeks no further than it must, so that a pipe's short first line is not delayed.
func startsWith(in *bufio.Reader, magic string) bool {
	for n := 1; n <= len(magic); n++ {
		if start, _ := in.Peek(n); string(start) != magic[:n] {
			return false
		}
	}
	return true
}

// Inflate undoes gzip or zstd, if raw is compressed, and reports whether it is.
func Inflate(raw io.Reader) (in *bufio.Reader, compressed bool, err error) {
	in = bufio.NewReaderSize(raw, chunkBytes)
	var inflated io.Reader
	switch {
	case startsWith(in, gzipMagic[:1]):
		inflated, err = gzip.NewReader(in)
	case startsWith(in, zstdMagic) || startsWith(in, zstdSkippableMagic):
		// With a concurrency of 1 it starts no goroutines, and needs no closing.
		inflated, err = zstd.NewReader(in, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxZstdWindow))
	default:
		return in, false, nil
	}
	if err != nil {
		return nil, true, fmt.Errorf("decompress it: %w", err)
	}
	return bufio.NewReaderSize(inflated, chunkBytes), true, nil
}

// decode converts text to UTF-8, and leaves a binary format as it is.
func decode(raw io.Reader, fallback encoding.Encoding) (text io.Reader, hasBOM bool, err error) {
	in, _, err := Inflate(raw)
	if err != nil {
		return nil, false, err
	}
	first, err := in.Peek(1)
	if err != nil {
		return nil, false, err
	}
	mayHaveBOM := first[0] >= byteOrderMark[0]
	if slices.ContainsFunc(binaryFormats, func(f binaryFormat) bool { return startsWith(in, f.magic) }) {
		return in, false, nil
	}
	if fallback == nil {
		fallback = encoding.Nop
	}
	if !mayHaveBOM {
		return transform.NewReader(in, fallback.NewDecoder()), false, nil
	}
	start, _ := in.Peek(len(byteOrderMark))
	return transform.NewReader(in, unicode.BOMOverride(fallback.NewDecoder())), string(start) == byteOrderMark, nil
}
