//go:build integration

package e2e

import (
	"fmt"
	"strings"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

func listScenes() []scene {
	before := ago(90 * time.Minute)
	fans := []event{{Item: "one fan", Actor: "fan", Weight: 5000}}
	for i := range 300 {
		fans = append(fans, event{Item: "many", Actor: fmt.Sprint(i), Weight: 1})
	}
	return []scene{
		{"runs on the demo", "", nil, runsOnTheDemo},
		{"shows bounds and estimates", "", nil, showsBoundsAndEstimates},
		{"lists breakouts and nearest risers", "", []event{{Item: "steady", Weight: 1000}, {Item: "drifter", Weight: 60}}, listsBreakouts},
		{"compares with the span before", "", []event{
			{Item: "faller", Weight: 100, Time: before}, {Item: "riser", Weight: 20, Time: before},
			{Item: "riser", Weight: 200}, {Item: "faller", Weight: 50}, {Item: "fresh", Weight: 5},
		}, comparesWithSpanBefore},
		{"explains actors", "count: actors", fans, explainsActors},
		{"explains net counts", "returns: true", []event{
			{Item: "kept", Weight: 50}, {Item: "kept", Weight: -8}, {Item: "sent back", Weight: 900}, {Item: "sent back", Weight: -900},
		}, explainsNetCounts},
		{"keeps every digit past 2^53", "max_weight: 9007199254740993", []event{{Item: "big", Weight: 1<<53 + 1}}, func(s *stage) {
			s.open("").shows(topCounts, "9,007,199,254,740,993")
		}},
		{"lists a thousand rows", "", ladder(1000), func(s *stage) {
			p := s.open("")
			p.shows("#state", "Live")
			p.choose("#k", "1000")
			p.hasInURL("k", "1000")
			p.shows("#top-rows li:last-child .id", "item-1000")
		}},
		{"works by keyboard", "", ladder(3), worksByKeyboard},
	}
}

func runsOnTheDemo(s *stage) {
	demo := newShell(s.T, built)
	demo.Serve("topk demo")
	p := openTab(s.T, s.browser, demo.URL(), "")
	p.shows("#state", "Live")
	p.shows("#top-rows .rank", strings.Fields("1 2 3 4 5 6 7 8 9 10")...)
	p.shows("#trending-title", "Breakouts")
	p.says("#trending-rows .tag", `^[\d.]+×`)
	p.holds(fmt.Sprintf(`document.getElementById("total").textContent !== %q`, p.texts("#total")[0]))
	p.shoot("demo")
	for _, window := range []string{"1m", "15m", "90m", "24h", "7d", "400d", "all"} {
		p.visit("?window=" + window)
		p.shows("#windows :checked + span", window)
		p.says("#readout", "The peak is")
		p.says("#trending-about", ".")
		p.holds(fmt.Sprintf(`document.getElementById("risers").hidden === %t`, window == "all"))
		p.shows("[role=alert]")
	}
}

// Budgets are for a whole server, so this has one of its own.
func showsBoundsAndEstimates(s *stage) {
	small := newShell(s.T, built)
	small.Write("topk.yaml", `
lanes: 1
sketch: {width: 64, depth: 2}
tiers: {seconds: {budget_kb: 8, head: 50}, minutes: {budget_kb: 8, head: 50}}
boards: {wide: {windows: [2h]}, readers: {count: actors}}
`)
	small.Serve("topk serve --data data --config topk.yaml")
	var crowd, readers []event
	for i := range 8000 {
		crowd = append(crowd, event{Item: fmt.Sprintf("%016x", uint64(i)*0x9e3779b97f4a7c15), Weight: 10})
		readers = append(readers, event{Item: "story", Actor: fmt.Sprint(i), Weight: 1})
	}
	small.postTo("wide", "", crowd...)
	small.postTo("readers", "", readers...)
	p := openTab(s.T, s.browser, small.URL(), "?board=wide")
	p.shows("#total", "80,000")
	small.postTo("wide", "", event{Item: "latecomer", Weight: 900})
	p.says(topCounts, `^900 – [\d,]+\n`)
	p.says("#top-rows [data-tone=doubt]", "^\nunsure")
	p.says("#accuracy", `^Bounds \d+% apart`)
	p.holds(`(s => s.getPropertyValue("--low") < 1 && s.getPropertyValue("--high") === "1")(document.querySelector("#top-rows .bar").style)`)
	p.shoot("bounds")

	p.choose("#board", "readers")
	p.says(topCounts, `^≈ [78],\d{3}$`)
	p.says("#top-rows [data-tone=doubt]", `^[67],\d{3} – [89],\d{3}$`)
	p.shows("#accuracy", "Estimated")
	p.says("#top-note", `With 99\.7% confidence`)
	p.shoot("estimates")
}

// The board's own method is ratio, so the page has to ask for breakouts.
func listsBreakouts(s *stage) {
	p := s.open("")
	p.says("#trending-empty", "^Too early to tell")
	for _, then := range []string{ago(90 * time.Minute), ago(150 * time.Minute)} {
		s.send(event{Item: "steady", Weight: 1200, Time: then}, event{Item: "drifter", Weight: 50, Time: then})
	}
	p.says("#trending-empty", "^Nothing is breaking out.*This is normal")
	p.shows(".notice")

	s.send(event{Item: "rocket", Weight: 90})
	p.shows(trendingIDs, "rocket")
	p.shows("#trending-headings span", "Count", "Expected", "Lift", "Score")
	p.says("#trending-rows .figures > *", `^90\n0\n10×\n[\d.]+$`)

	p.click("#risers")
	p.hasInURL("trending", "risers")
	p.shows(":focus", "Back to breakouts")
	p.do(chromedp.Reload())
	p.shows("#trending-about", "Not significant")
	p.shows(trendingIDs, "drifter")
	p.shows("#trending-rows .rank", "1")
	p.click("#risers")
	p.shows(trendingIDs, "rocket")
}

func comparesWithSpanBefore(s *stage) {
	p := s.open("")
	p.shows(topIDs, "riser", "faller", "fresh")
	p.shows("#top-headings span", "Count", "Before", "Move")
	p.shows("#top-rows .aside", "20", "100", "0")
	p.shows("#top-rows .tag", "▲ 1", "▼ 1", "new")
	p.says("#top-about", `^Against .*\d\d:\d\d`)
	p.shows("#accuracy", "Exact")
	p.shows("#history-count", "200 in this span, rank 1, 78% of the total")
	p.holds(`getComputedStyle(document.querySelectorAll("#top-rows .bar")[1]).getPropertyValue("--low") === "0.25"`)

	p.click(`#windows [value="24h"]`)
	p.shows("#top-about", "No events in the span before")
	p.shows("#top-rows .tag")
}

func explainsActors(s *stage) {
	p := s.open("")
	p.shows(topIDs, "many", "one fan")
	p.shows(topCounts, "300", "1")
	p.shows("#top-headings span", "Actors")
	p.shows("#total-name, #total", "Events", "5,300")
	p.says("#top-note", "one who comes back counts once")
	p.shows("#history-count", "300 actors in this span, rank 1")
}

func explainsNetCounts(s *stage) {
	p := s.open("item=sent+back")
	p.shows(topIDs, "kept")
	p.shows("#top-headings span", "Net")
	p.shows("#total-name, #total, #total-note", "Net total", "42", "After 908 returned")
	p.says("#top-note", "net of returns")
	p.says("#history-count", "^Nothing net of returns")
}

func worksByKeyboard(s *stage) {
	p := s.open("window=90m")
	p.shows(topIDs, "item-1", "item-2", "item-3")
	p.focus("#windows :checked")
	p.press(kb.ArrowLeft + kb.ArrowLeft + kb.ArrowLeft)
	p.hasInURL("window", "24h")
	p.shows("#windows :focus + span", "24h")
	p.shows(topIDs, "item-1", "item-2", "item-3")
	p.focus("#top-csv")
	p.press(kb.Tab + kb.ArrowDown)
	p.shows(":focus .id", "item-2")

	s.send(event{Item: "item-2", Weight: 10})
	p.shows(topIDs, "item-2", "item-1", "item-3")
	p.shows(":focus .id", "item-2")

	p.press(kb.Enter)
	p.hasInURL("item", "item-2")
	p.press(kb.Escape)
	p.shows(":focus .id", "item-2")
	p.press(kb.Enter)
	p.says("#readout", "The peak is")
	p.press(kb.Tab + kb.Tab + kb.Tab + kb.Home)
	p.says("#readout", `\d\d:\d\d: 0$`)
	p.focus("#block")
	p.press(kb.Enter)
	p.shows(topIDs, "item-1", "item-3")
	p.shows(":focus", "Unblock")
	p.press(kb.Escape)
	p.shows(":focus .id", "item-1")
}
