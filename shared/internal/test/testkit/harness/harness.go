// Package harness runs the local pipeline for tests, on a fake clock, a step at a time.
package harness

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"math"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/topk/topk/shared/client"
	"github.com/topk/topk/shared/internal/app/local"
	"github.com/topk/topk/shared/internal/app/service"
	"github.com/topk/topk/shared/internal/model/series"
	"github.com/topk/topk/shared/internal/model/window"
	"github.com/topk/topk/shared/internal/storage/counts"
	"github.com/topk/topk/shared/internal/test/testkit"
	"github.com/topk/topk/shared/settings"
	"github.com/topk/topk/shared/sketch"
)

// Start is the time at which every harness begins: a Thursday, off every tier's edge.
var Start = time.Date(2026, time.May, 7, 14, 2, 33, 0, time.UTC)

// Harness is a pipeline in a temporary folder. Readers cache nothing, so each Step shows at once.
type Harness struct {
	*local.Pipeline
	Dir string

	t       testing.TB
	adjust  []func(*service.Deps)
	nanos   atomic.Int64
	handler atomic.Pointer[http.Handler]
}

// New opens a pipeline with the given settings. Each adjust may wrap an adapter or change the timing.
func New(t testing.TB, settingsYAML string, adjust ...func(*service.Deps)) *Harness {
	t.Helper()
	h := &Harness{Dir: t.TempDir(), t: t, adjust: adjust}
	h.SetNow(Start)
	h.open(settingsYAML)
	t.Cleanup(func() { testkit.Must(h.t, h.Close()) })
	return h
}

func (h *Harness) open(settingsYAML string) {
	h.t.Helper()
	config, err := settings.Parse([]byte(settingsYAML))
	testkit.Must(h.t, err)
	h.Pipeline, err = local.Open(h.t.Context(), local.Options{Dir: h.Dir, Settings: config, Now: h.Now, Adjust: func(d *service.Deps) {
		d.Timing.PublishedTTL, d.Timing.ComputedTTL, d.Timing.MetadataTTL, d.Timing.ReportEvery = 0, 0, 0, 0
		for _, adjust := range h.adjust {
			adjust(d)
		}
	}})
	testkit.Must(h.t, err)
	h.handler.Store(new(h.Handler()))
}

// Restart closes the pipeline with no warning to its services, and opens the same folder with the given settings.
func (h *Harness) Restart(settingsYAML string) {
	h.t.Helper()
	testkit.Must(h.t, h.Close())
	h.open(settingsYAML)
}

// Reload replaces the settings, as SIGHUP does.
func (h *Harness) Reload(settingsYAML string) error {
	return h.Pipeline.Reload(h.t.Context(), func() (settings.Settings, error) { return settings.Parse([]byte(settingsYAML)) })
}

// Now is the fake clock.
func (h *Harness) Now() time.Time { return time.Unix(0, h.nanos.Load()).UTC() }

// SetNow sets the fake clock.
func (h *Harness) SetNow(now time.Time) { h.nanos.Store(now.UnixNano()) }

// Advance moves the fake clock.
func (h *Harness) Advance(d time.Duration) { h.nanos.Add(int64(d)) }

// Step counts all that was sent, and publishes.
func (h *Harness) Step() {
	h.t.Helper()
	testkit.Must(h.t, h.Pipeline.Step(h.t.Context()))
}

// Compact stores all that was counted in buckets, and publishes from those.
func (h *Harness) Compact() {
	h.t.Helper()
	testkit.Must(h.t, h.Service().Aggregator.CompactAll(h.t.Context()))
	h.Step()
}

// ServeHTTP serves the pipeline's routes, across restarts.
func (h *Harness) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	(*h.handler.Load()).ServeHTTP(w, r)
}

// URL starts a loopback server for the pipeline, which lasts as long as the test.
func (h *Harness) URL() string {
	server := httptest.NewServer(h)
	h.t.Cleanup(server.Close)
	return server.URL
}

// Do makes a request with no network. Headers come in pairs of name and value.
func (h *Harness) Do(method, target string, body io.Reader, headers ...string) *httptest.ResponseRecorder {
	r := httptest.NewRequestWithContext(h.t.Context(), method, "http://127.0.0.1"+target, body)
	r.RemoteAddr = "127.0.0.1:1"
	for pair := range slices.Chunk(headers, 2) {
		r.Header.Add(pair[0], pair[1])
	}
	w := httptest.NewRecorder()
	h.ServeHTTP(w, r)
	return w
}

// Event is an event to send. A zero Time or Weight is left out.
type Event struct {
	Item    string    `json:"item_id"`
	Time    time.Time `json:"timestamp,omitzero"`
	Weight  uint64    `json:"weight,omitempty"`
	Board   string    `json:"board,omitempty"`
	Group   string    `json:"group,omitempty"`
	EventID string    `json:"event_id,omitempty"`
}

// Send posts events as backfill, and fails the test unless all are accepted.
func (h *Harness) Send(events ...Event) {
	h.t.Helper()
	for batch := range slices.Chunk(events, 2000) {
		body, err := json.Marshal(batch)
		testkit.Must(h.t, err)
		receipt := Decode[client.Receipt](h.t, h.Do(http.MethodPost, "/api/v1/events?backfill=true", bytes.NewReader(body)), http.StatusAccepted)
		if receipt.Accepted != len(batch) {
			h.t.Fatalf("%d of %d events were accepted: %+v", receipt.Accepted, len(batch), receipt.Errors)
		}
	}
}

// Post sends a body to the events route.
func (h *Harness) Post(query, body string, headers ...string) *httptest.ResponseRecorder {
	return h.Do(http.MethodPost, "/api/v1/events?"+query, strings.NewReader(body), headers...)
}

// Decode fails the test unless a response has the status, and returns its body.
func Decode[T any](t testing.TB, w *httptest.ResponseRecorder, status int) T {
	t.Helper()
	var response T
	if err := json.Unmarshal(w.Body.Bytes(), &response); err != nil || w.Code != status {
		t.Fatalf("got %d, want %d (%v): %.500s", w.Code, status, err, w.Body)
	}
	return response
}

func get[T any](h *Harness, route, query string) T {
	h.t.Helper()
	return Decode[T](h.t, h.Do(http.MethodGet, "/api/v1/"+route+"?"+query, nil), http.StatusOK)
}

// Top asks for a top list.
func (h *Harness) Top(query string) client.TopList {
	h.t.Helper()
	return get[client.TopList](h, "topk", query)
}

// Trending asks for a trending list.
func (h *Harness) Trending(query string) client.TrendList {
	h.t.Helper()
	return get[client.TrendList](h, "trending", query)
}

// Count asks for an item's count.
func (h *Harness) Count(query string) client.Count {
	h.t.Helper()
	return get[client.Count](h, "count", query)
}

// Groups asks for a board's groups.
func (h *Harness) Groups(query string) client.GroupList {
	h.t.Helper()
	return get[client.GroupList](h, "groups", query)
}

// Status asks for the status.
func (h *Harness) Status() client.Status {
	h.t.Helper()
	return get[client.Status](h, "status", "")
}

// Sketches returns all the sketches that add up to a series' counts in some buckets.
func Sketches(ctx context.Context, lane *counts.Snapshot, of series.Series, buckets ...window.Bucket) (all []*sketch.Sketch, err error) {
	err = lane.Scan(ctx, of, buckets, math.MaxInt64, func(_ []window.Bucket, sketches [][]series.Summary) error {
		all = append(all, series.As[*sketch.Sketch](slices.Concat(sketches...))...)
		return nil
	})
	return all, err
}
