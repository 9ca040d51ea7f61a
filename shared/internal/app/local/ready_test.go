package local

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/topk/topk/shared/internal/test/testkit"
	"github.com/topk/topk/shared/settings"
)

func TestOnlyABacklogThatStaysFullEndsReadiness(t *testing.T) {
	p, err := Open(t.Context(), Options{Dir: t.TempDir(), Settings: settings.Default(), Exposed: true})
	testkit.Must(t, err)
	defer p.Close()
	probe := func(status int, text string) {
		t.Helper()
		w := httptest.NewRecorder()
		p.Handler().ServeHTTP(w, httptest.NewRequest(http.MethodGet, "/readyz", nil))
		if w.Code != status || !strings.Contains(w.Body.String(), text) {
			t.Errorf("got %d %s; want %d and %q", w.Code, w.Body, status, text)
		}
	}
	p.backlog.measured(0, 0)
	p.backlog.add(minBacklogBytes)
	probe(http.StatusOK, "ok")
	p.backlog.fullSince = p.backlog.fullSince.Add(-maxDelay)
	probe(http.StatusServiceUnavailable, "backlog_full")
	p.backlog.add(-minBacklogBytes)
	probe(http.StatusOK, "ok")
}
