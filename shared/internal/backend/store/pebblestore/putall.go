package pebblestore

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/cockroachdb/pebble/v2"

	"github.com/topk/topk/shared/internal/backend/store"
)

// batchWrites are made at once, while every other write waits. That takes about 10 ms.
const batchWrites = 4096

// pending is one of the writes of a PutAll.
type pending struct {
	key   []byte
	index int
}

// PutAll implements store.Batcher. It works in key order, in which Pebble reads and writes several times faster.
func (s *Store) PutAll(ctx context.Context, writes []store.Write) ([]bool, error) {
	order := make([]pending, len(writes))
	sync := false
	for i := range writes {
		item := &writes[i].Item
		if err := item.Check(); err != nil {
			return nil, err
		}
		order[i] = pending{itemKey(item.Partition, item.Sort), i}
		sync = sync || item.Expires.IsZero()
	}
	slices.SortFunc(order, func(a, b pending) int { return cmp.Or(bytes.Compare(a.key, b.key), a.index-b.index) })
	applied := make([]bool, len(writes))
	for batch := range slices.Chunk(order, batchWrites) {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		if err := s.putBatch(writes, batch, applied); err != nil {
			return nil, fmt.Errorf("put %s and %d more: %w", writes[batch[0].index].Item.Key, len(batch)-1, err)
		}
	}
	if sync {
		return applied, s.db.Sync()
	}
	return applied, nil
}

func (s *Store) putBatch(writes []store.Write, batch []pending, applied []bool) error {
	for i := range s.locks {
		s.locks[i].Lock()
		defer s.locks[i].Unlock()
	}
	// An item has a key only if it was found.
	held := make([]store.Item, len(batch))
	err := s.db.GetSorted(len(batch), func(i int) []byte { return batch[i].key }, func(i int, value []byte) (err error) {
		held[i], err = decode(writes[batch[i].index].Item.Key, value)
		held[i].Value = nil
		return err
	})
	if err != nil {
		return err
	}
	return s.db.Write(160*len(batch), func(b *pebble.Batch) error {
		for i, p := range batch {
			w := &writes[p.index]
			after := held[i]
			if applied[p.index] = w.When.Holds(held[i], held[i].Sort != ""); applied[p.index] {
				after = w.Item
				if err := setItem(b, p.key, w.Item); err != nil {
					return err
				}
			}
			if i+1 < len(batch) && bytes.Equal(batch[i+1].key, p.key) {
				held[i+1] = after
			}
		}
		// The index's keys follow the items', so that both stay in order.
		for i, p := range batch {
			if !applied[p.index] {
				continue
			}
			if err := moveExpiry(b, p.key, held[i].Expires, writes[p.index].Item.Expires); err != nil {
				return err
			}
		}
		return nil
	})
}
