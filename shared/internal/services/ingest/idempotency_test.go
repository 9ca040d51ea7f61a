package ingest_test

import (
	"net/http"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/topk/topk/shared/internal/backend/store"
	"github.com/topk/topk/shared/internal/backend/stream"
	"github.com/topk/topk/shared/internal/base/fault"
	"github.com/topk/topk/shared/internal/model/row"
	"github.com/topk/topk/shared/internal/services/ingest"
)

func keyed(query, body string) *http.Request { return request(query, body, "Idempotency-Key", "k") }

func TestTheSameBodyTwiceWithNoKeyCountsTwice(t *testing.T) {
	w := newWorld(t)
	w.accepts(request("", one), 1)
	w.accepts(request("", one), 1)
	w.wantCounted(2)
}

func TestAHalfWrittenRequestCountsOnceWithTheSameResult(t *testing.T) {
	w := newWorld(t)
	body := `{"item_id":"early","timestamp":"2024-05-07T10:06:00Z"}` + events(1000)
	w.failRecord = func(stream.Record) error {
		if len(w.records) == 2 {
			return errDown
		}
		return nil
	}
	w.fails(keyed("", body), fault.Unavailable, "stream_unavailable", "counts once")
	if at, err := ingest.Unfinished(t.Context(), w.store); err != nil || !at.Equal(start) {
		t.Errorf("unfinished since %v, %v", at, err)
	}

	// By now the first event is no longer ahead, and a replay has changed the lanes.
	w.failRecord, w.now, w.lanes = nil, start.Add(time.Hour), 16
	w.deploy("")
	if receipt := w.accepts(keyed("", gzipped(body)), 1000); receipt.Rejected != 1 || receipt.Errors[0].Code != "timestamp_in_future" {
		t.Errorf("got %+v", receipt)
	}
	w.wantCounted(1000)
}

func TestARetryStillCountsEventsThatHaveSinceGrownTooOld(t *testing.T) {
	w := newWorld(t)
	const body = `{"item_id":"a","timestamp":"2024-04-30T10:01:00Z"}`
	w.failRecord = func(stream.Record) error { return errDown }
	w.fails(keyed("", body), fault.Unavailable, "stream_unavailable", "")
	w.failRecord, w.now = nil, start.Add(2*time.Minute)
	w.accepts(keyed("", body), 1)
	w.wantCounted(1)

	w.now = start.Add(2 * time.Hour)
	w.fails(keyed("", body), fault.Invalid, "all_rejected", "max_age")
}

func TestAKeyHoldsOneRequestForAnHour(t *testing.T) {
	w := newWorld(t)
	w.fails(keyed("", "{"), fault.Invalid, "malformed_body", "") // Neither uses the key up.
	w.fails(keyed("", "{}"), fault.Invalid, "all_rejected", "")
	w.accepts(keyed("", one), 1)
	w.accepts(keyed("max_errors=5", one), 1)
	for _, other := range []*http.Request{keyed("", one+one), keyed("board=videos", one), keyed("backfill=true", one), keyed("", "{}")} {
		w.fails(other, fault.Conflict, "idempotency_conflict", "its own key")
	}
	w.wantCounted(1)
	w.now = start.Add(time.Hour + time.Second)
	w.accepts(keyed("", one+one), 2)
	w.wantCounted(3)
}

func TestProducersDoNotShareKeys(t *testing.T) {
	w := newWorld(t)
	for _, w.caller.name = range []string{"", "web", "app", "web"} {
		w.accepts(keyed("", one), 1)
	}
	w.wantCounted(3)
}

func TestTheBodyAsItsOwnKey(t *testing.T) {
	w := newWorld(t)
	w.accepts(request("idempotency=body", one), 1)
	w.accepts(request("idempotency=body", gzipped(one)), 1)
	w.wantCounted(1)
	w.accepts(request("idempotency=body", one+"\n"), 1)
	w.accepts(request("idempotency=body&board=videos", one), 1)
	w.wantCounted(3)
}

func TestAnIdempotencyRecordWhoseResponseIsLost(t *testing.T) {
	w := newWorld(t)
	w.store.loseResponses = true
	w.accepts(keyed("", one), 1)
	w.accepts(keyed("", one), 1)
	w.wantCounted(1)
}

func TestOnlyKeyedRequestsNeedTheStore(t *testing.T) {
	w := newWorld(t)
	w.store.down = true
	w.fails(keyed("", one), fault.Unavailable, "store_unavailable", "repeat")
	w.wantCounted(0)
	w.accepts(request("", one), 1)
}

func TestOverlappingRetriesCountOnce(t *testing.T) {
	w := newWorld(t)
	var senders sync.WaitGroup
	for range 8 {
		senders.Go(func() {
			if _, err := w.events.Accept(keyed("", events(1000)), w.caller); err != nil {
				t.Error(err)
			}
		})
	}
	senders.Wait()
	w.wantCounted(1000)
}

func TestARetryThatWouldPackOtherwiseIsRejected(t *testing.T) {
	w := newWorld(t)
	body := `{"item_id":"a","board":"new"}` + one
	w.accepts(keyed("", body), 1)
	w.deploy("boards: {default: {}, new: {}}")
	w.fails(keyed("", body), fault.Conflict, "settings_changed", "new Idempotency-Key")
	w.wantCounted(1)
}

// A retry that spans an upgrade must find the earlier release's idempotency record, and pack as that release did.
func TestGoldenIdempotencyRecord(t *testing.T) {
	w := newWorld(t)
	item := store.Item{Key: store.Key{Partition: goldenPartition, Sort: "note"}, Value: []byte(goldenIdempotency), Expires: start.Add(time.Hour)}
	if err := w.store.Put(t.Context(), item, store.Always()); err != nil {
		t.Fatal(err)
	}
	w.caller.name, w.now = "web", start.Add(time.Minute)
	w.accepts(keyed("", one), 1)
	if diff := cmp.Diff(goldenRecord, string(w.records[0].Data)); diff != "" {
		t.Error(diff)
	}
}

const (
	goldenPartition   = "idempotency/ef16aa663e70f40dfbcb7085f9735840e467cbd369d1ffcd0c8153e8c2e6cc5b"
	goldenIdempotency = "i\x01\x00{\"request\":\"2Yd-zm02iqwab0Ge\",\"received_at\":1715076000000,\"lanes\":4,\"content\":\"811123b2af8d6b9e4b454a09df2a0d0debcf44db8aa0ea0fb24b51f90622180e\",\"records\":\"c4de88292acaf83b\"}4Q\xc9c"
	goldenRecord      = `{"r":"2Yd-zm02iqwab0Ge","n":0,"a":1715076000000,"i":"a","p":"web"}`
)

func TestARetryPacksInTheVersionOfItsFirstAttempt(t *testing.T) {
	for _, versions := range [][2]int{{row.PerRow, row.Columnar}, {row.Columnar, row.PerRow}} {
		w := newWorld(t)
		for _, w.version = range versions {
			w.accepts(keyed("", events(1000)), 1000)
		}
		w.wantCounted(1000)
		for _, record := range w.records {
			if got := row.VersionOf(record.Data); got != versions[0] {
				t.Fatalf("with the versions %v, a record has %d", versions, got)
			}
		}
		// The first release reads only frames of version 1, and responds to any other with a 503.
		if item, err := w.store.Get(t.Context(), *w.store.lastPut.Load()); err != nil || int(item.Value[1]) != versions[0] {
			t.Errorf("with the versions %v, the idempotency record is %q, %v", versions, item.Value, err)
		}
	}
}
