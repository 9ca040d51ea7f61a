//go:build integration

package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/topk/topk/shared/internal/test/testkit/terminal"
)

const (
	reloaded    = "reloaded the settings"
	notReloaded = "the old ones stay in force"
)

func TestIntegrationReloadUnderLoadLosesNothing(t *testing.T) {
	t.Parallel()
	s := newShell(t, built)
	s.Write("topk.yaml", "")
	server := s.Serve("topk serve --config topk.yaml")

	const batch, mostRequests = 50, 20_000
	var posts, reads atomic.Int64
	var done atomic.Bool
	var clients sync.WaitGroup
	stop := func() {
		done.Store(true)
		clients.Wait()
	}
	defer stop()
	repeat := func(succeeded *atomic.Int64, method, target, body string) {
		clients.Go(func() {
			for i := 0; i < mostRequests && !done.Load(); i++ {
				if _, err := s.Fetch(method, target, "", body); err != nil {
					t.Error(err)
					return
				}
				succeeded.Add(1)
			}
		})
	}
	for range 3 {
		repeat(&posts, http.MethodPost, "/api/v1/events", strings.Repeat(`{"item_id": "a"}`+"\n"+`{"item_id": "b"}`+"\n", batch))
	}
	repeat(&reads, http.MethodGet, "/api/v1/topk?window=1h", "")
	repeat(&reads, http.MethodGet, "/api/v1/count?item_id=a&window=7m", "")

	for i := range 20 {
		s.Write("topk.yaml", fmt.Sprintf("boards: {default: {exact: %t, windows: [1h, %dm]}, board%d: {}}", i%2 == 0, i+1, i))
		server.Hangup(reloaded)
		body, err := s.Fetch(http.MethodGet, fmt.Sprintf("/api/v1/topk?board=board%d", i), "", "")
		if err != nil || !strings.Contains(string(body), `"stale":false`) {
			t.Errorf("a new board's first list: %s, %v", body, err)
		}
	}
	s.Write("topk.yaml", "boards: [")
	server.Hangup(notReloaded)
	s.Run("rm topk.yaml")
	server.Hangup(notReloaded)
	stop()

	t.Logf("%d posts and %d reads", posts.Load(), reads.Load())
	sent := int(posts.Load()) * batch
	s.lists("window=all", "", map[string]int{"a": sent, "b": sent})
	if errors := strings.Count(server.Log(), "level=ERROR"); errors != 2 {
		t.Errorf("logged %d errors, want only the two failed reloads", errors)
	}
}

func TestIntegrationReloadStartsTheFirstAlert(t *testing.T) {
	t.Parallel()
	var messages atomic.Int64
	receiver := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { messages.Add(1) }))
	defer receiver.Close()
	s := newShell(t, built)
	s.Write("topk.yaml", "")
	server := s.Serve("topk serve --config topk.yaml")
	s.Write("topk.yaml", fmt.Sprintf("alerts: {busy: {window: 1h, over: 1, webhook: %q}}", receiver.URL))
	server.Hangup(reloaded)
	_, err := s.Fetch(http.MethodPost, "/api/v1/events", "", `{"item_id": "a", "weight": 5}`)
	must(t, err)
	terminal.Eventually(t, func() error {
		if n := messages.Load(); n != 1 {
			return fmt.Errorf("got %d messages, want 1", n)
		}
		return nil
	})
}

func TestIntegrationHangupWithoutSettingsIsLogged(t *testing.T) {
	t.Parallel()
	s := newShell(t, built)
	s.Serve("topk serve").Hangup("started without --config")
	_, err := s.Fetch(http.MethodGet, "/healthz", "", "")
	must(t, err)
}
