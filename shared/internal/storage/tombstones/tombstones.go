// Package tombstones stores the keyed hashes of the ids that are being erased.
package tombstones

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/topk/topk/shared/internal/backend/store"
	"github.com/topk/topk/shared/internal/model/erasure"
	"github.com/topk/topk/shared/internal/storage/generation"
	"github.com/topk/topk/shared/internal/storage/meta"
)

// perItem keeps a part within one stored item.
const perItem = 8000

type part struct {
	Secret []byte `json:"secret"`
	Parts  int    `json:"parts"`
	erasure.Tombstones
}

// Save stores an erasure's tombstones.
func Save(ctx context.Context, st store.Store, id string, secret erasure.Secret, all erasure.Tombstones) error {
	parts := all.Split(perItem)
	for i, tombstones := range parts {
		item := meta.Tombstones(id).At(fmt.Sprintf("%04d", i)).Item(part{secret[:], len(parts), tombstones})
		if err := meta.Put(ctx, st, item, store.Always()); err != nil {
			return err
		}
	}
	return nil
}

// DropActors leaves only the hashes, once the counts have been rewritten.
func DropActors(ctx context.Context, st store.Store, id string) error {
	return rewrite(ctx, st, id, func(stored *meta.Stored[part]) { stored.Value.Actors = nil })
}

// Expire lets the store delete them from a time on.
func Expire(ctx context.Context, st store.Store, id string, at time.Time) error {
	return rewrite(ctx, st, id, func(stored *meta.Stored[part]) { stored.Item.Expires = at })
}

func rewrite(ctx context.Context, st store.Store, id string, change func(*meta.Stored[part])) error {
	for stored, err := range meta.Scan[part](ctx, st, meta.Tombstones(id), "") {
		if err != nil {
			return err
		}
		change(&stored)
		stored.Item.Value = meta.Tombstones(id).Format.SealJSON(stored.Value)
		if err := meta.Put(ctx, st, stored.Item, store.Always()); err != nil {
			return err
		}
	}
	return nil
}

// Load returns store.ErrNotFound if any part is missing.
func Load(ctx context.Context, st store.Store, state erasure.State) (*erasure.Erasure, error) {
	var last part
	var parts []erasure.Tombstones
	for stored, err := range meta.Scan[part](ctx, st, meta.Tombstones(state.ID), "") {
		if err != nil {
			return nil, err
		}
		last = stored.Value
		parts = append(parts, last.Tombstones)
	}
	if len(last.Secret) != len(erasure.Secret{}) || last.Parts != len(parts) {
		return nil, fmt.Errorf("read the tombstones of erasure %s: %w", state.ID, store.ErrNotFound)
	}
	return erasure.New(state, erasure.Secret(last.Secret), parts...), nil
}

// Cache reads each erasure's tombstones once. It is safe for concurrent use.
type Cache struct {
	store store.Store
	now   func() time.Time

	mu   sync.Mutex
	held map[string]*erasure.Erasure
}

// NewCache does no I/O.
func NewCache(st store.Store, now func() time.Time) *Cache { return &Cache{store: st, now: now} }

// Of returns the erasures that a set names, less the expired ones. An erasure's pointer changes only with its state.
func (c *Cache) Of(ctx context.Context, set generation.Set) (all erasure.All, err error) {
	if n := len(set.Erasures); n == 0 || c.expired(set.Erasures[n-1]) {
		return nil, nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	held := make(map[string]*erasure.Erasure, len(set.Erasures))
	for _, state := range set.Erasures {
		e := c.held[state.ID]
		switch {
		case c.expired(state):
			continue
		case e == nil:
			if e, err = Load(ctx, c.store, state); err != nil {
				return nil, err
			}
		case e.State != state:
			e = e.At(state)
		}
		held[state.ID] = e
		all = append(all, e)
	}
	c.held = held
	return all, nil
}

func (c *Cache) expired(s erasure.State) bool { return s.Done() && c.now().UnixMilli() >= s.Expires }
