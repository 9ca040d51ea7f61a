//go:build integration

package e2e

import (
	"fmt"
	"strings"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

func filterScenes() []scene {
	view := func(item string, weight int64, section, country, group string) event {
		return event{Item: item, Weight: weight, Group: group, Dimensions: map[string]string{"section": section, "country": country, "device": "phone"}}
	}
	views := []event{view("final", 40, "sport", "DE", "a&b"), view("derby", 30, "sport", "FR", "c"), view("vote", 20, "<i>news</i>", "US", "c")}
	crowd := ladder(1001)
	for i := range crowd {
		crowd[i].Group = fmt.Sprint("g", i+1)
	}
	return []scene{
		{"combines declared dimensions", "dimensions: [section, country, section+country]", views, combinesDimensions},
		{"replaces a filter that cannot be combined", "dimensions: [section, country]", views, replacesFilters},
		{"offers pairs where only the pair is declared", "dimensions: [section+country]", views, offersPairs},
		{"takes a typed value past the listed ones", "max_groups: 2000", crowd, func(s *stage) {
			p := s.open("")
			p.choose("#filter-group", "Type a value")
			p.press("g1001" + kb.Enter)
			p.hasInURL("group", "g1001")
			p.shows(topIDs, "item-1001")
		}},
	}
}

func (p *tab) offers(css string, want ...string) {
	p.t.Helper()
	p.holds(fmt.Sprintf(`[...document.querySelector(%q)?.options ?? []].map(o => o.text).join("|") === %q`, css, strings.Join(want, "|")))
}

func combinesDimensions(s *stage) {
	p := s.open("")
	p.shows("#filters span", "group", "section", "country")
	p.offers("#filter-section", "All", "sport (70)", "<i>news</i> (20)")
	p.choose("#filter-section", "sport")
	p.shows(topIDs, "final", "derby")
	p.offers("#filter-country", "All", "DE (40)", "FR (30)")
	p.choose("#filter-country", "FR")
	p.holds(`document.activeElement.id === "filter-country"`)
	p.do(chromedp.Reload())
	p.shows(topIDs, "derby")
	p.hasInURL("dim.section", "sport")
	p.choose("#filter-section", "All")
	p.hasInURL("dim.section", "")
	p.hasInURL("dim.country", "FR")

	p.visit(s.link("dim.section=nowhere"))
	p.says("#top-empty", "^No events match the filters")
	p.click("#top-empty a")
	p.shows(topIDs, "final", "derby", "vote")
}

func replacesFilters(s *stage) {
	p := s.open("dim.section=sport")
	p.choose("#filter-country", "US")
	p.shows(topIDs, "vote")
	p.hasInURL("dim.section", "")
	p.choose("#filter-group", "a&b")
	p.shows(topIDs, "final")
	p.hasInURL("group", "a&b")
	p.hasInURL("dim.country", "")
}

func offersPairs(s *stage) {
	p := s.open("")
	p.offers("#filter-section", "All", "sport · DE (40)", "sport · FR (30)", "<i>news</i> · US (20)")
	p.choose("#filter-section", "sport · FR")
	p.shows(topIDs, "derby")
	p.offers("#filter-country", "All", "DE (40)", "FR")
	p.choose("#filter-country", "All")
	p.shows(topIDs, "final", "derby", "vote")
}
