//go:build integration

package e2e

import (
	"fmt"
	"image"
	"image/png"
	"net/http"
	"net/http/httptest"
	"net/url"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/topk/topk/shared/client"
)

var awkwardIDs = []struct{ id, shown string }{
	{"<img src=x>", "<img src=x>"}, {"a/b?c=d&e#f+g%20", "a/b?c=d&e#f+g%20"}, {"東京", "東京"}, {"__proto__", "__proto__"},
	{" 0091042 ", "␣0091042␣"}, {"   ", "␣␣␣"}, {"\u00a0\u3164", `\u00a0\u3164`}, {"\x1b[31mred\u202e", `\u001b[31mred\u202e`},
}

func itemScenes() []scene {
	var awkward []event
	for i, a := range awkwardIDs {
		awkward = append(awkward, event{Item: a.id, Weight: int64(30 - i)})
	}
	sales := []event{{Item: "craft", Weight: 80_995, Time: "2011-12-09T09:15:00Z"}}
	for day := range 373 {
		sales = append(sales, event{Item: "craft", Weight: 5, Time: time.Date(2010, 12, 1+day, 12, 0, 0, 0, time.UTC).Format(time.RFC3339)})
	}
	return []scene{
		{"keeps ids as visible text", "", awkward, keepsIDsAsText},
		{"shows labels as text", "", ladder(4), showsLabels},
		{"finds any item", "", ladder(1100), findsAnyItem},
		{"charts all time where the events are", "", sales, chartsWhereEventsAre},
		{"blocks once on a double click", "", ladder(3), blocksOnceOnDoubleClick},
	}
}

func keepsIDsAsText(s *stage) {
	p := s.open("")
	for i, a := range awkwardIDs {
		row := fmt.Sprintf("#top-rows li:nth-child(%d)", i+1)
		p.shows(row+" .id", a.shown)
		p.click(row + " .row")
		p.shows("#history-item", a.shown)
		p.says("#history-count", fmt.Sprintf("^%d in this span", 30-i))
	}
	for _, a := range awkwardIDs[:2] {
		p.visit(s.link("item=" + url.QueryEscape(a.id)))
		p.click("#block")
		p.shows("#blocked .id", a.shown)
		p.holds(`!document.querySelector("main img")`)
		p.click("#blocked button")
		p.shows("#blocked")
		p.shows(":focus", "Block")
	}
}

func showsLabels(s *stage) {
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/1.png" || r.Referer() != "" {
			http.NotFound(w, r)
			return
		}
		_ = png.Encode(w, image.NewGray(image.Rect(0, 0, 4, 3)))
	}))
	s.T.Cleanup(site.Close)
	s.label(
		client.ItemLabel{ItemID: "item-1", Label: client.Label{Title: "<b>Bold</b> & more", URL: site.URL + "/story", Image: site.URL + "/1.png"}},
		client.ItemLabel{ItemID: "item-2", Label: client.Label{Title: "On another site", URL: "/story/2", Image: "/2.png"}},
		client.ItemLabel{ItemID: "item-3", Label: client.Label{Title: "Lost image", Image: site.URL + "/gone.png"}})
	p := openTab(s.T, s.browser, s.URL(), s.link(""), site.URL)
	p.shows("#top-rows .title", "<b>Bold</b> & more", "On another site", "Lost image", "")
	p.shows(topIDs, "item-1", "item-2", "item-3", "item-4")
	p.holds(`[...document.querySelectorAll("#top-rows img")].map(i => i.naturalWidth).join() === "4"`)
	p.holds(fmt.Sprintf(`[...document.querySelectorAll("#top-rows .outward")].map(a => a.href).join() === %q`, site.URL+"/story"))
	p.shows("#history-item", "<b>Bold</b> & more")

	p.click("#top-rows li:nth-child(2) .row")
	p.shows("#history-label > *", "item-2", "/story/2")
	p.shows("#history a, #history img, main b")
	p.holds(`!performance.getEntriesByType("resource").some(r => r.name.endsWith("/2.png"))`)
}

func findsAnyItem(s *stage) {
	s.label(titled("item-500", "Café society"))
	p := s.open("")
	p.shows("#state", "Live")
	for _, c := range []struct{ typed, id, want string }{
		{"item-1100", "item-1100", "^1 in this span, [^r]"},
		{" item-20 ", "item-20", "^1,081 in this span, rank 20,"},
		{"cafe SOCIETY", "item-500", "^601 in this span, rank 500,"},
		{"unheard of", "unheard of", "^No events for this id"},
	} {
		p.focus("#search")
		p.press(c.typed + kb.Enter)
		p.hasInURL("item", c.id)
		p.says("#history-count", c.want)
	}
	p.holds(`document.querySelector("#search-items [value=item-500]").text === "Café society"`)
	p.click("#history-close")
	p.shows("#history-item", "item-1")
}

func chartsWhereEventsAre(s *stage) {
	p := s.open("window=all")
	p.says("#readout", `^The peak is 80,995 \(Dec 9, 2011 UTC\)`)
	p.shows("#plot-times span", "Dec 1, 2010", "Jun 6, 2011", "Dec 9, 2011")

	s.send(event{Item: "craft", Weight: 1}, event{Item: "stray", Weight: 1, Time: "1999-01-01T00:00:00Z"})
	p.shows("#total", "82,862")
	p.do(chromedp.Reload())
	p.says("#readout", `^The peak is 80,995 \(Dec 9, 2011 UTC\).*skips time`)
	p.holds(`document.querySelectorAll(".column").length < 380 && document.querySelectorAll(".after-gap").length === 2`)
	p.shoot("gaps")
}

func blocksOnceOnDoubleClick(s *stage) {
	p := s.open("")
	p.shows("#history-item", "item-1")
	p.click("#block")
	p.shows("#block", "Unblock")
	// The second click of a double click may come after the first has been answered.
	p.holds(`document.getElementById("block").dispatchEvent(new MouseEvent("click", {detail: 2}))`)
	p.shows(topIDs, "item-2", "item-3")
	p.says("#block-result", "^Blocked. item-1 is hidden")
	p.shows(":focus", "Unblock")
	p.do(chromedp.Reload())
	p.shows("#blocked .id", "item-1")
}
