//go:build integration

package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"log"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/topk/topk/shared/client"
	"github.com/topk/topk/shared/internal/test/testkit/terminal"
)

// A mishap is what a proxy does with one request.
type mishap func(w http.ResponseWriter, r *http.Request, server http.Handler)

func pass(w http.ResponseWriter, r *http.Request, server http.Handler) { server.ServeHTTP(w, r) }

func hangUp(http.ResponseWriter, *http.Request, http.Handler) { panic(http.ErrAbortHandler) }

func cutShort(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
	w.Header().Set("Content-Length", "100")
	w.WriteHeader(http.StatusAccepted)
	_, _ = io.WriteString(w, `{"accepted":`)
}

func respond(status int, header, value string) mishap {
	return func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		w.Header().Set(header, value)
		http.Error(w, "<html>Not JSON</html>", status)
	}
}

// afterCounting lets the server count the request, and replaces its response.
func afterCounting(instead mishap) mishap {
	return func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		server.ServeHTTP(httptest.NewRecorder(), r)
		instead(w, r, server)
	}
}

// proxy plays its script, one mishap for each request, and then passes requests on.
type proxy struct {
	url      string
	mu       sync.Mutex
	arrivals []time.Time
}

func newProxy(t *testing.T, target string, script ...mishap) *proxy {
	t.Helper()
	parsed, err := url.Parse(target)
	must(t, err)
	server := httputil.NewSingleHostReverseProxy(parsed)
	p := &proxy{}
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		p.mu.Lock()
		n := len(p.arrivals)
		p.arrivals = append(p.arrivals, time.Now())
		p.mu.Unlock()
		next := pass
		if n < len(script) {
			next = script[n]
		}
		next(w, r, server)
	}))
	t.Cleanup(front.Close)
	p.url = front.URL
	return p
}

func (p *proxy) requests() []time.Time {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.arrivals)
}

// producer runs one of the examples, on a server of its own.
type producer struct {
	*shell
	program, key string
}

func (p producer) send(url string, retrySeconds int, sendID string, events []string) (string, error) {
	p.Write("events", strings.Join(events, "\n"))
	return p.Try(fmt.Sprintf("TOPK_KEY=%s %s %s %d %q <events", p.key, p.program, url, retrySeconds, sendID))
}

// wantCounts waits for a last event of its own, so that an event counted twice cannot still be on its way.
func (p producer) wantCounts(group string, want map[string]uint64) {
	p.T.Helper()
	p.post(p.key, event{Item: "last", Weight: 1, Board: "views", Group: group})
	got := map[string]uint64{}
	terminal.Eventually(p.T, func() error {
		body, err := p.Fetch(http.MethodGet, "/api/v1/topk?board=views&k=1000&group="+group, p.key, "")
		must(p.T, err)
		var list client.TopList
		must(p.T, json.Unmarshal(body, &list))
		for _, item := range list.Items {
			got[item.ItemID] = item.MinCount
		}
		if got["last"] == 0 {
			return fmt.Errorf("the last event is not in %s", body)
		}
		return nil
	})
	delete(got, "last")
	if !maps.Equal(got, want) {
		p.T.Errorf("counted %v; want %v", got, want)
	}
}

// views makes n good events in a group, and their counts. The note is a field that the server ignores.
func views(group string, n int, note string) (events []string, counts map[string]uint64) {
	counts = map[string]uint64{}
	for i := range n {
		item := fmt.Sprintf("café 🍰 %d", i%5)
		counts[item]++
		events = append(events, fmt.Sprintf(`{"item_id":%q,"group":%q,"note":%q}`, item, group, note))
	}
	return events, counts
}

func TestIntegrationExampleProducers(t *testing.T) {
	for language, program := range map[string]string{"Python": "python3 send.py", "TypeScript": "node --import tsx send.ts"} {
		t.Run(language, func(t *testing.T) {
			t.Parallel()
			s := newProject(t)
			must(t, os.CopyFS(s.Dir, os.DirFS("testdata/producers")))
			s.Write("topk.yaml", "{lanes: 1, boards: {views: {}}}")
			key := s.Run("topk keys create me --scope admin --data data")
			s.Serve("topk serve --config topk.yaml --data data")
			for name, test := range map[string]func(*testing.T, producer){
				"counts once through faults":   countsOnceThroughFaults,
				"reports rejected events":      reportsRejectedEvents,
				"splits by size":               splitsBySize,
				"stops at a permanent error":   stopsAtAPermanentError,
				"gives up and can be repeated": givesUpAndCanBeRepeated,
			} {
				t.Run(name, func(t *testing.T) {
					own := *s.Shell
					own.T = t
					test(t, producer{&shell{&own}, program, key})
				})
			}
		})
	}
}

func countsOnceThroughFaults(t *testing.T, p producer) {
	// The batches have equal bodies, so only their keys tell a new one from a retry.
	events, counts := views("faults", 4500, "")
	script := []mishap{
		respond(http.StatusTooManyRequests, "Retry-After", "1"), pass,
		afterCounting(respond(http.StatusServiceUnavailable, "Retry-After", "1")), pass,
		hangUp, afterCounting(hangUp), afterCounting(cutShort), pass,
		afterCounting(respond(http.StatusBadGateway, "Retry-After", "soon")), respond(http.StatusRequestTimeout, "Retry-After", ""), pass,
		afterCounting(hangUp), pass,
	}
	front := newProxy(t, p.URL(), script...)
	out, err := p.send(front.url+"/", 120, "", events)
	must(t, err)
	must(t, compare(p.program, out, "accepted 4500"))
	p.wantCounts("faults", counts)
	at := front.requests()
	if len(at) != len(script) {
		t.Fatalf("%d requests; want %d", len(at), len(script))
	}
	if pause := min(at[1].Sub(at[0]), at[3].Sub(at[2])); pause < time.Second {
		t.Errorf("retried after %s, though Retry-After was 1", pause)
	}
}

func reportsRejectedEvents(t *testing.T, p producer) {
	events, counts := views("rejected", 1000, "")
	events = slices.Insert(events, 3,
		`{"item_id":"a","event_id":"nan","weight":"NaN"}`,
		`{"item_id":"a","event_id":"huge","note":"`+strings.Repeat("x", 5<<20)+`"}`,
		`{"item_id":"a","event_id":"negative","weight":-1}`)
	want := "nan invalid_event\nhuge invalid_event\nnegative invalid_weight\n"
	// The second batch has one good event, and the third has none.
	for i := range 1200 {
		events = append(events, fmt.Sprintf(`{"item_id":"","event_id":"empty%d"}`, i))
		want += fmt.Sprintf("empty%d invalid_item_id\n", i)
	}
	out, err := p.send(newProxy(t, p.URL(), afterCounting(hangUp)).url, 120, "", events)
	must(t, err)
	must(t, compare(p.program, out, want+"accepted 1000"))
	p.wantCounts("rejected", counts)
}

func splitsBySize(t *testing.T, p producer) {
	events, counts := views("large", 100, strings.Repeat("語", 20_000))
	out, err := p.send(p.URL(), 120, "", events)
	must(t, err)
	must(t, compare(p.program, out, "accepted 100"))
	p.wantCounts("large", counts)
}

func stopsAtAPermanentError(t *testing.T, p producer) {
	events, _ := views("permanent", 2000, strings.Repeat("x", 1000))
	wantFailure := func(p producer, url, cause string) {
		t.Helper()
		if _, err := p.send(url, 5, "", events); err == nil || !strings.Contains(err.Error(), cause) || strings.Contains(err.Error(), "retrying") {
			t.Errorf("got %v; want a failure with %q, and no retry", err, cause)
		}
	}
	front := newProxy(t, p.URL())
	wantFailure(producer{p.shell, p.program, "mistyped"}, front.url, "invalid_key")
	if n := len(front.requests()); n != 1 {
		t.Errorf("%d requests with a wrong key; want 1", n)
	}
	wantFailure(p, newProxy(t, p.URL(), respond(http.StatusPermanentRedirect, "Location", "/moved")).url, "HTTP 308")
	wantFailure(p, strings.TrimPrefix(p.URL(), "http://"), "must start with http://")

	untrusted := httptest.NewUnstartedServer(http.NotFoundHandler())
	untrusted.Config.ErrorLog = log.New(io.Discard, "", 0)
	untrusted.StartTLS()
	defer untrusted.Close()
	wantFailure(p, untrusted.URL, "certificate")
}

func givesUpAndCanBeRepeated(t *testing.T, p producer) {
	events, counts := views("repeated", 2500, "")
	front := newProxy(t, p.URL(), pass, afterCounting(respond(http.StatusServiceUnavailable, "Retry-After", "3600")))
	const id = "2026-05-07 東京.ndjson"
	if _, err := p.send(front.url, 120, id, events); err == nil || !strings.Contains(err.Error(), "out of time to retry after HTTP 503") {
		t.Fatalf("got %v; want it to give up", err)
	}
	out, err := p.send(front.url, 120, id, events)
	must(t, err)
	must(t, compare(p.program, out, "accepted 2500"))
	p.wantCounts("repeated", counts)
}
