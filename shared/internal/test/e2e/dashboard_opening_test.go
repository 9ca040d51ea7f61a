//go:build integration

package e2e

import (
	"strings"
	"time"

	"github.com/chromedp/chromedp"
)

func openingScenes() []scene {
	return []scene{
		{"follows a new server from empty to backfilled", "", nil, followsFirstBackfill},
		{"opens on the shortest window with events", "", []event{{Item: "earlier", Weight: 3, Time: ago(5 * time.Hour)}}, func(s *stage) {
			p := s.open("")
			p.shows(topIDs, "earlier")
			p.hasInURL("window", "24h")
			p.says("#age", "^This board's events are from")
		}},
		{"leads from an empty span to the events", "", november(), func(s *stage) {
			p := s.open("window=1h")
			p.says("#top-empty", "^No events in this span.*events are from Nov 1 – 30, 2011 UTC")
			p.shoot("empty-span")
			p.click("#top-empty a:nth-child(2)")
			p.shows("#span, #total", "30", "Nov 30, 2011")
		}},
		{"opens links that name no window on the last hour", "", []event{
			{Item: "then", Weight: 5, Group: "a&b", Time: ago(200 * time.Minute)}, {Item: "earlier", Weight: 4, Group: "a&b", Time: ago(5 * time.Hour)},
			{Item: "elsewhere", Weight: 9, Time: ago(200 * time.Minute)},
		}, opensShortLinks},
		{"explains a bad link", "", ladder(1), explainsBadLinks},
	}
}

func followsFirstBackfill(s *stage) {
	fresh := newShell(s.T, built)
	fresh.Write("topk.yaml", "boards: {default: {}, shop: {}}")
	fresh.Serve("topk serve --data data --config topk.yaml")
	p := openTab(s.T, s.browser, fresh.URL(), "")
	p.says("#top-empty", "^This board has no events yet.*topk send")
	p.shoot("empty")
	p.do(chromedp.Reload())
	p.says("#top-empty", "topk send")
	commands := p.texts("#top-empty code")

	fresh.Write("events.csv", "item_id,timestamp\nlamp,2011-11-01T12:00:00Z\nlamp,2011-11-05T12:00:00Z\n")
	fresh.Run(strings.Replace(commands[0], "default", "shop", 1))
	p.shows(topIDs, "lamp")
	p.says("#age", "^This board's events are from Nov 1 – 5, 2011 UTC")
	p.holds(`location.search === "?board=shop&window=all"`)

	p.choose("#board", "default")
	p.says("#top-empty", "topk send")
	fresh.Run(commands[1])
	p.shows(topIDs, "hello")
	p.hasInURL("window", "1h")
	p.shows("#age")
}

func opensShortLinks(s *stage) {
	p := s.open("group=a%26b&k=25&item=earlier&at=" + ago(3*time.Hour))
	p.shows(topIDs, "then")
	p.shows("#state, #windows :checked + span, #history-item", "Past", "1h", "earlier")
	p.hasValue("#k", "25")
	p.visit(s.link("group=a%26b"))
	p.shows("#windows :checked + span, #total", "1h", "0")
}

func explainsBadLinks(s *stage) {
	p := s.open("window=soon")
	p.says("#problem", `"soon" is not a duration`)
	for query, want := range map[string]string{
		s.link("period=day&tz=Mars/Olympus"): "a zone's name", s.link("period=year&at=never"): "never", s.link("dim.colour=red"): "does not count by colour",
		s.link("from=2011-13-45"): "2011-13-45", "?board=nothing": `no board "nothing"`,
	} {
		p.visit(query)
		p.shows("#state", "Error")
		p.says("#problem", want)
	}
	p.click("#problem a")
	p.shows("#state", "Live")
}
