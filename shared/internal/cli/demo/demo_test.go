package demo

import (
	"context"
	"encoding/json"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/topk/topk/shared/client"
	"github.com/topk/topk/shared/internal/test/testkit"
	"github.com/topk/topk/shared/internal/test/testkit/harness"
)

func TestBreakoutsAreThePlantedRisers(t *testing.T) {
	// The traffic depends on the time of day.
	for _, start := range []time.Time{harness.Start, harness.Start.Add(21*time.Hour + 21*time.Minute)} {
		t.Run(start.Format(time.TimeOnly), func(t *testing.T) { listsPlantedRisers(t, start) })
	}
}

func listsPlantedRisers(t *testing.T, start time.Time) {
	h := harness.New(t, Settings)
	h.SetNow(start)
	feed := Videos(h.Now())
	runFor := func(d time.Duration) {
		h.Advance(d)
		catchUp(t, h, feed)
	}
	expect := func(breakouts ...int) {
		t.Helper()
		var want, got []string
		for _, i := range breakouts {
			want = append(want, videoID(breakoutVideo(i)))
		}
		for _, item := range h.Trending("window=1h&k=1000").Items {
			got = append(got, item.ItemID)
		}
		slices.Sort(want)
		slices.Sort(got)
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("after %s (-planted +listed):\n%s", h.Now().Sub(start), diff)
		}
	}

	runFor(0)
	expect(0, 1, 2, 3)
	if alerts := h.Status().Alerts; len(alerts) != 1 || alerts[0].LastFired == nil {
		t.Errorf("want one alert that has fired, got %+v", alerts)
	}

	runFor(5 * time.Minute)
	expect(0, 1, 2, 3, 4)

	runFor(53 * time.Minute)
	expect(4, 5, 6, 7, 8)
}

func catchUp(t *testing.T, h *harness.Harness, feed *Feed) {
	testkit.Must(t, feed.CatchUp(t.Context(), h.Now(), func(_ context.Context, board string, events []Event) error {
		body, err := json.Marshal(events)
		if receipt := harness.Decode[client.Receipt](t, h.Post("backfill=true&board="+board, string(body)), http.StatusAccepted); receipt.Rejected > 0 {
			t.Errorf("events were rejected: %+v", receipt)
		}
		return err
	}))
	h.Step()
}

func TestStoriesAndProductsHaveTheirOwnLabelsAndChangePlaces(t *testing.T) {
	h := harness.New(t, Settings)
	for query, feed := range map[string]*Feed{"window=1h&dim.section=sport": News(h.Now()), "window=7d&dim.country=GB": Shop(h.Now())} {
		catchUp(t, h, feed)
		titles, distinct := map[string]string{}, map[string]bool{}
		for _, label := range feed.Labels {
			titles[label.ItemID] = label.Title
			distinct[label.Title] = true
		}
		if len(titles) != len(feed.Labels) || len(distinct) != len(feed.Labels) {
			t.Errorf("%s: %d labels have %d ids and %d titles", feed.Board, len(feed.Labels), len(titles), len(distinct))
		}
		moved := false
		for _, item := range h.Top("compare=previous&board=" + feed.Board + "&" + query).Items {
			moved = moved || item.PreviousRank == nil || *item.PreviousRank != item.Rank
			if titles[item.ItemID] == "" {
				t.Errorf("%s has no label", item.ItemID)
			}
		}
		if !moved {
			t.Errorf("%s: no item changed its place", feed.Board)
		}
	}
}
