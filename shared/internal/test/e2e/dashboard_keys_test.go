//go:build integration

package e2e

import (
	"fmt"
	"time"

	"github.com/chromedp/cdproto/browser"
	"github.com/chromedp/chromedp"

	"github.com/topk/topk/shared/internal/test/testkit/terminal"
)

func keyScenes() []scene {
	news := []event{
		{Item: "weather", Weight: 500, Time: ago(90 * time.Minute)},
		{Item: "weather", Weight: 500}, {Item: "scoop", Weight: 90, Dimensions: map[string]string{"section": "politics"}},
	}
	return []scene{
		{"asks for a key", "", ladder(1), asksForKey},
		{"names the scopes that blocking needs", "", ladder(1), namesScopesForBlocking},
		{"shows a visitor only what works", "public: true, windows: [1h, all], dimensions: [section], public_dimensions: [section], trending: {method: breakout}", news, showsVisitorWhatWorks},
		{"links name the board and the window", "public: true, windows: [2h, 7d]", ladder(1), linksNameBoardAndWindow},
		{"downloads CSV with a key", "dimensions: [section]", news, downloadsCSV},
	}
}

func asksForKey(s *stage) {
	p := s.open("")
	p.says("#key-reason", "needs a key")
	p.shoot("key")
	p.enterKey("mistyped")
	p.says("#key-reason", "not one of topk's")
	p.enterKey(" " + s.keys["read"] + " ")
	p.shows(topIDs, "item-1")

	p.do(chromedp.Reload())
	p.shows(topIDs, "item-1")
	p.holds(`!location.href.includes("topk_") && localStorage.length === 0`)
	p.click("#key-open")
	p.click("#key-forget")
	p.shows("#state", "Key needed")
	p.shows(".id")
}

func namesScopesForBlocking(s *stage) {
	p := s.open("")
	p.enterKey(s.keys["read"])
	p.shows("#history-item", "item-1")
	p.click("#block")
	p.says("#block-result", `not blocked.*--scope read,moderate\.`)
	p.click("#block-result button")
	p.enterKey(s.keys["read,moderate"])
	p.says("#history-count", "^1 in this span")
	p.click("#block")
	p.says("#top-empty", "blocked")
}

func showsVisitorWhatWorks(s *stage) {
	s.label(titled("scoop", "Minister resigns"))
	p := s.open("trending=risers&item=scoop")
	p.shows(topIDs, "weather", "scoop")
	p.shows("#trending-title, #trending-rows .title", "Breakouts", "Minister resigns")
	p.shows("#spans span", "1h", "all")
	p.shows("main button", "↓ CSV", "↓ CSV")
	p.shows(".notice, dialog, #history, #search, #tz, #filters, .row[href]")
	p.shoot("public")
	p.click(`#windows [value=all]`)
	p.shows("#total", "1,090")
	p.shows("#trending, .notice, dialog")

	p.visit(s.link("dim.section=politics"))
	p.shows(topIDs, "scoop")
	p.choose("#filter-section", "All")
	p.shows(topIDs, "weather", "scoop")

	p.visit(s.link("period=day"))
	p.shows("#state", "Key needed")
	p.click("#problem a")
	p.shows(topIDs, "weather", "scoop")
	p.click("#key-open")
	p.enterKey(s.keys["read"])
	p.shows("#risers, #block", "Block", "Nearest risers")
}

func linksNameBoardAndWindow(s *stage) {
	// A server's folder takes new keys while it is served.
	key := s.Run("topk keys create narrow --data data --scope read --board " + s.board)
	owner := openTab(s.T, s.browser, s.URL(), "")
	owner.enterKey(key)
	owner.shows(topIDs, "item-1")
	link := eval[string](owner, "location.search")
	if want := s.link("window=2h"); link != want {
		s.T.Fatalf("the link is %s, want %s", link, want)
	}
	visitor := openTab(s.T, s.browser, s.URL(), link)
	visitor.shows(topIDs, "item-1")
	visitor.shows("#spans span", "2h", "7d")
	visitor.visit(s.link(""))
	visitor.shows(topIDs, "item-1")
	visitor.hasInURL("window", "7d")
}

func downloadsCSV(s *stage) {
	s.label(titled("scoop", "=Minister, resigns"))
	folder := s.T.TempDir()
	p := s.open("dim.section=politics")
	_, err := chromedp.Call(p.ctx, browser.SetDownloadBehavior, browser.SetDownloadBehaviorParams{Behavior: "allow", DownloadPath: folder})
	must(s.T, err)
	p.enterKey(s.keys["read"])
	p.shows("#top-rows .title", "=Minister, resigns")
	p.click("#top-csv")
	terminal.Eventually(s.T, func() error {
		const want = "rank,item_id,approx_count,min_count,guaranteed,previous_rank,previous_count,previous_min_count,title,url,image\n" +
			`1,scoop,90,90,true,,0,0,"'=Minister, resigns",,`
		got, err := s.Try(fmt.Sprintf("cat %q/top_%s_politics_2*.csv", folder, s.board))
		if err == nil && got != want {
			return fmt.Errorf("the file has:\n%s\nwant:\n%s", got, want)
		}
		return err
	})
}
