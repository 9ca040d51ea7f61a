// Package reader answers queries: from the precomputed lists where there are some, and otherwise from the lanes.
package reader

import (
	"context"
	"errors"
	"log/slog"
	"sync/atomic"
	"time"
	"unsafe"

	"golang.org/x/sync/semaphore"

	"github.com/topk/topk/shared/client"
	"github.com/topk/topk/shared/internal/backend/cache"
	"github.com/topk/topk/shared/internal/backend/store"
	"github.com/topk/topk/shared/internal/base/memo"
	"github.com/topk/topk/shared/internal/base/memory"
	"github.com/topk/topk/shared/internal/base/metrics"
	"github.com/topk/topk/shared/internal/model/query"
	"github.com/topk/topk/shared/internal/storage/blocklist"
	"github.com/topk/topk/shared/internal/storage/counts"
	"github.com/topk/topk/shared/internal/storage/generation"
	"github.com/topk/topk/shared/internal/storage/labels"
	"github.com/topk/topk/shared/internal/storage/progress"
	"github.com/topk/topk/shared/internal/storage/tombstones"
	"github.com/topk/topk/shared/settings"
)

const (
	// fallbackTimeout ends a read while there is time for its fallback. A first connection to ElastiCache can take seconds.
	fallbackTimeout = 3 * time.Second
	// cachedListBytes and cachedCountBytes bound the caches of computed results, whose keys callers choose.
	cachedListBytes  = 48 << 20
	cachedCountBytes = 8 << 20
	// maxComputing caps the queries that are computed at once, and so their memory.
	maxComputing = 4
)

// Config is all that a Reader needs.
type Config struct {
	Settings   settings.Settings
	Store      store.Store
	Cache      cache.Cache
	Counts     *counts.Cache
	Blocklists *blocklist.Lists
	Labels     *labels.Labels
	Tombstones *tombstones.Cache
	Generation func(context.Context) (generation.Set, error)
	Metrics    metrics.Recorder
	Logger     *slog.Logger
	Now        func() time.Time
	// PublishedTTL is how long a published list is served from memory, and ComputedTTL any other result.
	PublishedTTL, ComputedTTL time.Duration
	// StaleAfter is the age at which a tick's lists are stale.
	StaleAfter time.Duration
	// StaleLag is how far a response may trail the acknowledged events before it is stale.
	StaleLag time.Duration
	// SaveEvery is the aggregator's.
	SaveEvery time.Duration
}

// Reader is safe for concurrent use. Errors that a caller can act on are *fault.Error.
type Reader struct {
	Config
	groups    *counts.Groups
	published *memo.Cache[query.Subject, *listed]
	computed  *memo.Cache[query.Subject, *listed]
	tallies   *memo.Cache[query.Subject, client.Count]
	snapshots *memo.Cache[struct{}, snapshots]
	ticks     *memo.Cache[struct{}, tickState]
	status    *memo.Cache[struct{}, fullStatus]
	computing *semaphore.Weighted
	visitors  visitors
	// revision is that of the live generation when the results above were last cleared.
	revision atomic.Int64
}

// New does no I/O.
func New(c Config) *Reader {
	return &Reader{
		Config: c, groups: counts.NewGroups(c.Store), computing: semaphore.NewWeighted(int64(memory.Shrink(maxComputing, 1))), visitors: newVisitors(c),
		published: memo.New[query.Subject, *listed](c.PublishedTTL, c.Now),
		computed:  memo.NewBounded(memory.Shrink(cachedListBytes, 0), listBytes, c.ComputedTTL, c.Now),
		tallies:   memo.NewBounded(memory.Shrink(cachedCountBytes, 0), countBytes, c.ComputedTTL, c.Now),
		snapshots: memo.New[struct{}, snapshots](c.PublishedTTL, c.Now),
		ticks:     memo.New[struct{}, tickState](c.PublishedTTL, c.Now),
		status:    memo.New[struct{}, fullStatus](c.PublishedTTL, c.Now),
	}
}

// listBytes counts each candidate twice, since a ranking copies it.
func listBytes(s query.Subject, l *listed) int {
	bytes := s.MemoryBytes()
	if l != nil {
		for _, c := range l.Items {
			bytes += len(c.ID) + 2*int(unsafe.Sizeof(c))
		}
	}
	return bytes
}

func countBytes(s query.Subject, c client.Count) int {
	return s.MemoryBytes() + cap(c.Series)*int(unsafe.Sizeof(client.Point{}))
}

// tickState is the last tick's progress, and whether it had to come from the store.
type tickState struct {
	progress.State
	fromStore bool
}

func (r *Reader) lastTick(ctx context.Context) (tickState, error) {
	return r.ticks.Get(ctx, struct{}{}, func(ctx context.Context, _ memo.Result[tickState]) (tickState, error) {
		quick, cancel := context.WithTimeout(ctx, fallbackTimeout)
		defer cancel()
		if state, err := progress.Published(quick, r.Cache); err == nil {
			return tickState{State: state}, nil
		}
		state, err := progress.Saved(ctx, r.Store)
		return tickState{State: state, fromStore: true}, err
	}).OrLast()
}

// age is the time since the last tick. The store's copy of a tick is allowed to be SaveEvery older.
func (r *Reader) age(v tickState, now time.Time) time.Duration {
	if v.Tick == 0 {
		return 0
	}
	age := now.Sub(time.UnixMilli(v.Tick))
	if v.fromStore {
		return age - r.SaveEvery
	}
	return age
}

// stale reports whether counts are stale, given the age of their tick and their lag at that tick.
func (r *Reader) stale(age, lag time.Duration) bool {
	return age > r.StaleAfter || age+lag > r.StaleLag
}

func second(unix int64) time.Time { return time.Unix(unix, 0).UTC() }

// logFallback logs a failure that the last good result is about to hide from the caller.
func (r *Reader) logFallback(err error, hasLast bool) error {
	if err != nil && hasLast && !errors.Is(err, context.Canceled) {
		r.Logger.Warn("serving the last good result", "error", err)
	}
	return err
}
