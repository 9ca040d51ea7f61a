// Package demo generates the traffic of a video site, a news site and a shop.
package demo

import (
	"context"
	"math"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/topk/topk/shared/client"
)

// Settings declare a board for each feed, and log each new breakout of a video.
// The floor keeps out the long tail, where thousands of tiny counts now and then pass the test by chance.
const Settings = `
boards:
  default:
    trending: {method: breakout, floor: 30}
  articles:
    count: actors
    dimensions: [section, country, section+country]
    public: true
    public_dimensions: [section]
    trending: {method: breakout}
  sales:
    returns: true
    dimensions: [department, country]
    windows: [24h, 7d, 30d]
alerts:
  rising: {window: 15m, breakout: true}
`

const batchEvents = 20_000

// Event is as the API reads it.
type Event struct {
	ItemID     string            `json:"item_id"`
	Group      string            `json:"group,omitempty"`
	Actor      string            `json:"actor,omitempty"`
	Dimensions map[string]string `json:"dimensions,omitempty"`
	Timestamp  int64             `json:"timestamp"`
	Weight     int               `json:"weight"`
}

// Feed is one board's events: a Poisson process with a daily rhythm. It is not safe for concurrent use.
type Feed struct {
	Board  string
	Labels []client.ItemLabel

	random *rand.Rand
	// rate is the mean of events a second.
	rate float64
	next time.Time
	// event makes the event of a time. One of no weight is not sent.
	event func(at time.Time) Event
}

// CatchUp sends, in batches, the events up to a time.
func (f *Feed) CatchUp(ctx context.Context, now time.Time, send func(ctx context.Context, board string, events []Event) error) error {
	var batch []Event
	for f.next.Before(now) {
		if e := f.event(f.next); e.Weight != 0 {
			e.Timestamp = f.next.UnixMilli()
			batch = append(batch, e)
		}
		daily := 1 + 0.4*math.Sin(2*math.Pi*float64(f.next.Unix()%86400)/86400)
		f.next = f.next.Add(time.Duration(f.random.ExpFloat64() * float64(time.Second) / (f.rate * daily)))
		if len(batch) == batchEvents || !f.next.Before(now) {
			if err := send(ctx, f.Board, batch); err != nil {
				return err
			}
			batch = batch[:0]
		}
	}
	return nil
}

func (f *Feed) label(id, title, url string) {
	f.Labels = append(f.Labels, client.ItemLabel{ItemID: id, Label: client.Label{Title: title, URL: url}})
}

// countries has each as often as its share of an audience.
var countries = strings.Fields("GB GB GB GB GB GB GB US US US US DE DE DE IE IE FR NL CA AU")

func slug(title string) string { return strings.ToLower(strings.ReplaceAll(title, " ", "-")) }

func capitalized(text string) string { return strings.ToUpper(text[:1]) + text[1:] }
