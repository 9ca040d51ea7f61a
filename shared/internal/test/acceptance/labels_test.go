package acceptance

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/topk/topk/shared/client"
	"github.com/topk/topk/shared/internal/app/service"
	"github.com/topk/topk/shared/internal/storage/auth"
	"github.com/topk/topk/shared/internal/storage/labels"
	"github.com/topk/topk/shared/internal/test/testkit"
	"github.com/topk/topk/shared/internal/test/testkit/harness"
)

func putLabels(h *harness.Harness, query, body string, headers ...string) *httptest.ResponseRecorder {
	return h.Do(http.MethodPut, "/api/v1/labels?"+query, strings.NewReader(body), headers...)
}

func label(t *testing.T, h *harness.Harness, query, body string) {
	t.Helper()
	harness.Decode[any](t, putLabels(h, query, body), http.StatusOK)
}

// wantTitles spells each row's title, or "-".
func wantTitles(t *testing.T, h *harness.Harness, query, want string) client.TopList {
	t.Helper()
	list := h.Top(query)
	var titles []string
	for _, item := range list.Items {
		if item.Label == nil {
			item.Label = &client.Label{Title: "-"}
		}
		titles = append(titles, item.Label.Title)
	}
	if got := strings.Join(titles, " "); got != want {
		t.Errorf("%s: the titles are %q, want %q", query, got, want)
	}
	return list
}

func TestEveryListOfItemsCanHaveLabels(t *testing.T) {
	h := harness.New(t, "boards: {default: {}, other: {}}")
	h.Send(event{Item: "a", Weight: 50, Group: "g"}, event{Item: "9007199254740993", Weight: 40}, event{Item: "c"}, event{Item: "a", Board: "other"})
	h.Step()
	wantTitles(t, h, "labels=true", "- - -")
	label(t, h, "", `[{"item_id": "a", "title": " <b>A</b> ", "url": "/a", "image": "HTTPS://example.com/a.png", "price": 3}, {"item_id": 9007199254740993, "title": 1984}]`)
	for query, want := range map[string]string{
		"labels=true": "<b>A</b> 1984 -", "labels=true&window=90m&group=g": "<b>A</b>", "": "- - -", "labels=false": "- - -", "labels=true&board=other": "-",
	} {
		wantTitles(t, h, query, want)
	}
	want := &client.Label{Title: "<b>A</b>", URL: "/a", Image: "HTTPS://example.com/a.png"}
	got := []*client.Label{h.Trending("labels=true").Items[0].Label, h.Count("item_id=a&labels=true").Label, countEach(t, h, `{"item_ids": ["a"], "labels": true}`).Items[0].Label}
	if diff := cmp.Diff([]*client.Label{want, want, want}, got); diff != "" {
		t.Errorf("trending, count and counts (-want +got):\n%s", diff)
	}
}

func TestALabelIsReplacedWholeAndChangesTheETag(t *testing.T) {
	h := harness.New(t, "")
	h.Send(event{Item: "a"})
	h.Step()
	etags := map[string]bool{}
	for _, step := range []struct {
		change func()
		want   *client.Label
	}{
		{func() { label(t, h, "item_id=a", `{"title": "First", "url": "/a"}`) }, &client.Label{Title: "First", URL: "/a"}},
		{func() {
			label(t, h, "", "\ufeff{\"item_id\": \"a\", \"title\": \"Old\"}\r\n{\"item_id\": \"a\", \"title\": \"New\"}\r\n")
		}, &client.Label{Title: "New"}},
		{func() { h.Do(http.MethodDelete, "/api/v1/labels?item_id=a", nil) }, nil},
	} {
		step.change()
		w := h.Do(http.MethodGet, "/api/v1/topk?labels=true", nil)
		etags[w.Header().Get("ETag")] = true
		if diff := cmp.Diff(step.want, harness.Decode[client.TopList](t, w, http.StatusOK).Items[0].Label); diff != "" {
			t.Errorf("(-want +got):\n%s", diff)
		}
	}
	if len(etags) != 3 {
		t.Errorf("three labels had the ETags %v", etags)
	}
}

func TestOneBadLabelStoresNone(t *testing.T) {
	h := harness.New(t, "")
	h.Send(event{Item: "a"})
	h.Step()
	cases := map[string]string{
		`{"title": "B"}`:                                                 "index 1: item_id is missing",
		`{"item_id": "b", "titel": "B"}`:                                 "no title, url or image",
		`{"item_id": "b", "title": ["B"]}`:                               "title must be a string",
		"{\"item_id\": \"b\", \"title\": \"caf\xe9\"}":                   "title is not UTF-8",
		`{"item_id": "b", "title": "` + strings.Repeat("x", 1025) + `"}`: "limit of 1024 bytes",
		`"b"`:            "index 1 is not a well-formed JSON object",
		`{"item_id": "b`: "index 1 is not a well-formed JSON object",
	}
	for _, address := range []string{"javascript:alert(1)", " JavaScript:alert(1)", "java\tscript:alert(1)", "data:text/html,x", "//example.com", `/\example.com`,
		"/\t/example.com", "https:///a", "example.com/a", "vbscript:x"} {
		quoted, err := json.Marshal(address)
		testkit.Must(t, err)
		cases[fmt.Sprintf(`{"item_id": "b", "url": %s}`, quoted)] = "must start with https://"
		cases[fmt.Sprintf(`{"item_id": "b", "image": %s}`, quoted)] = "must start with https://"
	}
	for bad, says := range cases {
		if w := putLabels(h, "", `[{"item_id": "a", "title": "A"}, `+bad+`]`); w.Code != http.StatusBadRequest || !strings.Contains(w.Body.String(), says) {
			t.Errorf("%.60s: got %d %s, want %q", bad, w.Code, w.Body, says)
		}
	}
	for _, body := range []string{"", `[{"item_id": "a", "title": "A"}`, "item_id,title\na,A"} {
		if w := putLabels(h, "", body); w.Code != http.StatusBadRequest {
			t.Errorf("%q: got %d %s", body, w.Code, w.Body)
		}
	}
	if w := putLabels(h, "", lines(1001, `{"item_id": "a", "title": %d}`)); w.Code != http.StatusRequestEntityTooLarge {
		t.Errorf("1,001 labels: got %d %s", w.Code, w.Body)
	}
	wantTitles(t, h, "labels=true", "-")
}

func TestLabelsStayTextInCSV(t *testing.T) {
	h := harness.New(t, "")
	h.Send(event{Item: "a", Weight: 2}, event{Item: "b"})
	h.Step()
	label(t, h, "", `{"item_id": "a", "title": "=1+1, \"x\"", "url": "/a"}`)
	got := strings.ReplaceAll(h.Do(http.MethodGet, "/api/v1/topk?labels=true&format=csv", nil).Body.String(), "\r", "")
	if want := "rank,item_id,approx_count,min_count,guaranteed,title,url,image\n1,a,2,2,true,\"'=1+1, \"\"x\"\"\",/a,\n2,b,1,1,true,,,\n"; !strings.HasSuffix(got, want) {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestOnlyTheLabelScopeChangesLabels(t *testing.T) {
	h := harness.New(t, "boards: {default: {public: true}, other: {}}")
	const body = `{"item_id": "a", "title": "A"}`
	for scope, want := range map[auth.Scope]int{auth.ScopeLabel: 200, auth.ScopeAdmin: 200, auth.ScopeWrite: 403, auth.ScopeRead: 403, auth.ScopeModerate: 403} {
		key := newKey(t, h, scope, 0, "default")
		got := [3]int{putLabels(h, "", body, key...).Code, h.Do(http.MethodDelete, "/api/v1/labels?item_id=a", nil, key...).Code, putLabels(h, "board=other", body, key...).Code}
		if got != [3]int{want, want, http.StatusForbidden} {
			t.Errorf("%s: a put, a delete and a put to another board got %v", scope, got)
		}
	}
	if w := putLabels(h, "", body); w.Code != http.StatusUnauthorized {
		t.Errorf("no key: got %d", w.Code)
	}
}

func TestAVisitorGetsLabelsAndNothingComputed(t *testing.T) {
	h := harness.New(t, "boards: {default: {public: true}}")
	h.Send(event{Item: "a"})
	label(t, h, "", `{"item_id": "a", "title": "A"}`)
	h.Step()
	newKey(t, h, auth.ScopeRead, 0)
	wantTitles(t, h, "labels=true", "A")
	for _, target := range []string{"topk?compare=previous", "counts?item_ids=a", "count?item_id=a&labels=true", "groups", "extent", "topk?labels=true&window=2h"} {
		wantError(t, h, http.MethodGet, "/api/v1/"+target, http.StatusUnauthorized, "missing_key", "")
	}
	if w := h.Do(http.MethodGet, "/api/v1/topk?k=0", nil); w.Code != http.StatusBadRequest || w.Header().Get("Access-Control-Allow-Origin") != "*" {
		t.Errorf("a page cannot read the error: %d %v", w.Code, w.Header())
	}
}

func TestAnOpenServerShowsOtherSitesOnlyItsPublicLists(t *testing.T) {
	h := harness.New(t, "boards: {news: {public: true}, secret: {}}")
	h.Step()
	for target, want := range map[string]int{"topk?board=news": 200, "topk?board=secret": 403, "counts?board=news&item_ids=a": 403, "status": 403} {
		if w := h.Do(http.MethodGet, "/api/v1/"+target, nil, "Origin", "https://example.com"); w.Code != want {
			t.Errorf("%s: %d %s; want %d", target, w.Code, w.Body, want)
		}
	}
}

func TestAnotherProcessesLabelShowsWithinItsTTL(t *testing.T) {
	h := harness.New(t, "")
	h.Send(event{Item: "a"})
	h.Step()
	wantTitles(t, h, "labels=true", "-")
	testkit.Must(t, labels.New(h.Store(), 0, h.Now).Set(t.Context(), "default", []client.ItemLabel{{ItemID: "a", Label: client.Label{Title: "A"}}}))
	h.Advance(service.LocalTiming.LabelTTL)
	h.Step()
	wantTitles(t, h, "labels=true", "A")
}

func TestLabelsOutliveAnOutageAndARestart(t *testing.T) {
	var s switches
	h := harness.New(t, "", s.install)
	h.Send(event{Item: "a"})
	label(t, h, "", `{"item_id": "a", "title": "A"}`)
	h.Restart("")
	h.Step()
	wantTitles(t, h, "labels=true", "A")
	h.Advance(2 * time.Minute)
	h.Step()
	s.storeDown.Store(true)
	if list := wantTitles(t, h, "labels=true", "A"); !list.Stale {
		t.Error("labels that could not be read again are not marked stale")
	}
	s.storeDown.Store(false)
	h.Advance(2 * time.Second)
	h.Step()
	if list := wantTitles(t, h, "labels=true", "A"); list.Stale {
		t.Error("the list is still stale")
	}
}
