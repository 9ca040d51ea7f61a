package sim

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/topk/topk/shared/internal/app/service"
	"github.com/topk/topk/shared/internal/backend/store"
	"github.com/topk/topk/shared/internal/backend/store/memstore"
	"github.com/topk/topk/shared/internal/backend/stream"
	"github.com/topk/topk/shared/internal/model/query"
	"github.com/topk/topk/shared/internal/model/row"
	"github.com/topk/topk/shared/internal/services/consumer"
	"github.com/topk/topk/shared/internal/services/engine"
	"github.com/topk/topk/shared/internal/storage/counts"
	"github.com/topk/topk/shared/internal/storage/generation"
	"github.com/topk/topk/shared/internal/storage/progress"
	"github.com/topk/topk/shared/internal/test/testkit/harness"
	"github.com/topk/topk/shared/settings"
)

// These are faults that seeds found, each reduced to its shortest sequence, since a seed's run changes with the code.

const oneLane = "{lanes: 1, boards: {default: {windows: [all]}}}"

// hooked calls a function after each read of the store, which may turn it into a failure.
type hooked struct {
	store.Store
	after func(partition string) error
}

func withHook(after func(partition string) error) func(*service.Deps) {
	return func(d *service.Deps) { d.Store = hooked{d.Store, after} }
}

func (h hooked) Get(ctx context.Context, key store.Key) (store.Item, error) {
	item, err := h.Store.Get(ctx, key)
	if failure := h.after(key.Partition); failure != nil {
		return store.Item{}, failure
	}
	return item, err
}

func (h hooked) Query(ctx context.Context, r store.Range) (store.Page, error) {
	page, err := h.Store.Query(ctx, r)
	if failure := h.after(r.Partition); failure != nil {
		return store.Page{}, failure
	}
	return page, err
}

func TestAResponseIsDatedBeforeAReadThatHangs(t *testing.T) {
	var h *harness.Harness
	h = harness.New(t, oneLane, withHook(func(partition string) error {
		if strings.Contains(partition, "/log/") {
			h.Advance(time.Minute)
		}
		return nil
	}))
	began := h.Now()
	h.Step()
	if published := h.Top("window=all"); !published.Generated.Equal(began) || !published.Stale {
		t.Errorf("a tick that read the log at %v gave %+v", began, published.Answer)
	}
	began = h.Now()
	if computed := h.Top("window=5m"); !computed.Generated.Equal(began) {
		t.Errorf("a reader that read the log at %v gave %+v", began, computed.Answer)
	}
}

func TestAWindowThatWasOnlyEverComputedOutlivesTheStore(t *testing.T) {
	var down atomic.Bool
	h := harness.New(t, oneLane, withHook(func(string) error {
		if down.Load() {
			return errDown
		}
		return nil
	}))
	h.Send(harness.Event{Item: "a"})
	if err := h.Drain(t.Context()); err != nil {
		t.Fatal(err)
	}
	h.Top("window=all")
	down.Store(true)
	if list := h.Top("window=all"); list.Total != 1 || !list.Stale {
		t.Errorf("got %+v", list)
	}
}

func TestAListOfAHalfBuiltGenerationIsNeverServed(t *testing.T) {
	h := harness.New(t, oneLane)
	update := func(change func(*generation.Set)) {
		if _, err := generation.Update(t.Context(), h.Store(), func(set *generation.Set) error { change(set); return nil }); err != nil {
			t.Fatal(err)
		}
	}
	h.Send(harness.Event{Item: "a"})
	h.Step()
	h.Top("window=all")
	var next generation.Generation
	update(func(set *generation.Set) { next = set.Add(settings.Default(), h.Now().UnixMilli()+1) })
	h.Advance(time.Minute)
	h.Step()
	replayed := consumer.Rows{Delivery: stream.Delivery{Sequence: "1", Arrived: h.Now()}, Rows: []row.Row{{Board: "default", Item: "a", Weight: 1}}}
	if err := h.Service().Consumer.FeedRows(t.Context(), next, "replay-0", []consumer.Rows{replayed}); err != nil {
		t.Fatal(err)
	}
	update(func(set *generation.Set) { set.Live = next.ID })
	if list := h.Top("window=all"); list.Total != 1 || list.Stale {
		t.Errorf("before the next tick, the list is %+v", list)
	}
}

func TestAWritePositionFromAnEarlierStreamIsNoBacklog(t *testing.T) {
	st, then, now := memstore.New(), harness.Start, harness.Start.Add(time.Hour)
	reporter := progress.NewReporter(st, 0, func() time.Time { return then }, slog.New(slog.DiscardHandler))
	reporter.Wrote(t.Context(), []stream.Result{{Shard: "shard-0", Sequence: "5000"}})
	written, err := progress.ReadWritten(t.Context(), st, now)
	counted := counts.Position{Checkpoints: counts.Checkpoints{"shard-0": {Sequence: "7", Arrived: now.UnixMilli()}}}
	if state := (progress.State{}).Next(now, written, 0, []counts.Position{counted}); err != nil || len(state.Behind) > 0 {
		t.Errorf("got %+v (%v)", state, err)
	}
}

func TestASlowReadCountsNothingFromPastItsSpan(t *testing.T) {
	h, ctx := harness.New(t, oneLane), t.Context()
	countOne := func() {
		h.Send(harness.Event{Item: "a"})
		h.Step()
		h.Compact()
	}
	countOne()
	set, setErr := generation.Load(ctx, h.Store())
	lanes, laneErr := counts.NewCache(h.Store(), 1<<20).Snapshots(ctx, set.Current())
	if err := errors.Join(setErr, laneErr); err != nil {
		t.Fatal(err)
	}
	subject := query.Subject{Kind: query.Top, Board: "default", ItemID: "a", When: query.When{Duration: 3 * 86400}}
	plan := engine.NewPlan(subject, settings.NewBoard(), set.Current(), query.Clock{Now: h.Now().Unix(), Counted: h.Now().Unix()})
	h.Advance(time.Minute)
	countOne()
	if list, err := plan.List(ctx, lanes, 10); err != nil || list.Total != 1 {
		t.Errorf("the list is %+v (%v)", list, err)
	}
	if tallies, err := plan.Count(ctx, lanes[0], []string{plan.ItemID}, plan.Span); err != nil || tallies[0].Items[0].Max != 1 {
		t.Errorf("the count is %+v (%v)", tallies, err)
	}
}
