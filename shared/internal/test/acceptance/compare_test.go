package acceptance

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/topk/topk/shared/client"
	"github.com/topk/topk/shared/internal/test/testkit"
	"github.com/topk/topk/shared/internal/test/testkit/harness"
)

func countEach(t *testing.T, h *harness.Harness, body string) client.CountList {
	t.Helper()
	return harness.Decode[client.CountList](t, h.Do(http.MethodPost, "/api/v1/counts", strings.NewReader(body)), http.StatusOK)
}

// place spells a rank and bounds as "#2:7", or "-:0..3" with no rank.
func place(rank *int, low, high uint64) string {
	text := "-"
	if rank != nil {
		text = fmt.Sprint("#", *rank)
	}
	if low != high {
		return fmt.Sprintf("%s:%d..%d", text, low, high)
	}
	return fmt.Sprintf("%s:%d", text, low)
}

func wantPrevious(t *testing.T, h *harness.Harness, query, want string) client.TopList {
	t.Helper()
	list := h.Top("compare=previous&" + query)
	var rows []string
	for _, item := range list.Items {
		rows = append(rows, item.ItemID+place(item.PreviousRank, item.PreviousMinCount, item.PreviousCount))
	}
	if got := strings.Join(rows, " "); got != want {
		t.Errorf("%s: got %q, want %q", query, got, want)
	}
	return list
}

func wantCounts(t *testing.T, h *harness.Harness, body, want string) {
	t.Helper()
	var rows []string
	for _, item := range countEach(t, h, body).Items {
		rows = append(rows, item.ItemID+place(item.Rank, item.MinCount, item.ApproxCount))
	}
	if got := strings.Join(rows, " "); got != want {
		t.Errorf("%s: got %q, want %q", body, got, want)
	}
}

func TestRowsHaveTheirPlaceInThePreviousSpan(t *testing.T) {
	h := harness.New(t, "lanes: 4")
	before := ago(h, 90*time.Minute)
	h.Send(event{Item: "gone", Weight: 9, Time: before}, event{Item: "a", Weight: 7, Time: before}, event{Item: "b", Weight: 5, Time: before, Group: "g"},
		event{Item: "b", Weight: 30, Group: "g"}, event{Item: "new", Weight: 20}, event{Item: "a", Weight: 10})
	h.Step()
	list := wantPrevious(t, h, "window=1h", "b#3:5 new-:0 a#2:7")
	if !list.PreviousTo.Equal(*list.From) || list.PreviousTo.Sub(*list.PreviousFrom).Round(time.Hour) != time.Hour {
		t.Errorf("%v to %v is not the hour before %v", list.PreviousFrom, list.PreviousTo, list.From)
	}
	wantPrevious(t, h, "group=g", "b#1:5")
	wantPrevious(t, h, "exclude=gone&k=1", "b#2:5")
	wantPrevious(t, h, "group=none", "")
	moderate(t, h, http.MethodPut, "item_id=a")
	wantPrevious(t, h, "", "b#2:5 new-:0")
	if body := h.Do(http.MethodGet, "/api/v1/topk?compare=previous", nil).Body.String(); !strings.Contains(body, `"previous_rank":null,"previous_count":0`) {
		t.Errorf("a new item's row lacks its null: %s", body)
	}
	if body := h.Do(http.MethodGet, "/api/v1/topk", nil).Body.String(); strings.Contains(body, "previous") {
		t.Errorf("a list that is not compared: %s", body)
	}
	wantError(t, h, http.MethodGet, "/api/v1/topk?window=all&compare=previous", http.StatusBadRequest, "invalid_parameter", "nothing before it")
}

func TestAPeriodIsComparedWithTheWholePeriodBefore(t *testing.T) {
	h := harness.New(t, "")
	berlin, err := time.LoadLocation("Europe/Berlin")
	testkit.Must(t, err)
	on := func(month time.Month, day, hour int) time.Time {
		return time.Date(2026, month, day, hour, 0, 0, 0, berlin)
	}
	for i, at := range []time.Time{on(2, 28, 23), on(3, 1, 0), on(3, 28, 23), on(3, 29, 0), on(3, 29, 23), on(3, 30, 0), on(4, 1, 0), h.Now()} {
		h.Send(event{Item: "a", Weight: 1 << i, Time: at})
	}
	h.Step()
	// 29 March has 23 hours.
	wantPrevious(t, h, "period=day&at=2026-03-30&tz=Europe/Berlin", "a#1:24")
	wantPrevious(t, h, "period=month&at=2026-04-10&tz=Europe/Berlin", "a#1:62")
	wantPrevious(t, h, "period=month&tz=Europe/Berlin", "a#1:64")
	wantPrevious(t, h, "from=2026-03-30&to=2026-04-01&tz=Europe/Berlin", "a#1:28")
}

func TestRanksEndAtAThousandAndCountsDoNot(t *testing.T) {
	h := harness.New(t, "")
	before := ago(h, 90*time.Minute)
	h.Send(oneOffs("x", 999, event{Weight: 5, Time: before})...)
	h.Send(event{Item: "in", Weight: 3, Time: before}, event{Item: "out", Weight: 2, Time: before}, event{Item: "in"}, event{Item: "out"})
	h.Step()
	wantPrevious(t, h, "", "in#1000:3 out-:2")
	wantCounts(t, h, `{"item_ids": ["out", "in"], "window": "24h"}`, "out-:3 in#1000:4")
}

func TestCountsKeepTheOrderOfTheIDs(t *testing.T) {
	h := harness.New(t, "lanes: 4")
	h.Send(event{Item: "a", Weight: 3}, event{Item: "b", Weight: 5, Group: "g"}, event{Item: "9007199254740993"}, event{Item: "spam", Weight: 9})
	h.Step()
	moderate(t, h, http.MethodPut, "item_id=spam")
	wantCounts(t, h, `{"item_ids": ["a", "unseen", "b", "a", 9007199254740993, "spam"]}`, "a#2:3 unseen-:0 b#1:5 a#2:3 9007199254740993#3:1 spam-:9")
	wantCounts(t, h, `{"item_ids": ["a", "b"], "group": "g"}`, "a-:0 b#1:5")
	wantCounts(t, h, `{"item_ids": []}`, "")
	for body, says := range map[string]string{
		`{"item_ids": ["a", null]}`: "item_ids[1] is empty", `{"item_ids": [{"id": "a"}]}`: "item_ids", `{"item_id": "a"}`: "item_ids",
		`{"item_ids": [` + lines(1000, "%d,") + `"one more"]}`: "limit of 1000",
	} {
		if w := h.Do(http.MethodPost, "/api/v1/counts", strings.NewReader(body)); w.Code != http.StatusBadRequest || !strings.Contains(w.Body.String(), says) {
			t.Errorf("%.40s: got %d %s, want %q", body, w.Code, w.Body, says)
		}
	}
}

func TestCountsAndComparisonsBoundTheTruthOfTrimmedSketches(t *testing.T) {
	h := harness.New(t, "lanes: 3"+tiny)
	zipf := rand.NewZipf(rand.New(rand.NewPCG(1, 1)), 1.1, 1, 99_999)
	now, previous := map[string]uint64{}, map[string]uint64{}
	var events []event
	for i := range 20_000 {
		truth, at := now, ago(h, time.Duration(i%2)*30*time.Minute)
		if i%3 == 0 {
			truth, at = previous, at.Add(-65*time.Minute)
		}
		id := fmt.Sprint("item-", zipf.Uint64())
		truth[id]++
		events = append(events, event{Item: id, Time: at})
	}
	h.Send(events...)
	h.Step()
	h.Compact()
	body, err := json.Marshal(map[string]any{"item_ids": strings.Fields(lines(1000, "item-%d"))})
	testkit.Must(t, err)
	inexact := 0
	for _, item := range countEach(t, h, string(body)).Items {
		if item.MinCount > now[item.ItemID] || item.ApproxCount < now[item.ItemID] {
			t.Fatalf("%+v, and the truth is %d", item, now[item.ItemID])
		}
		if item.MinCount < item.ApproxCount {
			inexact++
		}
	}
	for _, item := range h.Top("compare=previous&k=100").Items {
		if item.PreviousMinCount > previous[item.ItemID] || item.PreviousCount < previous[item.ItemID] {
			t.Fatalf("%s: %+v, and the truth is %d", item.ItemID, item.Comparison, previous[item.ItemID])
		}
	}
	if inexact == 0 {
		t.Error("no sketch was trimmed")
	}
}

func TestActorsAndNetCountsAreComparedAndCounted(t *testing.T) {
	h := harness.New(t, "boards: {readers: {count: actors, dimensions: [section]}, sales: {returns: true}}")
	before := fmt.Sprintf(`"timestamp": %d`, ago(h, 90*time.Minute).Unix())
	send(t, h, "board=readers", lines(30, `{"item_id": "a", "actor": "fan", "n": %d, `+before+`}`)+
		lines(4, `{"item_id": "b", "actor": %d, "dimensions": {"section": "sport"}, `+before+`}`)+
		lines(9, `{"item_id": "a", "actor": %d}`)+lines(6, `{"item_id": "b", "actor": %d, "dimensions": {"section": "sport"}}`))
	send(t, h, "board=sales", `{"item_id": "a", "weight": 9, `+before+`} {"item_id": "a", "weight": -4, `+before+`} {"item_id": "b", "weight": -3, `+before+`}
		{"item_id": "a", "weight": 2} {"item_id": "b", "weight": 5}`)
	h.Step()
	if list := wantPrevious(t, h, "board=readers", "a#2:1 b#1:4"); *list.Items[1].PreviousEstimate != 4 {
		t.Errorf("got %+v", list.Items[1].Comparison)
	}
	wantPrevious(t, h, "board=readers&dim.section=sport", "b#1:4")
	wantCounts(t, h, `{"board": "readers", "window": "24h", "item_ids": ["b", "a"]}`, "b#2:6 a#1:10")
	wantPrevious(t, h, "board=sales", "b-:0 a#1:5")
	wantCounts(t, h, `{"board": "sales", "window": "24h", "item_ids": ["b", "a"]}`, "b#2:2 a#1:7")
}

func TestTheExtentSaysWhereTheEventsAre(t *testing.T) {
	h := harness.New(t, "boards: {default: {}, empty: {}}")
	times := []time.Time{time.Date(2011, 12, 9, 12, 0, 0, 0, time.UTC), ago(h, 48*time.Hour), h.Now()}
	for _, at := range times {
		h.Send(event{Item: "a", Time: at})
	}
	h.Step()
	extent := func(board string) []client.TimeRange {
		return harness.Decode[client.Extent](t, h.Do(http.MethodGet, "/api/v1/extent?board="+board, nil), http.StatusOK).Ranges
	}
	holds := func(r client.TimeRange, first, last time.Time) bool {
		return !r.From.After(first) && r.To.After(last) && r.To.Sub(r.From) <= last.Sub(first)+24*time.Hour
	}
	if got := extent("default"); len(got) != 2 || !holds(got[0], times[0], times[0]) || !holds(got[1], times[1], times[2]) {
		t.Errorf("got %v for events at %v", got, times)
	}
	if got := extent("empty"); len(got) != 0 {
		t.Errorf("an empty board has %v", got)
	}
}
