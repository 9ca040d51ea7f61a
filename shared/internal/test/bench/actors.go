package main

import (
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/topk/topk/shared/internal/model/row"
	"github.com/topk/topk/shared/settings"
)

const (
	actorCount = 100_000_000
	// refreshShare of the events repeat their item's latest actor.
	refreshShare = 0.3
	botEvents    = 5_000_000
)

// actorPool draws actors uniformly, and so keeps a tracked item's count as its exact number of distinct actors.
// It needs no sets: an item's actors are numbered in the order in which they first came, from an offset of its own.
type actorPool struct {
	size uint64
	// onlyTracked leaves out the rest of the items, for speed. They come once in a batch, whose trim evicts them all.
	onlyTracked bool
}

func (p actorPool) nextEvent(l *laneTraffic) (item, actor string) {
	place := l.next()
	number := l.random.Uint64N(p.size)
	switch {
	case place < trackedPlaces:
	case p.onlyTracked:
		return "", ""
	default:
		return laneID(place), string(appendID(nil, number))
	}
	c := &l.current[place]
	switch {
	case c.count > 0 && l.random.Float64() < refreshShare:
		number = c.count - 1
	case number >= c.count:
		number = c.count
		c.count++
	}
	return c.id, string(appendID(nil, (xxhash.Sum64String(c.id)>>1+number)%p.size))
}

func newActorSimulation(exponent, churn float64, actors actorPool) *simulation {
	s := newSimulation(halfPast, exponent, churn)
	s.actors = &actors
	board := s.settings.Boards[row.DefaultBoard]
	board.Count = settings.CountActors
	s.settings.Boards[row.DefaultBoard] = board
	s.restart()
	return s
}

// actorScore is over the lane's share of the top 1,000. Errors are those of the estimates.
type actorScore struct {
	ids                                   []string
	recall, meanError, outside, meanWidth float64
}

func (s actorScore) String() string {
	met := s.recall >= 0.95 && s.meanError <= 0.04 && s.outside <= 0.01
	return fmt.Sprintf("%.3f\t%.2f%%\t%.1f%%\t%.0f%%\t%s", s.recall, 100*s.meanError, 100*s.outside, 100*s.meanWidth,
		checkTarget("recall 0.95, error 4%, outside 1%", met))
}

const actorColumns = "recall\tmean error\toutside bounds\twidth of bounds\ttarget"

// scoreActors takes a window that reaches back to the first event.
func (s *simulation) scoreActors(ctx context.Context, window string) (score actorScore, err error) {
	list, err := s.top(ctx, window)
	if err != nil {
		return score, err
	}
	if list.Total != s.events || len(list.Items) < leaders {
		return score, fmt.Errorf("%d events were sent, and %s has %d, with %d items", s.events, window, list.Total, len(list.Items))
	}
	truth := s.traffic.truth()
	for _, item := range list.Items[:leaders] {
		count := truth.counts[item.ItemID]
		score.ids = append(score.ids, item.ItemID)
		score.meanError += math.Abs(float64(item.Estimate)/float64(count)-1) / leaders
		score.meanWidth += float64(item.ApproxCount-item.MinCount) / float64(count) / leaders
		if count >= truth.least {
			score.recall += 1.0 / leaders
		}
		if count < item.MinCount || count > item.ApproxCount {
			score.outside += 1.0 / leaders
		}
	}
	return score, nil
}

// bot gives one actor's events for each record. Half are of one item, and half of items that nobody else has.
func bot() func() []string {
	const records = int(time.Hour / sendInterval)
	target, sprayed := laneID(3*billion), uint64(4*billion)
	return func() (items []string) {
		for range (botEvents/2 + records - 1) / records {
			sprayed++
			items = append(items, target, laneID(sprayed))
		}
		return items
	}
}

func (*bench) actors(ctx context.Context, t *table) error {
	names := []string{"Zipf 1.0", "Zipf 0.8, churn", "The same, and a bot"}
	cases := []*simulation{
		newActorSimulation(1, 0, actorPool{size: actorCount}),
		newActorSimulation(churnExponent, churnChance, actorPool{size: actorCount}),
		newActorSimulation(churnExponent, churnChance, actorPool{size: actorCount}),
	}
	cases[2].extra = bot()
	scores := make([]actorScore, len(cases))
	err := spread(ctx, len(cases), func(ctx context.Context, i int) (err error) {
		if err = cases[i].run(ctx, time.Hour); err == nil {
			scores[i], err = cases[i].scoreActors(ctx, "1h")
		}
		return err
	})
	if err != nil {
		return err
	}
	t.row("traffic\t" + actorColumns)
	for i, name := range names {
		t.row("%s\t%v", name, scores[i])
	}
	moved := 0
	for place, id := range scores[1].ids {
		if scores[2].ids[place] != id {
			moved++
		}
	}
	entered := slices.DeleteFunc(slices.Clone(scores[2].ids), func(id string) bool { return slices.Contains(scores[1].ids, id) })
	t.row("\n  Of the %d rows, the bot brought in %d and changed the place of %d.", leaders, len(entered), moved)
	entrySizes(t, names, cases, 32)
	return nil
}

func (*bench) actorsWeek(ctx context.Context, t *table) error {
	names := []string{"Zipf 1.0", "Zipf 0.8, churn"}
	pool := actorPool{size: actorCount / weekSlowdown, onlyTracked: true}
	cases := []*simulation{newActorSimulation(1, 0, pool), newActorSimulation(churnExponent, churnChance, pool)}
	t.row("traffic\twindow\t" + actorColumns)
	return overAWeek(ctx, cases, func(i int, window string) error {
		score, err := cases[i].scoreActors(ctx, window)
		t.row("%s\t%s\t%v", names[i], window, score)
		return err
	})
}
