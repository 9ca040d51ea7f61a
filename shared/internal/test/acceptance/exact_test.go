package acceptance

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/topk/topk/shared/internal/app/service"
	"github.com/topk/topk/shared/internal/backend/store"
	"github.com/topk/topk/shared/internal/test/testkit"
	"github.com/topk/topk/shared/internal/test/testkit/harness"
)

// The lists of a large exact board are updated from what changed. They must equal a plain count all the same.
func TestALargeExactBoardStaysExactAsItsWindowsMove(t *testing.T) {
	type sale struct {
		item   string
		at     time.Time
		weight int
	}
	for name, board := range map[string]string{"ratio": "returns: true", "breakout": "trending: {method: breakout}"} {
		t.Run(name, func(t *testing.T) {
			const items = 8000
			h := harness.New(t, "lanes: 1\nboards: {default: {exact: true, windows: [5m, all], "+board+"}, other: {}}")
			random := rand.New(rand.NewPCG(1, 2))
			var sales []sale
			sell := func(n, heaviest int, within time.Duration) {
				var body strings.Builder
				for range n {
					s := sale{fmt.Sprint("item-", random.IntN(items)), ago(h, time.Duration(random.Int64N(int64(within)))), 1 + random.IntN(heaviest)}
					if name == "ratio" && random.IntN(8) == 0 {
						s.weight = -s.weight
					}
					sales = append(sales, s)
					fmt.Fprintf(&body, `{"item_id":%q,"timestamp":%d,"weight":%d}`, s.item, s.at.UnixMilli(), s.weight)
				}
				send(t, h, "", body.String())
			}
			sell(5*items, 3, 10*time.Minute)
			h.Step()
			for round := range 45 {
				h.Advance(time.Duration(1+random.IntN(15)) * time.Second)
				sell(1+random.IntN(40), 12, 6*time.Minute)
				h.Send(event{Board: "other", Item: "a"})
				if round%4 == 0 {
					// The aggregator then finds the entries only in the store.
					testkit.Must(t, h.Drain(t.Context()))
					h.Compact()
				} else {
					h.Step()
				}
				for _, window := range []string{"5m", "all"} {
					list := h.Top("k=1000&window=" + window)
					net := map[string]int{}
					for _, s := range sales {
						if list.From == nil || !s.at.Before(*list.From) {
							net[s.item] += s.weight
						}
					}
					truth := map[string]uint64{}
					for item, count := range net {
						truth[item] = uint64(max(count, 0))
					}
					wantExactItems(t, list, truth, 1000)
				}
				// No list is precomputed for a parameter that differs from the board's.
				computed := h.Trending("k=1000&window=5m&floor=9")
				published := h.Trending("k=1000&window=5m")
				var want, got []string
				for _, item := range computed.Items {
					if item.MinCount >= 10 {
						want = append(want, fmt.Sprint(item.ItemID, item.MinCount, item.Score))
					}
				}
				for _, item := range published.Items {
					got = append(got, fmt.Sprint(item.ItemID, item.MinCount, item.Score))
				}
				if diff := cmp.Diff(want, got); diff != "" || published.Total != computed.Total || round == 44 && len(got) == 0 {
					t.Fatalf("round %d: %d items, totals %d and %d:\n%s", round, len(got), published.Total, computed.Total, diff)
				}
			}
		})
	}
}

type pageCounter struct {
	store.Store
	pages *atomic.Int64
}

func (s pageCounter) GetMany(ctx context.Context, keys []store.Key) (map[store.Key]store.Item, error) {
	for _, key := range keys {
		if strings.Contains(key.Partition, "/i4/") {
			s.pages.Add(1)
		}
	}
	return s.Store.GetMany(ctx, keys)
}

func TestAFewEventsReadFewPagesOfALargeExactBoard(t *testing.T) {
	var pages atomic.Int64
	h := harness.New(t, "lanes: 2\nboards: {default: {exact: true, windows: [all]}}", func(d *service.Deps) {
		d.Store = pageCounter{d.Store, &pages}
		// The board does not fit the cache.
		d.Timing.MemoryBytes = 4 << 20
	})
	h.Send(oneOffs("item-", 200_000, event{})...)
	h.Step()
	h.Compact()
	h.Send(oneOffs("first", 10, event{})...)
	h.Step()
	if all := pages.Swap(0); all < 15 {
		t.Fatalf("the board has only %d pages", all)
	}
	h.Send(event{Item: "item-123456", Weight: 2}, event{Item: "new", Weight: 2})
	h.Step()
	wantTop(t, h, "window=all&k=3", "item-123456=3 new=2 first000000=1")
	if got := h.Count("window=all&item_id=item-123456"); got.MinCount != 3 || got.Total != 200_014 || pages.Load() > 2 {
		t.Errorf("got %+v, after reading %d pages", got, pages.Load())
	}
}

// stalledPages holds each read of a page until its context ends.
type stalledPages struct {
	store.Store
	on *atomic.Bool
}

func (s stalledPages) GetMany(ctx context.Context, keys []store.Key) (map[store.Key]store.Item, error) {
	if s.on.Load() && strings.Contains(keys[0].Partition, "/i4/") {
		<-ctx.Done()
	}
	return s.Store.GetMany(ctx, keys)
}

func TestASlowExactBoardHoldsUpNoOther(t *testing.T) {
	const config = "lanes: 1\nboards: {default: {exact: true, windows: [all]}, other: {windows: [all]}}"
	var stalled atomic.Bool
	h := harness.New(t, config, func(d *service.Deps) { d.Store = stalledPages{d.Store, &stalled} })
	h.Send(oneOffs("item-", 10_000, event{})...)
	h.Step()
	h.Compact()
	h.Restart(config)
	stalled.Store(true)
	// A reload, like a start, publishes before it returns.
	testkit.Must(t, h.Reload(config))
	ctx, stop := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() { _ = h.Run(ctx) })
	defer running.Wait()
	defer stop()
	for want := range uint64(3) {
		h.Send(event{Board: "other", Item: "a"})
		for deadline := time.Now().Add(time.Minute); h.Top("board=other&window=all").Total <= want; time.Sleep(20 * time.Millisecond) {
			if time.Now().After(deadline) {
				t.Fatal("the other board is not published")
			}
		}
	}
}
