// Package aggregator publishes the precomputed lists every tick, and schedules compactions.
// Both are safe to repeat, to interrupt and to run twice at once. Several aggregators can each take a slice of the lanes.
package aggregator

import (
	"context"
	"log/slog"
	"maps"
	"strings"
	"sync"
	"time"

	"github.com/topk/topk/shared/internal/backend/cache"
	"github.com/topk/topk/shared/internal/backend/store"
	"github.com/topk/topk/shared/internal/base/metrics"
	"github.com/topk/topk/shared/internal/services/alerts"
	"github.com/topk/topk/shared/internal/services/engine"
	"github.com/topk/topk/shared/internal/storage/blocklist"
	"github.com/topk/topk/shared/internal/storage/counts"
	"github.com/topk/topk/shared/internal/storage/generation"
	"github.com/topk/topk/shared/internal/storage/meta"
	"github.com/topk/topk/shared/internal/storage/progress"
	"github.com/topk/topk/shared/internal/storage/tombstones"
	"github.com/topk/topk/shared/settings"
)

// Config is all that an Aggregator needs.
type Config struct {
	// Settings are the running ones, and Declared those that the operator wrote.
	Settings, Declared settings.Settings
	Store              store.Store
	Cache              cache.Cache
	Counts             *counts.Cache
	Compactor          counts.Compactor
	Blocklists         *blocklist.Lists
	Tombstones         *tombstones.Cache
	Trigger            *alerts.Trigger
	Metrics            metrics.Recorder
	Logger             *slog.Logger
	Now                func() time.Time
	// Interval is the time between two scheduled ticks.
	Interval time.Duration
	// CompactEvery is how long an entry may wait in the log. Compacting every tick would cost far more than the log does.
	CompactEvery time.Duration
	// SaveEvery is how often changed lists, the watched items and the progress go to the store.
	SaveEvery time.Duration
	// Rollout is how long other processes may go on under the earlier settings, once this one has new ones.
	Rollout time.Duration
	// StaleAfter and StaleLag are the reader's. No alert fires on a list that it would call stale.
	StaleAfter, StaleLag time.Duration
}

// Aggregator is safe for concurrent use: a tick may run beside a compaction.
type Aggregator struct {
	Config

	// ticking guards the fields below it.
	ticking  sync.Mutex
	started  bool
	progress progress.State
	saved    time.Time
	lists    map[listKey]*precomputed

	compacting sync.Mutex

	mu sync.Mutex
	// slice is the last tick's. A tick holds both locks to change it.
	slice generation.Slice
	lanes generation.LaneMap[laneState]
}

// New does no I/O.
func New(c Config) *Aggregator { return &Aggregator{Config: c, lists: map[listKey]*precomputed{}} }

func (a *Aggregator) begin(ctx context.Context, slice generation.Slice) (generation.Set, error) {
	a.mu.Lock()
	a.slice = slice
	a.mu.Unlock()
	set, err := generation.Ensure(ctx, a.Store, a.Settings)
	if err != nil {
		return set, err
	}
	if !a.started {
		if err := a.start(ctx, &set); err != nil {
			return set, err
		}
		a.started = true
	}
	a.retain(set)
	return set, a.resumeProgress(ctx)
}

// start runs before a process's first tick. It records the settings and what they change, and migrates the cursors.
func (a *Aggregator) start(ctx context.Context, set *generation.Set) error {
	live := set.Current()
	if pending := live.Pending(a.Declared); len(pending) > 0 {
		a.Logger.Warn("these settings are not in force until you run topk replay", "settings", strings.Join(pending, ", "))
	}
	if err := a.recordChanges(ctx, set); err != nil {
		return err
	}
	if err := meta.SaveSettings(ctx, a.Store, a.Declared); err != nil {
		return err
	}
	for lane := range live.Lanes {
		if !a.slice.Has(lane) {
			continue
		}
		if err := counts.Open(a.Store, live, lane).FindGaps(ctx, engine.MaxBuckets/2); err != nil {
			return err
		}
	}
	return nil
}

// retain releases the generations that are not in the set.
func (a *Aggregator) retain(set generation.Set) {
	a.Counts.Retain(set)
	a.lanes.Retain(set)
	maps.DeleteFunc(a.lists, func(_ listKey, list *precomputed) bool {
		return !set.Has(list.generation, list.revision)
	})
}

// resumeProgress loads the latest tick's progress, if another instance or slice may have finished that.
func (a *Aggregator) resumeProgress(ctx context.Context) error {
	if a.slice.Whole() && a.Now().Sub(time.UnixMilli(a.progress.Tick)) <= progress.MaxLag/3 {
		return nil
	}
	last, err := progress.Published(ctx, a.Cache)
	if err != nil {
		last, err = progress.Saved(ctx, a.Store)
	}
	if err == nil && last.Tick > a.progress.Tick {
		a.progress = last
	}
	return err
}
