package api

import (
	"cmp"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"github.com/topk/topk/shared/client"
	"github.com/topk/topk/shared/internal/base/admission"
	"github.com/topk/topk/shared/internal/model/query"
	"github.com/topk/topk/shared/internal/services/reader"
	"github.com/topk/topk/shared/internal/storage/auth"
)

type queries struct {
	reader  *reader.Reader
	guard   *auth.Guard
	caching Caching
	bodies  bodies
	gate    *admission.Gate
}

func (qs queries) serve(kind query.Kind) handler {
	return func(w http.ResponseWriter, r *http.Request) error {
		caller, err := qs.guard.IdentifyVisitor(r)
		if err != nil {
			return err
		}
		if err := caller.SpendRequest(r.Context()); err != nil {
			return err
		}
		body, ticket, err := qs.readBody(r)
		defer ticket.Release()
		if err != nil {
			return err
		}
		values, err := parameters(r, body)
		if err != nil {
			return err
		}
		q, public, err := qs.authorize(kind, caller, values)
		if public {
			// Any page may read the response, even if it is an error.
			w.Header().Set("Access-Control-Allow-Origin", "*")
			w.Header().Set("Access-Control-Expose-Headers", exposedHeaders)
		}
		if err != nil {
			return err
		}
		b, err := qs.bodies.get(r.Context(), q)
		if err != nil {
			return err
		}
		qs.setCaching(w.Header(), q.Board, public)
		send(w, r, q, b)
		return nil
	}
}

// setCaching says who may cache a response, and for how long.
func (qs queries) setCaching(h http.Header, board string, public bool) {
	if !public {
		h.Set("Cache-Control", "private"+directive("max-age", qs.caching.MaxAge))
		return
	}
	maxAge := cmp.Or(time.Duration(qs.reader.Settings.Boards[board].CacheFor), max(qs.caching.MaxAge, time.Second))
	control := "public" + directive("max-age", maxAge)
	if qs.caching.StaleIfError > 0 {
		control += directive("stale-if-error", qs.caching.StaleIfError)
	}
	h.Set("Cache-Control", control)
}

func directive(name string, d time.Duration) string {
	return ", " + name + "=" + strconv.Itoa(int(d.Seconds()))
}

func send(w http.ResponseWriter, r *http.Request, q query.Query, b *body) {
	h := w.Header()
	contentType, content := "application/json", b.plain
	h.Set("ETag", b.etag)
	h.Add("Vary", "Accept-Encoding")
	if r.Method != http.MethodPost && matches(r.Header.Values("If-None-Match"), b.etag) {
		w.WriteHeader(http.StatusNotModified)
		return
	}
	if q.CSV {
		contentType = "text/csv; charset=utf-8"
		describeCSV(h, q.Kind, b.Answer)
	}
	if len(content) >= gzipFrom && acceptsGzip(r) {
		content = b.gzipped()
		h.Set("Content-Encoding", "gzip")
	}
	write(w, http.StatusOK, contentType, content)
}

// describeCSV puts in headers what CSV has no place for, so that a stale list never passes for a fresh one.
func describeCSV(h http.Header, kind query.Kind, a client.Answer) {
	h.Set("Content-Disposition", fmt.Sprintf(`attachment; filename="%s.csv"`, kind))
	h.Set("Topk-Stale", strconv.FormatBool(a.Stale))
	h.Set("Topk-Rounded", strconv.FormatBool(a.Rounded))
	h.Set("Topk-Total", strconv.FormatUint(a.Total, 10))
	h.Set("Topk-To", a.To.Format(time.RFC3339))
	if a.From != nil {
		h.Set("Topk-From", a.From.Format(time.RFC3339))
	}
	if a.Returned != nil {
		h.Set("Topk-Returned", strconv.FormatUint(*a.Returned, 10))
	}
	if a.Confidence != 0 {
		h.Set("Topk-Confidence", strconv.FormatFloat(a.Confidence, 'f', -1, 64))
	}
	if a.ChangedAt != nil {
		h.Set("Topk-Changed-At", a.ChangedAt.Format(time.RFC3339))
	}
}

func (qs queries) extent(w http.ResponseWriter, r *http.Request) error {
	q, err := qs.authorizeScope(r, query.Extent, auth.ScopeRead)
	if err != nil {
		return err
	}
	extent, err := qs.reader.Extent(r.Context(), q)
	if err != nil {
		return err
	}
	return writeJSON(w, http.StatusOK, extent)
}

func (qs queries) status(w http.ResponseWriter, r *http.Request) error {
	caller, err := qs.identify(r)
	if err == nil {
		err = caller.Permit(auth.ScopeRead, "")
	}
	if err == nil {
		err = query.Only(r.URL.Query())
	}
	if err != nil {
		return err
	}
	status, err := qs.reader.Status(r.Context(), func(board string) bool { return caller.Permit(auth.ScopeRead, board) == nil })
	if err != nil {
		return err
	}
	status.Warnings = append(status.Warnings, qs.guard.Warnings()...)
	return writeJSON(w, http.StatusOK, status)
}
