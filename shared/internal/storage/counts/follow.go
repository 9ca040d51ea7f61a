package counts

import (
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/topk/topk/shared/internal/backend/store"
	"github.com/topk/topk/shared/internal/base/lru"
	"github.com/topk/topk/shared/internal/model/series"
	"github.com/topk/topk/shared/internal/model/window"
)

// maxFollow is how many compacted entries are read only to learn which cached manifests they made out of date.
// Past that, all of the lane's manifests are invalidated instead.
const maxFollow = 64

// follower keeps one lane's uncompacted log in memory, and its cached manifests consistent with the cursor.
type follower struct {
	Lane
	cache   *lru.Cache[any, any]
	digests *lru.Cache[store.Key, digest]

	// refreshing guards maxBytes, which is the room for the tail.
	refreshing sync.Mutex
	maxBytes   int
	// mu makes replacing the tail and invalidating manifests one step.
	mu   sync.Mutex
	tail *tail
}

// tail is the log past one cursor. It only grows; a new cursor gets a new tail.
type tail struct {
	cursor Cursor
	// epoch is part of each cached manifest's key. Incrementing it invalidates them all.
	epoch int
	// followed is the cursor from which no entry was missed. A board has a version only if one of those added to it.
	followed uint64

	// Only refresh uses these.
	versions map[string]Version
	entries  []tailEntry
	end      Position
	extents  map[string]window.Extent
	bytes    int

	mu     sync.RWMutex
	deltas map[series.Series][]*delta
}

type tailEntry struct {
	Position
	deltas []*delta
	bytes  int
}

func newTail(cursor Cursor) *tail {
	t := &tail{
		cursor: cursor, followed: cursor.Entry, end: cursor.Position,
		versions: map[string]Version{}, extents: map[string]window.Extent{}, deltas: map[series.Series][]*delta{},
	}
	maps.Copy(t.extents, cursor.Extents)
	return t
}

func newTailEntry(e *Entry) tailEntry {
	return tailEntry{Position: e.Position, deltas: e.deltas(), bytes: e.MemoryBytes()}
}

func (t *tail) add(e tailEntry) {
	t.entries = append(t.entries, e)
	t.end = e.Position
	t.bytes += e.bytes
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, d := range e.deltas {
		t.deltas[d.series] = append(t.deltas[d.series], d)
	}
	for run := range runs(e.deltas) {
		board := run[0].series.Board
		run[0].extend(t.extents)
		t.versions[board] = Version{compacted: t.versions[board].compacted, logged: e.Entry}
	}
}

func (f *follower) refresh(ctx context.Context, maxBytes int) (*Snapshot, error) {
	f.refreshing.Lock()
	defer f.refreshing.Unlock()
	f.maxBytes = maxBytes
	for {
		cursor, err := f.Cursor(ctx)
		if err != nil {
			return nil, err
		}
		if err := f.moveTo(ctx, cursor); err != nil {
			return nil, err
		}
		complete, err := f.readLog(ctx)
		if err != nil {
			return nil, err
		}
		if complete {
			return f.snapshot(), nil
		}
	}
}

// moveTo starts a tail at a new cursor, and invalidates the manifests that the compaction changed.
func (f *follower) moveTo(ctx context.Context, cursor Cursor) error {
	old := f.tail
	if old != nil && old.cursor.Entry == cursor.Entry {
		return nil
	}
	next := newTail(cursor)
	var entries []tailEntry
	if old != nil {
		var complete bool
		var err error
		if entries, complete, err = f.entriesUpTo(ctx, old, cursor.Entry); err != nil {
			return err
		}
		next.epoch = old.epoch
		if !complete {
			next.epoch++
		} else {
			next.followed = old.followed
			for board, v := range old.versions {
				next.versions[board] = Version{compacted: v.compacted}
			}
		}
	}

	f.mu.Lock()
	defer f.mu.Unlock()
	changed := map[bucketID]bool{}
	for _, e := range entries {
		if e.Entry > cursor.Entry {
			next.add(e)
			continue
		}
		for run := range runs(e.deltas) {
			next.versions[run[0].series.Board] = Version{compacted: e.Entry}
			for id := range run[0].buckets {
				changed[id] = true
			}
		}
	}
	for id := range changed {
		f.cache.Remove(cachedManifest{f, next.epoch, id})
	}
	f.tail = next
	return nil
}

// entriesUpTo returns the tail's entries and those after them up to a number, unless some cannot be read or held.
func (f *follower) entriesUpTo(ctx context.Context, t *tail, number uint64) (entries []tailEntry, complete bool, err error) {
	later, complete, err := f.entriesBetween(ctx, t.end.Entry, number, f.maxBytes-t.bytes)
	if !complete {
		return nil, false, err
	}
	return slices.Concat(t.entries, later), true, nil
}

// entriesBetween reads those after one number and up to another, unless they are many or large, or some are gone.
func (l Lane) entriesBetween(ctx context.Context, last, number uint64, maxBytes int) (entries []tailEntry, complete bool, err error) {
	if last >= number || number-last > maxFollow {
		return nil, last >= number, nil
	}
	for e, err := range l.After(ctx, last, WithParts) {
		if err != nil || e.Entry != last+1 || maxBytes < 0 {
			return nil, false, err
		}
		entry := newTailEntry(e)
		entries = append(entries, entry)
		maxBytes -= entry.bytes
		last = e.Entry
		if last == number {
			break
		}
	}
	return entries, last == number, nil
}

// readLog extends the tail. It returns false if entries are missing because the cursor has moved on.
func (f *follower) readLog(ctx context.Context) (bool, error) {
	t := f.tail
	for e, err := range f.After(ctx, t.end.Entry, WithParts) {
		if err != nil {
			return false, err
		}
		if t.bytes > f.maxBytes {
			return false, ErrBehind
		}
		if e.Entry != t.end.Entry+1 {
			// If the cursor has not moved, the entries are lost. The next compaction reports that.
			if moved, err := f.cursorMoved(ctx, t.cursor); err != nil || moved {
				return false, err
			}
		}
		t.add(newTailEntry(e))
	}
	return true, nil
}

func (f *follower) snapshot() *Snapshot {
	t := f.tail
	s := &Snapshot{Cursor: t.cursor, End: t.end, TailBytes: t.bytes, extents: maps.Clone(t.extents), versions: maps.Clone(t.versions), lane: f, tail: t}
	if len(t.entries) > 0 {
		s.FirstHighWater = t.entries[0].HighWater
	}
	return s
}
