package local_test

import (
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"runtime"
	"strings"
	"testing"
	"time"
	"weak"

	"github.com/topk/topk/shared/internal/app/service"
	"github.com/topk/topk/shared/internal/storage/auth"
	"github.com/topk/topk/shared/internal/test/testkit"
	"github.com/topk/topk/shared/internal/test/testkit/harness"
)

const oneEvent = `{"item_id": "a"}`

func newKey(t *testing.T, h *harness.Harness, grant auth.Grant) string {
	t.Helper()
	key, _, err := auth.Create(t.Context(), h.Store(), grant, h.Now())
	testkit.Must(t, err)
	return key
}

func TestReloadAddsChangesAndRemoves(t *testing.T) {
	var log strings.Builder
	h := harness.New(t, "boards: {default: {}, old: {}}", func(d *service.Deps) { d.Logger = slog.New(slog.NewTextHandler(&log, nil)) })
	h.Send(harness.Event{Item: "a"})
	fromPage := func() int { return h.Do(http.MethodGet, "/api/v1/status", nil, "Origin", "https://example.com").Code }
	h.Step()
	if status := fromPage(); status != http.StatusForbidden {
		t.Errorf("an origin that is not allowed got %d", status)
	}
	testkit.Must(t, h.Reload(`
lanes: 8
cors_origins: [https://example.com]
boards: {default: {rules: {item: page}}, fresh: {}}
alerts: {busy: {board: fresh, window: 1h, over: 1}}`))

	if list := h.Top("board=fresh"); list.Stale || list.Total != 0 {
		t.Errorf("the new board's first list is %+v", list)
	}
	if status := fromPage(); status != http.StatusOK {
		t.Errorf("the new origin got %d", status)
	}
	if w := h.Post("board=old", oneEvent); w.Code != http.StatusBadRequest {
		t.Errorf("the removed board got %d", w.Code)
	}
	h.Post("", `{"page": "a"}`)
	h.Send(harness.Event{Item: "b", Board: "fresh", Weight: 2})
	h.Step()
	if list := h.Top(""); list.Total != 2 || list.ChangedAt == nil {
		t.Errorf("want one event under each rule, and changed_at: %+v", list)
	}
	if alerts := h.Status().Alerts; len(alerts) != 1 || alerts[0].LastFired == nil {
		t.Errorf("the new alert has not fired: %+v", alerts)
	}
	if !strings.Contains(log.String(), "not in force until you run topk replay") {
		t.Errorf("the log does not warn of the lanes:\n%s", &log)
	}
}

func TestReloadKeepsTheOldSettingsAfterAnError(t *testing.T) {
	h := harness.New(t, "boards: {kept: {}}")
	for text, cause := range map[string]string{
		"lanes: 0": "lanes is 0",
		"alerts: {a: {window: 1h, over: 1, webhook: '${TOPK_TEST_UNSET}'}}": "TOPK_TEST_UNSET is not set",
	} {
		if err := h.Reload(text); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%s: got %v, want %q", text, err, cause)
		}
		h.Send(harness.Event{Item: "a", Board: "kept"})
	}
	h.Step()
	if total := h.Top("board=kept").Total; total != 2 {
		t.Errorf("counted %d of 2 events", total)
	}
}

func TestReloadKeepsRateLimitsAndRejectionCounts(t *testing.T) {
	h := harness.New(t, "")
	h.Post("", `{"item_id": true}`)
	testkit.Must(t, h.Reload(""))
	h.Post("", `{"item_id": true}`)
	h.Advance(time.Minute)
	h.Step()
	if rejections := h.Status().Rejections; rejections["invalid_item_id"] != 2 {
		t.Errorf("want both rejections, got %+v", rejections)
	}

	key := newKey(t, h, auth.Grant{Name: "slow", Scopes: []auth.Scope{auth.ScopeWrite}, Rate: 1})
	for range 200 {
		h.Post("", oneEvent, "X-Api-Key", key)
	}
	testkit.Must(t, h.Reload(""))
	if w := h.Post("", oneEvent, "X-Api-Key", key); w.Code != http.StatusTooManyRequests {
		t.Errorf("a spent key got %d", w.Code)
	}
}

func TestRequestInFlightOutlivesItsBoard(t *testing.T) {
	h := harness.New(t, "boards: {old: {}}")
	body, sender := io.Pipe()
	status := make(chan int)
	go func() { status <- h.Do(http.MethodPost, "/api/v1/events?board=old", body).Code }()
	fmt.Fprint(sender, `{"item_id": `)
	testkit.Must(t, h.Reload(""))
	fmt.Fprint(sender, `"a"}`)
	sender.Close()
	if got := <-status; got != http.StatusAccepted {
		t.Fatalf("got %d", got)
	}
	h.Step()
	testkit.Must(t, h.Reload("boards: {old: {}}"))
	if total := h.Top("board=old").Total; total != 1 {
		t.Errorf("counted %d of 1 event", total)
	}
}

func TestReloadReleasesTheOldServices(t *testing.T) {
	h := harness.New(t, "")
	h.Send(harness.Event{Item: "a"})
	h.Step()
	h.Top("")
	old := h.Service()
	process, reader, consumer := weak.Make(old.Process), weak.Make(old.Reader), weak.Make(old.Consumer)
	aggregator, ingest := weak.Make(old.Aggregator), weak.Make(old.Ingest)
	testkit.Must(t, h.Reload(""))
	runtime.GC()
	if process.Value() != nil || reader.Value() != nil || consumer.Value() != nil || aggregator.Value() != nil || ingest.Value() != nil {
		t.Error("a service of the old settings is still reachable")
	}
}
