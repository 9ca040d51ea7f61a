package consumer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"sync"
	"time"

	"github.com/topk/topk/shared/internal/backend/store"
	"github.com/topk/topk/shared/internal/base/memo"
	"github.com/topk/topk/shared/internal/model/row"
	"github.com/topk/topk/shared/internal/storage/counts"
	"github.com/topk/topk/shared/internal/storage/generation"
)

const (
	// checkpointTTL is past the longest that a stream keeps a record, so an older checkpoint can be dropped.
	checkpointTTL = 8 * 24 * time.Hour
	// maxConflicts ends a batch that keeps losing to other shards. It is then delivered again.
	maxConflicts = 100
)

// writer appends to one lane's log.
type writer struct {
	consumer   *Consumer
	generation generation.Generation
	lane       int
	log        counts.Lane
	watchedIDs *memo.Cache[string, []string] // by board

	mu     sync.Mutex
	recent recent
	// fitting is about how many rows the next entry can hold, or zero if the last had room to spare.
	// It saves a backfill from counting each batch twice.
	fitting int
}

func (c *Consumer) writer(g generation.Generation, lane int) *writer {
	return c.writers.Get(g, lane, func() *writer {
		return &writer{
			consumer: c, generation: g, lane: lane, log: counts.Open(c.Store, g, lane),
			watchedIDs: memo.New[string, []string](c.WatchRefresh, c.Now),
		}
	})
}

// append writes entries until the log covers every share. A conflict with another writer and a lost
// response are handled alike: read the new entries, filter again, and retry.
func (w *writer) append(ctx context.Context, shard string, shares []share) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	var d draft
	for conflicts := 0; conflicts < maxConflicts; {
		if err := w.recent.catchUp(ctx, w.log); err != nil {
			return err
		}
		shares = w.pastCheckpoint(shard, shares)
		if len(shares) == 0 {
			return nil
		}
		if err := w.recent.loadSince(ctx, w.log, earliest(shares), w.consumer.Now()); err != nil {
			return err
		}
		entry, encoded, covered, err := w.fit(ctx, shard, shares, &d)
		if err != nil {
			return err
		}
		err = w.log.Append(ctx, entry.Entry, encoded, w.consumer.Now().Add(w.consumer.LogTTL))
		if errors.Is(err, store.ErrConflict) {
			conflicts++
			continue
		}
		if err != nil {
			return err
		}
		w.consumer.countLogged(entry)
		w.recent.add(entry)
		shares = shares[covered:]
		if len(shares) == 0 {
			return nil
		}
	}
	return fmt.Errorf("lane %d lost %d races for its log; too many shards feed it, so replay with more lanes", w.lane, maxConflicts)
}

func (w *writer) pastCheckpoint(shard string, shares []share) []share {
	checkpoint := w.recent.end.Checkpoints[shard]
	for len(shares) > 0 && shares[0].coveredBy(checkpoint) {
		shares = shares[1:]
	}
	return shares
}

func earliest(shares []share) int64 {
	least := int64(math.MaxInt64)
	for _, s := range shares {
		if s.received != 0 {
			least = min(least, s.received)
		}
	}
	return least
}

// fit builds the next entry from as many of the first shares as one item holds, and says how many that is.
func (w *writer) fit(ctx context.Context, shard string, shares []share, d *draft) (*counts.Entry, []byte, int, error) {
	for {
		var rows int
		shares, rows = leading(shares, cmp.Or(w.fitting, math.MaxInt))
		entry, fresh := w.header(shard, shares)
		var err error
		if entry.Parts, err = d.partsOf(ctx, w, fresh); err != nil {
			return nil, nil, 0, err
		}
		encoded := entry.Encode()
		switch {
		case len(encoded) > counts.MaxEntryBytes/2:
			w.fitting = max(1, int(0.8*float64(rows)*counts.MaxEntryBytes/float64(len(encoded))))
		case rows > w.fitting/2:
			w.fitting = 0
		}
		if len(encoded) <= counts.MaxEntryBytes {
			return entry, encoded, len(shares), nil
		}
		if len(shares) == 1 {
			return nil, nil, 0, fmt.Errorf("record %s makes an entry of %d bytes, over the limit of %d", shares[0].sequence, len(encoded), counts.MaxEntryBytes)
		}
	}
}

// leading is the first shares that have at most that many rows, or else the first alone.
func leading(shares []share, most int) (_ []share, rows int) {
	for i, s := range shares {
		next := max(len(s.whole)+len(s.keyed), 1)
		if i > 0 && rows+next > most {
			return shares[:i], rows
		}
		rows += next
	}
	return shares, rows
}

// header returns the next entry without its parts, and the shares whose records the lane has not seen.
func (w *writer) header(shard string, shares []share) (*counts.Entry, []share) {
	end := w.recent.end
	entry := &counts.Entry{Position: counts.Position{Entry: end.Entry + 1, HighWater: end.HighWater, Checkpoints: counts.Checkpoints{}}}
	checkpoint := end.Checkpoints[shard]
	fresh := make([]share, 0, len(shares))
	inBatch := make(map[row.ID]bool, len(shares))
	for _, s := range shares {
		checkpoint = counts.Checkpoint{Sequence: s.sequence, Arrived: max(checkpoint.Arrived, s.arrived)}
		if s.received != 0 {
			if w.recent.has(s.id) || inBatch[s.id] {
				continue
			}
			inBatch[s.id] = true
			entry.Records = append(entry.Records, s.id)
			entry.HighWater = max(entry.HighWater, s.received)
		}
		fresh = append(fresh, s)
	}
	maps.Copy(entry.Checkpoints, end.Checkpoints)
	maps.DeleteFunc(entry.Checkpoints, func(_ string, c counts.Checkpoint) bool {
		return c.Arrived < checkpoint.Arrived-checkpointTTL.Milliseconds()
	})
	entry.Checkpoints[shard] = checkpoint
	return entry, fresh
}
