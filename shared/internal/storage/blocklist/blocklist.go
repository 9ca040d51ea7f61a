// Package blocklist holds the items that are hidden from a board's lists. It lies outside any
// generation, so a replay keeps it, and hidden items are still counted.
package blocklist

import (
	"context"
	"fmt"
	"time"

	"github.com/topk/topk/shared/internal/backend/store"
	"github.com/topk/topk/shared/internal/base/fault"
	"github.com/topk/topk/shared/internal/base/memo"
	"github.com/topk/topk/shared/internal/model/erasure"
	"github.com/topk/topk/shared/internal/storage/meta"
)

// maxItems caps a board's blocklist, since every list carries that many extra candidates.
const maxItems = 10_000

// Set is a board's hidden items, with when each was hidden. It never changes once read.
type Set struct {
	Since map[string]time.Time

	erasure *erasure.Erasure
	board   string
}

// With also hides a board's items that an erasure has yet to remove. The erasure may be nil.
func (s *Set) With(e *erasure.Erasure, board string) *Set {
	if !e.Covers(board) {
		return s
	}
	return &Set{Since: s.Since, erasure: e, board: board}
}

// Has reports whether an item is hidden. The empty id holds the counts of erased items, and always is.
func (s *Set) Has(id string) bool {
	_, hidden := s.Since[id]
	return hidden || id == "" || s.erasure.HasItem(s.board, id)
}

// Lists reads and changes every board's blocklist. It is safe for concurrent use.
type Lists struct {
	store store.Store
	now   func() time.Time
	sets  *memo.Cache[string, *Set]
}

type entry struct {
	ItemID string    `json:"item_id"`
	Since  time.Time `json:"since"`
}

// New caches each board's list for the given time. It does no I/O.
func New(st store.Store, refresh time.Duration, now func() time.Time) *Lists {
	return &Lists{store: st, now: now, sets: memo.New[string, *Set](refresh, now)}
}

func key(board, id string) meta.Key { return meta.Blocklist(board).At(meta.ItemHash(id)) }

// Of returns a board's list, or the last one read if the store is down.
func (l *Lists) Of(ctx context.Context, board string) (*Set, error) {
	return l.sets.Get(ctx, board, func(ctx context.Context, _ memo.Result[*Set]) (*Set, error) { return l.Read(ctx, board) }).OrLast()
}

// Read returns a board's list as it is stored now.
func (l *Lists) Read(ctx context.Context, board string) (*Set, error) {
	set := &Set{Since: map[string]time.Time{}}
	for stored, err := range meta.Scan[entry](ctx, l.store, meta.Blocklist(board), "") {
		if err != nil {
			return nil, err
		}
		set.Since[stored.Value.ItemID] = stored.Value.Since
	}
	return set, nil
}

// Block hides an item. Blocking it again changes nothing.
func (l *Lists) Block(ctx context.Context, board, id string) error {
	set, err := l.Read(ctx, board)
	if err != nil || set.Has(id) {
		return err
	}
	if len(set.Since) >= maxItems {
		return fault.New(fault.Conflict, "blocklist_full", "board %s already hides the limit of %d items; unblock some, or filter at the producer", board, maxItems)
	}
	defer l.sets.Forget(board)
	blocked := entry{ItemID: id, Since: l.now().UTC().Truncate(time.Second)}
	return meta.TryPut(ctx, l.store, key(board, id).Item(blocked), store.IfAbsent())
}

// Erase removes a board's erased items from its list.
func Erase(ctx context.Context, st store.Store, e *erasure.Erasure, board string) error {
	var erased []store.Key
	for stored, err := range meta.Scan[entry](ctx, st, meta.Blocklist(board), "") {
		if err != nil {
			return err
		}
		if e.HasItem(board, stored.Value.ItemID) {
			erased = append(erased, stored.Item.Key)
		}
	}
	return store.DeleteEach(ctx, st, erased)
}

// Unblock shows an item again, whether or not it was hidden.
func (l *Lists) Unblock(ctx context.Context, board, id string) error {
	defer l.sets.Forget(board)
	if err := l.store.Delete(ctx, key(board, id).Key); err != nil {
		return fmt.Errorf("delete %s: %w", key(board, id), err)
	}
	return nil
}
