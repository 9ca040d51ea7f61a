// Package soak runs the local pipeline for weeks on a fake clock, to show what levels off and what grows.
package soak

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"time"

	"github.com/topk/topk/shared/internal/app/local"
	"github.com/topk/topk/shared/internal/history/audit"
	"github.com/topk/topk/shared/internal/model/window"
	"github.com/topk/topk/shared/internal/services/alerts"
	"github.com/topk/topk/shared/settings"
)

// Everything that expires under these settings does so within 8 days. Firings, at 7, take the longest.
const config = `
lanes: 2
archive: {keep: 3d}
tiers: {seconds: {keep: 5m}, minutes: {keep: 6h}, hours: {keep: 2d}}
boards:
  default: {windows: [1h, 24h, all]}
  orders: {windows: [1h], dedupe: true, max_age: 1d}
alerts:
  busy: {window: 1h, over: 5}
`

const groups = 20

// Load is the traffic. Each post's ids are drawn from a range that moves on, so that none lasts over a few posts.
type Load struct {
	// Every is the time between posts. It divides a day.
	Every time.Duration
	// Events are those of one post to the default board. The dedupe board gets a tenth as many.
	Events int
}

// Soak is a pipeline under a load.
type Soak struct {
	Load
	dir        string
	pipeline   *local.Pipeline
	dispatcher *alerts.Dispatcher
	random     *rand.Rand
	posts      atomic.Int64
}

// Open starts in an empty folder, at midnight UTC.
func Open(ctx context.Context, dir string, load Load) (*Soak, error) {
	parsed, err := settings.Parse([]byte(config))
	if err != nil {
		return nil, err
	}
	s := &Soak{Load: load, dir: dir, random: rand.New(rand.NewPCG(1, 2))}
	if s.pipeline, err = local.Open(ctx, local.Options{Dir: dir, Settings: parsed, Now: s.now}); err != nil {
		return nil, err
	}
	s.dispatcher = s.pipeline.Service().NewDispatcher(alerts.LocalSender(slog.New(slog.DiscardHandler)))
	return s, nil
}

// Close releases the folder.
func (s *Soak) Close() error { return s.pipeline.Close() }

func (s *Soak) now() time.Time {
	return time.Date(2026, time.May, 1, 0, 0, 0, 0, time.UTC).Add(time.Duration(s.posts.Load()) * s.Every)
}

// Run goes on for some days. It fails if a request, a job or an audit does.
func (s *Soak) Run(ctx context.Context, days int) error {
	for range days * int(window.Day/s.Every) {
		if err := s.step(ctx); err != nil {
			return fmt.Errorf("at %s: %w", s.now().Format(time.RFC3339), err)
		}
		s.posts.Add(1)
	}
	return nil
}

// step posts twice under one key, reads a precomputed list and a computed one, and runs each of a server's jobs.
func (s *Soak) step(ctx context.Context) error {
	p, body := s.pipeline, s.body()
	err := errors.Join(
		s.request(ctx, http.MethodPost, "events", body),
		s.request(ctx, http.MethodPost, "events", body),
		p.Step(ctx),
		s.request(ctx, http.MethodGet, "topk?window=24h&k=100", nil),
		s.request(ctx, http.MethodGet, fmt.Sprintf("topk?group=g1&from=%d", s.now().Add(-window.Day).Unix()), nil),
		s.dispatcher.Dispatch(ctx),
		p.Archive().Flush(ctx),
		p.AuditIfDue(ctx),
		p.Sweep(ctx),
	)
	report, reportErr := audit.Last(ctx, p.Store())
	if err = errors.Join(err, reportErr); err == nil && !report.OK {
		return fmt.Errorf("the audit failed: %s", report.Summary)
	}
	return err
}

// body has one new leader, which fires the alert, and one event that is rejected.
func (s *Soak) body() []byte {
	post := int(s.posts.Load())
	body := fmt.Appendf(nil, `{"item_id":"leader-%d","weight":100} {"item_id":""}`, post)
	for i := range s.Events {
		id := rand.NewPCG(uint64(post*s.Events+s.random.IntN(4*s.Events)), 0).Uint64()
		body = fmt.Appendf(body, `{"item_id":"%016x","group":"g%d"}`, id, i%groups)
		if i%10 == 0 {
			body = fmt.Appendf(body, `{"board":"orders","item_id":"%016x","event_id":"%d-%d"}`, id, post, i)
		}
	}
	return body
}

func (s *Soak) request(ctx context.Context, method, path string, body []byte) error {
	r := httptest.NewRequestWithContext(ctx, method, "http://127.0.0.1/api/v1/"+path, bytes.NewReader(body))
	r.RemoteAddr = "127.0.0.1:1"
	r.Header.Set("Idempotency-Key", fmt.Sprint("post-", s.posts.Load()))
	w := httptest.NewRecorder()
	s.pipeline.Handler().ServeHTTP(w, r)
	if w.Code >= http.StatusMultipleChoices {
		return fmt.Errorf("%s %s: %d %s", method, path, w.Code, w.Body)
	}
	return nil
}
