// Package lists carries precomputed lists from the aggregator to readers: through the cache every tick,
// and through the store now and then, for when the cache is down.
package lists

import (
	"context"
	"errors"
	"fmt"

	"github.com/topk/topk/shared/internal/backend/cache"
	"github.com/topk/topk/shared/internal/backend/store"
	"github.com/topk/topk/shared/internal/base/frame"
	"github.com/topk/topk/shared/internal/model/query"
	"github.com/topk/topk/shared/internal/model/trend"
	"github.com/topk/topk/shared/internal/storage/generation"
	"github.com/topk/topk/shared/internal/storage/meta"
	"github.com/topk/topk/shared/settings"
)

// Key names a precomputed list. Its partition is the generation's.
func Key(g generation.Generation, s query.Subject, board settings.Board) store.Key {
	name := s.Board + "/" + string(s.Kind) + "/" + s.When.Window()
	// A reader must not take one kind of list for another while a change of the settings rolls out.
	if method := s.Trend.Method; method != nil && method != &trend.Ratio {
		name += "/" + method.Name
	}
	switch {
	case board.Count == settings.CountActors:
		name += "/actors"
	case board.Returns:
		name += "/net"
	}
	return g.Keys().Lists().At(name).Key
}

func cacheKey(key store.Key) string { return key.Partition + "/" + key.Sort }

// Publish puts the encoded lists of all lanes in the cache at once.
func Publish(ctx context.Context, c cache.Cache, key store.Key, h Header, lanes [][]byte) error {
	if err := c.Publish(ctx, cacheKey(key), encode(h, lanes)); err != nil {
		return fmt.Errorf("publish %s: %w", key, err)
	}
	return nil
}

// Latest reads a list from the cache and joins its lanes. It returns known, undecoded, if the cache holds the same tick.
func Latest(ctx context.Context, c cache.Cache, key store.Key, known *Result) (*Result, error) {
	published, err := c.Latest(ctx, cacheKey(key))
	if err != nil {
		return nil, fmt.Errorf("read %s from the cache: %w", key, err)
	}
	if known != nil && known.Tick == published.Tick {
		return known, nil
	}
	result, err := decode(published.Parts)
	if err != nil {
		return nil, fmt.Errorf("read %s from the cache: %w", key, err)
	}
	return &result, nil
}

// Save stores a list, as much of it as one item holds, unless a later one is there.
func Save(ctx context.Context, st store.Store, key store.Key, result Result) error {
	for {
		parts := encode(result.Header, [][]byte{EncodeLane(result.List)}).Parts
		item := store.Item{Key: key, Value: frame.AppendText(frame.AppendText(nil, parts[0]), parts[1])}
		if item.Size() <= store.MaxItemBytes {
			return meta.PutIfNewer(ctx, st, item, uint64(result.Tick))
		}
		result.List = result.Best(len(result.Items) * 3 / 4)
	}
}

// Saved reads what Save stored. It returns store.ErrNotFound if there is none.
func Saved(ctx context.Context, st store.Store, key store.Key) (*Result, error) {
	item, err := st.Get(ctx, key)
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", key, err)
	}
	f := frame.Read(item.Value)
	result, err := decode([][]byte{f.Bytes(), f.Bytes()})
	if err = errors.Join(err, f.Close()); err != nil {
		return nil, fmt.Errorf("read %s: %w", key, err)
	}
	return &result, nil
}

// DeleteBefore deletes a generation's saved lists from before a tick, those of windows and boards that are gone too.
func DeleteBefore(ctx context.Context, st store.Store, g generation.Generation, tick int64) error {
	var old []store.Key
	for item, err := range store.Scan(ctx, st, store.Range{Partition: g.Keys().Lists().Name, KeysOnly: true}) {
		if err != nil {
			return fmt.Errorf("list the saved lists: %w", err)
		}
		if int64(item.Version) < tick {
			old = append(old, item.Key)
		}
	}
	return store.DeleteEach(ctx, st, old)
}
