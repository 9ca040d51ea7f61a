package local

import (
	"context"
	"sync"
	"time"

	"github.com/topk/topk/shared/internal/backend/stream"
)

const (
	// backlogTime is the consumer's work that may wait on the stream before senders are delayed.
	backlogTime = 1500 * time.Millisecond
	// minBacklogBytes is the limit until the consumer's rate is known. It is about a second of the costliest events.
	minBacklogBytes = 1 << 20
	// maxDelay keeps a stuck consumer from stopping ingest: the stream then holds the events.
	maxDelay = 5 * time.Second
)

// backpressure is a stream.Writer that tracks the bytes which are not consumed yet, and delays senders when they are too many.
type backpressure struct {
	stream.Writer

	mu      sync.Mutex
	backlog int
	// limit is zero while no consumer runs, and then nobody is delayed.
	limit int
	// belowLimit is closed when the backlog falls below the limit. It is nil while nobody waits.
	belowLimit chan struct{}
	// fullSince is when belowLimit was made.
	fullSince time.Time
}

func (b *backpressure) Put(ctx context.Context, records []stream.Record) ([]stream.Result, error) {
	bytes := stream.Bytes(records)
	// Added first, since the consumer may read the records before Put returns.
	b.add(bytes)
	results, err := b.Writer.Put(ctx, records)
	if err != nil {
		b.add(-bytes)
	}
	return results, err
}

// add changes the backlog. Records left by an earlier process were never added, so it stops at zero.
func (b *backpressure) add(bytes int) {
	b.update(func() { b.backlog = max(b.backlog+bytes, 0) })
}

// measured sets the limit from the consumer's rate over its last round.
func (b *backpressure) measured(bytes int, took time.Duration) {
	limit := float64(bytes) * backlogTime.Seconds() / max(took, time.Millisecond).Seconds()
	b.update(func() { b.limit = max(int(limit), minBacklogBytes) })
}

func (b *backpressure) update(change func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	change()
	if b.belowLimit != nil && b.backlog < b.limit {
		close(b.belowLimit)
		b.belowLimit = nil
	}
}

// full returns nil if the backlog is within the limit, and otherwise a channel that is closed when it is.
func (b *backpressure) full() <-chan struct{} {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.belowLimit == nil && b.limit > 0 && b.backlog >= b.limit {
		b.belowLimit = make(chan struct{})
		b.fullSince = time.Now()
	}
	return b.belowLimit
}

// stuck reports whether the backlog has stayed full for longer than senders are delayed. A busy consumer clears it sooner.
func (b *backpressure) stuck() bool {
	full := b.full() != nil
	b.mu.Lock()
	defer b.mu.Unlock()
	return full && time.Since(b.fullSince) >= maxDelay
}

func (b *backpressure) bytes() int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.backlog
}

// wait delays a sender while the backlog is over the limit.
func (b *backpressure) wait(ctx context.Context) {
	if belowLimit := b.full(); belowLimit != nil {
		select {
		case <-belowLimit:
		case <-ctx.Done():
		case <-time.After(maxDelay):
		}
	}
}
