// Package pebblestore is the store on Pebble, with DynamoDB's limits.
//
// An item that never expires is on the disk when Put returns. Other puts, and deletes, get there
// with the database's next sync: before any later stream record is acknowledged, and within a second.
package pebblestore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/cespare/xxhash/v2"
	"github.com/cockroachdb/pebble/v2"

	"github.com/topk/topk/shared/internal/backend/pebbledb"
	"github.com/topk/topk/shared/internal/backend/store"
)

// Store implements store.Store. A database has at most one.
type Store struct {
	db *pebbledb.DB
	// locks make reading an item and replacing it one step.
	locks [256]sync.Mutex
}

// New returns the store in db, which the caller closes.
func New(db *pebbledb.DB) *Store { return &Store{db: db} }

// Get implements store.Store.
func (s *Store) Get(ctx context.Context, key store.Key) (item store.Item, err error) {
	if err := cmp.Or(ctx.Err(), key.Check()); err != nil {
		return store.Item{}, err
	}
	found, err := s.db.Get(itemKey(key.Partition, key.Sort), func(value []byte) error {
		lent, err := decode(key, value)
		item = lent.Copy()
		return err
	})
	if err != nil {
		return store.Item{}, fmt.Errorf("get %s: %w", key, err)
	}
	if !found {
		return store.Item{}, store.ErrNotFound
	}
	return item, nil
}

// GetMany implements store.Store.
func (s *Store) GetMany(ctx context.Context, keys []store.Key) (map[store.Key]store.Item, error) {
	return store.GetEach(ctx, s, keys)
}

// Put implements store.Store.
func (s *Store) Put(ctx context.Context, item store.Item, when store.Condition) error {
	if err := cmp.Or(ctx.Err(), item.Check()); err != nil {
		return err
	}
	err := s.replace(itemKey(item.Partition, item.Sort), &item, when.Holds)
	if err == nil && item.Expires.IsZero() {
		err = s.db.Sync()
	}
	if err != nil && !errors.Is(err, store.ErrConflict) {
		return fmt.Errorf("put %s: %w", item.Key, err)
	}
	return err
}

// Delete implements store.Store.
func (s *Store) Delete(ctx context.Context, key store.Key) error {
	if err := cmp.Or(ctx.Err(), key.Check()); err != nil {
		return err
	}
	if err := s.replace(itemKey(key.Partition, key.Sort), nil, store.Always().Holds); err != nil {
		return fmt.Errorf("delete %s: %w", key, err)
	}
	return nil
}

// replace writes item under key, or deletes the key for a nil item, and keeps the expiry index in step.
func (s *Store) replace(key []byte, item *store.Item, allowed func(old store.Item, found bool) bool) error {
	lock := &s.locks[xxhash.Sum64(key)%uint64(len(s.locks))]
	lock.Lock()
	defer lock.Unlock()
	var old store.Item
	found, err := s.db.Get(key, func(value []byte) (err error) {
		old, err = decode(store.Key{}, value)
		old.Value = nil
		return err
	})
	if err != nil {
		return err
	}
	if !allowed(old, found) {
		return store.ErrConflict
	}
	return s.db.Write(0, func(b *pebble.Batch) error {
		if item == nil {
			return errors.Join(b.Delete(key, nil), moveExpiry(b, key, old.Expires, time.Time{}))
		}
		return errors.Join(setItem(b, key, *item), moveExpiry(b, key, old.Expires, item.Expires))
	})
}

func setItem(b *pebble.Batch, key []byte, item store.Item) error {
	op := b.SetDeferred(len(key), headerBytes+len(item.Value))
	copy(op.Key, key)
	encode(op.Value, item)
	return op.Finish()
}

// moveExpiry keeps the index of expiries in step with an item. A zero time has no entry.
func moveExpiry(b *pebble.Batch, key []byte, from, to time.Time) error {
	if !from.IsZero() {
		if err := b.Delete(expiryKey(from, key), nil); err != nil {
			return err
		}
	}
	if to.IsZero() {
		return nil
	}
	return b.Set(expiryKey(to, key), nil, nil)
}

// Query implements store.Store.
func (s *Store) Query(ctx context.Context, r store.Range) (store.Page, error) {
	lower, upper, ok := r.Remaining()
	if err := cmp.Or(ctx.Err(), r.Check()); err != nil || !ok {
		return store.Page{}, err
	}
	span := pebbledb.Span{
		Lower:      itemKey(r.Partition, lower),
		Upper:      itemKey(r.Partition, cmp.Or(upper, "\xff")), // no UTF-8 has this byte
		Descending: r.Descending,
	}
	sortAt := len(span.Lower) - len(lower)
	pager := store.Pager{Range: r}
	err := s.db.Walk(span, func(key, value []byte) (bool, error) {
		item, err := decode(store.Key{Partition: r.Partition, Sort: string(key[sortAt:])}, value)
		return err == nil && pager.Add(item), err
	})
	if err != nil {
		return store.Page{}, fmt.Errorf("query %s: %w", r.Partition, err)
	}
	return pager.Page, nil
}
