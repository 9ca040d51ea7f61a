package replay_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/topk/topk/shared/client"
	"github.com/topk/topk/shared/internal/app/service"
	"github.com/topk/topk/shared/internal/backend/store"
	"github.com/topk/topk/shared/internal/backend/stream"
	"github.com/topk/topk/shared/internal/history/archive"
	"github.com/topk/topk/shared/internal/history/archive/archivetest"
	"github.com/topk/topk/shared/internal/history/replay"
	"github.com/topk/topk/shared/internal/history/steps"
	"github.com/topk/topk/shared/internal/model/row"
	"github.com/topk/topk/shared/internal/model/schema"
	"github.com/topk/topk/shared/internal/test/testkit/harness"
)

type event = harness.Event

// history sends events in three rounds, just under an hour apart.
func (f *fixture) history() {
	for hour := range uint64(3) {
		f.Advance(59 * time.Minute)
		f.Send(event{Item: "a", Weight: 10, Group: "de"}, event{Item: "b", Weight: hour + 1}, event{Item: "old", Time: f.Now().AddDate(-2, 0, 0)})
		// An id is claimed for an hour, so it counts in the first round and the third.
		for i := range 2 {
			f.Send(event{Board: "clicks", Item: "c", EventID: "same"}, event{Board: "clicks", Item: "d", EventID: fmt.Sprint(hour, i)})
			f.Advance(time.Second)
		}
		f.Step()
	}
}

func (f *fixture) wantHistory(generation int) {
	f.t.Helper()
	f.want(generation, "window=all", "39: a 30 b 6 old 3")
	f.want(generation, "window=30m", "13: a 10 b 3")
	f.want(generation, "window=all&group=de", "30: a 30")
	f.want(generation, "window=all&board=clicks", "8: d 6 c 2")
}

func TestAReplayKilledAtAnyWriteEndsExact(t *testing.T) {
	for n := 1; ; n++ {
		f := newFixture(t)
		f.history()
		f.wantHistory(1)
		err := f.try(f.process(atWrite(n, "")), f.plan())
		if err != nil && !errors.Is(err, errKilled) {
			t.Fatalf("write %d: %v", n, err)
		}
		if job, _ := replay.Load(t.Context(), f.Store()); !job.Phase.Ended() {
			f.replay(f.plan(), replay.Switched)
		}
		f.wantHistory(2)
		if err == nil {
			t.Logf("killed at each of %d writes", n-1)
			return
		}
	}
}

func TestFourLanesToEightUnderTrafficKilledHalfWay(t *testing.T) {
	f := newFixture(t)
	counts := map[string]uint64{}
	send := func(rows []row.Row) {
		events := make([]event, len(rows))
		for i, r := range rows {
			// Every tenth event is a day late.
			events[i] = event{Item: r.Item, Group: fmt.Sprint("g", i%3), Time: f.Now().Add(-time.Duration(i%10/9) * 24 * time.Hour)}
			counts[r.Item]++
		}
		f.Send(events...)
	}
	rows := archivetest.Zipf(60_000, 1.2, 3000, harness.Start)
	for hour := range 6 {
		send(rows[hour*10_000:][:10_000])
		f.Step()
		f.Advance(time.Hour)
	}

	var stop atomic.Bool
	var traffic sync.WaitGroup
	sent, reads := uint64(len(rows)), 0
	traffic.Go(func() {
		for i := 0; !stop.Load() && i < 1e5; i++ {
			send(rows[i%1000*20:][:20])
			sent += 20
			f.Advance(200 * time.Millisecond)
			f.Step()
		}
	})
	traffic.Go(func() {
		last := map[string]client.TopList{}
		for ; !stop.Load(); time.Sleep(time.Millisecond) {
			for _, query := range []string{"window=all", "window=30d", "window=all&group=g1"} {
				list := f.Top(query)
				if before := last[query]; list.Total < before.Total || list.Generated.Before(before.Generated) || len(list.Items) == 0 {
					t.Errorf("%s went back from %+v to %+v", query, before.Answer, list.Answer)
				}
				last[query], reads = list, reads+1
			}
		}
	})
	run := func(dies func(store.Key) bool) error {
		r := f.process(dies)
		r.Sleep = f.Archive().Sleep
		r.Timing.Poll = 5 * time.Millisecond
		return f.try(r, f.plan())
	}
	killed := run(atWrite(20, "g2/log"))
	half, _ := replay.Watch(t.Context(), f.Store())
	resumed := run(nil)
	time.Sleep(300 * time.Millisecond) // Traffic and reads go on across the switch.
	stop.Store(true)
	traffic.Wait()
	if !errors.Is(killed, errKilled) || half.Phase != replay.Reading || half.Rows >= uint64(len(rows)) || resumed != nil {
		t.Fatalf("the first run ended with %v at %+v, and the second with %v", killed, half, resumed)
	}
	f.wantPhase(replay.Switched)
	t.Logf("killed after %d of %d rows; %d more events and %d reads meanwhile", half.Rows, len(rows), sent-uint64(len(rows)), reads)

	f.Advance(time.Second)
	f.Step()
	if got, want := f.Status().Generation, (client.Generation{ID: 2, Lanes: 8, SketchWidth: 4096, SketchDepth: 3}); got != want {
		t.Errorf("live: %+v", got)
	}
	list := f.Top("window=all&k=1000")
	for _, item := range list.Items {
		if item.MinCount != counts[item.ItemID] || item.ApproxCount != item.MinCount {
			t.Errorf("%+v, want %d", item, counts[item.ItemID])
		}
	}
	if list.Total != sent || len(list.Items) != 1000 {
		t.Errorf("a total of %d in %d items, want %d", list.Total, len(list.Items), sent)
	}
}

// bulk puts rows in the archive alone, so the new generation ends with more than the live one.
func (f *fixture) bulk(events int) []row.Row {
	rows := archivetest.Zipf(events, 1.3, 500, f.Now().Add(-time.Hour).Truncate(time.Hour))
	archivetest.Put(f.t, f.Archive().Files, rows)
	f.Step()
	return rows
}

func TestALateCopyOfRowsDoesNotUpsetAHalfFedSlice(t *testing.T) {
	f := newFixture(t)
	rows := f.bulk(1_300_000)
	// The first slice is about nine batches of eight entries.
	if err := f.try(f.process(atWrite(28, "g2/log")), f.plan()); !errors.Is(err, errKilled) {
		t.Fatal(err)
	}
	archivetest.PutAt(t, f.Archive().Files, f.Now(), rows[100_000:500_000])
	f.replay(f.plan(), replay.Differs)
	wantError(t, second(replay.Switch(t.Context(), f.Store(), false)), "--force")
	f.want(1, "window=all", "0:")
	check(t, second(replay.Switch(t.Context(), f.Store(), true)))
	top := archivetest.Top(rows, schema.Query{Board: "default", To: f.Now(), K: 1})[0].Items[0]
	f.want(2, "window=all&k=1", fmt.Sprintf("1300000: %s %d", top.Item, top.Count))
}

func TestTwoRunsAtOnceCountOnce(t *testing.T) {
	f := newFixture(t)
	f.history()
	_, _, err := f.process(nil).Begin(t.Context(), f.plan())
	check(t, err)
	var runs sync.WaitGroup
	for range 3 {
		runs.Go(func() {
			if err := f.process(nil).Run(t.Context()); err != nil {
				t.Error(err)
			}
		})
	}
	runs.Wait()
	f.wantHistory(2)
}

func TestAWorkerNearItsDeadlineYieldsAndGoesOnLater(t *testing.T) {
	f := newFixture(t)
	f.history()
	r := f.process(nil)
	_, _, err := r.Begin(t.Context(), f.plan())
	check(t, err)
	turns := 0
	for next := (steps.Next{}); !next.Done; {
		next, err = r.Advance(t.Context())
		check(t, errors.Join(err, r.Sleep(t.Context(), next.Wait)))
		for _, worker := range next.Workers {
			short, cancel := context.WithTimeout(t.Context(), time.Minute)
			check(t, r.Work(short, worker))
			cancel()
			turns++
		}
	}
	f.wantHistory(2)
	if turns < 5 {
		t.Errorf("the workers took %d turns, want one for each hour at least", turns)
	}
}

func TestSwitchBackAndDrop(t *testing.T) {
	f, ctx := newFixture(t), t.Context()
	wantError(t, f.try(f.process(nil), f.plan()), "nothing to replay")
	f.history()
	f.Compact()
	harness.Decode[client.Blocklist](t, f.Do(http.MethodPut, "/api/v1/blocklist?item_id=old", nil), http.StatusOK)
	wantError(t, second(replay.Back(ctx, f.Store())), "only one")
	wantError(t, second(replay.Switch(ctx, f.Store(), true)), "no other generation")
	wantError(t, second(f.process(nil).Drop(ctx)), "nothing to drop")

	plan := f.plan()
	plan.NoSwitch = true
	f.replay(plan, replay.Ready)
	f.want(1, "window=all", "39: a 30 b 6")
	check(t, second(replay.Switch(ctx, f.Store(), false)))
	f.Send(event{Item: "b"})
	f.want(2, "window=all", "40: a 30 b 7")
	wantError(t, f.try(f.process(nil), plan), "topk replay drop")
	check(t, second(replay.Back(ctx, f.Store())))
	f.want(1, "window=all", "40: a 30 b 7")
	check(t, second(replay.Switch(ctx, f.Store(), false)))

	// So many groups take pages of their own.
	for i := range 2000 {
		f.Send(event{Board: "clicks", Item: "x", Group: fmt.Sprint("group", i), EventID: fmt.Sprint("e", i)})
	}
	f.Step()
	f.Compact()
	if _, err := f.process(atWrite(2, "control")).Drop(ctx); !errors.Is(err, errKilled) {
		t.Fatal(err)
	}
	wantError(t, f.try(f.process(nil), plan), "half dropped")
	if id, err := f.process(nil).Drop(ctx); id != 1 || err != nil {
		t.Fatal(id, err)
	}
	f.wantGone("g1/")
	f.want(2, "window=all", "40: a 30 b 7")
	f.replay(f.plan(), replay.Switched)
	f.want(3, "window=all", "40: a 30 b 7")
}

func (f *fixture) wantGone(prefix string) {
	f.t.Helper()
	written := 0
	for key := range f.keys.Range {
		if key := key.(store.Key); strings.HasPrefix(key.Partition, prefix) {
			written++
			if _, err := f.Store().Get(f.t.Context(), key); !errors.Is(err, store.ErrNotFound) {
				f.t.Errorf("%s is left (%v)", key, err)
			}
		}
	}
	if written == 0 {
		f.t.Errorf("nothing was ever written under %s", prefix)
	}
}

func TestGivingUpAnUnfinishedReplay(t *testing.T) {
	f := newFixture(t)
	f.history()
	if err := f.try(f.process(atWrite(2, "g2/log")), f.plan()); !errors.Is(err, errKilled) {
		t.Fatal(err)
	}
	wantError(t, second(replay.Switch(t.Context(), f.Store(), true)), "not complete")
	wantError(t, f.try(f.process(nil), replay.Plan{Settings: parse(t, "lanes: 16")}), "differs in lanes")
	f.Advance(8 * 24 * time.Hour)
	wantError(t, f.try(f.process(nil), f.plan()), "over a week")
	check(t, second(f.process(nil).Drop(t.Context())))
	f.wantGone("g2/")
	f.want(1, "window=all", "39: a 30 b 6 old 3")
}

func TestAnExpiredArchiveIsNamedBeforeTheStart(t *testing.T) {
	f := newFixture(t)
	f.history()
	check(t, f.AuditIfDue(t.Context()))
	check(t, os.RemoveAll(filepath.Join(f.Dir, "archive", "events", "arrival_hour=2026-05-07-15")))
	plan := f.plan()
	wantError(t, f.try(f.process(nil), plan), "from 2026-05-07T15:00:00Z to 2026-05-07T16:00:00Z")
	plan.AllowExpired = true
	f.replay(plan, replay.Differs)
	f.wantHistory(1)
}

// flaky fails while it is told to.
type flaky struct {
	stream.Writer
	down atomic.Bool
}

func (s *flaky) Put(ctx context.Context, records []stream.Record) ([]stream.Result, error) {
	if s.down.Load() {
		return nil, errors.New("down")
	}
	return s.Writer.Put(ctx, records)
}

func TestARequestRetriedAfterTheCutIsWaitedFor(t *testing.T) {
	var s flaky
	f := newFixture(t, func(d *service.Deps) {
		s.Writer, d.Stream, d.Sleep = d.Stream, &s, func(context.Context, time.Duration) error { return errors.New("no time") }
	})
	f.Step()
	post := func() int { return f.Post("", `{"item_id":"a"}`, "Idempotency-Key", "k").Code }
	s.down.Store(true)
	first := post()
	s.down.Store(false)
	r, retry := f.process(nil), 0
	r.Timing.Poll = 10 * time.Second
	sleep := r.Sleep
	r.Sleep = func(ctx context.Context, d time.Duration) error {
		if retry == 0 && f.Now().Sub(harness.Start) > 50*time.Minute {
			retry = post()
		}
		return sleep(ctx, d)
	}
	check(t, f.try(r, f.plan()))
	if first != http.StatusServiceUnavailable || retry != http.StatusAccepted {
		t.Fatalf("the attempts got %d and %d", first, retry)
	}
	f.want(2, "window=all", "1: a 1")
}

func TestAnEventIDOnBothSidesOfTheCutCountsOnce(t *testing.T) {
	// Each case gives the times at which two copies are received, from the cut, in the order in which they are counted.
	for name, c := range map[string]struct {
		copies [2]time.Duration
		want   string
	}{
		"in order":                     {[2]time.Duration{-time.Millisecond, 0}, "1: c 1"},
		"the later first":              {[2]time.Duration{0, -time.Millisecond}, "1: c 1"},
		"the earlier is a late retry":  {[2]time.Duration{time.Second, -59 * time.Minute}, "1: c 1"},
		"both before, the later first": {[2]time.Duration{-time.Millisecond, -2 * time.Millisecond}, "1: c 1"},
		"a max_age apart":              {[2]time.Duration{-59 * time.Minute, time.Minute}, "2: c 2"},
	} {
		t.Run(name, func(t *testing.T) {
			var writer stream.Writer
			f := newFixture(t, func(d *service.Deps) { writer = d.Stream })
			f.Step()
			f.Advance(time.Hour + 500*time.Millisecond)
			r := f.process(nil)
			_, _, err := r.Begin(t.Context(), f.plan())
			check(t, errors.Join(err, second(r.Advance(t.Context()))))
			job, err := replay.Load(t.Context(), f.Store())
			check(t, err)
			f.Advance(2 * time.Minute)
			for i, offset := range c.copies {
				at := job.Generation.Cut + offset.Milliseconds()
				each := row.Row{
					ID: row.ID{Request: archivetest.Request(uint64(i + 1))}, Received: at, Time: at, Weight: 1, Board: "clicks", Item: "c", EventID: "same", Dedupe: 3600,
				}
				check(t, second(writer.Put(t.Context(), []stream.Record{{Data: each.Append(nil)}})))
				f.Step()
			}
			f.want(1, "window=all&board=clicks", c.want)
			f.replay(f.plan(), replay.Switched)
			f.want(2, "window=all&board=clicks", c.want)
		})
	}
}

func TestACrashOfTheServerIsWaitedOut(t *testing.T) {
	f := newFixture(t)
	f.Step()
	check(t, second(archive.UpdateState(t.Context(), f.Store(), func(m *archive.State) { m.Serving = true })))
	f.Restart(boards)
	r := f.process(nil)
	r.Timing.Poll = 10 * time.Second
	check(t, f.try(r, f.plan()))
	if job, _ := replay.Load(t.Context(), f.Store()); job.ReadEnd.Sub(harness.Start) < time.Hour {
		t.Errorf("the archive was read at %v", job.ReadEnd)
	}
}

func TestRefeed(t *testing.T) {
	var writer stream.Writer
	f := newFixture(t, func(d *service.Deps) { writer = d.Stream })
	// Too many bytes for the consumer, though the archive takes them; and a record that nobody can read.
	var oversized []byte
	for _, r := range archivetest.Zipf(900, 1.5, 1, f.Now()) {
		oversized = r.Append(oversized)
	}
	check(t, second(writer.Put(t.Context(), []stream.Record{{Data: oversized}, {Data: []byte("junk")}})))
	// A record that was counted, and that Firehose did not convert.
	lost := row.Row{ID: row.ID{Request: archivetest.Request(99)}, Received: f.Now().UnixMilli(), Time: f.Now().UnixMilli(), Weight: 7, Board: "default", Item: "lost"}
	check(t, f.Service().Consumer.Consume(t.Context(), "other", []stream.Delivery{{Sequence: "1", Arrived: f.Now(), Data: lost.Append(nil)}}))
	archivetest.PutFailure(t, f.Archive().Files, lost.Append(nil))
	check(t, f.Archive().Flush(t.Context()))
	f.want(1, "window=all", "7: lost 7")

	if _, err := f.process(atWrite(1, "g1/log")).Refeed(t.Context(), false); !errors.Is(err, errKilled) {
		t.Fatal(err)
	}
	f.Advance(time.Second)
	for i, want := range []struct{ counted, unreadable int }{{900, 2}, {0, 2}, {0, 0}} {
		done, err := f.process(nil).Refeed(t.Context(), i == 1)
		if err != nil || done.Counted != want.counted || len(done.Unreadable) != want.unreadable {
			t.Errorf("run %d: %+v, %v; want %+v", i, done, err, want)
		}
	}
	f.want(1, "window=all", "907: vid_00000000 900 lost 7")
	f.replay(f.plan(), replay.Switched)
	f.want(2, "window=all", "907: vid_00000000 900 lost 7")
}
