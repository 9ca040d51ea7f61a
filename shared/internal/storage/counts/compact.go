package counts

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/topk/topk/shared/internal/backend/store"
	"github.com/topk/topk/shared/internal/base/metrics"
	"github.com/topk/topk/shared/internal/model/boards"
	"github.com/topk/topk/shared/internal/model/window"
	"github.com/topk/topk/shared/internal/storage/generation"
	"github.com/topk/topk/shared/settings"
)

const (
	// MaxCompactBytes is the most log that should wait for compaction, since every cold reader pays for its length.
	MaxCompactBytes = 16 << 20
	// bucketWorkers overlap the store's round trips.
	bucketWorkers = 4
)

// Compactor merges log entries into buckets. It keeps no state between calls, and is safe for concurrent use.
type Compactor struct {
	Store   store.Store
	Boards  settings.Boards
	Metrics metrics.Recorder
	Logger  *slog.Logger
	Now     func() time.Time
	// MemoryBytes is that of this process's Cache, and ReaderMemoryBytes that of the readers', if it differs.
	MemoryBytes, ReaderMemoryBytes int
	// Slice is the lanes that this process's Cache holds. A reader's holds them all.
	Slice generation.Slice
}

// Threshold is the decoded size of a lane's uncompacted log at which a compaction is due.
// It leaves room in every Cache for the log to grow until the compaction ends.
func (c Compactor) Threshold(g generation.Generation) int {
	return min(MaxCompactBytes, c.MemoryBytes/c.Slice.MostLanes(g)/3, cmp.Or(c.ReaderMemoryBytes, c.MemoryBytes)/g.Lanes/2)
}

// Compact merges all of a lane's log, in steps of bounded memory. Trimming keeps each board's watched ids by name.
func (c Compactor) Compact(ctx context.Context, g generation.Generation, lane int, watched map[string][]string) error {
	l := Open(c.Store, g, lane)
	for {
		s, err := l.planStep(ctx, 2*c.Threshold(g))
		if err == nil && s.deltas != nil {
			err = c.apply(ctx, l, s, watched)
		}
		if err != nil {
			return fmt.Errorf("compact lane %d of generation %d: %w", lane, g.ID, err)
		}
		if !s.more {
			return nil
		}
	}
}

// step is a run of log entries, sorted by bucket, and the cursor that follows it.
type step struct {
	cursor Cursor
	deltas map[bucketID][]*delta
	// touched holds the keys of deltas in a fixed order, so that a simulated run is repeatable.
	touched []bucketID
	lost    uint64
	more    bool
}

func (l Lane) planStep(ctx context.Context, maxBytes int) (step, error) {
	cursor, err := l.Cursor(ctx)
	if err != nil {
		return step{}, err
	}
	s := step{cursor: cursor}
	bytes := 0
	for e, err := range l.After(ctx, cursor.Entry, WithParts) {
		if err != nil {
			return step{}, err
		}
		if bytes > maxBytes {
			s.more = true
			break
		}
		if missing := e.Entry - s.cursor.Entry - 1; missing > 0 {
			if moved, err := l.cursorMoved(ctx, cursor); err != nil || moved {
				return step{more: true}, err
			}
			s.lost += missing
		}
		s.add(e)
		bytes += e.MemoryBytes()
	}
	return s, nil
}

func (s *step) add(e *Entry) {
	if s.deltas == nil {
		s.deltas = map[bucketID][]*delta{}
	}
	if s.cursor.Extents == nil {
		s.cursor.Extents = map[string]window.Extent{}
	}
	s.cursor.Position = e.Position
	for run := range runs(e.deltas()) {
		d := run[0]
		d.extend(s.cursor.Extents)
		s.cursor.Combinations.add(d.series.Family)
		for id := range d.buckets {
			if s.deltas[id] == nil {
				s.touched = append(s.touched, id)
			}
			s.deltas[id] = append(s.deltas[id], run...)
		}
	}
}

func (c Compactor) apply(ctx context.Context, l Lane, s step, watched map[string][]string) error {
	retention, now := l.generation.Retention(), c.Now()
	writes, writeCtx := errgroup.WithContext(ctx)
	writes.SetLimit(bucketWorkers)
	var largeMerge atomic.Bool
	for _, id := range s.touched {
		if expiry := retention.Expiry(id.Bucket); !expiry.IsZero() && now.After(expiry) {
			continue
		}
		p := policy{exact: boards.Of(c.Boards, id.Board).Exact, watched: watched[id.Board], largeMerge: &largeMerge}
		writes.Go(func() error { return l.add(writeCtx, id, s.cursor.Entry, s.deltas[id], p) })
	}
	if err := writes.Wait(); err != nil {
		return err
	}
	if s.lost > 0 {
		s.cursor.Lost += s.lost
		c.Metrics.Record(metrics.LogGaps, float64(s.lost))
		c.Logger.Error("log entries expired before they were compacted, so their events are missing from the counts; run topk replay",
			"generation", l.generation.ID, "lane", l.number, "entries", s.lost)
	}
	return l.Advance(ctx, s.cursor)
}
