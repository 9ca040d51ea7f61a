package aggregator

import (
	"testing"
	"time"

	"github.com/topk/topk/shared/internal/backend/cache/memcache"
	"github.com/topk/topk/shared/internal/backend/store/memstore"
	"github.com/topk/topk/shared/internal/storage/counts"
	"github.com/topk/topk/shared/internal/storage/generation"
	"github.com/topk/topk/shared/internal/test/testkit"
	"github.com/topk/topk/shared/settings"
)

// A dropped lane that stayed due would make every Compact read the store.
func TestOnlyKeptGenerationsStayDue(t *testing.T) {
	a := New(Config{Counts: counts.NewCache(memstore.New(), 1<<20)})
	old, next := generation.Generation{ID: 1}, generation.Generation{ID: 2}
	a.lane(old, 0).due = true
	a.retain(generation.Set{Live: 2, All: []generation.Generation{old, next}})
	if !a.anyDue() {
		t.Error("a kept generation's compaction was forgotten")
	}
	a.retain(generation.Set{Live: 2, All: []generation.Generation{next}})
	if a.anyDue() {
		t.Error("a dropped generation is still due a compaction")
	}
}

func TestOneInstanceOfASliceCompactsAtATime(t *testing.T) {
	now := time.Now()
	items, shared := memstore.New(), memcache.New()
	instance := func(index int) *Aggregator {
		a := New(Config{
			Settings: settings.Default(), Store: items, Cache: shared, Compactor: counts.Compactor{Store: items},
			Now: func() time.Time { return now }, Interval: 10 * time.Second,
		})
		a.slice = generation.Slice{Index: index, Count: 2}
		return a
	}
	compacts := func(a *Aggregator) bool {
		a.lane(generation.Generation{ID: 1}, a.slice.Index).due = true
		testkit.Must(t, a.Compact(t.Context()))
		return !a.anyDue()
	}
	release, _ := instance(0).takeLease(t.Context())
	if compacts(instance(0)) || !compacts(instance(1)) {
		t.Error("a lease must hold back its own slice, and no other")
	}
	release()
	for range 2 {
		if !compacts(instance(0)) {
			t.Error("a lease was not released")
		}
	}
	instance(0).takeLease(t.Context())
	now = now.Add(61 * time.Second)
	if !compacts(instance(0)) {
		t.Error("the lease of an instance that crashed did not end")
	}
}
