package counts

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/topk/topk/shared/internal/backend/store"
	"github.com/topk/topk/shared/internal/backend/store/memstore"
	"github.com/topk/topk/shared/internal/model/series"
	"github.com/topk/topk/shared/internal/model/window"
	"github.com/topk/topk/shared/internal/storage/generation"
	"github.com/topk/topk/shared/internal/storage/meta"
	"github.com/topk/topk/shared/settings"
	"github.com/topk/topk/shared/sketch"
)

// crashing fails some writes and deletes, before or after they apply, and counts the bytes of those that apply.
type crashing struct {
	store.Store
	// mu orders the pages of a segment, which are written at once.
	mu      sync.Mutex
	random  *rand.Rand
	chance  float64
	written int
}

var errCrash = errors.New("crash")

func (s *crashing) maybe(do func() error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.random.Float64() < s.chance {
		return errCrash
	}
	if err := do(); err != nil || s.random.Float64() >= s.chance {
		return err
	}
	return errCrash
}

func (s *crashing) Put(ctx context.Context, it store.Item, when store.Condition) error {
	return s.maybe(func() error { s.written += it.Size(); return s.Store.Put(ctx, it, when) })
}

func (s *crashing) Delete(ctx context.Context, key store.Key) error {
	return s.maybe(func() error { return s.Store.Delete(ctx, key) })
}

var groups = bucketID{Family: series.Family{Board: "b", Kind: series.Kind{Scope: series.Keyed}}, Bucket: window.Bucket{Tier: window.AllTime}}

// fill adds a batch for each of 400 random groups at each entry, and returns each group's total.
func fill(t *testing.T, st *crashing, lane Lane, entries int) map[string]uint64 {
	totals := map[string]uint64{}
	for lastEntry := range uint64(entries) {
		var deltas []*delta
		for range 400 {
			d := newDelta(lastEntry+1, series.ItemsOf("b", fmt.Sprint("group-", st.random.IntN(3000))), groups.Bucket, new(sketch.Sketch))
			d.summary.(*sketch.Sketch).Add(fmt.Sprint(st.random.Uint64()), 3)
			deltas = append(deltas, &d)
			totals[d.series.Key] += 3
		}
		err := errCrash
		for errors.Is(err, errCrash) {
			err = lane.add(t.Context(), groups, lastEntry+1, deltas, policy{})
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	return totals
}

func TestCrashesLoseNoCountAndLeaveNoPage(t *testing.T) {
	st := &crashing{Store: memstore.New(), random: rand.New(rand.NewPCG(1, 1)), chance: 0.04}
	lane := Open(st, generation.From(settings.Default(), 1), 0)
	totals := fill(t, st, lane, 80)
	manifests, err := lane.readManifests(t.Context(), groups)
	if err != nil {
		t.Fatal(err)
	}
	pages := map[store.Key]page{}
	for group, want := range totals {
		holders := []page{manifests[0].inline}
		for _, name := range manifests[0].pagesOf(lane.manifestKey(groups), group) {
			if _, read := pages[name]; !read {
				read, err := lane.readPages(t.Context(), name)
				if err != nil {
					t.Fatal(err)
				}
				pages[name] = read[0]
			}
			holders = append(holders, pages[name])
		}
		for _, p := range holders {
			sketches, err := p.summaries(groups.Kind, group)
			if err != nil {
				t.Fatal(err)
			}
			for _, s := range sketches {
				want -= s.Total()
			}
		}
		if want != 0 {
			t.Fatalf("%s is off by %d", group, int64(want))
		}
	}
	stored, stripes := 0, map[int]bool{}
	for stripe := range maxStripes {
		for item, err := range store.Scan(t.Context(), st, store.Range{Partition: meta.Pages(lane.manifestKey(groups), stripe).Name}) {
			if _, live := pages[item.Key]; err != nil || !live {
				t.Fatalf("%s is stored and not in use: %v", item.Key, err)
			}
			stored++
			stripes[stripe] = true
		}
	}
	if stored < 10 || stored != len(pages) || len(stripes) < 2 {
		t.Errorf("%d pages are stored in %d stripes, and %d are in use", stored, len(stripes), len(pages))
	}
}

func TestAWriteCostsWhatChanged(t *testing.T) {
	written := func(entries int) int {
		st := &crashing{Store: memstore.New(), random: rand.New(rand.NewPCG(1, 1))}
		fill(t, st, Open(st, generation.From(settings.Default(), 1), 0), entries)
		return st.written / entries
	}
	// Rewriting the whole bucket would cost eight times as much at each entry.
	if short, long := written(20), written(160); long > 2*short {
		t.Errorf("an entry costs %d bytes in a young bucket and %d in an old one", short, long)
	}
}

func TestLargeMergesTakeTurns(t *testing.T) {
	lane := Open(memstore.New(), generation.From(settings.Default(), 1), 0)
	buckets := []bucketID{groups, {groups.Family, window.Bucket{Tier: window.Days}}}
	var deltas []*delta
	for group := range 150 {
		s, _ := sketch.New((series.Kind{Scope: series.Keyed}).Shape(sketch.DefaultShape()))
		for item := range 10 {
			s.Add(fmt.Sprint(item, strings.Repeat("-", 1000)), 1)
		}
		deltas = append(deltas, new(newDelta(0, series.Series{Family: groups.Family, Key: fmt.Sprint(group)}, groups.Bucket, s)))
	}
	var segments []string
	for entry := range uint64(5) {
		for i := range deltas {
			deltas[i].entry = entry + 1
		}
		step := policy{largeMerge: new(atomic.Bool)}
		err := errors.Join(lane.add(t.Context(), buckets[0], entry+1, deltas, step), lane.add(t.Context(), buckets[1], entry+1, deltas, step))
		manifests, readErr := lane.readManifests(t.Context(), buckets...)
		if err := errors.Join(err, readErr); err != nil {
			t.Fatal(err)
		}
		segments = append(segments, fmt.Sprint(len(manifests[0].segments), len(manifests[1].segments)))
	}
	if got := strings.Join(segments, ", "); got != "1 1, 2 2, 3 3, 1 4, 2 1" {
		t.Errorf("after each step, the buckets have %s segments", got)
	}
}
