package counts

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/topk/topk/shared/internal/backend/store"
	"github.com/topk/topk/shared/internal/model/boards"
	"github.com/topk/topk/shared/internal/model/erasure"
	"github.com/topk/topk/shared/internal/model/series"
	"github.com/topk/topk/shared/internal/storage/generation"
	"github.com/topk/topk/shared/internal/storage/meta"
)

// errOvertaken means that a bucket already includes the entry that was to name its rewrite.
var errOvertaken = errors.New("a compaction came first")

// Eraser rewrites a lane without an erasure's ids. Consumers must already be erasing their rows.
//
// A bucket is rewritten as a compaction would write it: conditionally, and under a later entry than it had.
// So erasers and compactions may crash, repeat and overlap.
type Eraser struct {
	Compactor
	Erasure *erasure.Erasure
	// LogTTL is the consumer's.
	LogTTL time.Duration
}

// Erase visits a lane's buckets and log entries in order of key, from just after a given one.
// It calls visited after each, and stops at its error. Readers keep what they have cached until the revision rises.
func (e Eraser) Erase(ctx context.Context, g generation.Generation, lane int, after store.Key, visited func(key store.Key, changed bool) error) error {
	// After this, no compaction can add an entry from before the erasure to a bucket that is already clean.
	if err := e.Compact(ctx, g, lane, nil); err != nil {
		return err
	}
	l := &laneEraser{Eraser: e, Lane: Open(e.Store, g, lane)}
	partitions, err := l.partitions(ctx)
	if err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(partitions)) {
		if name < after.Partition {
			continue
		}
		r := store.Range{Partition: name}
		if name == after.Partition {
			r.From = after.Sort
		}
		for item, err := range store.Scan(ctx, e.Store, r) {
			changed := false
			if err == nil {
				changed, err = partitions[name](ctx, item)
			}
			if err != nil {
				return fmt.Errorf("erase in %s %s: %w", name, item.Sort, err)
			}
			if err := visited(item.Key, changed); err != nil {
				return err
			}
		}
	}
	return nil
}

type laneEraser struct {
	Eraser
	Lane
	// step has the log up to a recent entry, which names the rewritten buckets.
	step step
}

// eraseFunc erases one stored item, and reports whether it changed.
type eraseFunc func(context.Context, store.Item) (bool, error)

func (l *laneEraser) partitions(ctx context.Context) (map[string]eraseFunc, error) {
	partitions := map[string]eraseFunc{l.log().Name: l.eraseEntry}
	found := Combinations{}
	if err := l.findBoards(ctx, found); err != nil {
		return nil, err
	}
	for board, combinations := range found {
		if !l.Erasure.Covers(board) {
			continue
		}
		if err := l.eraseWatched(ctx, board); err != nil {
			return nil, err
		}
		for _, c := range combinations {
			for id := range families(board, c) {
				partitions[l.manifestsOf(id.Family, id.Tier).Name] = func(ctx context.Context, item store.Item) (bool, error) {
					return l.eraseBucket(ctx, id, item)
				}
			}
		}
	}
	return partitions, nil
}

func (l *laneEraser) eraseWatched(ctx context.Context, board string) error {
	ids, err := l.Watched(ctx, board)
	kept := slices.DeleteFunc(slices.Clone(ids), func(id string) bool { return l.Erasure.HasItem(board, id) })
	if err != nil || len(kept) == len(ids) {
		return err
	}
	return l.Watch(ctx, board, kept)
}

// eraseEntry keeps the entry's counts, since a reader may still be following the log from an earlier cursor.
func (l *laneEraser) eraseEntry(ctx context.Context, item store.Item) (bool, error) {
	entry, err := DecodeEntry(item.Value, WithParts)
	if err != nil {
		return false, err
	}
	parts := len(entry.Parts)
	entry.Parts = slices.DeleteFunc(entry.Parts, func(p Part) bool { return l.Erasure.Removes(p.Series) })
	changed := len(entry.Parts) < parts
	for i := range entry.Parts {
		p := &entry.Parts[i]
		if !l.Erasure.Summary(p.Series, p.Summary) {
			continue
		}
		changed = true
		if half := p.smallerHalf(); half >= 0 {
			l.Erasure.Summary(p.Series, p.Halves[half])
			if err := p.Divide(half, p.Halves[half]); err != nil {
				return false, err
			}
		}
	}
	if !changed {
		return false, nil
	}
	item.Value = entry.Encode()
	return true, meta.Put(ctx, l.store, item, store.Always())
}

func (l *laneEraser) eraseBucket(ctx context.Context, id bucketID, item store.Item) (changed bool, err error) {
	if item.Expired(l.Now()) {
		// The store may have deleted some of its pages already.
		if err := store.DeletePartitions(ctx, l.store, pagePartitions(item)...); err != nil {
			return false, err
		}
		return false, l.store.Delete(ctx, item.Key)
	}
	if id.Start, err = strconv.ParseInt(item.Sort, 10, 64); err != nil {
		return false, err
	}
	m, err := decodeManifest(item.Value)
	if err != nil {
		return false, err
	}
	dirty, err := l.holdsErased(ctx, id, m)
	switch {
	case errors.Is(err, errPageGone):
		// A compaction has replaced the manifest, and rewriting is simpler than looking again.
	case err != nil:
		return false, err
	case !dirty:
		// An earlier attempt may have stopped between its write and its sweep.
		return false, l.sweep(ctx, id, m, m.newestStripes())
	}
	p := policy{exact: boards.Of(l.Boards, id.Board).Exact, erasure: l.Erasure}
	for range maxConflicts {
		if err = l.add(ctx, id, l.step.cursor.Entry, l.step.deltas[id], p); !errors.Is(err, errOvertaken) {
			break
		}
		if err := l.nextStep(ctx); err != nil {
			return false, err
		}
	}
	return true, err
}

func (l *laneEraser) holdsErased(ctx context.Context, id bucketID, m *manifest) (bool, error) {
	runs := []*sortedRun{{cells: m.inline.cells}}
	for _, seg := range m.segments {
		runs = append(runs, &sortedRun{segment: seg})
	}
	for _, r := range runs {
		for {
			if err := l.fill(ctx, id, r); err != nil {
				return false, err
			}
			if len(r.cells) == 0 {
				break
			}
			if _, changed, err := eraseCells(l.Erasure, id.Family, r.cells); err != nil || changed {
				return changed, err
			}
			r.cells = nil
		}
	}
	return false, nil
}

// nextStep appends an empty entry, which no bucket includes yet, and reads the log up to it.
func (l *laneEraser) nextStep(ctx context.Context) error {
	if err := l.Compact(ctx, l.generation, l.number, nil); err != nil {
		return err
	}
	end, err := l.End(ctx)
	if err != nil {
		return err
	}
	end.Entry++
	// After a conflict, the consumer's entry serves as well.
	if err := l.Append(ctx, end.Entry, (&Entry{Position: end}).Encode(), l.Now().Add(l.LogTTL)); err != nil && !errors.Is(err, store.ErrConflict) {
		return err
	}
	l.step, err = l.planStep(ctx, 2*l.Threshold(l.generation))
	return err
}

// eraseCells returns the cells as they are if the erasure is nil.
func eraseCells(e *erasure.Erasure, f series.Family, cells []cell) (erased []cell, changed bool, err error) {
	if e == nil {
		return cells, false, nil
	}
	for _, c := range cells {
		of := series.Series{Family: f, Key: c.key}
		if e.Removes(of) {
			changed = true
			continue
		}
		summary, err := c.decode(f.Kind)
		if err != nil {
			return nil, false, err
		}
		if e.Summary(of, summary) {
			changed = true
			c.raw = summary.AppendRaw(nil)
		}
		erased = append(erased, c)
	}
	return erased, changed, nil
}
