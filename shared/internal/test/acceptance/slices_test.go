package acceptance

import (
	"errors"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/topk/topk/shared/client"
	"github.com/topk/topk/shared/internal/app/service"
	"github.com/topk/topk/shared/internal/backend/cache"
	"github.com/topk/topk/shared/internal/base/metrics"
	"github.com/topk/topk/shared/internal/services/aggregator"
	"github.com/topk/topk/shared/internal/storage/firings"
	"github.com/topk/topk/shared/internal/storage/generation"
	"github.com/topk/topk/shared/internal/storage/progress"
	"github.com/topk/topk/shared/internal/test/testkit"
	"github.com/topk/topk/shared/internal/test/testkit/harness"
	"github.com/topk/topk/shared/settings"
)

// sliced is a pipeline whose ticks are run by several aggregators, each a process of its own.
type sliced struct {
	*harness.Harness
	t           *testing.T
	cache       cache.Cache
	aggregators []*aggregator.Aggregator
	heartbeats  int
}

func newSliced(t *testing.T, settingsYAML string, adjust ...func(*service.Deps)) *sliced {
	s := &sliced{t: t}
	s.Harness = harness.New(t, settingsYAML, append(adjust, func(d *service.Deps) { s.cache = d.Cache })...)
	for range 4 {
		s.aggregators = append(s.aggregators, s.newAggregator(s.Service().Settings))
	}
	return s
}

func (s *sliced) newAggregator(running settings.Settings) *aggregator.Aggregator {
	config := s.Service().Config
	config.Settings, config.Metrics = running, s
	return service.NewProcess(config).NewAggregator(s.cache)
}

func (s *sliced) Record(name metrics.Name, _ float64) {
	if name == metrics.TickAge {
		s.heartbeats++
	}
}

// next counts what was sent, and returns the time of the next tick.
func (s *sliced) next() time.Time {
	testkit.Must(s.t, s.Drain(s.t.Context()))
	s.Advance(time.Second)
	return s.Now()
}

func (s *sliced) run(due time.Time, count int, indexes ...int) {
	s.t.Helper()
	for _, i := range indexes {
		testkit.Must(s.t, s.aggregators[i].TickSlice(s.t.Context(), generation.Slice{Index: i, Count: count}, due))
	}
}

func (s *sliced) wantTotal(total uint64, generated time.Time, stale bool) {
	s.t.Helper()
	if l := s.Top("window=all"); l.Total != total || !l.Generated.Equal(generated) || l.Stale != stale {
		s.t.Errorf("got %+v; want a total of %d from %v, and stale to be %v", l.Answer, total, generated, stale)
	}
}

func TestSlicesPublishWhatOneAggregatorDoes(t *testing.T) {
	const config = "lanes: 8\nboards: {default: {windows: [1h, all], trending: {method: breakout}}, plain: {windows: [1h]}}"
	s := newSliced(t, config)
	// The noise is far above Poisson's, so a score shows whether it was pooled over every lane.
	sendHours(s.Harness, 2, 2, "", func(item, hoursAgo int) float64 {
		return []float64{1, 1.4}[(item+hoursAgo)%2] * []float64{9, 1}[min(item%100+hoursAgo, 1)]
	})
	s.Send(oneOffs("old", 50, event{Board: "plain", Time: ago(s.Harness, 3*time.Hour)})...)
	s.Send(oneOffs("new", 50, event{Board: "plain", Weight: 20})...)
	lists := func() []any {
		return []any{s.Top("window=1h&k=1000"), s.Top("window=all&k=1000"), s.Trending("window=1h&k=1000"), s.Trending("board=plain&window=1h")}
	}
	for _, order := range [][]int{{1, 0}, {0, 2, 1}, {3, 2, 1, 0}} {
		s.Send(event{Item: "item-7", Weight: 300})
		// It counts in every lane, or an aggregator would keep some scores from a second ago.
		s.Send(oneOffs("new", 100, event{})...)
		s.Send(oneOffs("new", 100, event{Board: "plain"})...)
		s.Advance(time.Second)
		s.Step()
		want := lists()
		// A millisecond later, windows and response times are the same.
		s.Advance(time.Millisecond)
		s.run(s.Now(), len(order), order...)
		if state, err := progress.Published(t.Context(), s.cache); err != nil || state.Tick != s.Now().UnixMilli() {
			t.Fatalf("the slices did not finish the tick: %+v, %v", state, err)
		}
		if diff := cmp.Diff(want, lists()); diff != "" || len(want[2].(client.TrendList).Items) < 3 {
			t.Errorf("%d slices, %+v:\n%s", len(order), want[2], diff)
		}
	}
}

func TestAListHasEveryLaneFromOneTick(t *testing.T) {
	s := newSliced(t, "lanes: 4")
	s.Send(oneOffs("a", 100, event{})...)
	first := s.next()
	s.run(first, 2, 0, 1)
	s.wantTotal(100, first, false)

	// One slice runs two ticks ahead of the other.
	s.Send(oneOffs("b", 100, event{})...)
	second := s.next()
	s.run(second, 2, 0)
	s.run(s.next(), 2, 0)
	s.wantTotal(100, first, false)
	s.run(second, 2, 1)
	s.wantTotal(200, second, false)

	// It then stops, and the other goes on.
	s.Send(oneOffs("c", 100, event{})...)
	heartbeats := s.heartbeats
	for range 6 {
		s.run(s.next(), 2, 0)
	}
	s.wantTotal(200, second, true)
	wantWarning(t, s.Harness, "The aggregator last ran")
	if s.heartbeats != heartbeats {
		t.Error("an incomplete tick sent a heartbeat")
	}
	last := s.next()
	s.run(last, 2, 1, 0)
	s.wantTotal(300, last, false)
	if s.heartbeats != heartbeats+1 {
		t.Errorf("the complete tick sent %d heartbeats", s.heartbeats-heartbeats)
	}
}

func TestSlicesWithOtherSettingsDoNotJoinThatBoard(t *testing.T) {
	s := newSliced(t, "boards: {default: {}, other: {}}")
	s.Send(event{Item: "a"}, event{Item: "a", Board: "other"})
	first := s.next()
	s.run(first, 2, 0, 1)
	changed, err := settings.Parse([]byte("boards: {default: {trending: {floor: 1}}, other: {}}"))
	testkit.Must(t, err)
	s.aggregators[1] = s.newAggregator(changed)
	second := s.next()
	s.run(second, 2, 0, 1)
	s.wantTotal(1, first, false)
	if l := s.Top("board=other&window=all"); !l.Generated.Equal(second) {
		t.Errorf("the unchanged board is from %v", l.Generated)
	}
}

func TestWithTheCacheDownTheLastCompleteListIsStale(t *testing.T) {
	var off switches
	s := newSliced(t, "", off.install)
	s.Send(oneOffs("a", 100, event{})...)
	first := s.next()
	s.run(first, 2, 0, 1)
	off.cacheDown.Store(true)
	s.Send(oneOffs("b", 100, event{})...)
	s.Advance(time.Minute)
	for i := range 2 {
		if err := s.aggregators[i].TickSlice(t.Context(), generation.Slice{Index: i, Count: 2}, s.Now()); !errors.Is(err, errDown) {
			t.Errorf("slice %d: got %v", i, err)
		}
	}
	s.wantTotal(100, first, true)
}

func TestAlertsFireOnceOnJoinedLists(t *testing.T) {
	s := newSliced(t, "alerts: {busy: {window: 1h, over: 5}, local: {group: de, window: 1h, over: 5}}")
	s.Send(event{Item: "a", Group: "de", Weight: 9})
	for _, order := range [][]int{{0, 1, 2}, {2, 1, 0}, {0, 2, 1}} {
		s.run(s.next(), 3, order...)
	}
	if log, err := firings.Recent(t.Context(), s.Store(), 10); err != nil || len(log) != 2 || log[0].Alert == log[1].Alert {
		t.Errorf("got %+v, %v", log, err)
	}
}
