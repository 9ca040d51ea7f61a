// Package admission bounds the memory that requests hold together, so that it does not grow with their number.
package admission

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"os"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/topk/topk/shared/internal/base/fault"
	"github.com/topk/topk/shared/internal/base/memory"
)

const (
	// SmallBytes divides small requests from large ones. Each class has its own pool, so small ones never queue behind large.
	SmallBytes = 1 << 20
	// maxWait leaves an admitted request the time to finish.
	maxWait = 10 * time.Second
	// freeBytes of a body are read before admission. A connection costs as much anyway, and most requests then never queue.
	freeBytes = 16 << 10
)

// Gate admits requests in order of arrival while their bytes fit. It is safe for concurrent use.
type Gate struct{ small, large *semaphore.Weighted }

// NewGate has a pool of bytes for small requests, and a pool for a number of the largest.
// Under a memory limit both shrink, but each still takes any one request.
func NewGate(smallPool, largeRequests, largestBytes int) *Gate {
	return &Gate{
		small: semaphore.NewWeighted(int64(memory.Shrink(smallPool, SmallBytes))),
		large: semaphore.NewWeighted(int64(memory.Shrink(largeRequests*largestBytes, largestBytes))),
	}
}

// Ticket is one request's share of a Gate. The zero value holds nothing.
type Ticket struct {
	pool  *semaphore.Weighted
	bytes int64
}

// Enter waits until the bytes fit. Its error is a *fault.Error.
func (g *Gate) Enter(ctx context.Context, bytes int64) (Ticket, error) {
	pool := g.small
	if bytes > SmallBytes {
		pool = g.large
	}
	if pool.TryAcquire(bytes) {
		return Ticket{pool, bytes}, nil
	}
	ctx, cancel := context.WithTimeout(ctx, maxWait)
	defer cancel()
	if pool.Acquire(ctx, bytes) != nil {
		return Ticket{}, fault.New(fault.Unavailable, "busy", "too many requests are under way, and this one had no effect; repeat it")
	}
	return Ticket{pool, bytes}, nil
}

// Shrink releases all but the given bytes.
func (t *Ticket) Shrink(bytes int64) {
	if bytes < t.bytes {
		t.pool.Release(t.bytes - bytes)
		t.bytes = bytes
	}
}

// Release returns all the bytes to the pool. A second call does nothing.
func (t *Ticket) Release() { t.Shrink(0) }

// ErrTooLarge is ReadBody's error for a body over its limit. Its other errors are *fault.Error.
var ErrTooLarge = errors.New("the body is too large")

// ReadBody reads a request's body once the gate admits it. Until then the bytes wait in the socket.
// The caller releases the ticket, whatever the error. The server's read deadline is what stops a slow sender.
func (g *Gate) ReadBody(r *http.Request, limit int64) ([]byte, Ticket, error) {
	if r.ContentLength > limit {
		return nil, Ticket{}, ErrTooLarge
	}
	if r.Body == nil {
		return nil, Ticket{}, nil
	}
	source := io.LimitReader(r.Body, limit+1)
	var body bytes.Buffer
	body.Grow(int(min(max(r.ContentLength, 0), freeBytes)) + bytes.MinRead)
	if _, err := body.ReadFrom(io.LimitReader(source, freeBytes)); err != nil || body.Len() < freeBytes {
		return body.Bytes(), Ticket{}, readError(err)
	}
	expected := r.ContentLength
	if expected < freeBytes {
		expected = limit // The length is not declared.
	}
	ticket, err := g.Enter(r.Context(), expected)
	if err != nil {
		// A sender that is still writing would see a broken connection, and not the response.
		_, _ = io.Copy(io.Discard, source)
		return nil, ticket, err
	}
	body.Grow(int(max(r.ContentLength-freeBytes, 0)) + bytes.MinRead)
	_, err = body.ReadFrom(source)
	if int64(body.Len()) > limit {
		return nil, ticket, ErrTooLarge
	}
	ticket.Shrink(int64(body.Len()))
	return body.Bytes(), ticket, readError(err)
}

func readError(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, os.ErrDeadlineExceeded):
		return fault.New(fault.TooSlow, "body_too_slow", "the body took too long to arrive, so the request had no effect; send smaller ones")
	}
	return fault.New(fault.Invalid, "incomplete_body", "the body broke off, so the request had no effect; send it again").Because(err)
}
