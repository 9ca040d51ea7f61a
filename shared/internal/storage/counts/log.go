package counts

import (
	"context"
	"fmt"
	"iter"
	"math"
	"time"

	"github.com/topk/topk/shared/internal/backend/store"
	"github.com/topk/topk/shared/internal/storage/meta"
)

// MaxEntryBytes leaves space for the key in one stored item.
const MaxEntryBytes = store.MaxItemBytes - 256

func (l Lane) log() meta.Partition { return l.generation.Keys().Log(l.number) }

func entrySortKey(entry uint64) string { return fmt.Sprintf("%016x", entry) }

// Append stores an encoded entry. It returns store.ErrConflict if the number is taken, perhaps by this same entry.
func (l Lane) Append(ctx context.Context, number uint64, encoded []byte, expires time.Time) error {
	item := store.Item{Key: l.log().At(entrySortKey(number)).Key, Value: encoded, Version: number, Expires: expires}
	return meta.Put(ctx, l.store, item, store.IfAbsent())
}

// After yields the entries past a number, oldest first. An error is the last thing it yields.
func (l Lane) After(ctx context.Context, number uint64, detail Detail) iter.Seq2[*Entry, error] {
	return l.entries(ctx, store.Range{From: entrySortKey(number + 1)}, detail)
}

// Backwards yields the entries from a number down, without their parts. It reads a few at a time, as callers stop early.
func (l Lane) Backwards(ctx context.Context, from uint64) iter.Seq2[*Entry, error] {
	return l.entries(ctx, store.Range{To: entrySortKey(from), Descending: true, Limit: 8}, WithoutParts)
}

func (l Lane) entries(ctx context.Context, r store.Range, detail Detail) iter.Seq2[*Entry, error] {
	r.Partition = l.log().Name
	return func(yield func(*Entry, error) bool) {
		for item, err := range store.Scan(ctx, l.store, r) {
			var e *Entry
			if err == nil {
				e, err = DecodeEntry(item.Value, detail)
			}
			if err != nil {
				yield(nil, fmt.Errorf("read %s %s: %w", r.Partition, item.Sort, err))
				return
			}
			e.Entry = item.Version
			if !yield(e, nil) {
				return
			}
		}
	}
}

// End is the position after the last entry, which may have been compacted and deleted.
func (l Lane) End(ctx context.Context) (end Position, err error) {
	for e, err := range l.Backwards(ctx, math.MaxUint64) {
		if err != nil {
			return end, err
		}
		end = e.Position
		break
	}
	cursor, err := l.Cursor(ctx)
	if cursor.Entry > end.Entry {
		end = cursor.Position
	}
	return end, err
}

// Backlogged reports whether the log has more than the given number of entries past the cursor.
func (l Lane) Backlogged(ctx context.Context, entries uint64) (bool, error) {
	cursor, err := l.Cursor(ctx)
	if err != nil {
		return false, err
	}
	for _, err := range l.After(ctx, cursor.Entry+entries, WithoutParts) {
		return err == nil, err
	}
	return false, nil
}

// Watched reads the ids that a board's sketches should keep by name in this lane, most important first.
func (l Lane) Watched(ctx context.Context, board string) ([]string, error) {
	stored, err := meta.Get[[]string](ctx, l.store, l.generation.Keys().Watched(l.number, board))
	return stored.Value, err
}

// Watch replaces what Watched returns.
func (l Lane) Watch(ctx context.Context, board string, ids []string) error {
	return meta.Put(ctx, l.store, l.generation.Keys().Watched(l.number, board).Item(ids), store.Always())
}
