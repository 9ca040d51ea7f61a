//go:build integration

package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/chromedp/kb"

	"github.com/topk/topk/shared/client"
	"github.com/topk/topk/shared/internal/test/testkit/terminal"
)

const (
	topIDs      = "#top-rows .id"
	topCounts   = "#top-rows .count"
	trendingIDs = "#trending-rows .id"
)

// scene is a test of the dashboard. It has a board of its own on a shared server, so that scenes can run side by side.
type scene struct {
	name string
	// board is the board's settings, and events are counted in it before any scene begins.
	board  string
	events []event
	test   func(*stage)
}

// stage is what a scene works with.
type stage struct {
	*shell
	browser context.Context
	board   string
	// keys are by scope. An open server has none.
	keys map[string]string
}

func TestIntegrationDashboard(t *testing.T) {
	browser := startBrowser(t)
	for _, server := range []struct {
		name   string
		keyed  bool
		scenes [][]scene
	}{
		{"open", false, [][]scene{connectionScenes(), listScenes(), timeScenes(), filterScenes(), itemScenes(), layoutScenes(), openingScenes()}},
		{"with keys", true, [][]scene{keyScenes()}},
	} {
		t.Run(server.name, func(t *testing.T) { play(t, browser, server.keyed, slices.Concat(server.scenes...)) })
	}
}

func play(t *testing.T, browser context.Context, keyed bool, scenes []scene) {
	s := newShell(t, built)
	boardOf := func(i int) string { return fmt.Sprintf("b%02d", i) }
	settings := "lanes: 1\nboards:\n"
	for i, sc := range scenes {
		settings += fmt.Sprintf("  %s: {%s}\n", boardOf(i), sc.board)
	}
	s.Write("topk.yaml", settings)
	keys := map[string]string{}
	if keyed {
		for _, scope := range []string{"admin", "read", "read,moderate"} {
			keys[scope] = s.Run("topk keys create tester --data data --scope " + scope)
		}
	}
	s.Serve("topk serve --data data --config topk.yaml")
	for i, sc := range scenes {
		s.postTo(boardOf(i), keys["admin"], sc.events...)
	}
	for i, sc := range scenes {
		s.awaitTotal(boardOf(i), keys["admin"], sc.events)
	}
	var running sync.WaitGroup
	// Scenes mostly wait for the page's next poll, so more of them run at once than t.Parallel would allow.
	slots := make(chan struct{}, 4)
	for i, sc := range scenes {
		slots <- struct{}{}
		running.Go(func() {
			defer func() { <-slots }()
			t.Run(sc.name, func(t *testing.T) {
				own := *s.Shell
				own.T = t
				sc.test(&stage{&shell{&own}, browser, boardOf(i), keys})
			})
		})
	}
	running.Wait()
}

// link is that of the scene's board, with more parameters.
func (s *stage) link(query string) string {
	return strings.TrimSuffix("?board="+s.board+"&"+query, "&")
}

func (s *stage) open(query string) *tab {
	s.T.Helper()
	return openTab(s.T, s.browser, s.URL(), s.link(query))
}

func (s *stage) send(events ...event) {
	s.T.Helper()
	s.postTo(s.board, s.keys["admin"], events...)
}

func (s *stage) label(labels ...client.ItemLabel) {
	s.T.Helper()
	body, err := json.Marshal(labels)
	must(s.T, err)
	_, err = s.Fetch(http.MethodPut, "/api/v1/labels?board="+s.board, s.keys["admin"], string(body))
	must(s.T, err)
}

func titled(id, title string) client.ItemLabel {
	return client.ItemLabel{ItemID: id, Label: client.Label{Title: title}}
}

// enterKey types into the dialog, which must be open.
func (p *tab) enterKey(key string) {
	p.t.Helper()
	p.holds(`document.activeElement.id === "key"`)
	p.press(key + kb.Enter)
}

type event struct {
	Item       string            `json:"item_id"`
	Weight     int64             `json:"weight"`
	Group      string            `json:"group,omitempty"`
	Actor      string            `json:"actor,omitempty"`
	Dimensions map[string]string `json:"dimensions,omitempty"`
	Board      string            `json:"board,omitempty"`
	// Time is text or epoch seconds.
	Time any `json:"timestamp,omitempty"`
}

func ago(d time.Duration) string { return time.Now().Add(-d).UTC().Format(time.RFC3339) }

// ladder is n items, of which item-1 has a weight of n, and the last has 1.
func ladder(n int) []event {
	events := make([]event, n)
	for i := range events {
		events[i] = event{Item: fmt.Sprint("item-", i+1), Weight: int64(n - i)}
	}
	return events
}

func (s *shell) postTo(board, key string, events ...event) {
	s.T.Helper()
	events = slices.Clone(events)
	for i := range events {
		events[i].Board = board
	}
	if len(events) > 0 {
		s.post(key, events...)
	}
}

func (s *shell) post(key string, events ...event) {
	s.T.Helper()
	body, err := json.Marshal(events)
	must(s.T, err)
	response, err := s.Fetch(http.MethodPost, "/api/v1/events?backfill=true", key, string(body))
	must(s.T, err)
	var receipt client.Receipt
	must(s.T, json.Unmarshal(response, &receipt))
	if receipt.Accepted != len(events) {
		s.T.Fatalf("receipt: %s", response)
	}
}

// awaitTotal waits until a board has counted just these events.
func (s *shell) awaitTotal(board, key string, events []event) {
	s.T.Helper()
	var want int64
	for _, e := range events {
		want += e.Weight
	}
	terminal.Eventually(s.T, func() error {
		response, err := s.Fetch(http.MethodGet, "/api/v1/topk?window=all&board="+board, key, "")
		if err == nil && !strings.Contains(string(response), fmt.Sprintf(`"stale":false,"total":%d,`, want)) {
			return fmt.Errorf("want a total of %d: %s", want, response)
		}
		return err
	})
}
