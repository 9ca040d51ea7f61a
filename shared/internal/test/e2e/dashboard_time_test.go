//go:build integration

package e2e

import (
	"fmt"
	"time"

	"github.com/chromedp/chromedp"
)

// november has an event each noon of November 2011, whose weight is the day of the month. Counts that old are kept by the UTC day.
func november() (events []event) {
	for day := 1; day <= 30; day++ {
		events = append(events, event{Item: "lamp", Weight: int64(day), Time: fmt.Sprintf("2011-11-%02dT12:00:00Z", day)})
	}
	return events
}

func timeScenes() []scene {
	// It is late on one day in Berlin, and the next morning in Tokyo.
	evening := time.Now().UTC().AddDate(0, 0, -5).Truncate(24 * time.Hour).Add(20 * time.Hour)
	return []scene{
		{"steps through calendar periods", "", november(), stepsThroughPeriods},
		{"counts a range", "", november(), countsARange},
		{"says when a span was rounded", "", november(), saysWhenRounded},
		{"keeps the chart and the date on Back", "", november(), keepsChartAndDateOnBack},
		{"follows the time zone", "", []event{{Item: "late", Weight: 7, Time: evening.Format(time.RFC3339)}}, func(s *stage) {
			p := s.open("period=day&tz=Europe/Berlin&at=" + evening.Format(time.DateOnly))
			p.shows("#total", "7")
			p.choose("#tz", "Asia/Tokyo")
			p.shows("#total", "0")
			p.click("#later")
			p.shows("#total", "7")
			p.says("#readout", `^The peak is 7 \(.*05:00 – 06:00\)`)
			p.shows("#span-note", "1 day, Asia/Tokyo")
		}},
		{"tells the past, the present and the future apart", "", ladder(1), tellsTensesApart},
	}
}

func stepsThroughPeriods(s *stage) {
	p := s.open("")
	p.shows("#total", "465")
	p.click(`#periods [value=week]`)
	p.shows("#span", "Nov 28 – Dec 4, 2011")
	p.hasInURL("tz", "UTC")
	p.click("#earlier")
	p.click("#earlier")
	p.shows("#span, #total, #accuracy", "119", "Exact", "Nov 14 – 20, 2011")
	p.shows("#top-about", "Against Nov 7 – 13, 2011")
	p.shows("#problem")
	p.click(`#periods [value=day]`)
	p.shows("#total", "14")
	p.set("#at", "2011-11-30")
	p.shows("#total", "30")
	p.click(`#periods [value=month]`)
	p.shows("#span", "Nov 1 – 30, 2011")
	p.click("#later")
	p.do(chromedp.Reload())
	p.shows("#span", "Dec 1 – 31, 2011")
	p.click("#now")
	p.shows("#state", "Live")
	p.hasInURL("period", "month")
}

func countsARange(s *stage) {
	p := s.open("")
	p.shows("#total", "465")
	p.click(`#periods [value=range]`)
	p.hasValue("#from", "2011-11-01T00:00")
	p.set("#from", "2011-11-10T00:00")
	p.set("#to", "2011-11-13T00:00")
	p.shows("#span, #total", "33", "Nov 10 – 12, 2011")
	p.click("#later")
	p.do(chromedp.Reload())
	p.shows("#span, #total", "42", "Nov 13 – 15, 2011")
	p.set("#to", "2011-11-02T00:00")
	p.says("#problem", "must be after from")
	p.click("#now")
	p.shows("#state, #total", "Live", "387")
}

func saysWhenRounded(s *stage) {
	p := s.open("window=7d&at=2011-11-21T10:00:00Z")
	p.says("#problem", `^This counts 8 days, Nov 14 – 21, 2011 UTC, not the exact 7d.*topk exact`)
	p.shows("#accuracy", "Rounded span")
	p.shoot("rounded")
	p.visit(s.link("window=7d&at=2011-11-21T00:00:00Z"))
	p.shows("#total, #accuracy", "119", "Exact")
	p.shows("#problem")

	p.visit(s.link("period=week&at=2011-11-16&tz=America/New_York"))
	p.says("#problem", `not the exact week.*kept by the UTC day`)
	p.click("#problem a")
	p.shows("#total, #accuracy", "119", "Exact")
	p.shows("#problem")
}

func keepsChartAndDateOnBack(s *stage) {
	p := s.open("window=7d&at=2011-11-21T00:00:00Z")
	p.click("#top-rows .row")
	p.hasInURL("item", "lamp")
	p.back()
	p.hasInURL("item", "")
	p.shows("#history-item", "lamp")
	p.says("#readout", "^The peak is 20")

	p.do(chromedp.Navigate(p.site + "/" + s.link("window=7d&at=2011-11-22T00:00:00Z")))
	p.shows("#total", "126")
	entries := eval[int](p, "history.length")
	p.focus("#at")
	p.press("11152011")
	p.hasInURL("at", "2011-11-15T00:00:00Z")
	p.shows("#total", "77")
	if added := eval[int](p, "history.length") - entries; added != 1 {
		p.t.Errorf("typing one date added %d entries to the history", added)
	}
	p.back()
	p.shows("#total", "126")
	p.holds(`document.activeElement.id === "at"`)
	p.hasValue("#at", "2011-11-22T01:00")
}

func tellsTensesApart(s *stage) {
	p := s.open("window=24h")
	p.shows("#state", "Live")
	p.says("#span", `^[A-Z][a-z]{2} \d+, .*\d\d:\d\d – [A-Z][a-z]{2} \d+, .*\d\d:\d\d$`)
	p.click("#earlier")
	p.shows("#state, #total", "Past", "0")
	p.click("#later")
	p.hasInURL("at", "")
	p.shows("#state, #total", "Live", "1")
	p.visit(s.link("window=24h&at=" + ago(-2*time.Hour)))
	p.shows("#state, #total", "Live", "1")
	p.visit(s.link("window=1h&at=" + ago(-48*time.Hour)))
	p.shows("#state", "Future")
	p.says("#top-empty", "^This span has not begun")
}
