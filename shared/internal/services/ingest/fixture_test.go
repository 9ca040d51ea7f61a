package ingest_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/cryptotest"
	"time"

	"github.com/topk/topk/shared/client"
	"github.com/topk/topk/shared/internal/backend/store"
	"github.com/topk/topk/shared/internal/backend/store/memstore"
	"github.com/topk/topk/shared/internal/backend/stream"
	"github.com/topk/topk/shared/internal/base/fault"
	"github.com/topk/topk/shared/internal/base/metrics"
	"github.com/topk/topk/shared/internal/model/event"
	"github.com/topk/topk/shared/internal/model/row"
	"github.com/topk/topk/shared/internal/services/api"
	"github.com/topk/topk/shared/internal/services/ingest"
	"github.com/topk/topk/shared/internal/storage/auth"
	"github.com/topk/topk/shared/settings"
)

var (
	start   = time.Date(2024, 5, 7, 10, 0, 0, 0, time.UTC)
	errDown = errors.New("down")
)

// world is a Service, and all that it talks to.
type world struct {
	t       testing.TB
	events  *api.Events
	store   *lossyStore
	caller  caller
	now     time.Time
	lanes   int
	version int
	// failRecord decides the fate of a record, and failPut that of a whole put whose records were all the same written.
	failRecord func(stream.Record) error
	failPut    func() error

	mu       sync.Mutex
	puts     []int
	records  []stream.Record
	slept    time.Duration
	wrote    int
	failed   int
	rejected map[string]uint64
	measured map[metrics.Name]float64
}

func newWorld(t testing.TB) *world {
	if t, isTest := t.(*testing.T); isTest {
		cryptotest.SetGlobalRandom(t, 1)
	}
	w := &world{
		t: t, store: &lossyStore{Store: memstore.New()}, now: start, lanes: 4, version: row.Version,
		rejected: map[string]uint64{}, measured: map[metrics.Name]float64{},
	}
	w.deploy("boards: {default: {}, videos: {}}")
	return w
}

// deploy starts a new instance on the same store and stream.
func (w *world) deploy(yaml string) {
	s, err := settings.Parse([]byte(yaml))
	if err != nil {
		w.t.Fatal(err)
	}
	w.events = api.NewEvents(ingest.New(ingest.Config{
		Boards: s.Boards, Store: w.store, Stream: w, Reporter: w, Metrics: w,
		Packing: func(context.Context) (ingest.Packing, error) {
			return ingest.Packing{Lanes: w.lanes, Version: w.version}, nil
		},
		Now:   func() time.Time { return w.now },
		Sleep: func(_ context.Context, d time.Duration) error { w.locked(func() { w.slept += d }); return nil },
	}))
}

func (w *world) locked(change func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	change()
}

func (w *world) Put(_ context.Context, records []stream.Record) ([]stream.Result, error) {
	if err := stream.Check(records); err != nil {
		return nil, err
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.puts = append(w.puts, len(records))
	results := make([]stream.Result, len(records))
	for i, r := range records {
		if w.failRecord != nil {
			results[i].Err = w.failRecord(r)
		}
		if results[i].Err == nil {
			w.records = append(w.records, r)
		}
	}
	if w.failPut != nil {
		if err := w.failPut(); err != nil {
			return nil, err
		}
	}
	return results, nil
}

func (w *world) Wrote(_ context.Context, rs []stream.Result) { w.locked(func() { w.wrote += len(rs) }) }
func (w *world) WriteFailed(context.Context)                 { w.locked(func() { w.failed++ }) }
func (w *world) Record(name metrics.Name, v float64)         { w.locked(func() { w.measured[name] += v }) }

func (w *world) RequestFailed(context.Context, event.Cause) {}

func (w *world) Rejected(_ context.Context, causes map[event.Cause]uint64) {
	w.locked(func() {
		for cause, count := range causes {
			w.rejected[cause.Code] = count
		}
	})
}

func request(query, body string, header ...string) *http.Request {
	r := httptest.NewRequest(http.MethodPost, "/api/v1/events?"+query, strings.NewReader(body))
	for i := 0; i < len(header); i += 2 {
		r.Header.Set(header[i], header[i+1])
	}
	return r
}

func (w *world) accepts(r *http.Request, events int) client.Receipt {
	w.t.Helper()
	receipt, err := w.events.Accept(r, w.caller)
	if err != nil || receipt.Accepted != events {
		w.t.Fatalf("got %+v, %v; want %d accepted", receipt, err, events)
	}
	return receipt
}

func (w *world) fails(r *http.Request, kind fault.Kind, code, says string) client.Receipt {
	w.t.Helper()
	receipt, err := w.events.Accept(r, w.caller)
	if got, ok := errors.AsType[*fault.Error](err); !ok || got.Kind != kind || got.Code != code || !strings.Contains(got.Message, says) {
		w.t.Fatalf("got %#v; want kind %d, code %s and %q", err, kind, code, says)
	}
	return receipt
}

// counted is what a consumer would count: the rows of each record, but for records whose id it has seen.
func (w *world) counted() []row.Row {
	w.t.Helper()
	var all []row.Row
	seen := map[row.ID][]byte{}
	for _, record := range w.records {
		rows, err := row.Decode(nil, record.Data)
		if err != nil {
			w.t.Fatal(err)
		}
		if first, repeat := seen[rows[0].ID]; !repeat {
			seen[rows[0].ID], all = record.Data, append(all, rows...)
		} else if !bytes.Equal(first, record.Data) {
			w.t.Fatalf("two different records have the id %v", rows[0].ID)
		}
	}
	return all
}

func (w *world) wantCounted(events int) {
	w.t.Helper()
	if got := len(w.counted()); got != events {
		w.t.Fatalf("%d events would be counted, want %d", got, events)
	}
}

// lossyStore can fail, or apply a put and then report the conflict that a retry after a lost response meets.
type lossyStore struct {
	store.Store
	down, loseResponses bool
	lastPut             atomic.Pointer[store.Key]
}

func (s *lossyStore) Put(ctx context.Context, item store.Item, when store.Condition) error {
	if s.down {
		return errDown
	}
	s.lastPut.Store(&item.Key)
	if err := s.Store.Put(ctx, item, when); err != nil || !s.loseResponses {
		return err
	}
	return store.ErrConflict
}

type caller struct {
	name   string
	permit func(auth.Scope, string) error
	spend  func(int) error
}

func (c caller) Name() string { return c.name }

func (c caller) Permit(scope auth.Scope, board string) error {
	if c.permit == nil {
		return nil
	}
	return c.permit(scope, board)
}

func (c caller) Spend(_ context.Context, events int) error {
	if c.spend == nil {
		return nil
	}
	return c.spend(events)
}

func (caller) SpendRequest(context.Context) error { return nil }

func gzipped(text string) string {
	var b strings.Builder
	z, _ := gzip.NewWriterLevel(&b, gzip.BestSpeed)
	_, _ = z.Write([]byte(text))
	_ = z.Close()
	return b.String()
}
