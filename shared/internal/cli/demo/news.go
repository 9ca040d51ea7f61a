package demo

import (
	"math"
	"math/rand/v2"
	"strconv"
	"time"
)

const (
	storyEvery = 25 * time.Minute
	// storyLife is the mean age of a story that is being read.
	storyLife = 4 * time.Hour
	readers   = 20_000
)

// sections make a headline from each subject with each predicate.
var sections = []struct {
	name                 string
	subjects, predicates [6]string
}{
	{
		"politics",
		[6]string{"Parliament", "City council", "Coalition", "Budget committee", "Opposition", "Regional assembly"},
		[6]string{"backs rent cap after all-night sitting", "delays vote on pension age", "agrees route for high-speed rail",
			"splits over water charges", "calls for inquiry into port contract", "drops plan to ban e-scooters"},
	}, {
		"sport",
		[6]string{"Champions", "Cup holders", "League leaders", "Newcomers", "Hosts", "Underdogs"},
		[6]string{"win derby in stoppage time", "lose captain for six weeks", "reach first final in 30 years",
			"part ways with head coach", "unveil plan for new stadium", "survive penalty shoot-out"},
	}, {
		"business",
		[6]string{"Airlines", "Carmakers", "Supermarkets", "Chipmakers", "Banks", "Housebuilders"},
		[6]string{"warn of a slow spring", "report a record quarter", "face price inquiry",
			"cut forecasts as costs climb", "lead market rally", "try a four-day week"},
	}, {
		"science",
		[6]string{"New study", "Ten-year survey", "Satellite project", "Field team", "Research cruise", "Volunteer count"},
		[6]string{"finds seabirds returning to the coast", "maps a hidden kelp forest", "shows spring arriving two weeks early",
			"traces plastic to three rivers", "records warmest sea in a century", "spots whales on a new route"},
	}, {
		"culture",
		[6]string{"Opera house", "National gallery", "Film museum", "City library", "Old playhouse", "Concert hall"},
		[6]string{"reopens after three-year refit", "makes Sundays free", "finds lost archive in its attic",
			"breaks visitor record", "announces summer season", "wins design prize"},
	},
}

type story struct {
	id, section string
	// appeal is from 0 to 1.
	appeal float64
}

// News is the page views of a news site, whose stories follow one another and fade.
func News(now time.Time) *Feed {
	random := rand.New(rand.NewPCG(3, 4))
	feed := &Feed{Board: "articles", random: random, rate: 0.3, next: now.Add(-49 * time.Hour)}
	var stories []story
	for n := range 36 * len(sections) {
		section, i := sections[n%len(sections)], n/len(sections)
		headline := section.subjects[i%6] + " " + section.predicates[(i+i/6)%6]
		id := "/" + section.name + "/" + slug(headline)
		stories = append(stories, story{id, section.name, 0.08 + 0.92*random.Float64()*random.Float64()})
		feed.label(id, headline, "https://news.example"+id)
	}
	first := now.Add(-time.Duration(len(stories)) * storyEvery)
	feed.event = func(at time.Time) Event {
		for {
			published := at.Add(-time.Duration(random.ExpFloat64() * float64(storyLife)))
			s := stories[max(int(published.Sub(first)/storyEvery), 0)%len(stories)]
			if random.Float64() < s.appeal {
				// The power makes some readers come back often.
				reader := int(readers * math.Pow(random.Float64(), 4))
				dimensions := map[string]string{"section": s.section, "country": countries[reader%len(countries)]}
				return Event{ItemID: s.id, Actor: strconv.Itoa(reader), Dimensions: dimensions, Weight: 1}
			}
		}
	}
	return feed
}
