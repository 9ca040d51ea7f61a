// Package firings is the log of alerts that have fired. Each entry is one message, with the state of its delivery.
//
// Entries are numbered, and a writer appends only after it has read all before. So writers that crash or overlap
// agree on which items have fired, and the log is also the outbox.
package firings

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strconv"
	"time"

	"github.com/topk/topk/shared/internal/backend/store"
	"github.com/topk/topk/shared/internal/base/frame"
	"github.com/topk/topk/shared/internal/model/dimension"
	"github.com/topk/topk/shared/internal/model/erasure"
	"github.com/topk/topk/shared/internal/storage/meta"
)

// State is how far a delivery has come.
type State string

// The states.
const (
	Pending   State = "pending"
	Delivered State = "delivered"
	// Failed means that the last attempt has been made.
	Failed State = "failed"
)

// Firing is one message about one item or, in a flood, about many.
type Firing struct {
	// ID is the same on every attempt at delivery.
	ID    string    `json:"id"`
	Alert string    `json:"alert"`
	At    time.Time `json:"at"`
	// Test marks a sample from topk alerts test. It gets one attempt.
	Test bool `json:"test,omitempty"`

	Board      string            `json:"board"`
	Group      string            `json:"group,omitempty"`
	Dimensions map[string]string `json:"dimensions,omitempty"`
	Window     string            `json:"window"`
	// Over is nil for a breakout.
	Over *uint64 `json:"over,omitempty"`

	// Items are the first of the items that fired, best first.
	Items []Item `json:"items"`
	// Hashes has 8 bytes for every item that fired.
	Hashes []byte `json:"hashes,omitempty"`

	Delivery Delivery `json:"delivery"`

	// Number is the entry's place in the log, from 1.
	Number  uint64 `json:"-"`
	version uint64
}

// Item is an item as it stood when it last met the condition. The last three fields are for breakouts.
type Item struct {
	ItemID      string `json:"item_id"`
	MinCount    uint64 `json:"min_count"`
	ApproxCount uint64 `json:"approx_count"`
	// Estimate, Confidence and ChangedAt are as in the API's responses.
	Estimate   uint64     `json:"estimate,omitempty"`
	Confidence float64    `json:"confidence,omitempty"`
	ChangedAt  *time.Time `json:"changed_at,omitempty"`
	// From and To are the span that was counted. From is nil for all time.
	From          *time.Time `json:"from"`
	To            time.Time  `json:"to"`
	BaselineCount *uint64    `json:"baseline_count,omitempty"`
	Score         float64    `json:"score,omitempty"`
	Lift          float64    `json:"lift,omitempty"`
}

// Delivery is the state of a message.
type Delivery struct {
	State    State `json:"state"`
	Attempts int   `json:"attempts"`
	// Next is the earliest time for another attempt.
	Next time.Time `json:"next,omitzero"`
	// Error says why the last attempt failed. It holds no part of the webhook's URL.
	Error string `json:"error,omitempty"`
}

// Count is how many items fired.
func (f *Firing) Count() int { return max(len(f.Hashes)/8, len(f.Items)) }

func key(number uint64) meta.Key { return meta.Firings.At(fmt.Sprintf("%016x", number)) }

func decoded(stored meta.Stored[Firing], err error) (Firing, error) {
	f := stored.Value
	f.version = stored.Item.Version
	f.Number, _ = strconv.ParseUint(stored.Item.Sort, 16, 64) // Zero for an absent item.
	return f, err
}

// After yields the entries past a number, oldest first. An entry that cannot be decoded comes with its Number
// and an error, and the caller may go on. A failed read has no Number.
func After(ctx context.Context, st store.Store, number uint64) iter.Seq2[Firing, error] {
	return func(yield func(Firing, error) bool) {
		for stored, err := range meta.Scan[Firing](ctx, st, meta.Firings, key(number+1).Sort) {
			if !yield(decoded(stored, err)) {
				return
			}
		}
	}
}

// Last is the number of the newest entry, or zero if there is none.
func Last(ctx context.Context, st store.Store) (uint64, error) {
	page, err := st.Query(ctx, store.Range{Partition: meta.Firings.Name, Descending: true, Limit: 1, KeysOnly: true})
	if err != nil || len(page.Items) == 0 {
		return 0, err
	}
	return strconv.ParseUint(page.Items[0].Sort, 16, 64)
}

// Recent returns up to the last n entries, newest first. It leaves out any that cannot be decoded.
func Recent(ctx context.Context, st store.Store, n uint64) ([]Firing, error) {
	last, err := Last(ctx, st)
	if err != nil || last == 0 {
		return nil, err
	}
	var recent []Firing
	for f, err := range After(ctx, st, last-min(n, last)) {
		if err != nil && f.Number == 0 {
			return nil, err
		}
		if err == nil {
			recent = append(recent, f)
		}
	}
	slices.Reverse(recent)
	return recent, nil
}

// Get reads one entry. It returns store.ErrNotFound if there is none.
func Get(ctx context.Context, st store.Store, number uint64) (Firing, error) {
	stored, err := meta.Get[Firing](ctx, st, key(number))
	if err == nil && !stored.Found {
		err = store.ErrNotFound
	}
	return decoded(stored, err)
}

// Save appends a new entry under its Number, or replaces one that was read.
// It returns store.ErrConflict if another writer came first, or if a response was lost. Either way, read again.
func (f *Firing) Save(ctx context.Context, st store.Store) error {
	return meta.Swap(ctx, st, key(f.Number), f, &f.version)
}

// erasedText stands in a message for an erased item, group or value.
const erasedText = "(erased)"

// Erase removes the erased ids from every entry. A message that is still pending goes out without them.
func Erase(ctx context.Context, st store.Store, e *erasure.Erasure) error {
	for f, err := range After(ctx, st, 0) {
		for err == nil && f.erase(e) {
			if err = f.Save(ctx, st); errors.Is(err, store.ErrConflict) {
				f, err = Get(ctx, st, f.Number)
			}
		}
		if err != nil && !errors.Is(err, store.ErrNotFound) && !errors.Is(err, frame.ErrCorrupt) {
			return err
		}
	}
	return nil
}

func (f *Firing) erase(e *erasure.Erasure) (changed bool) {
	replace := func(text string, erased bool) string {
		if !erased || text == erasedText {
			return text
		}
		changed = true
		return erasedText
	}
	f.Group = replace(f.Group, e.HasValue(f.Board, erasure.Value{Name: dimension.Group, Value: f.Group}))
	for name, value := range f.Dimensions {
		f.Dimensions[name] = replace(value, e.HasValue(f.Board, erasure.Value{Name: name, Value: value}))
	}
	for i, item := range f.Items {
		f.Items[i].ItemID = replace(item.ItemID, e.HasItem(f.Board, item.ItemID))
	}
	for hash := range slices.Chunk(f.Hashes, 8) {
		if len(hash) == 8 && e.HasItemSum(f.Board, binary.LittleEndian.Uint64(hash)) {
			clear(hash)
			changed = true
		}
	}
	return changed
}

// Delete removes an entry. The newest must stay, since it holds the log's place.
func Delete(ctx context.Context, st store.Store, number uint64) error {
	return st.Delete(ctx, key(number).Key)
}
