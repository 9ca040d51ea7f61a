package counts

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/topk/topk/shared/internal/backend/store"
	"github.com/topk/topk/shared/internal/model/dimension"
	"github.com/topk/topk/shared/internal/model/erasure"
	"github.com/topk/topk/shared/internal/storage/generation"
	"github.com/topk/topk/shared/internal/storage/meta"
)

// namesPerItem keeps an item of the longest names within the store's limit.
const namesPerItem = 1000

// Groups decides which of a board's groups are counted: the first to arrive, up to a limit.
// The values of each combination of dimensions are groups of their own, under the same limit.
// The names are an append-only list, so all consumers agree, and a group is counted from its first event or not at all.
// It caches the names that it has read, and is safe for concurrent use.
type Groups struct {
	store  store.Store
	boards sync.Map // meta.Partition to *groupNames
}

type groupNames struct {
	mu    sync.Mutex
	known map[string]bool
	// count includes the erased names, each of which keeps its place in the list.
	count, revision int
	// read is when Known last looked for new names.
	read time.Time
}

// Names identifies one list of names.
type Names struct {
	Board       string
	Combination dimension.Combination
}

func (n Names) partition(g generation.Generation) meta.Partition {
	return g.Keys().GroupNames(n.Board, n.Combination)
}

// lock returns the cached names, which the caller unlocks.
func (r *Groups) lock(partition meta.Partition, revision int) *groupNames {
	cached, found := r.boards.Load(partition)
	if !found {
		cached, _ = r.boards.LoadOrStore(partition, &groupNames{known: map[string]bool{}})
	}
	n := cached.(*groupNames)
	n.mu.Lock()
	if revision > n.revision {
		clear(n.known)
		n.count = 0
		n.revision = revision
		n.read = time.Time{}
	}
	return n
}

// NewGroups does no I/O.
func NewGroups(st store.Store) *Groups { return &Groups{store: st} }

// nextSortKey is the number of names so far. An item's version is the number with its own.
func (n *groupNames) nextSortKey() string { return fmt.Sprintf("%08d", n.count) }

// Admit registers distinct groups, in order, while the board has fewer than limit. It returns those left out.
func (r *Groups) Admit(ctx context.Context, g generation.Generation, names Names, groups []string, limit int) ([]string, error) {
	partition := names.partition(g)
	n := r.lock(partition, g.Revision)
	defer n.mu.Unlock()
	missing := slices.Clone(groups)
	for {
		missing = n.unknown(missing)
		if len(missing) == 0 {
			return nil, nil
		}
		if err := n.readNew(ctx, r.store, partition); err != nil {
			return nil, err
		}
		missing = n.unknown(missing)
		admitted := min(limit-n.count, len(missing), namesPerItem)
		if admitted <= 0 {
			return missing, nil
		}
		item := partition.At(n.nextSortKey()).Item(missing[:admitted])
		item.Version = uint64(n.count + admitted)
		if err := meta.TryPut(ctx, r.store, item, store.IfAbsent()); err != nil {
			return nil, err
		}
	}
}

func (n *groupNames) unknown(groups []string) []string {
	return slices.DeleteFunc(groups, func(group string) bool { return n.known[group] })
}

func (n *groupNames) readNew(ctx context.Context, st store.Store, partition meta.Partition) error {
	for stored, err := range meta.Scan[[]string](ctx, st, partition, n.nextSortKey()) {
		if err != nil {
			return err
		}
		for _, group := range stored.Value {
			n.known[group] = true
		}
		n.count += len(stored.Value)
	}
	return nil
}

// Known reports whether a group was admitted, and how many were. For a group that it does not know, it reads the new
// names unless it has done so within maxAge.
func (r *Groups) Known(ctx context.Context, g generation.Generation, names Names, group string, now time.Time, maxAge time.Duration) (known bool, count int, err error) {
	partition := names.partition(g)
	n := r.lock(partition, g.Revision)
	defer n.mu.Unlock()
	if !n.known[group] && now.Sub(n.read).Abs() >= maxAge {
		if err := n.readNew(ctx, r.store, partition); err != nil {
			return false, 0, err
		}
		n.read = now
	}
	return n.known[group], n.count, nil
}

// Count is how many groups a board has. It reads one item.
func (r *Groups) Count(ctx context.Context, g generation.Generation, names Names) (int, error) {
	last, err := r.store.Query(ctx, store.Range{Partition: names.partition(g).Name, Descending: true, Limit: 1, KeysOnly: true})
	if err != nil {
		return 0, fmt.Errorf("count the groups of %s: %w", names.Board, err)
	}
	if len(last.Items) == 0 {
		return 0, nil
	}
	return int(last.Items[0].Version), nil
}

// EraseGroups blanks the erased names in a generation's lists.
func EraseGroups(ctx context.Context, st store.Store, g generation.Generation, e *erasure.Erasure) error {
	found, err := findBoards(ctx, st, g)
	if err != nil {
		return err
	}
	for board, combinations := range found {
		for _, c := range combinations {
			isErased := func(key string) bool {
				return key != "" && e.HasSegment(board, dimension.Segment{Combination: c, Key: key})
			}
			if err := blankNames(ctx, st, Names{board, c}.partition(g), isErased); err != nil {
				return err
			}
		}
	}
	return nil
}

func blankNames(ctx context.Context, st store.Store, partition meta.Partition, isErased func(string) bool) error {
	for stored, err := range meta.Scan[[]string](ctx, st, partition, "") {
		if err != nil {
			return err
		}
		if !slices.ContainsFunc(stored.Value, isErased) {
			continue
		}
		for i, name := range stored.Value {
			if isErased(name) {
				stored.Value[i] = ""
			}
		}
		stored.Item.Value = partition.Format.SealJSON(stored.Value)
		if err := meta.Put(ctx, st, stored.Item, store.Always()); err != nil {
			return err
		}
	}
	return nil
}
