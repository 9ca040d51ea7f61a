// Package labels stores each item's title, link and image. They lie outside any generation, so a replay keeps them.
package labels

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/topk/topk/shared/client"
	"github.com/topk/topk/shared/internal/backend/store"
	"github.com/topk/topk/shared/internal/base/lru"
	"github.com/topk/topk/shared/internal/base/memory"
	"github.com/topk/topk/shared/internal/storage/meta"
)

const (
	cacheBytes     = 16 << 20
	parallelWrites = 32
)

// Labels reads and changes every board's labels. It is safe for concurrent use.
type Labels struct {
	store   store.Store
	ttl     time.Duration
	now     func() time.Time
	cache   *lru.Cache[item, cached]
	version atomic.Uint64
}

type item struct{ board, id string }

// cached has a nil label for an item that has none.
type cached struct {
	label   *client.Label
	read    time.Time
	version uint64
}

// New caches each label, or its absence, for the given time. It does no I/O.
func New(st store.Store, ttl time.Duration, now func() time.Time) *Labels {
	return &Labels{store: st, ttl: ttl, now: now, cache: lru.New[item, cached](memory.Shrink(cacheBytes, 0))}
}

// Version rises with each change that this process makes, which reads then see at once.
func (l *Labels) Version() uint64 { return l.version.Load() }

// Invalidate has every label read again.
func (l *Labels) Invalidate() { l.version.Add(1) }

// Of returns the labels of some items by id. The caller must not change them.
// With an error it returns the ones that were last read.
func (l *Labels) Of(ctx context.Context, board string, ids []string) (map[string]*client.Label, error) {
	now, version := l.now(), l.Version()
	labels := make(map[string]*client.Label, len(ids))
	expired := map[store.Key]string{}
	for _, id := range ids {
		held, found := l.cache.Get(item{board, id})
		labels[id] = held.label
		if age := now.Sub(held.read); !found || held.version != version || age < 0 || age >= l.ttl {
			expired[meta.Label(board, id).Key] = id
		}
	}
	stored, err := l.store.GetMany(ctx, slices.Collect(maps.Keys(expired)))
	if err != nil {
		return labels, fmt.Errorf("read the labels of board %s: %w", board, err)
	}
	for key, id := range expired {
		var label *client.Label
		if it, found := stored[key]; found {
			if err := meta.Label(board, id).Format.OpenJSON(it.Value, &label); err != nil {
				return labels, fmt.Errorf("read %s: %w", key, err)
			}
		}
		labels[id] = label
		// A copy, or the cache would keep a whole list's ids alive.
		l.cache.Add(item{board, strings.Clone(id)}, cached{label, now, version}, len(id)+size(label))
	}
	return labels, nil
}

func size(label *client.Label) int {
	if label == nil {
		return 0
	}
	return len(label.Title) + len(label.URL) + len(label.Image)
}

// Set replaces some items' labels. Of two for one item, the later wins. After an error, any of them may be stored.
func (l *Labels) Set(ctx context.Context, board string, labels []client.ItemLabel) error {
	defer l.version.Add(1)
	latest := make(map[string]client.Label, len(labels))
	for _, label := range labels {
		latest[label.ItemID] = label.Label
	}
	writes, ctx := errgroup.WithContext(ctx)
	writes.SetLimit(parallelWrites)
	for id, label := range latest {
		writes.Go(func() error { return meta.Put(ctx, l.store, meta.Label(board, id).Item(label), store.Always()) })
	}
	return writes.Wait()
}

// Erase removes the labels of many items, of which few may have one.
func (l *Labels) Erase(ctx context.Context, board string, ids []string) error {
	for some := range slices.Chunk(ids, 1000) {
		keys := make([]store.Key, len(some))
		for i, id := range some {
			keys[i] = meta.Label(board, id).Key
		}
		found, err := l.store.GetMany(ctx, keys)
		if err != nil {
			return fmt.Errorf("read the labels of board %s: %w", board, err)
		}
		if err := store.DeleteEach(ctx, l.store, slices.Collect(maps.Keys(found))); err != nil {
			return err
		}
	}
	return nil
}

// Delete removes an item's label, if it has one.
func (l *Labels) Delete(ctx context.Context, board, id string) error {
	defer l.version.Add(1)
	key := meta.Label(board, id).Key
	if err := l.store.Delete(ctx, key); err != nil {
		return fmt.Errorf("delete %s: %w", key, err)
	}
	return nil
}
