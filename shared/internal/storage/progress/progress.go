// Package progress detects consumer lag. Ingest reports its write positions, the aggregator compares them
// with the checkpoints, and readers get the result.
package progress

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/topk/topk/shared/internal/backend/cache"
	"github.com/topk/topk/shared/internal/backend/store"
	"github.com/topk/topk/shared/internal/backend/stream"
	"github.com/topk/topk/shared/internal/model/query"
	"github.com/topk/topk/shared/internal/storage/counts"
	"github.com/topk/topk/shared/internal/storage/meta"
)

const (
	// MaxLag is how far the counts may trail before windows stop sliding. It is under a minute,
	// so that the shortest default window has not emptied by then.
	MaxLag = 45 * time.Second
	// outageTTL is how long a failed write is reported as an outage, if no other request follows.
	outageTTL = 5 * time.Minute
	// arrivalMargin is how much later than the stream's time of arrival ingest's write position may be dated.
	arrivalMargin = 5 * time.Minute
)

// State is the lag at one tick. Times are epoch milliseconds.
type State struct {
	Tick int64 `json:"tick"`
	// Behind has, for each shard with uncounted records, when its backlog begins.
	Behind map[string]int64 `json:"behind,omitempty"`
	// Lost counts log entries that expired before they were compacted.
	Lost uint64 `json:"lost,omitempty"`
}

// Lag is how far the counts trailed the stream.
func (s State) Lag() time.Duration {
	oldest := s.Tick
	for _, since := range s.Behind {
		oldest = min(oldest, since)
	}
	return time.Duration(s.Tick-oldest) * time.Millisecond
}

// StreamDown reports whether writes to the stream were failing.
func (s State) StreamDown() bool { return s.Behind[outage] != 0 }

// Clock ends windows where the backlog begins, once that is more than MaxLag ago.
func (s State) Clock(now time.Time) query.Clock {
	c := query.Clock{Now: now.Unix(), Counted: now.Unix()}
	if s.Lag() > MaxLag {
		c.Counted = min(c.Now, time.UnixMilli(s.Tick).Add(-s.Lag()).Unix())
	}
	return c
}

// Next compares what was written since a generation's cut with its lanes' positions.
// A backlog begins after the last record counted, and after the last tick that saw none.
func (s State) Next(now time.Time, w Written, cut int64, lanes []counts.Position) State {
	next := State{Tick: now.UnixMilli(), Behind: map[string]int64{}}
	for shard, n := range w {
		behind, lastCounted := trails(shard, n, lanes)
		if shard == outage {
			behind = w.down(now)
		}
		if !behind || n.At < cut {
			continue
		}
		since, known := s.Behind[shard]
		if !known {
			since = min(cmp.Or(s.Tick, n.At), n.At)
		}
		next.Behind[shard] = max(since, lastCounted)
	}
	return next
}

// trails reports whether a shard has uncounted records. It looks at every lane,
// because a record leaves its checkpoint only in the lanes that it has rows for.
func trails(shard string, n writePosition, lanes []counts.Position) (behind bool, lastCounted int64) {
	for _, lane := range lanes {
		c := lane.Checkpoints[shard]
		// A recreated stream reuses sequence numbers, so they decide only between records that are close in time.
		later := time.Duration(c.Arrived-n.At) * time.Millisecond
		if later > arrivalMargin || later >= -arrivalMargin && stream.CompareSequences(c.Sequence, n.Sequence) >= 0 {
			return false, 0
		}
		lastCounted = max(lastCounted, c.Arrived)
	}
	return true, lastCounted
}

// ConsumedTo reports whether each shard is counted up to its last write, or past a time.
func (w Written) ConsumedTo(t time.Time, cut int64, lanes []counts.Position) bool {
	for shard, n := range w {
		if behind, lastCounted := trails(shard, n, lanes); shard != outage && behind && n.At >= cut && lastCounted < t.UnixMilli() {
			return false
		}
	}
	return true
}

// Last is the time of the latest write, or zero if none is recorded.
func (w Written) Last() (last time.Time) {
	for shard, n := range w {
		if at := time.UnixMilli(n.At); shard != outage && at.After(last) {
			last = at
		}
	}
	return last
}

// down reports whether ingest's latest write failed, within outageTTL.
func (w Written) down(now time.Time) bool {
	failed := w[outage].At
	for shard, n := range w {
		if shard != outage && n.At >= failed {
			return false
		}
	}
	return now.Sub(time.UnixMilli(failed)) < outageTTL
}

// Publish puts the state in the cache.
func (s State) Publish(ctx context.Context, c cache.Cache) error {
	value := cache.Value{Tick: s.Tick, Parts: [][]byte{meta.Progress.Format.SealJSON(s)}}
	if err := c.Publish(ctx, meta.ProgressInCache, value); err != nil {
		return fmt.Errorf("publish the tick's progress: %w", err)
	}
	return nil
}

// Save stores the state, unless a later one is there.
func (s State) Save(ctx context.Context, st store.Store) error {
	return meta.PutIfNewer(ctx, st, meta.Progress.Item(s), uint64(s.Tick))
}

// Published reads the state from the cache. It may return cache.ErrMiss.
func Published(ctx context.Context, c cache.Cache) (State, error) {
	var s State
	value, err := c.Latest(ctx, meta.ProgressInCache)
	if err == nil {
		err = meta.Progress.Format.OpenJSON(value.Parts[0], &s)
	}
	return s, err
}

// Saved reads the state from the store, where it is written less often. It is zero before the first tick.
func Saved(ctx context.Context, st store.Store) (State, error) {
	stored, err := meta.Get[State](ctx, st, meta.Progress)
	return stored.Value, err
}
