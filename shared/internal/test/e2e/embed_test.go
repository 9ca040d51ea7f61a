//go:build integration

package e2e

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/topk/topk/shared/internal/storage/auth"
	"github.com/topk/topk/shared/internal/test/testkit/harness"
)

// embedding is a pipeline, and a page on another origin that shows its lists.
type embedding struct {
	*harness.Harness
	*tab
	down  atomic.Bool
	reads atomic.Int64
}

// pageClock records the page's pauses in seconds, and ends them on wake().
const pageClock = `<script>
const pauses = [], sleepers = [], realTimeout = setTimeout;
setTimeout = (then, ms) => ms ? (pauses.push(ms / 1000), sleepers.push(then)) : realTimeout(then);
const wake = () => sleepers.splice(0).map(then => then()).length;
</script>`

func embed(t *testing.T, browser context.Context, body string) *embedding {
	t.Helper()
	e := &embedding{Harness: harness.New(t, `boards:
  news: {public: true, cache_for: 30s, dimensions: [section], public_dimensions: [section]}
  quick: {public: true}
  secret: {}`)}
	e.Post("board=news", `{"item_id": "/a", "weight": 1234567, "dimensions": {"section": "R&D"}} {"item_id": "<img src=x onerror=alert(1)>", "weight": 20} {"item_id": "/c"}`)
	e.Send(harness.Event{Board: "quick", Item: "/a", Weight: 2}, harness.Event{Board: "quick", Item: "/b"}, harness.Event{Board: "secret", Item: "hidden"})
	e.Do(http.MethodPut, "/api/v1/labels?board=news", strings.NewReader(`{"item_id": "/a", "title": "<b>Bold</b> & co", "url": "/a?x=\"y\"", "image": "/a.png"}`))
	e.Do(http.MethodPut, "/api/v1/labels?board=quick", strings.NewReader(`{"item_id": "/a", "url": "/a"}`))
	e.Step()
	api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasPrefix(r.URL.Path, "/stats/api/") {
			e.reads.Add(1)
		}
		if e.down.Load() {
			http.Error(w, "bad gateway", http.StatusBadGateway)
			return
		}
		http.StripPrefix("/stats", e.Harness).ServeHTTP(w, r)
	}))
	t.Cleanup(api.Close)
	e.tab = openSite(t, browser, fmt.Sprintf(`<!doctype html><html lang="de"><style>body {font-family: cursive} a {color: rgb(1, 2, 3)}</style>%s
		<script src="%s/stats/topk-list.js" defer crossorigin></script>%s`, pageClock, api.URL, body))
	return e
}

// openSite shows a page on an origin of its own.
func openSite(t *testing.T, browser context.Context, html string) *tab {
	t.Helper()
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, html) }))
	t.Cleanup(site.Close)
	ctx, closeTab := chromedp.NewContext(browser)
	t.Cleanup(closeTab)
	must(t, chromedp.Do(ctx))
	p := &tab{t: t, ctx: ctx, site: site.URL}
	p.visit("")
	return p
}

// wakeUntil ends the page's pauses until a condition holds. The browser's cache may answer the first requests.
func (e *embedding) wakeUntil(condition string) {
	e.t.Helper()
	e.holds("(" + condition + ") || !(wake() + 1)")
}

func TestIntegrationEmbeddedList(t *testing.T) {
	browser := startBrowser(t)
	t.Run("shows labels as text in the page's styles", func(t *testing.T) {
		e := embed(t, browser, `<topk-list board="news" window="1h" k="2" counts images>Loading</topk-list>`)
		e.shows("topk-list ol li", "<b>Bold</b> & co 1.234.567", "<img src=x onerror=alert(1)> 20")
		e.holds(`document.querySelectorAll("topk-list a").length === 1 && document.querySelectorAll("topk-list img, topk-list b").length === 1`)
		e.holds(`document.querySelector("a").href === location.origin + "/a?x=%22y%22" && document.querySelector("img").src === location.origin + "/a.png"`)
		e.holds(`getComputedStyle(document.querySelector("a bdi")).color === "rgb(1, 2, 3)" && getComputedStyle(document.querySelector("li")).fontFamily === "cursive"`)
		e.holds(`document.querySelector("topk-list").dataset.state === "ready" && !document.body.innerText.includes("Loading")`)
	})
	t.Run("needs no key for what is public, and keeps the page's content for the rest", func(t *testing.T) {
		e := embed(t, browser, "")
		_, _, err := auth.Create(t.Context(), e.Store(), auth.Grant{Name: "me", Scopes: []auth.Scope{auth.ScopeRead}}, e.Now())
		must(t, err)
		eval[any](e.tab, `document.body.innerHTML = '<topk-list board="news" dim="section=R%26D"></topk-list><topk-list board="news" exclude="/a" k="1"></topk-list>' +
			'<topk-list board="news" trending k="1"></topk-list><topk-list board="news" dim="section=none">None</topk-list><topk-list board="secret">Closed</topk-list>'`)
		e.holds(`[...document.querySelectorAll("topk-list")].map(list => list.dataset.state).join() === "ready,ready,ready,empty,error"`)
		e.shows("topk-list", "<b>Bold</b> & co", "<img src=x onerror=alert(1)>", "<b>Bold</b> & co", "None", "Closed")
	})
	t.Run("waits as long as Cache-Control says", func(t *testing.T) {
		e := embed(t, browser, `<topk-list board="news"></topk-list><topk-list board="quick"></topk-list>
			<topk-list board="quick" k="1" refresh="90"></topk-list><topk-list board="quick" k="2" refresh="off"></topk-list>`)
		e.holds(`document.querySelectorAll("[data-state=ready]").length === 4 && pauses.toSorted().join() === "1,30,90"`)
		eval[any](e.tab, `document.body.innerHTML = '<topk-list board="news"></topk-list>', wake()`)
		e.holds(`document.querySelector("li") && pauses.length === 4`)
		if reads := e.reads.Load(); reads != 4 {
			t.Errorf("%d reads reached the server; removed lists must stop, and the new one must use the browser's cache", reads)
		}
	})
	t.Run("updates in place, and outlasts an outage", func(t *testing.T) {
		e := embed(t, browser, `<topk-list board="quick">Nothing</topk-list>`)
		e.shows("li", "/a", "/b")
		e.focus("a")
		e.down.Store(true)
		e.wakeUntil(`pauses.at(-1) >= 8`)
		e.shows("[data-state=error] li", "/a", "/b")
		e.Send(harness.Event{Board: "quick", Item: "/b", Weight: 5})
		e.Advance(time.Second)
		e.Step()
		e.down.Store(false)
		e.wakeUntil(`document.querySelector("[data-state=ready]")`)
		e.shows("li", "/b", "/a")
		e.shows("a:focus", "/a")
		eval[any](e.tab, `document.querySelector("topk-list").setAttribute("board", "nothing"), 0`)
		e.shows("[data-state=error]", "Nothing")
	})
}
