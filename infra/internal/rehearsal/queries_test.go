//go:build integration

package rehearsal

import (
	"encoding/csv"
	"encoding/json"
	"fmt"
	"math"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/topk/topk/shared/client"
)

const querySettings = `
name: queries
boards:` + sourceBoards + `
  videos:
  odd:
  bills: {exact: true}
  clicks: {exact: true, dedupe: true}
`

func TestIntegrationEveryKindOfQuery(t *testing.T) {
	c := deployStack(t, querySettings)
	now := time.Now()
	at := func(ago time.Duration, id string, weight uint64, group string) event {
		return event{ItemID: id, Timestamp: now.Add(-ago).UnixMilli(), Weight: weight, Group: group}
	}
	earlier := []event{at(90*time.Minute, "small", 1, "news"), at(90*time.Minute, "giant", 10_000, "music"), at(90*time.Minute, "riser", 20, "news")}
	recent := []event{at(5*time.Minute, "small", 5, "news"), at(5*time.Minute, "giant", 11_000, "music"), at(5*time.Minute, "riser", 200, "news")}
	videos := slices.Concat(earlier, recent, []event{at(72*time.Hour, "classic", 50_000, "music")})
	c.post(t, "board=videos", videos)
	c.awaitTop(t, "board=videos&window=1h", recent, 10)

	t.Run("any window", func(t *testing.T) { c.awaitTop(t, "board=videos&window=100m", slices.Concat(earlier, recent), 10) })
	t.Run("at", func(t *testing.T) {
		c.awaitTop(t, "board=videos&window=1h&at="+url.QueryEscape(now.Add(-time.Hour).In(time.FixedZone("", 7200)).Format(time.RFC3339)), earlier, 10)
	})
	t.Run("from and to", func(t *testing.T) {
		c.awaitTop(t, fmt.Sprintf("board=videos&from=%d&to=%d", now.Add(-2*time.Hour).Unix(), now.Add(-time.Hour).Unix()), earlier, 10)
	})
	t.Run("period", func(t *testing.T) { checkPeriod(t, c, videos, now.Add(-5*time.Minute)) })
	t.Run("trending", func(t *testing.T) { checkTrending(t, c) })
	t.Run("decay", func(t *testing.T) { checkDecay(t, c) })
	t.Run("count with a series", func(t *testing.T) { checkCount(t, c) })
	t.Run("groups", func(t *testing.T) { checkGroups(t, c, recent) })
	t.Run("awkward ids", func(t *testing.T) { checkAwkwardIDs(t, c) })
	t.Run("an exact board", func(t *testing.T) { checkExactBoard(t, c) })
	t.Run("a dedupe board", func(t *testing.T) { checkDedupeBoard(t, c) })
	t.Run("a source feeds actors, dimensions and returns", func(t *testing.T) { checkSource(t, c) })
	t.Run("a mistake", func(t *testing.T) {
		if r := c.request(http.MethodGet, "/api/v1/topk?board=videos&windw=1h", nil); r.status != http.StatusBadRequest || !strings.Contains(string(r.body), "windw") {
			t.Errorf("%d %s; want a 400 that names the parameter", r.status, r.body)
		}
	})
	c.wantCalls(t, map[string][]string{"Ingest": nil, "Consumer": nil, "Aggregator": nil, "Reader": {"dynamodb:PutItem"}})
}

// checkPeriod needs the zone data that the function embeds: Lambda's image may have none.
func checkPeriod(t *testing.T, c *cloud, videos []event, within time.Time) {
	year, month, day := within.In(must(time.LoadLocation("Asia/Tokyo"))).Date()
	start := time.Date(year, month, day, -9, 0, 0, 0, time.UTC).UnixMilli()
	c.awaitTop(t, fmt.Sprintf("board=videos&period=day&tz=Asia%%2FTokyo&at=%d", within.Unix()), where(videos, func(e event) bool { return e.Timestamp >= start }), 10)
}

func checkTrending(t *testing.T, c *cloud) {
	for _, query := range []string{"window=1h", "window=1h&floor=11", "window=1h&group=news"} {
		var list client.TrendList
		check(t, c.get("trending?board=videos&"+query, &list))
		// The baseline is scaled by how the edges were rounded, so the score is near (200 + 10) / (20 + 10).
		if len(list.Items) == 0 || list.Items[0].ItemID != "riser" || math.Abs(list.Items[0].Score-7) > 0.3 ||
			slices.ContainsFunc(list.Items, func(item client.TrendItem) bool { return item.ItemID == "small" }) {
			t.Errorf("%s: %+v; want riser first with about 7, and small under the floor", query, list.Items)
		}
	}
}

func checkDecay(t *testing.T, c *cloud) {
	var list client.TrendList
	check(t, c.get("trending?board=videos&window=7d&method=decay&half_life=30m", &list))
	// 11,000 at 5 minutes and 10,000 at 90 decay to 11,050, give or take a bucket. The older, larger classic is gone.
	if len(list.Items) < 2 || list.Items[0].ItemID != "giant" || list.Items[1].ItemID != "riser" || list.Items[0].Score < 5000 || list.Items[0].Score > 14_000 {
		t.Errorf("%+v; want giant with about 11,000, then riser", list.Items)
	}
}

func checkCount(t *testing.T, c *cloud) {
	var count client.Count
	check(t, c.get("count?board=videos&item_id=riser&window=24h&step=1h", &count))
	var seen []uint64
	for _, point := range count.Series {
		if point.ApproxCount > 0 {
			seen = append(seen, point.MinCount)
		}
	}
	if count.MinCount != 220 || count.ApproxCount != 220 || len(count.Series) < 24 || !slices.Equal(seen, []uint64{20, 200}) {
		t.Errorf("%+v; want 220, as 20 and then 200 in a day of points", count)
	}
}

func checkGroups(t *testing.T, c *cloud, recent []event) {
	c.awaitTop(t, "board=videos&window=1h&group=news", where(recent, func(e event) bool { return e.Group == "news" }), 10)
	var list client.GroupList
	check(t, c.get("groups?board=videos&window=1h", &list))
	if want := []client.GroupTotal{{Rank: 1, Group: "music", Total: 11_000}, {Rank: 2, Group: "news", Total: 205}}; !slices.Equal(list.Groups, want) {
		t.Errorf("groups = %+v; want %+v", list.Groups, want)
	}
}

// The gateway joins repeated parameters with commas, so a handler that trusted it would take a,b for a and b.
func checkAwkwardIDs(t *testing.T, c *cloud) {
	ids := []string{"9007199254740993", "0091042", "a,b", "東京", "a/b?c=d&e", "=1+1", "o'neil %41;", "<img src=x>"}
	events := []event{{ItemID: "a", Weight: 1}, {ItemID: "b", Weight: 1}}
	for i, id := range ids {
		events = append(events, event{ItemID: id, Weight: uint64(10 + i)})
	}
	c.post(t, "board=odd", events, "Content-Type", "application/x-www-form-urlencoded")
	c.awaitTop(t, "board=odd", events, 20)
	for i, id := range ids {
		var count client.Count
		check(t, c.get("count?board=odd&item_id="+url.QueryEscape(id), &count))
		if count.ItemID != id || count.MinCount != uint64(10+i) {
			t.Errorf("%q has %+v; want %d", id, count, 10+i)
		}
	}
	t.Run("exclude", func(t *testing.T) { c.awaitTop(t, "board=odd&"+url.Values{"exclude": ids}.Encode(), events, 2, ids...) })
	t.Run("exclude by POST", func(t *testing.T) {
		var list client.TopList
		body := must(json.Marshal(map[string]any{"board": "odd", "k": 3, "exclude": ids[2:]}))
		check(t, c.request(http.MethodPost, "/api/v1/topk", body, "Content-Type", "application/json").into(http.StatusOK, &list))
		check(t, isExact(list, events, 3, ids[2:]...))
	})
	t.Run("CSV", func(t *testing.T) { checkCSV(t, c) })
	t.Run("labels and counts", func(t *testing.T) { checkLabelledCounts(t, c, ids) })
	t.Run("blocklist", func(t *testing.T) { checkBlocklist(t, c, events, ids) })
}

func checkCSV(t *testing.T, c *cloud) {
	r := c.request(http.MethodGet, "/api/v1/topk?board=odd&format=csv", nil)
	rows, err := csv.NewReader(strings.NewReader(strings.TrimPrefix(string(r.body), "\ufeff"))).ReadAll()
	cells := slices.Concat(rows...)
	if err != nil || len(rows) != 11 || !strings.HasPrefix(r.header.Get("Content-Type"), "text/csv") ||
		!slices.Contains(cells, "a,b") || !slices.Contains(cells, "東京") || slices.Contains(cells, "=1+1") {
		t.Errorf("%v, %v\n%s\nwant a header and ten rows, with no formula", r.header, err, r.body)
	}
}

func checkLabelledCounts(t *testing.T, c *cloud, ids []string) {
	var labels []client.ItemLabel
	for _, id := range ids {
		labels = append(labels, client.ItemLabel{ItemID: id, Label: client.Label{Title: "<" + id + ">"}})
	}
	check(t, c.request(http.MethodPut, "/api/v1/labels?board=odd", must(json.Marshal(labels)), "Content-Type", "application/json").into(http.StatusOK, new(any)))
	check(t, c.request(http.MethodDelete, "/api/v1/labels?board=odd&item_id="+url.QueryEscape(ids[0]), nil).into(http.StatusOK, new(any)))
	var list client.CountList
	body := must(json.Marshal(map[string]any{"board": "odd", "item_ids": ids, "labels": true}))
	check(t, c.request(http.MethodPost, "/api/v1/counts", body, "Content-Type", "application/json").into(http.StatusOK, &list))
	if len(list.Items) != len(ids) || list.Items[0].Label != nil {
		t.Fatalf("got %+v for %q, the first with no label", list.Items, ids)
	}
	for i, item := range list.Items[1:] {
		if want := labels[i+1]; item.ItemID != want.ItemID || item.Label == nil || *item.Label != want.Label || item.MinCount == 0 || item.Rank == nil {
			t.Errorf("got %+v, want a count, a rank and %+v", item, want)
		}
	}
}

func checkBlocklist(t *testing.T, c *cloud, events []event, ids []string) {
	change := func(method string) {
		for _, id := range ids {
			if r := c.request(method, "/api/v1/blocklist?board=odd&item_id="+url.QueryEscape(id), nil); r.status >= 300 {
				t.Fatalf("%s %q: %d %s", method, id, r.status, r.body)
			}
		}
	}
	change(http.MethodPut)
	var blocked client.Blocklist
	check(t, c.get("blocklist?board=odd", &blocked))
	if len(blocked.Items) != len(ids) {
		t.Errorf("the blocklist is %+v; want %q", blocked.Items, ids)
	}
	c.awaitTop(t, "board=odd", events, 20, ids...)
	c.awaitTop(t, "board=odd&window=90m", events, 20, ids...)
	change(http.MethodDelete)
	c.awaitTop(t, "board=odd", events, 20)
}

// checkExactBoard sends far more than an ordinary board's sketches would keep by name.
func checkExactBoard(t *testing.T, c *cloud) {
	var events []event
	for i := range uint64(60_000) {
		events = append(events, event{ItemID: scatteredID(i), Weight: 1 + i%7})
	}
	for batch := range slices.Chunk(events, 20_000) {
		c.post(t, "board=bills", batch, "Content-Encoding", "gzip")
	}
	c.awaitTop(t, "board=bills&window=all", events, 1000)
	var count client.Count
	check(t, c.get("count?board=bills&window=all&item_id="+events[7].ItemID, &count))
	if count.MinCount != 1 || count.ApproxCount != 1 {
		t.Errorf("one of the lightest items has %+v; want exactly 1", count)
	}
}

func checkDedupeBoard(t *testing.T, c *cloud) {
	var events []event
	for i := range 200 {
		events = append(events, event{ItemID: fmt.Sprint("ad-", i%9), Weight: 1, EventID: fmt.Sprint("click-", i)})
	}
	c.post(t, "board=clicks", events[:150])
	check(t, c.catchUp())
	slices.Reverse(events)
	c.post(t, "board=clicks", events)
	c.awaitTop(t, "board=clicks&window=all", events, 10)
}

// checkSource sends a log in two halves, so that the same actors are in several batches and instances of ingest.
func checkSource(t *testing.T, c *cloud) {
	boards := map[string][]event{}
	for half := range slices.Chunk(webLog(400, time.Now().Add(-time.Minute)), 200) {
		c.postHits(t, boards, half)
		check(t, c.catchUp())
		c.function("Ingest").retire()
	}
	c.awaitSourceLists(t, boards)
	c.awaitTop(t, "board=readers&window=100m", boards["readers"], 100)

	var fan client.Count
	check(t, c.get("count?board=readers&window=all&item_id=/fan", &fan))
	if fan.MinCount != 1 || fan.ApproxCount != 1 || fan.Total != 400 || fan.Counts != "actors" {
		t.Errorf("the page that one user read 100 times has %+v; want 1 actor, of 400 events", fan)
	}
	var list client.GroupList
	check(t, c.get("groups?board=readers&window=all&dimension=tag", &list))
	if len(list.Groups) != len(tags) {
		t.Errorf("the tags are %+v; want %q", list.Groups, tags)
	}
	for _, tag := range list.Groups {
		if want := len(having(boards["readers"], "tag", tag.Group)); tag.Total != uint64(want) {
			t.Errorf("%+v; want %d events", tag, want)
		}
	}
}
