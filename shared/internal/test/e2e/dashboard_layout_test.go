//go:build integration

package e2e

import (
	"fmt"
	"strings"
	"time"
)

func layoutScenes() []scene {
	var downloads []event
	for i := range 4 {
		id := fmt.Sprintf("/shuttle/missions/sts-71/movies/sts-71-crew-walkout-%d.mpg", i)
		downloads = append(downloads, event{Item: id, Weight: 90_000_000 - int64(i)}, event{Item: id, Weight: 1_234_567, Time: ago(90 * time.Minute)})
	}
	downloads = append(downloads, event{Item: strings.Repeat("w", 1023) + "z", Weight: 1},
		event{Item: "/steady", Weight: 2_000_000_000}, event{Item: "/steady", Weight: 2_000_000_000, Time: ago(90 * time.Minute)})
	for _, e := range ladder(50) {
		e.Weight *= 1000
		downloads = append(downloads, e, event{Item: e.Item, Weight: e.Weight, Time: ago(90 * time.Minute)})
	}
	return []scene{
		{"fits long ids and millions on every screen", "max_weight: 2000000000", downloads, fitsEveryScreen},
		{"keeps the chart on screen", "", ladder(100), keepsChartOnScreen},
	}
}

// legible is true if each row shows its whole id in a wide box, and none of its cells overlap or leave the card.
const legible = `[...document.querySelectorAll(".row")].every(row => {
	const id = row.querySelector(".id"), card = row.closest(".card").getBoundingClientRect();
	const boxes = [id, ...row.querySelectorAll(".rank, .figures > *")].map(e => e.getBoundingClientRect());
	const apart = (a, b) => a === b || a.right <= b.left || b.right <= a.left || a.bottom <= b.top || b.bottom <= a.top;
	return id.clientWidth >= 200 && id.scrollWidth <= id.clientWidth && boxes.every(a => a.right <= card.right && boxes.every(b => apart(a, b)));
})`

func fitsEveryScreen(s *stage) {
	p := s.open("k=100")
	p.says("#top-about", "^Against")
	p.says(trendingIDs, "walkout-0")
	p.says("#top-rows li:last-child .id", "^w+…w+z$")
	for _, screen := range []struct {
		width  int64
		scheme string
	}{{360, "light"}, {390, "dark"}, {1280, "dark"}, {1280, "light"}} {
		p.look(screen.width, 800, screen.scheme)
		p.holds(`document.documentElement.scrollWidth <= innerWidth`)
		p.holds(legible)
		p.holds(fmt.Sprintf(`(document.getElementById("trending").offsetLeft > 100) === %t`, screen.width > 1000))
		p.holds(fmt.Sprintf(`getComputedStyle(document.body).backgroundColor.match(/\d+/)[0] < 128 === %t`, screen.scheme == "dark"))
		p.shoot(fmt.Sprintf("millions-%d-%s", screen.width, screen.scheme))
	}
}

func keepsChartOnScreen(s *stage) {
	p := s.open("k=100")
	for _, pick := range []struct{ width, rank int64 }{{1280, 2}, {1280, 70}, {360, 40}} {
		p.look(pick.width, 800, "light")
		p.click(fmt.Sprintf("#top-rows li:nth-child(%d) .row", pick.rank))
		p.says("#readout", fmt.Sprintf(`^The peak is %d \(`, 101-pick.rank))
		for _, css := range []string{"#plot", "#top-rows [aria-current=true]"} {
			p.holds(fmt.Sprintf(`(box => box.top >= 0 && box.bottom <= innerHeight)(document.querySelector(%q).getBoundingClientRect())`, css))
		}
	}
}
