package ingest

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"os"
	"sync"
	"time"

	"github.com/klauspost/compress/gzip"

	"github.com/topk/topk/shared/internal/fault"
)

// The limits of a body.
const (
	MaxSentBytes     = 4 << 20
	MaxInflatedBytes = 16 << 20
)

// A few kilobytes of gzip can inflate to the limit, and take several times that to read.
// So only a few bodies over largeBytes are inflated and packed at a time, and the others wait.
const (
	largeBytes     = 1 << 20
	maxLargeBodies = 2
	// maxLargeWait leaves a request that gets in the time to finish.
	maxLargeWait = 10 * time.Second
)

var gzipReaders = sync.Pool{New: func() any { return new(gzip.Reader) }}

// readBody takes little more memory than the sender has sent, whatever length it declares.
func readBody(r *http.Request) ([]byte, error) {
	if r.ContentLength > MaxSentBytes {
		return nil, sentTooMuch()
	}
	if r.Body == nil {
		return nil, nil
	}
	body := bufferFor(r.ContentLength)
	_, err := body.ReadFrom(io.LimitReader(r.Body, MaxSentBytes+1))
	switch {
	case body.Len() > MaxSentBytes:
		return nil, sentTooMuch()
	case errors.Is(err, os.ErrDeadlineExceeded):
		return nil, fault.New(fault.TooSlow, "body_too_slow", "the body took too long to arrive, so nothing was counted; send smaller batches")
	case err != nil:
		return nil, fault.New(fault.Invalid, "incomplete_body", "the body broke off, so nothing was counted; send it again").Because(err)
	}
	return body.Bytes(), nil
}

func bufferFor(expected int64) *bytes.Buffer {
	return bytes.NewBuffer(make([]byte, 0, min(max(expected, 0), 256<<10)+bytes.MinRead))
}

func sentTooMuch() error {
	return fault.New(fault.TooLarge, "body_too_large", "the body is over the limit of %d MB as sent; gzip it, or split it into several requests", MaxSentBytes>>20)
}

// inflate goes by gzip's magic bytes, which no JSON starts with. It enters the room if the result is large.
func inflate(ctx context.Context, sent []byte, room *largeRoom) ([]byte, error) {
	if !bytes.HasPrefix(sent, []byte{0x1f, 0x8b}) {
		return sent, room.enterIfLarge(ctx, len(sent))
	}
	z := gzipReaders.Get().(*gzip.Reader)
	defer gzipReaders.Put(z)
	body := bufferFor(8 * int64(len(sent)))
	err := z.Reset(bytes.NewReader(sent))
	if err == nil {
		_, err = body.ReadFrom(io.LimitReader(z, largeBytes+1))
	}
	if err == nil && body.Len() > largeBytes {
		if err := room.enterIfLarge(ctx, body.Len()); err != nil {
			return nil, err
		}
		_, err = body.ReadFrom(io.LimitReader(z, int64(MaxInflatedBytes+1-body.Len())))
	}
	switch {
	case body.Len() > MaxInflatedBytes:
		return nil, fault.New(fault.TooLarge, "body_too_large", "the body is over the limit of %d MB once inflated; split it into several requests", MaxInflatedBytes>>20)
	case err != nil:
		return nil, fault.New(fault.Invalid, "invalid_gzip",
			"the body starts as gzip but is damaged or cut short (%v), so nothing was counted; with curl, use --data-binary", err)
	}
	return body.Bytes(), nil
}

// largeRoom is one request's place among the large bodies.
type largeRoom struct {
	tokens chan struct{}
	inside bool
}

func (l *largeRoom) enterIfLarge(ctx context.Context, size int) error {
	if size <= largeBytes {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, maxLargeWait)
	defer cancel()
	select {
	case l.tokens <- struct{}{}:
		l.inside = true
		return nil
	case <-ctx.Done():
		return fault.New(fault.Unavailable, "busy", "too many large requests are under way, and nothing was counted; repeat this one, or send under %d MB at a time", largeBytes>>20)
	}
}

func (l *largeRoom) leave() {
	if l.inside {
		<-l.tokens
	}
}
