//go:build integration

package e2e

import (
	"bytes"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"sync/atomic"
	"testing"
)

func connectionScenes() []scene {
	return []scene{
		{"outlives a restart", "", nil, outlivesRestart},
		{"stops claiming to be live when the server hangs", "", ladder(1), noticesHang},
		{"marks stale counts", "", ladder(1), marksStale},
		{"shows warnings for operators", "", nil, showsWarnings},
	}
}

func outlivesRestart(s *stage) {
	own := newShell(s.T, built)
	server := own.Serve("topk serve --data data")
	own.postTo("default", "", ladder(2)...)
	p := openTab(s.T, s.browser, own.URL(), "")
	p.shows(topIDs, "item-1", "item-2")
	p.says("#trending-empty", ".")
	server.Stop()
	p.shows("#state", "Offline")
	p.says("#problem", `Not updated since .*check that it is running.*keeps trying.*Retry`)
	p.says("#trending-note", "^Not updated since")
	p.click("#top-rows li:nth-child(2) .row")
	p.says("#history-problem", "cannot be read")
	p.click("#block")
	p.says("#block-result", "not blocked")
	p.shoot("offline")

	own.Serve("topk serve --data data")
	p.shows("#state", "Live")
	p.shows("#block-result")
	p.says("#readout", "The peak is 1")
	p.shows("[role=alert], #trending-note:not(:empty)")
}

func noticesHang(s *stage) {
	var faults proxyFaults
	p := openTab(s.T, s.browser, behindProxy(s.T, s.URL(), &faults), s.link(""))
	p.shows("#state", "Live")
	faults.hung.Store(true)
	p.shows("#state", "Waiting")
	p.says("#problem", "^Not updated since")
	p.shows(topIDs, "item-1")

	// The request that hangs is never answered, so only Retry can skip the state Offline.
	p.holds(`(new MutationObserver(() => window.timedOut ||= state.textContent === "Offline").observe(state, {childList: true}), true)`)
	faults.hung.Store(false)
	p.click("#problem button")
	p.shows("#state", "Live")
	p.shows("#problem")
	p.holds("!window.timedOut")
}

func marksStale(s *stage) {
	var faults proxyFaults
	p := openTab(s.T, s.browser, behindProxy(s.T, s.URL(), &faults), s.link(""))
	p.shows("#state", "Live")
	faults.stale.Store(true)
	p.shows("#state", "Stale")
	p.says("#problem", "last good counts.*topk doctor")
	p.shows(topIDs, "item-1")
	p.shoot("stale")
	faults.stale.Store(false)
	p.shows("#state", "Live")
	p.shows("#problem")
}

func showsWarnings(s *stage) {
	receiver := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusServiceUnavailable) }))
	s.T.Cleanup(receiver.Close)
	own := newShell(s.T, built)
	own.Write("topk.yaml", fmt.Sprintf("alerts: {flood: {window: 1h, over: 1, webhook: %q}}", receiver.URL))
	own.Serve("topk serve --data data --config topk.yaml")
	own.postTo("default", "", ladder(2)...)
	own.prints("topk status", "...undelivered...")
	openTab(s.T, s.browser, own.URL(), "").says("#warnings", "Alert flood has undelivered messages.*503")
}

// proxyFaults are those that one process never has by itself.
type proxyFaults struct{ stale, hung atomic.Bool }

// behindProxy serves a site under a prefix.
func behindProxy(t *testing.T, site string, faults *proxyFaults) string {
	target, err := url.Parse(site)
	must(t, err)
	server := httptest.NewServer(http.StripPrefix("/stage", &httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) {
			if faults.hung.Load() {
				<-r.In.Context().Done()
			}
			r.SetURL(target)
			r.Out.Header.Del("If-None-Match")
			r.Out.Header.Del("Accept-Encoding")
		},
		ModifyResponse: func(response *http.Response) error {
			body, err := io.ReadAll(response.Body)
			response.Body.Close()
			if faults.stale.Load() {
				body = bytes.Replace(body, []byte(`"stale":false`), []byte(`"stale":true `), 1)
			}
			response.Body = io.NopCloser(bytes.NewReader(body))
			return err
		},
		ErrorLog: log.New(io.Discard, "", 0),
	}))
	t.Cleanup(server.Close)
	return server.URL + "/stage"
}
