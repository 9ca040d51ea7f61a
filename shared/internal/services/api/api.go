// Package api is the HTTP interface, as plain handlers that serve both on Lambda and in topk serve.
package api

import (
	"log/slog"
	"net/http"
	"strings"
	"time"

	"github.com/topk/topk/shared/internal/base/admission"
	"github.com/topk/topk/shared/internal/base/fault"
	"github.com/topk/topk/shared/internal/model/query"
	"github.com/topk/topk/shared/internal/services/ingest"
	"github.com/topk/topk/shared/internal/services/reader"
	"github.com/topk/topk/shared/internal/services/web"
	"github.com/topk/topk/shared/internal/storage/auth"
)

// Mux routes requests. It gives unknown paths and methods the same JSON errors as everything else.
type Mux struct {
	http.Handler
	mux    *http.ServeMux
	guard  *auth.Guard
	logger *slog.Logger
	paths  []string
	// eventBodies and queryBodies bound the memory of the bodies that are being read.
	eventBodies, queryBodies *admission.Gate
}

// NewMux has no routes yet. Pages from the given origins may call those that are added.
func NewMux(guard *auth.Guard, origins []string, logger *slog.Logger) *Mux {
	m := &Mux{mux: http.NewServeMux(), guard: guard, logger: logger, eventBodies: newEventGate(), queryBodies: admission.NewGate(8<<20, 2, maxQueryBytes)}
	m.Handler = cors(origins, m.mux)
	m.handle("/", func(_ http.ResponseWriter, r *http.Request) error {
		return fault.New(fault.NotFound, "not_found", "there is no route %s; /openapi.json lists them", fault.Quote(r.URL.Path))
	})
	return m
}

// Successor is a Mux with no routes yet, for other origins. The two share the guard and the limits on memory.
func (m *Mux) Successor(origins []string) *Mux {
	next := NewMux(m.guard, origins, m.logger)
	next.eventBodies = m.eventBodies
	next.queryBodies = m.queryBodies
	return next
}

// AddEvents adds the one route that ingest serves.
func (m *Mux) AddEvents(service *ingest.Service) {
	events := &Events{ingest: service, gate: m.eventBodies}
	m.route("/api/v1/events", func(w http.ResponseWriter, r *http.Request) error { return events.serve(w, r, m.guard) }, "POST")
}

// Caching holds the directives of Cache-Control. StaleIfError is optional, and is for public responses only.
type Caching struct{ MaxAge, StaleIfError time.Duration }

// AddReads adds every other route.
func (m *Mux) AddReads(r *reader.Reader, caching Caching) {
	q := queries{reader: r, guard: m.guard, caching: caching, bodies: newBodies(r), gate: m.queryBodies}
	m.route("/api/v1/topk", q.serve(query.Top), "GET", "POST")
	m.route("/api/v1/trending", q.serve(query.Trending), "GET", "POST")
	m.route("/api/v1/count", q.serve(query.Count), "GET")
	m.route("/api/v1/counts", q.serve(query.Counts), "GET", "POST")
	m.route("/api/v1/groups", q.serve(query.Groups), "GET")
	m.route("/api/v1/extent", q.extent, "GET")
	m.route("/api/v1/status", q.status, "GET")
	m.route("/api/v1/blocklist", q.blocklist, "DELETE", "GET", "PUT")
	m.route("/api/v1/labels", q.labels, "DELETE", "PUT")
	m.route("/healthz", health, "GET")
	m.route("/openapi.json", web.Serve, "GET")
	m.route("/topk-list.js", web.Serve, "GET")
	m.route("/{$}", web.Serve, "GET")
	m.route("/assets/{file}", web.Serve, "GET")
}

// AddMonitoring adds the routes that only topk serve has.
func (m *Mux) AddMonitoring(monitoring Monitoring) {
	m.route("/metrics", func(w http.ResponseWriter, r *http.Request) error { return monitoring.metrics(w, r, m.guard) }, "GET")
	m.route("/readyz", monitoring.readiness, "GET")
}

// Paths are the patterns of the routes that were added, without their methods.
func (m *Mux) Paths() []string { return m.paths }

// handler writes a response, or returns the error to respond with.
type handler func(http.ResponseWriter, *http.Request) error

func (m *Mux) route(path string, serve handler, methods ...string) {
	m.paths = append(m.paths, path)
	for _, method := range methods {
		m.handle(method+" "+path, serve)
	}
	allowed := strings.Join(methods, ", ")
	m.handle(path, func(w http.ResponseWriter, r *http.Request) error {
		w.Header().Set("Allow", allowed)
		hint := ""
		if r.Method == http.MethodPost {
			hint = "; events go to POST /api/v1/events"
		}
		return fault.New(fault.WrongMethod, "method_not_allowed", "%s takes %s, not %s%s", fault.Quote(r.URL.Path), allowed, fault.Quote(r.Method), hint)
	})
}

func (m *Mux) handle(pattern string, serve handler) {
	m.mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("X-Content-Type-Options", "nosniff")
		if err := serve(w, r); err != nil {
			writeError(w, r, m.logger, err)
		}
	})
}

func health(w http.ResponseWriter, _ *http.Request) error {
	return writeJSON(w, http.StatusOK, map[string]string{"status": "ok"})
}
