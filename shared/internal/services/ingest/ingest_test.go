package ingest_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/bits"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/iotest"
	"time"

	"github.com/topk/topk/shared/internal/backend/stream"
	"github.com/topk/topk/shared/internal/base/fault"
	"github.com/topk/topk/shared/internal/base/metrics"
	"github.com/topk/topk/shared/internal/model/row"
	"github.com/topk/topk/shared/internal/services/api"
	"github.com/topk/topk/shared/internal/services/ingest"
	"github.com/topk/topk/shared/internal/storage/auth"
)

const one = `{"item_id":"a"}`

func events(n int) string {
	var b []byte
	for i := range n {
		b = fmt.Appendf(b, `{"item_id":"vid_%08d"}`+"\n", i)
	}
	return string(b)
}

func TestAnEventBecomesARow(t *testing.T) {
	w := newWorld(t)
	w.caller.name = "web"
	receipt := w.accepts(request("board=videos", one, "Content-Type", "application/x-www-form-urlencoded"), 1)
	got := w.counted()[0]
	want := row.Row{ID: got.ID, Received: start.UnixMilli(), Time: start.UnixMilli(), Weight: 1, Board: "videos", Item: "a", Producer: "web"}
	if got != want || receipt.Errors == nil || w.wrote != 1 || w.measured[metrics.EventsAccepted] != 1 {
		t.Errorf("row %+v, receipt %#v, noted %d, metrics %v", got, receipt, w.wrote, w.measured)
	}
}

func TestRecordsAreKeyedByLane(t *testing.T) {
	w := newWorld(t)
	w.accepts(request("", events(3000)), 3000)
	w.wantCounted(3000)
	for _, record := range w.records {
		rows, _ := row.Decode(nil, record.Data)
		lane, _ := bits.Mul64(record.HashKey, 4)
		if slices.ContainsFunc(rows, func(r row.Row) bool { return row.Lane(r.Item, 4) != int(lane) }) {
			t.Fatalf("a record for lane %d holds another lane's row", lane)
		}
	}
}

func TestReceipts(t *testing.T) {
	w := newWorld(t)
	w.accepts(request("", `{"events":[]}`), 0)
	bad := w.fails(request("max_errors=150", strings.Repeat(`{"item_id":"a","weight":-3}`, 200)), fault.Invalid, "all_rejected", "weight -3 is negative")
	if bad.Rejected != 200 || len(bad.Errors) != 150 {
		t.Errorf("%d rejected, %d listed", bad.Rejected, len(bad.Errors))
	}
	w.fails(request("", events(2000)+"{"), fault.Invalid, "malformed_body", "nothing was counted")
	w.wantCounted(0)

	mixed := w.accepts(request("", `{"item_id":"a","timestamp":"2024-05-08T10:00:00Z"}`+events(10)), 10)
	if mixed.Rejected != 1 || mixed.Errors[0].Index != 0 || w.rejected["timestamp_in_future"] != 1 || w.measured[metrics.EventsRejected] != 201 {
		t.Errorf("receipt %+v, noted %v, metrics %v", mixed, w.rejected, w.measured)
	}
	w.wantCounted(10)
}

func TestBadParameters(t *testing.T) {
	w := newWorld(t)
	w.fails(request("borad=videos", one), fault.Invalid, "unknown_parameter", `"borad"`)
	for query, says := range map[string]string{
		"backfill=maybe": "true or false", "idempotency=abc": "Idempotency-Key", "board=a&board=b": "2 times",
		"board=%zz": "percent-encode", "max_errors=0": "1 to 10000", "max_errors=10001": "1 to 10000",
	} {
		w.fails(request(query, one), fault.Invalid, "invalid_parameter", says)
	}
}

func TestScopesAndBoardsOfAKey(t *testing.T) {
	w := newWorld(t)
	w.caller.permit = func(scope auth.Scope, board string) error {
		if scope != auth.ScopeWrite || board == "default" {
			return fault.New(fault.Forbidden, "no", "no %s on %q", scope, board)
		}
		return nil
	}
	w.fails(request("board=videos&backfill=true", one), fault.Forbidden, "no", "no backfill")
	w.fails(request("", one), fault.Forbidden, "forbidden_board", `no write on "default"`)
	w.wantCounted(0)
	w.accepts(request("board=videos", one+`{"item_id":"b","board":"default"}`), 1)
	w.wantCounted(1)
}

func TestOnlyGoodEventsAreSpentAndAnErrorCountsNothing(t *testing.T) {
	w := newWorld(t)
	w.caller.spend = func(n int) error { return fault.New(fault.RateLimited, "rate_limited", "%d events", n) }
	w.fails(request("", one+"{}"+one, "Idempotency-Key", "k"), fault.RateLimited, "rate_limited", "2 events")
	w.wantCounted(0)
	w.caller.spend = nil
	w.accepts(request("", one, "Idempotency-Key", "k"), 1) // The failed request did not use the key up.
}

func TestGzipIsKnownByItsBytes(t *testing.T) {
	w := newWorld(t)
	w.accepts(request("", gzipped(one)), 1)
	w.accepts(request("", gzipped(one)+gzipped(one), "Content-Encoding", "gzip"), 2)
	w.accepts(request("", one, "Content-Encoding", "gzip"), 1)
	whole := gzipped(events(100))
	w.fails(request("", whole[:len(whole)-4]), fault.Invalid, "invalid_gzip", "cut short")
	w.fails(request("", whole[:2]), fault.Invalid, "invalid_gzip", "cut short")
	w.fails(request("", "\x28\xb5\x2f\xfd", "Content-Encoding", "zstd"), fault.Invalid, "unsupported_encoding", "zstd")
	w.wantCounted(4)
}

// endless is a sender that never stops.
type endless struct{ sent int }

func (e *endless) Read(b []byte) (int, error) {
	e.sent += len(b)
	return copy(b, strings.Repeat(" ", len(b))), nil
}

func TestSizeLimits(t *testing.T) {
	w := newWorld(t)
	padded := func(size int) string { return one + strings.Repeat(" ", size-len(one)) }
	w.accepts(request("", padded(api.MaxSentBytes)), 1)
	w.fails(request("", padded(api.MaxSentBytes+1)), fault.TooLarge, "body_too_large", "4 MB")
	w.accepts(request("", gzipped(padded(ingest.MaxInflatedBytes))), 1)
	w.fails(request("", gzipped(padded(ingest.MaxInflatedBytes+1))), fault.TooLarge, "body_too_large", "16 MB")

	// Inflating past the limit would reach the damage at the end, and give another error.
	bomb := strings.Repeat(gzipped(padded(1<<20)), 1000) + "damage"
	w.fails(request("", bomb), fault.TooLarge, "body_too_large", "16 MB")

	sender := new(endless)
	w.fails(httptest.NewRequest(http.MethodPost, "/", sender), fault.TooLarge, "body_too_large", "4 MB")
	if sender.sent > api.MaxSentBytes+1 {
		t.Errorf("%d bytes were read", sender.sent)
	}
}

func TestABodyThatBreaksOffCountsNothing(t *testing.T) {
	w := newWorld(t)
	body := io.MultiReader(strings.NewReader(one), iotest.ErrReader(io.ErrUnexpectedEOF))
	w.fails(httptest.NewRequest(http.MethodPost, "/", body), fault.Invalid, "incomplete_body", "send it again")
	w.wantCounted(0)
}

func TestASlowSenderIsRejectedAtTheReadDeadline(t *testing.T) {
	w := newWorld(t)
	outcome := make(chan error, 1)
	server := httptest.NewServer(http.HandlerFunc(func(response http.ResponseWriter, r *http.Request) {
		_ = http.NewResponseController(response).SetReadDeadline(time.Now().Add(20 * time.Millisecond))
		_, err := w.events.Accept(r, w.caller)
		outcome <- err
	}))
	defer server.Close()
	conn, err := net.Dial("tcp", server.Listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	if _, err := io.WriteString(conn, "POST / HTTP/1.1\r\nHost: localhost\r\nContent-Length: 1000\r\n\r\n"+one); err != nil {
		t.Fatal(err)
	}
	if got, ok := errors.AsType[*fault.Error](<-outcome); !ok || got.Kind != fault.TooSlow {
		t.Errorf("got %v", got)
	}
}

func TestLargeBodiesTakeTurnsAndSmallOnesPass(t *testing.T) {
	w := newWorld(t)
	large := gzipped(one + strings.Repeat(" ", 2<<20))
	inside, release := make(chan struct{}), make(chan struct{})
	var held sync.WaitGroup
	for range 2 {
		held.Go(func() {
			_, _ = w.events.Accept(request("", large), caller{spend: func(int) error { inside <- struct{}{}; <-release; return nil }})
		})
		<-inside
	}
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	w.fails(request("", large).WithContext(ctx), fault.Unavailable, "busy", "repeat")
	w.accepts(request("", one), 1)
	close(release)
	held.Wait()
	w.accepts(request("", large), 1)
	w.wantCounted(4)
}

func TestLargeRequestsAreSplitIntoPuts(t *testing.T) {
	byBytes := strings.Repeat(`{"item_id":"`+strings.Repeat("x", 1000)+`"}`, 6000)
	for body, n := range map[string]int{byBytes: 6000, events(60_000): 60_000} {
		w := newWorld(t)
		w.lanes = 256
		w.caller.name = strings.Repeat("p", 64)
		w.accepts(request("", gzipped(body)), n)
		w.wantCounted(n)
		if len(w.puts) < 2 || w.slept != 0 {
			t.Errorf("puts of %v, with %v of pauses", w.puts, w.slept)
		}
	}
}

func TestOnlyFailedRecordsAreResent(t *testing.T) {
	w := newWorld(t)
	var keys []uint64
	w.failRecord = func(r stream.Record) error {
		keys = append(keys, r.HashKey)
		if len(keys) == 2 || len(keys) == 3 || len(keys) == 5 {
			return errDown
		}
		return nil
	}
	w.accepts(request("", events(1000)), 1000)
	w.wantCounted(1000)
	if !slices.Equal(w.puts, []int{4, 2, 1}) || len(w.records) != 4 || w.wrote != 4 || keys[6] != keys[1] || w.slept == 0 {
		t.Errorf("puts of %v wrote %d records, %d noted; keys %v; slept %v", w.puts, len(w.records), w.wrote, keys, w.slept)
	}
}

func TestAPutWhoseResponseIsLostCountsOnce(t *testing.T) {
	w := newWorld(t)
	w.failPut = func() error { w.failPut = nil; return errDown }
	w.accepts(request("", events(1000)), 1000)
	w.wantCounted(1000)
	if len(w.records) != 8 {
		t.Errorf("%d records were written, want each of 4 twice", len(w.records))
	}
}

func TestAHotItemSpillsToOtherShards(t *testing.T) {
	w := newWorld(t)
	hot := uint64(row.Lane("a", 4))
	w.failRecord = func(r stream.Record) error {
		if r.HashKey>>62 == hot {
			return stream.ErrThrottled
		}
		return nil
	}
	w.accepts(request("", strings.Repeat(one, 5000)+events(5000)), 10_000)
	w.wantCounted(10_000)
	if w.measured[metrics.ThrottledWrites] < 5000/row.MaxRecordRows {
		t.Errorf("metrics %v", w.measured)
	}
}

func TestAStreamThatStaysDownIsA503(t *testing.T) {
	w := newWorld(t)
	w.failRecord = func(stream.Record) error { return errDown }
	w.fails(request("", one), fault.Unavailable, "stream_unavailable", "Idempotency-Key")
	if w.failed != 1 || w.slept < time.Second || w.slept > 5*time.Second || w.measured[metrics.EventsAccepted] != 0 {
		t.Errorf("noted %d failures after %v; metrics %v", w.failed, w.slept, w.measured)
	}

	// No pause may outlast the request.
	w.slept = 0
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	w.fails(request("", one).WithContext(ctx), fault.Unavailable, "stream_unavailable", "")
	if w.slept != 0 {
		t.Errorf("paused for %v", w.slept)
	}
}

func BenchmarkAccept(b *testing.B) {
	const n = 1000
	for name, c := range map[string]struct{ query, body string }{
		"plain": {"", events(n)}, "gzip and idempotency": {"idempotency=body", gzipped(events(n))},
	} {
		b.Run(name, func(b *testing.B) {
			w := newWorld(b)
			b.ReportAllocs()
			for b.Loop() {
				w.now, w.records = w.now.Add(2*time.Hour), nil
				w.accepts(request(c.query, c.body), n)
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*n), "ns/event")
		})
	}
}
