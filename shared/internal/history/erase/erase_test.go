package erase_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/topk/topk/shared/client"
	"github.com/topk/topk/shared/internal/backend/store"
	"github.com/topk/topk/shared/internal/backend/stream"
	"github.com/topk/topk/shared/internal/history/archive"
	"github.com/topk/topk/shared/internal/history/audit"
	"github.com/topk/topk/shared/internal/history/erase"
	"github.com/topk/topk/shared/internal/history/replay"
	"github.com/topk/topk/shared/internal/model/erasure"
	"github.com/topk/topk/shared/internal/model/row"
	"github.com/topk/topk/shared/internal/model/schema"
	"github.com/topk/topk/shared/internal/services/consumer"
	"github.com/topk/topk/shared/internal/storage/generation"
	"github.com/topk/topk/shared/internal/storage/tombstones"
	"github.com/topk/topk/shared/internal/test/testkit"
	"github.com/topk/topk/shared/internal/test/testkit/harness"
)

// wantErased takes the number of rounds of traffic, all of which had the ids.
func (f *fixture) wantErased(n int) {
	f.t.Helper()
	f.Step()
	f.want("", fmt.Sprintf("%d: a %d", 56*n, 6*n))
	f.want("group=open", fmt.Sprintf("%d: a %d", 52*n, 2*n))
	f.want("group=%5Egroup", "0:")
	f.want("dim.author=ann", fmt.Sprintf("%d: a %d", 53*n, 3*n))
	f.want("dim.author=ann&group=%5Egroup", "0:")
	f.wantGroups("", fmt.Sprintf("open %d,", 52*n))
	f.wantGroups("dimension=author", fmt.Sprintf("ann %d,", 53*n))
	f.want("board=readers", fmt.Sprintf("%d: a 2", 3*n))
	f.want("board=sales", fmt.Sprintf("%d: a %d", 12*n, 7*n))
	if count := f.Count("window=all&labels=true&item_id=" + item); count.ApproxCount != 0 || count.Label != nil {
		f.t.Errorf("the item still has %+v", count)
	}
}

func TestNothingStoredHoldsAnErasedID(t *testing.T) {
	t.Parallel()
	f := newFixture(t, boards)
	f.history()
	f.replay(true)
	readable := (&row.Row{ID: row.ID{Request: row.RequestID{1}}, Item: item, Board: "unread", Received: 1, Time: 1, Weight: 1}).Append(nil)
	for i, data := range []string{"not JSON: " + actor, `{"v":9,"x":"\u007eitem"}`, "unrelated"} {
		delivery := stream.Delivery{Sequence: fmt.Sprint(i + 1), Arrived: f.Now(), Data: []byte(data)}
		testkit.Must(t, f.Service().Consumer.Consume(t.Context(), "foreign", []stream.Delivery{delivery}))
	}
	testkit.Must(t, f.Archive().Files.Put(t.Context(), schema.FailedFolder+"kind/hour/file.json", func(w io.Writer) error {
		return errors.Join(json.NewEncoder(w).Encode(archive.Failure{Data: readable}), json.NewEncoder(w).Encode(archive.Failure{Data: []byte(group)}))
	}))
	f.Advance(time.Minute)
	f.traffic(0, true)
	f.Step()
	f.Restart(boards)
	before := f.traces()
	for _, place := range []string{"g1/bucket/", "g2/bucket/", "g1/log/", "g1/lists", "g1/groups/", "claim/readers/", "claim/sales/", "label/",
		"blocklist/", "alerts", "set-aside", "/archive/events/", "/archive/daily/", "/archive/failed/"} {
		if !strings.Contains(before, place) {
			t.Errorf("the test put no id in %s", place)
		}
	}

	f.erase(all)
	f.wantNoTrace()
	f.wantErased(5)
	f.wantAuditToPass()
	_, err := replay.Switch(t.Context(), f.Store(), false)
	testkit.Must(t, err)
	f.wantErased(5)
	for letter, err := range consumer.DeadLetters(t.Context(), f.Store()) {
		if err != nil || string(letter.Data) != "unrelated" {
			t.Errorf("the dead letter %q is left (%v)", letter.Data, err)
		}
	}
	p, access := f.process(never)
	if refed, err := p.NewReplay(access, replay.LocalTiming()).Refeed(t.Context(), false); err != nil || refed.Archived != 1 || len(refed.Unreadable) != 1 {
		t.Errorf("refeed: %+v, %v; want the erased row, and the unrelated dead letter", refed, err)
	}
}

func TestAnErasureKilledAtAnyWriteEndsTheSame(t *testing.T) {
	t.Parallel()
	f := newFixture(t, boards)
	f.history()
	// Each run resumes the last, and dies after a few writes.
	runs := 0
	for err := errKilled; err != nil; runs++ {
		if !errors.Is(err, errKilled) || runs > 500 {
			t.Fatalf("run %d: %v", runs, err)
		}
		err = f.try(int64(2+runs/8), erase.Plan{Names: all})
	}
	if runs < 30 {
		t.Errorf("only %d runs", runs)
	}
	f.wantNoTrace()
	f.wantErased(4)
	f.wantAuditToPass()
	f.replay(false)
	f.wantErased(4)
}

func TestReadsHideTheIDsAtOnce(t *testing.T) {
	f := newFixture(t, boards)
	f.history()
	f.Step()
	f.want("", "224: ~item 200 a 24")
	_, _, err := f.eraser(never).Begin(t.Context(), erase.Plan{Names: all, Workers: 1})
	testkit.Must(t, err)
	for _, target := range []string{"topk?window=all", "topk?window=9d&format=csv", "trending?window=1h&min_score=0", "groups?window=all", "groups?window=all&dimension=author%2Bgroup", "status"} {
		if w := f.Do(http.MethodGet, "/api/v1/"+target, nil); w.Code != http.StatusOK || strings.Contains(w.Body.String(), item) || strings.Contains(w.Body.String(), group) {
			t.Errorf("%s: %d %s", target, w.Code, w.Body)
		}
	}
	counts := harness.Decode[client.CountList](t, f.Do(http.MethodGet, "/api/v1/counts?window=all&item_ids=a&item_ids="+item, nil), http.StatusOK)
	if counts.Items[0].MinCount != 24 || counts.Items[1].ApproxCount != 0 || f.Count("window=all&item_id="+item).ApproxCount != 0 {
		t.Errorf("the counts are %+v", counts.Items)
	}
	if w := f.Do(http.MethodGet, "/api/v1/topk?group=%5Egroup", nil); w.Code != http.StatusNotFound {
		t.Errorf("the group's list: %d %s", w.Code, w.Body)
	}
	if warnings := fmt.Sprint(f.Status().Warnings); !strings.Contains(warnings, "erasure is unfinished") {
		t.Errorf("the warnings are %s", warnings)
	}

	p, access := f.process(never)
	_, auditErr := p.NewAuditor(access, audit.LocalLag).Run(t.Context(), audit.Span{})
	_, _, replayErr := p.NewReplay(access, replay.LocalTiming()).Begin(t.Context(), replay.Plan{Settings: p.Settings})
	_, _, otherErr := f.eraser(never).Begin(t.Context(), erase.Plan{Names: erasure.Names{Items: []string{"a"}}})
	if !errors.Is(auditErr, generation.ErrErasing) || !errors.Is(replayErr, generation.ErrErasing) || !errors.Is(otherErr, erase.ErrBusy) {
		t.Errorf("meanwhile an audit gives %v, a replay %v and another erasure %v", auditErr, replayErr, otherErr)
	}
}

func TestEventsOfTheIDsDuringAnErasureLeaveTheCountsAndTheArchiveAgreeing(t *testing.T) {
	t.Parallel()
	f := newFixture(t, boards)
	f.history()
	f.during = func() {
		f.traffic(0, true)
		// This one repeats an event id from before the erasure.
		f.post("sales", `{"item_id": "~item", "weight": 9, "event_id": "~item+3"}`)
	}
	f.erase(all)
	f.during = func() {}
	f.traffic(0, true)
	f.wantAuditToPass()
	anew := f.Count("window=all&item_id=" + item).MinCount
	if total := f.Top("window=all").Total; anew == 0 || anew >= uint64(50*(f.rounds-4)) || total != uint64(56*f.rounds) {
		t.Errorf("after %d rounds the item has %d of %d; want only the last few rounds", f.rounds, anew, total)
	}
	f.replay(false)
	if replayed := f.Count("window=all&item_id=" + item).MinCount; replayed != anew {
		t.Errorf("the item has %d after a replay, and had %d", replayed, anew)
	}
}

func TestARetryOfAnErasedRequestBringsNothingBack(t *testing.T) {
	f := newFixture(t, boards)
	const body = `{"item_id": "~item", "group": "^group"} {"item_id": "a"}`
	f.post("default", body, "Idempotency-Key", "k")
	f.Step()
	f.erase(all)
	f.Advance(30 * time.Minute)
	f.post("default", body, "Idempotency-Key", "k")
	testkit.Must(t, f.Purge(t.Context()))
	f.wantNoTrace()
	f.want("", "2: a 1")

	f.Advance(erase.TombstoneTTL)
	f.Step()
	testkit.Must(t, f.Sweep(t.Context()))
	job, err := erase.Load(t.Context(), f.Store())
	testkit.Must(t, err)
	if _, err := tombstones.Load(t.Context(), f.Store(), erasure.State{ID: job.ID}); !errors.Is(err, store.ErrNotFound) {
		t.Errorf("the tombstones outlast their time: %v", err)
	}
	f.post("default", body)
	f.Step()
	f.want("", "4: a 2 ~item 1")
	f.want("group=%5Egroup", "1: ~item 1")
	f.erase(all)
	f.wantNoTrace()
}

func TestOnlyTheNamedBoardIsErased(t *testing.T) {
	f := newFixture(t, boards)
	f.history()
	testkit.Must(t, f.try(never, erase.Plan{Names: all, Board: "readers"}))
	f.want("", "224: ~item 200 a 24")
	f.want("board=readers", "12: a 2")
	f.wantAuditToPass()
}

func TestOtherItemsKeepTrueBoundsInTrimmedAndPagedBuckets(t *testing.T) {
	t.Parallel()
	f := newFixture(t, `
lanes: 2
sketch: {width: 64, depth: 2}
tiers: {seconds: {budget_kb: 1, head: 20}, minutes: {budget_kb: 1, head: 30}, hours: {budget_kb: 1, head: 40}, days: {budget_kb: 1, head: 40}, all: {budget_kb: 1, head: 40}}
boards: {default: {windows: [all]}, paged: {windows: [all], exact: true}, readers: {windows: [all], count: actors}}`)
	random := rand.New(rand.NewPCG(1, 2))
	zipf := rand.NewZipf(random, 1.1, 1, 1<<40)
	truth := map[string]uint64{}
	name := func(n uint64, erased string) string {
		if n < 3 {
			return fmt.Sprint(erased, n)
		}
		return fmt.Sprintf("%x", n*0x9e3779b97f4a7c15)
	}
	send := func() {
		var body strings.Builder
		for range 2500 {
			id := name(zipf.Uint64(), item)
			truth[id]++
			// The batch straddles two buckets.
			fmt.Fprintf(&body, `{"item_id": %q, "group": %q, "actor": %d, "timestamp": %d}`, id, name(random.Uint64N(300), group), random.IntN(500), f.Now().Unix()-10*random.Int64N(2))
		}
		for _, board := range []string{"default", "paged", "readers"} {
			f.post(board, body.String())
		}
		f.Step()
	}
	for range 4 {
		send()
		f.Advance(20 * time.Second)
		f.Compact()
	}
	send()
	var names erasure.Names
	for n := range uint64(3) {
		names.Items = append(names.Items, name(n, item))
		names.Values = append(names.Values, erasure.Value{Name: "group", Value: name(n, group)})
		delete(truth, name(n, item))
	}
	// Every bucket is then as new as the log, and a compaction overtakes each step.
	f.during = func() {
		f.Send(harness.Event{Item: "live"}, harness.Event{Item: "live", Board: "paged"})
		truth["live"]++
		f.Step()
		f.Compact()
	}
	f.erase(names)
	f.during = func() {}
	f.wantNoTrace()
	inexact := 0
	for _, query := range []string{"window=all", "window=10m", "window=all&board=paged", "window=2h&board=paged"} {
		list := f.Top("k=1000&" + query)
		for _, it := range list.Items {
			if n := truth[it.ItemID]; n < it.MinCount || n > it.ApproxCount || list.Total != 12500+truth["live"] {
				t.Fatalf("%s: %+v of %d, and the truth is %d", query, it, list.Total, n)
			}
			if it.MinCount < it.ApproxCount {
				inexact++
			}
		}
	}
	if inexact == 0 {
		t.Error("no sketch was trimmed")
	}
	f.wantAuditToPass()
}

func TestAnErasedGroupKeepsItsPlaceUnderTheCap(t *testing.T) {
	f := newFixture(t, "boards: {default: {max_groups: 3}}")
	f.Send(harness.Event{Item: "a", Group: group})
	f.Step()
	f.erase(all)
	for _, name := range []string{group, "b", "c"} {
		f.Send(harness.Event{Item: "a", Group: name})
		f.Step()
	}
	f.wantGroups("", "^group 1,b 1,")
}
