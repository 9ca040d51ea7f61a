package local_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/topk/topk/shared/internal/base/metrics"
	"github.com/topk/topk/shared/internal/storage/auth"
	"github.com/topk/topk/shared/internal/test/testkit"
	"github.com/topk/topk/shared/internal/test/testkit/harness"
)

// scrapes checks that a scrape has lines with the given starts, and returns it.
func scrapes(t *testing.T, h *harness.Harness, starts ...string) string {
	t.Helper()
	body := h.Do(http.MethodGet, "/metrics", nil).Body.String()
	for _, start := range starts {
		if !strings.Contains(body, "\n"+start) {
			t.Fatalf("no %q in:\n%s", start, body)
		}
	}
	return body
}

func TestEveryMetricExistsAtTheStart(t *testing.T) {
	h := harness.New(t, "")
	for _, d := range metrics.Descriptions {
		if d.Kind != metrics.Audit {
			scrapes(t, h, d.Prometheus+" 0\n")
		}
	}
	scrapes(t, h, "go_goroutines ", "topk_disk_free_bytes ", "topk_audit_errors_total 0\n", "topk_config_last_reload_successful 1\n",
		`topk_http_requests_total{code="503",route="/api/v1/events"} 0`)
}

func TestMetricsFollowThePipelineAcrossReloads(t *testing.T) {
	h := harness.New(t, "")
	h.Post("", `[{"item_id": "a"}, {"item_id": "b"}, {}]`)
	if h.Reload("lanes: 0") == nil {
		t.Fatal("invalid settings were loaded")
	}
	scrapes(t, h, "topk_config_last_reload_successful 0\n")
	testkit.Must(t, h.Reload(""))
	h.Post("", oneEvent)
	h.Advance(90 * time.Second)
	h.Step()
	scrapes(t, h, "topk_config_last_reload_successful 1\n", "topk_events_accepted_total 3\n", "topk_events_rejected_total 1\n",
		"topk_archive_lag_seconds 90\n", "topk_backlog_bytes 0\n", `topk_http_requests_total{code="202",route="/api/v1/events"} 2`)

	testkit.Must(t, h.AuditIfDue(t.Context()))
	h.Restart("")
	scrapes(t, h, "topk_archive_lag_seconds 0\n", `topk_audit_recall_ratio{board="default"} 1`, `topk_audit_broken_bounds{board="default"} 0`)
}

func TestCallersCannotAddSeries(t *testing.T) {
	h := harness.New(t, "")
	h.Do(http.MethodGet, "/madeup", nil)
	h.Do(http.MethodGet, "/assets/madeup.js", nil)
	h.Do("MADEUP", "/healthz", nil)
	body := scrapes(t, h, `topk_http_requests_total{code="404",route="other"} 1`,
		`topk_http_requests_total{code="404",route="/assets/{file}"} 1`, `topk_http_requests_total{code="405",route="/healthz"} 1`)
	if strings.Contains(strings.ToLower(body), "madeup") {
		t.Errorf("a request's text is a label:\n%s", body)
	}
}

func TestMetricsNeedAReadKeyForAllBoards(t *testing.T) {
	h := harness.New(t, "")
	read := []auth.Scope{auth.ScopeRead}
	for key, want := range map[string]int{
		"": http.StatusUnauthorized,
		newKey(t, h, auth.Grant{Name: "one", Scopes: read, Boards: []string{"default"}}): http.StatusForbidden,
		newKey(t, h, auth.Grant{Name: "all", Scopes: read}):                              http.StatusOK,
	} {
		if w := h.Do(http.MethodGet, "/metrics", nil, "X-Api-Key", key); w.Code != want {
			t.Errorf("got %d, want %d: %.200s", w.Code, want, w.Body)
		}
	}
}
