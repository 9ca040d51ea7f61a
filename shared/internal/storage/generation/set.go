package generation

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/topk/topk/shared/internal/backend/store"
	"github.com/topk/topk/shared/internal/model/erasure"
	"github.com/topk/topk/shared/internal/storage/meta"
	"github.com/topk/topk/shared/settings"
)

// Set is every generation that consumers feed, and the one that readers use.
type Set struct {
	Live int          `json:"live"`
	All  []Generation `json:"all"`
	// LastID is the highest id ever given out. None is used twice, since running processes cache by id.
	LastID int `json:"last_id"`
	// ColumnarFrom is when ingest starts to write columnar records, in epoch milliseconds.
	// It is zero in a store of the first release, until a later ingest sets it.
	ColumnarFrom int64 `json:"columnar_from,omitempty"`
	// Changes hold for every generation, since the archive keeps rows as the rules of their time made them.
	Changes Changes `json:"changes,omitempty"`
	// Erasures are the recent ones, oldest first.
	Erasures []erasure.State `json:"erasures,omitempty"`
}

// ErrErasing puts off work that would read the archive, or change the generations, during an erasure.
var ErrErasing = errors.New("an erasure is unfinished; run topk erase to follow it, or to resume it, and then try again")

// Erasing reports whether an erasure is unfinished.
func (s Set) Erasing() bool { return len(s.Erasures) > 0 && !s.Erasures[len(s.Erasures)-1].Done() }

// CheckNotErasing may return ErrErasing.
func CheckNotErasing(ctx context.Context, st store.Store) error {
	stored, err := meta.Get[Set](ctx, st, meta.Generations)
	if stored.Value.Erasing() {
		return ErrErasing
	}
	return err
}

// Has reports whether the set has a generation at a revision.
func (s Set) Has(id, revision int) bool {
	g, found := s.Find(id)
	return found && g.Revision == revision
}

// Find returns the generation with an id.
func (s Set) Find(id int) (Generation, bool) {
	if i := slices.IndexFunc(s.All, func(g Generation) bool { return g.ID == id }); i >= 0 {
		return s.All[i], true
	}
	return Generation{}, false
}

// Current is the generation that readers use.
func (s Set) Current() Generation {
	g, _ := s.Find(s.Live)
	return g
}

// Add registers a new generation, laid out as the settings ask.
func (s *Set) Add(config settings.Settings, cut int64) Generation {
	s.LastID++
	g := From(config, s.LastID)
	g.Cut = cut
	s.All = append(s.All, g)
	return g
}

// Load reads the set. It returns store.ErrNotFound if nothing has run on the store yet.
func Load(ctx context.Context, st store.Store) (Set, error) {
	stored, err := meta.Get[Set](ctx, st, meta.Generations)
	if err != nil {
		return Set{}, err
	}
	return stored.Value, stored.Value.check()
}

func (s Set) check() error {
	if len(s.All) == 0 {
		return fmt.Errorf("read the generations: %w", store.ErrNotFound)
	}
	if _, ok := s.Find(s.Live); !ok {
		return fmt.Errorf("the live generation %d is not in the set", s.Live)
	}
	for _, g := range s.All {
		if g.Lanes < 1 || g.Shape.Validate() != nil {
			return fmt.Errorf("generation %d has %d lanes and shape %+v", g.ID, g.Lanes, g.Shape)
		}
	}
	return nil
}

// Ensure is Load, but starts a new store with generation 1.
func Ensure(ctx context.Context, st store.Store, config settings.Settings) (Set, error) {
	set, err := Load(ctx, st)
	if !errors.Is(err, store.ErrNotFound) {
		return set, err
	}
	set.Live = set.Add(config, 0).ID
	set.ColumnarFrom = 1
	if err := meta.PutIfNewer(ctx, st, meta.Generations.Item(set), 1); err != nil {
		return Set{}, err
	}
	return Load(ctx, st)
}

// Update changes the set atomically. Change may be called again, on a set that already holds the change.
func Update(ctx context.Context, st store.Store, change func(*Set) error) (Set, error) {
	return meta.Update(ctx, st, meta.Generations, func(set *Set) error {
		if err := set.check(); err != nil {
			return err
		}
		if err := change(set); err != nil {
			return err
		}
		return set.check()
	})
}
