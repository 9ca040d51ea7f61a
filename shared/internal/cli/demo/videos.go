package demo

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/topk/topk/shared/settings"
)

const (
	videos = 4000
	// Before recent, each event is a bundle of views, which keeps the start quick.
	recent    = 125 * time.Minute
	maxBundle = 40
	// A breakout starts every breakoutEvery, peaks after breakoutRise, and has faded after breakoutLife.
	breakoutEvery = 12 * time.Minute
	breakoutRise  = 8 * time.Minute
	breakoutLife  = 4 * breakoutEvery
	// At the start, earlyBreakouts are under way, and the next is firstWait away.
	earlyBreakouts = 4
	firstWait      = 10 * time.Second
)

var (
	groups   = []string{"music", "gaming", "news", "sport", "science", "cooking"}
	subjects = []string{"otter", "comet", "banjo", "glacier", "robot", "noodle", "volcano", "chess", "falcon",
		"tango", "cactus", "tram", "lantern", "kayak", "origami", "piano"}
	forms = []string{"live", "explained", "remix", "highlights", "timelapse", "review", "finale", "bloopers", "tutorial", "trailer", "interview"}
	// peaks are the shares of all views that successive breakouts reach.
	peaks = []float64{0.03, 0.08, 0.02, 0.06, 0.1}
)

// videoSite has a long tail, steady leaders and breakouts.
type videoSite struct {
	random                      *rand.Rand
	zipf                        *rand.Zipf
	catalog                     [videos]video
	firstBreakout, bundledUntil time.Time
}

type video struct {
	id, group string
	// bundle is the weight of each old event, and unsent counts the views towards the next.
	bundle, unsent int
}

// Videos is the views of a video site, by category.
func Videos(now time.Time) *Feed {
	random := rand.New(rand.NewPCG(1, 2))
	t := &videoSite{
		random: random, zipf: rand.NewZipf(random, 1.2, 3, videos-1),
		firstBreakout: now.Add(firstWait - earlyBreakouts*breakoutEvery), bundledUntil: now.Add(-recent),
	}
	feed := &Feed{Board: settings.DefaultBoard, random: random, rate: 20, next: now.Add(-49 * time.Hour), event: t.view}
	for n := range t.catalog {
		// A bundle is about three standard deviations of the video's hourly count.
		// Larger ones would leave gaps in yesterday's baseline, which make steady videos look like risers.
		bundle := min(maxBundle, int(450/math.Pow(float64(n+3), 0.6)))
		t.catalog[n] = video{id: videoID(n), group: groups[n%len(groups)], bundle: bundle, unsent: random.IntN(bundle)}
		feed.label(videoID(n), videoTitle(n), "https://videos.example/watch/"+videoID(n))
	}
	return feed
}

func videoTitle(n int) string {
	title := capitalized(subjects[n%len(subjects)]) + " " + forms[n%len(forms)]
	if episode := n / (len(subjects) * len(forms)); episode > 0 {
		return fmt.Sprintf("%s, part %d", title, episode+1)
	}
	return title
}

func videoID(n int) string { return slug(strings.Replace(videoTitle(n), ", part", "", 1)) }

// view has no weight if it only adds to a bundle.
func (t *videoSite) view(at time.Time) Event {
	v := &t.catalog[t.pick(at)]
	weight := 1
	if at.Before(t.bundledUntil) {
		weight = v.addToBundle()
	}
	return Event{ItemID: v.id, Group: v.group, Weight: weight}
}

// addToBundle counts one view. It returns the bundle's weight if that fills it, and otherwise zero.
func (v *video) addToBundle() int {
	v.unsent++
	if v.unsent < v.bundle {
		return 0
	}
	v.unsent = 0
	return v.bundle
}

// pick chooses the video of the next view.
func (t *videoSite) pick(at time.Time) int {
	if at.After(t.firstBreakout) {
		since := at.Sub(t.firstBreakout)
		i := int(since / breakoutEvery)
		for age := since % breakoutEvery; i >= 0 && age < breakoutLife; i, age = i-1, age+breakoutEvery {
			x := float64(age) / float64(breakoutRise)
			if t.random.Float64() < peaks[i%len(peaks)]*x*x*math.Exp(2*(1-x)) {
				return breakoutVideo(i)
			}
		}
	}
	return int(t.zipf.Uint64())
}

// breakoutVideo is the video of the i-th breakout: one with a modest audience, and not the same one for days.
func breakoutVideo(i int) int { return 100 + i*173%601 }
