package engine_test

import (
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"math/rand/v2"
	"net/url"
	"slices"
	"testing"
	"time"

	"github.com/topk/topk/shared/internal/backend/store"
	"github.com/topk/topk/shared/internal/backend/store/memstore"
	"github.com/topk/topk/shared/internal/base/fault"
	"github.com/topk/topk/shared/internal/base/metrics"
	"github.com/topk/topk/shared/internal/model/query"
	"github.com/topk/topk/shared/internal/model/rank"
	"github.com/topk/topk/shared/internal/model/series"
	"github.com/topk/topk/shared/internal/services/engine"
	"github.com/topk/topk/shared/internal/storage/counts"
	"github.com/topk/topk/shared/internal/storage/generation"
	"github.com/topk/topk/shared/internal/test/testkit"
	"github.com/topk/topk/shared/settings"
	"github.com/topk/topk/shared/sketch"
)

const minute, hour, day = 60, 3600, 86400

// event is some seconds older than the fixture's clock.
type event struct {
	item   string
	age    int64
	weight uint64
}

// fixture is a generation of one lane. Its clock starts at 12:00:09, the last second of a bucket.
type fixture struct {
	t          *testing.T
	store      store.Store
	generation generation.Generation
	cache      *counts.Cache
	now        int64
	entries    uint64
}

func newFixture(t *testing.T) *fixture {
	f := &fixture{t: t, store: memstore.New(), generation: generation.From(settings.Default(), 1)}
	f.generation.Lanes = 1
	f.cache = counts.NewCache(f.store, 64<<20)
	f.now = time.Date(2026, time.May, 7, 12, 0, 9, 0, time.UTC).Unix()
	return f
}

func (f *fixture) append(events ...event) {
	var entry counts.Entry
	for _, e := range events {
		p := counts.Part{Series: series.ItemsOf("default", ""), Bucket: f.generation.Retention().Home(f.now-e.age, f.now), Summary: new(sketch.Sketch)}
		p.Summary.(*sketch.Sketch).Add(e.item, e.weight)
		entry.Parts = append(entry.Parts, p)
	}
	f.entries++
	testkit.Must(f.t, counts.Open(f.store, f.generation, 0).Append(f.t.Context(), f.entries, entry.Encode(), time.Time{}))
}

func (f *fixture) compact() {
	c := counts.Compactor{
		Store: f.store, Metrics: metrics.Discard{}, Logger: slog.New(slog.DiscardHandler),
		Now: func() time.Time { return time.Unix(f.now, 0) }, MemoryBytes: 64 << 20,
	}
	testkit.Must(f.t, c.Compact(f.t.Context(), f.generation, 0, nil))
}

func (f *fixture) lanes() []*counts.Snapshot {
	lanes, err := f.cache.Snapshots(f.t.Context(), f.generation)
	testkit.Must(f.t, err)
	return lanes
}

func (f *fixture) plan(kind query.Kind, text string) engine.Plan {
	values, err := url.ParseQuery(text)
	testkit.Must(f.t, err)
	q, err := query.Parse(kind, values, settings.NewBoard())
	testkit.Must(f.t, err)
	return engine.NewPlan(q.Subject, settings.NewBoard(), f.generation, query.Clock{Now: f.now, Counted: f.now})
}

func (f *fixture) list(p engine.Plan, inputs *engine.Inputs) rank.List {
	f.t.Helper()
	list, err := p.Measure(f.t.Context(), f.lanes()[0], 100, inputs)
	testkit.Must(f.t, err)
	return list.List
}

func TestListsMatchAPlainMapFromTheLogAndFromBuckets(t *testing.T) {
	f := newFixture(t)
	random := rand.New(rand.NewPCG(1, 2))
	var events []event
	for i := range 1000 {
		oldest := []int64{2 * minute, 2 * hour, 3 * day, 500 * day}[i%4]
		events = append(events, event{fmt.Sprint(random.IntN(20)), random.Int64N(oldest), 1 + random.Uint64N(9)})
	}
	for batch := range slices.Chunk(events, 500) {
		f.compact()
		f.append(batch...)
	}
	for _, source := range []string{"the log and buckets", "buckets"} {
		// The long spans take several batches of buckets.
		for _, text := range []string{"window=1m", "window=1h", "window=2d", "window=450d", "window=all", "period=week&at=2026-05-01", "to=2026-05-06"} {
			p := f.plan(query.Top, text)
			want := map[string]uint64{}
			for _, e := range events {
				if at := f.now - e.age; at >= p.Span.From && at < p.Span.To {
					want[e.item] += e.weight
				}
			}
			list := f.list(p, new(engine.Inputs))
			got := map[string]uint64{}
			for _, c := range list.Items {
				got[c.ID] = c.Min
			}
			if len(want) == 0 || !maps.Equal(got, want) || list.Residual != 0 {
				t.Errorf("%s from %s: got %v with a residual of %d, want %v", text, source, got, list.Residual, want)
			}
		}
		f.compact()
	}
}

func TestTrendingScoresAreTheSameFromSharedInputs(t *testing.T) {
	f := newFixture(t)
	// The span is 11:59:00 to 12:00:10, and the baseline is the 70 seconds before.
	f.append(event{"a", 0, 20}, event{"a", 69, 30}, event{"a", 70, 4}, event{"a", 139, 6}, event{"a", 140, 1000}, event{"b", 5, 10})
	var shared engine.Inputs
	f.list(f.plan(query.Top, "window=1m"), &shared)
	want := []rank.Candidate{
		{Item: sketch.Item{ID: "a", Min: 50, Max: 50}, Baseline: 10, Score: 3},
		{Item: sketch.Item{ID: "b", Min: 10, Max: 10}, Score: 2},
	}
	for _, inputs := range []*engine.Inputs{{}, &shared} {
		if got := f.list(f.plan(query.Trending, "window=1m"), inputs); !slices.Equal(got.Items, want) || got.Total != 60 {
			t.Errorf("got %+v, want %+v", got, want)
		}
	}
}

func TestABaselineIsCompleteOnceTheBoardIsOlderThanIt(t *testing.T) {
	f := newFixture(t)
	for _, c := range []struct {
		age      int64
		complete bool
	}{{90 * minute, false}, {30 * day, false}, {3 * hour, true}} {
		f.append(event{"a", c.age, 1})
		plan := f.plan(query.Trending, "window=1h")
		if h := plan.Header(1, plan.Extent(f.lanes()), nil); h.BaselineComplete != c.complete {
			t.Errorf("with an event %d s old, the header is %+v", c.age, h)
		}
	}
}

func TestCountGivesEachStepItsOwnEvents(t *testing.T) {
	f := newFixture(t)
	if steps, err := f.plan(query.Count, "item_id=a&window=all&step=1h").Steps(f.lanes()); err != nil || steps != nil {
		t.Errorf("all time on an empty board has steps %v and error %v", steps, err)
	}
	f.append(event{"a", 0, 1}, event{"b", 0, 2}, event{"a", 2 * hour, 10}, event{"a", 150 * minute, 100}, event{"a", 4 * hour, 1000})
	p := f.plan(query.Count, "item_id=a&window=3h&step=1h")
	steps, err := p.Steps(f.lanes())
	testkit.Must(t, err)
	tallies, err := p.Count(t.Context(), f.lanes()[0], []string{p.ItemID}, steps...)
	testkit.Must(t, err)
	var got []string
	for _, tally := range tallies {
		got = append(got, fmt.Sprintf("%d..%d of %d", tally.Items[0].Min, tally.Items[0].Max, tally.Total))
	}
	if want := []string{"100..100 of 100", "10..10 of 10", "0..0 of 0", "1..1 of 3"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestOnlyBucketsThatMayHoldEventsCountTowardsTheLimit(t *testing.T) {
	f := newFixture(t)
	f.append(event{"a", 0, 1}, event{"a", 5000 * day, 1})
	if got := f.list(f.plan(query.Top, "window=5001d"), new(engine.Inputs)); got.Total != 2 {
		t.Errorf("two events 5,000 days apart gave %+v", got)
	}
	for age := int64(0); age < 5000*day; age += 7 * day {
		f.append(event{"a", age, 1})
	}
	_, listErr := f.plan(query.Top, "window=5001d").List(t.Context(), f.lanes(), 1)
	p := f.plan(query.Count, "item_id=a&window=5001d")
	_, countErr := p.Count(t.Context(), f.lanes()[0], []string{p.ItemID}, p.Span)
	for _, err := range []error{listErr, countErr} {
		if tooMany, ok := errors.AsType[*fault.Error](err); !ok || tooMany.Code != "too_many_buckets" {
			t.Errorf("an event every week: got %v", err)
		}
	}
}

func TestTheSignatureChangesWithTheCountsInTheSpanOrBaseline(t *testing.T) {
	f := newFixture(t)
	f.append(event{"a", 30, 1}, event{"a", day, 1})
	signatures := func() (both [2]engine.Signature) {
		for i, kind := range []query.Kind{query.Top, query.Trending} {
			var err error
			both[i], err = f.plan(kind, "window=1m").Signature(f.lanes()[0])
			testkit.Must(t, err)
		}
		return both
	}
	for _, c := range []struct {
		name          string
		change        func()
		top, trending bool
	}{
		{"an old event", func() { f.append(event{"a", hour, 1}) }, false, false},
		{"the window slides over empty buckets", func() { f.now += 10 }, false, false},
		{"an event in the baseline", func() { f.append(event{"a", 100, 1}) }, false, true},
		{"an event in the span", func() { f.append(event{"a", 0, 1}) }, true, true},
		{"an event leaves the span", func() { f.now += 40 }, true, true},
	} {
		before := signatures()
		c.change()
		after := signatures()
		if top, trending := before[0] != after[0], before[1] != after[1]; top != c.top || trending != c.trending {
			t.Errorf("%s: top changed: %t, trending changed: %t", c.name, top, trending)
		}
	}
}
