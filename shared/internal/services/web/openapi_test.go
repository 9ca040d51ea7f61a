package web_test

import (
	"context"
	"errors"
	"maps"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/iotest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/topk/topk/shared/client"
	"github.com/topk/topk/shared/internal/app/service"
	"github.com/topk/topk/shared/internal/backend/store"
	"github.com/topk/topk/shared/internal/model/row"
	"github.com/topk/topk/shared/internal/model/trend"
	"github.com/topk/topk/shared/internal/storage/auth"
	"github.com/topk/topk/shared/internal/test/testkit/harness"
)

const (
	boards = "boards: {default: {}, charts: {public: true}}"
	events = "/api/v1/events"
	get    = http.MethodGet
	post   = http.MethodPost
)

// breakable fails reads on demand. On an open server, every request begins with one.
type breakable struct {
	store.Store
	down atomic.Bool
}

func (b *breakable) Get(ctx context.Context, key store.Key) (store.Item, error) {
	if b.down.Load() {
		return store.Item{}, errors.New("the store is down")
	}
	return b.Store.Get(ctx, key)
}

func TestEveryDescribedResponseIsRealAndValid(t *testing.T) {
	var table breakable
	d := describe(t, harness.New(t, boards, func(deps *service.Deps) {
		table.Store = deps.Store
		deps.Guard = auth.NewGuard(&table, auth.Options{OpenOnLoopback: true, Now: deps.Now})
		deps.Monitoring.Ready = func() error {
			_, err := auth.Closed(t.Context(), &table)
			return err
		}
	}))
	d.check(exchange{method: get, target: "/api/v1/status", status: 200})
	d.check(exchange{method: get, target: "/api/v1/topk", status: 200})
	d.postEvents()
	d.Send(harness.Event{Item: "old", Weight: 5, Group: "g", Time: d.Now().Add(-90 * time.Minute)})
	d.Step()
	d.sendQueries()
	d.sendWrongRequests()
	for _, o := range d.operations() {
		if o.answers(304) {
			etag := d.check(o.plain("", 200)).Header().Get("ETag")
			d.check(o.plain("", 304, "If-None-Match", etag))
		}
		if o.answers(400) {
			d.check(o.plain("colour=red", 400))
		}
		if o.answers(413) {
			e := o.plain("", 413)
			e.rest = strings.NewReader(strings.Repeat(" ", 5<<20))
			d.check(e)
		}
		if o.answers(503) {
			table.down.Store(true)
			d.check(o.plain("", 503))
			table.down.Store(false)
		}
	}
	d.useKeys()

	for _, o := range d.operations() {
		for status := range o.Responses.Map() {
			if status != "default" && !d.seen[o.OperationID+" "+status] {
				t.Errorf("%s never answered %s", o.OperationID, status)
			}
		}
	}
}

func TestBreakoutsAndAlertsAreDescribed(t *testing.T) {
	d := describe(t, harness.New(t, "alerts: {spike: {window: 1h, breakout: true}, silent: {window: 1h, over: 1000}}"))
	d.Send(harness.Event{Item: "steady", Weight: 500, Time: d.Now().Add(-90 * time.Minute)},
		harness.Event{Item: "steady", Weight: 500}, harness.Event{Item: "riser", Weight: 100})
	d.Step()
	for _, e := range []exchange{
		{method: get, target: "/api/v1/trending?method=breakout&min_lift=2", status: 200},
		{method: post, target: "/api/v1/trending", body: `{"method": "breakout", "min_lift": 1.2}`, status: 200},
	} {
		list := harness.Decode[client.TrendList](t, d.check(e), 200)
		if len(list.Items) != 1 || list.Items[0].Lift == 0 || list.SeasonalFrom == nil || list.SeasonalTo == nil {
			t.Errorf("%s %s: want one breakout with a lift and a seasonal baseline, got %+v", e.method, e.target, list)
		}
	}

	// No dispatcher runs, so the message becomes overdue.
	d.Advance(5 * time.Minute)
	d.Step()
	alerts := harness.Decode[client.Status](t, d.check(exchange{method: get, target: "/api/v1/status", status: 200}), 200).Alerts
	if len(alerts) != 2 || alerts[0].LastFired != nil || alerts[1].LastFired == nil || alerts[1].LastError == "" {
		t.Errorf("want one alert that never fired and one that is undelivered, got %+v", alerts)
	}
}

func (d *described) postEvents() {
	once := []string{"Idempotency-Key", "once"}
	for _, e := range []exchange{
		{status: 202, body: `{"item_id": "a", "weight": 40, "group": "g", "event_id": null, "other": true}`},
		{status: 202, target: "?board=charts&backfill=true&idempotency=body", body: `[{"item_id": 9007199254740993, "weight": "3", "timestamp": 1715072526.1}]`},
		{status: 202, target: "?max_errors=1", body: `{"events": [{"item_id": "b"}, {"item_id": "b", "weight": -3}]}`},
		{status: 202, body: "{\"item_id\": \"b\"}\n{\"item_id\": \"c\"}\n", headers: []string{"Content-Type", "application/x-ndjson"}},
		{status: 202, body: `[]`},
		{status: 202, body: `{"item_id": "c"}`, headers: once},
		{status: 409, body: `{"item_id": "d"}`, headers: once},
		{status: 400, body: `{"item_id": "a", "board": "nothing"}`},
		{status: 400, body: `{"item_id": `, wrong: true},
		{status: 400, body: `{"item_id": true}`, wrong: true},
		{status: 400, target: "?max_errors=0", body: `{"item_id": "a"}`, wrong: true},
		{status: 408, body: `{"item_id": "a"}`, rest: iotest.ErrReader(os.ErrDeadlineExceeded)},
	} {
		e.method, e.target = post, events+e.target
		d.check(e)
	}
}

func (d *described) sendQueries() {
	d.check(exchange{method: http.MethodPut, target: "/api/v1/labels?item_id=a", body: `{"title": "A", "url": "/a", "image": "/a.png"}`, status: 200})
	for _, route := range []string{"topk?", "topk?compare=previous&labels=true&", "trending?labels=true&", "groups?k=1&",
		"count?item_id=a&labels=true&", "count?item_id=a&step=1h&group=g&", "counts?item_ids=a&item_ids=unseen&labels=true&"} {
		for _, span := range []string{"", "window=90m&at=2026-05-07T14:00:00Z", "from=1778150000&to=2026-05-08", "period=day&tz=Europe/Berlin", "format=csv"} {
			d.check(exchange{method: get, target: "/api/v1/" + route + span, status: 200})
		}
	}
	for _, e := range []exchange{
		{method: get, target: "/api/v1/topk?window=all&k=1000&exclude=a&exclude=b"},
		{method: get, target: "/api/v1/trending?baseline=24h&smoothing=0.5&floor=0&min_score=0&group=g"},
		{method: get, target: "/api/v1/trending?window=all&method=decay&half_life=30m"},
		{method: post, target: "/api/v1/topk", body: `{"window": "24h", "k": 2, "exclude": ["a"]}`},
		{method: post, target: "/api/v1/trending", body: `{"floor": 1, "smoothing": 2.5, "format": "json"}`},
		{method: post, target: "/api/v1/topk", body: `{"compare": "previous", "labels": true}`},
		{method: post, target: "/api/v1/counts", body: `{"item_ids": ["a", "b"], "labels": false}`},
		{method: http.MethodPut, target: "/api/v1/labels", body: `[{"item_id": 7, "title": "Seven"}]`},
		{method: http.MethodDelete, target: "/api/v1/labels?item_id=7"},
		{method: get, target: "/api/v1/extent"},
		{method: get, target: "/api/v1/extent?board=charts"},
		{method: http.MethodPut, target: "/api/v1/blocklist?board=default&item_id=a"},
		{method: get, target: "/api/v1/blocklist"},
		{method: http.MethodDelete, target: "/api/v1/blocklist?item_id=a"},
		{method: get, target: "/api/v1/status"},
		{method: get, target: "/healthz"},
		{method: get, target: "/metrics"},
		{method: get, target: "/assets/page.css"},
		{method: get, target: "/assets/icon.svg"},
	} {
		e.status = 200
		d.check(e)
	}
	d.check(exchange{method: get, target: "/assets/missing.js", status: 404})
}

func (d *described) sendWrongRequests() {
	for _, query := range []string{"topk?k=0", "topk?k=1001", "topk?period=year", "topk?format=xml", "trending?method=magic", "trending?smoothing=0", "trending?floor=-1",
		"trending?method=breakout&min_lift=0.5", "count", "topk?compare=last", "topk?labels=yes"} {
		d.check(exchange{method: get, target: "/api/v1/" + query, status: 400, wrong: true})
	}
	d.check(exchange{method: post, target: "/api/v1/topk", body: `{"k": "many"}`, status: 400, wrong: true})
	d.check(exchange{method: http.MethodPut, target: "/api/v1/blocklist", status: 400, wrong: true})
}

func (d *described) key(grant auth.Grant) string {
	text, _, err := auth.Create(d.t.Context(), d.Store(), grant, d.Now())
	if err != nil {
		d.t.Fatal(err)
	}
	return text
}

// useKeys closes the server. An operation must then want a key exactly when it is described so.
func (d *described) useKeys() {
	writer := d.key(auth.Grant{Name: "writer", Scopes: []auth.Scope{auth.ScopeWrite}, Rate: 1})
	reader := d.key(auth.Grant{Name: "reader", Scopes: []auth.Scope{auth.ScopeRead}})
	spent := d.key(auth.Grant{Name: "spent", Scopes: []auth.Scope{auth.ScopeRead}, Rate: 1})
	d.Do(get, "/api/v1/status", nil, "X-Api-Key", spent)
	for _, o := range d.operations() {
		switch {
		case o.Security != nil && len(*o.Security) == 0:
			d.check(o.plain("", 200))
			continue
		case o.Security != nil:
			d.check(o.plain("board=charts", 200))
		}
		d.check(o.plain("", 401))
		if o.path == events {
			d.check(o.plain("", 403, "X-Api-Key", reader))
		} else {
			d.check(o.plain("", 403, "Authorization", "Bearer "+writer))
			d.check(o.plain("", 429, "X-Api-Key", spent))
		}
	}
	limited := exchange{method: post, target: events, body: `{"item_id": "a"}`, headers: []string{"X-Api-Key", writer}, status: 429}
	for range 200 {
		d.Post("", limited.body, limited.headers...)
	}
	d.check(limited)
}

// The server's own errors list what it takes, so nothing can be added to one side alone.
func TestDescriptionHasTheServersMethodsAndParameters(t *testing.T) {
	d := describe(t, harness.New(t, boards))
	takes := regexp.MustCompile(`this route takes ([\w., ]+)`)
	for _, o := range d.operations() {
		e := o.plain("colour=red", 400)
		allowed := strings.Split(strings.TrimSuffix(d.Do(http.MethodPatch, e.target, nil).Header().Get("Allow"), ", HEAD"), ", ")
		if diff := cmp.Diff(allowed, slices.Sorted(maps.Keys(d.doc.Paths.Value(o.path).Operations()))); diff != "" {
			t.Errorf("methods of %s (-server +description):\n%s", o.path, diff)
		}
		if !o.answers(400) {
			continue
		}
		message := d.check(e).Body.String()
		list := takes.FindStringSubmatch(message)
		if list == nil {
			t.Fatalf("%s lists no parameters: %s", o.OperationID, message)
		}
		taken := strings.Fields(strings.NewReplacer(",", "", " and", "", "none", "").Replace(list[1]))
		if diff := cmp.Diff(slices.Sorted(slices.Values(taken)), o.parameters()); diff != "" {
			t.Errorf("parameters of %s (-server +description):\n%s", o.OperationID, diff)
		}
	}
}

func (o operation) parameters() (names []string) {
	if o.RequestBody != nil && len(o.Parameters) == 0 {
		return slices.Sorted(maps.Keys(properties(o.RequestBody.Value.Content["application/json"].Schema.Value)))
	}
	for _, p := range o.Parameters {
		if p.Value.In == "query" {
			names = append(names, p.Value.Name)
		}
	}
	slices.Sort(names)
	return names
}

func TestDescriptionHasEveryRouteOfTheRouter(t *testing.T) {
	d := describe(t, harness.New(t, boards))
	source, err := os.ReadFile("../api/api.go")
	routes := regexp.MustCompile(`"(/[\w/.-]+)"`).FindAllSubmatch(source, -1)
	if err != nil || len(routes) == 0 {
		t.Fatalf("found no routes: %v", err)
	}
	for _, route := range routes {
		if d.doc.Paths.Value(string(route[1])) == nil {
			t.Errorf("%s is not described", route[1])
		}
	}
}

func TestDescriptionHasEveryAttributeAndTrendMethod(t *testing.T) {
	schemas := describe(t, harness.New(t, boards)).doc.Components.Schemas
	for _, f := range row.Attributes {
		if schemas["Event"].Value.Properties[f.Name] == nil {
			t.Errorf("Event lacks %s", f.Name)
		}
	}
	var methods []any
	for _, m := range trend.Methods {
		methods = append(methods, m.Name)
	}
	if described := schemas["TrendMethod"].Value.Enum; !slices.Equal(described, methods) {
		t.Errorf("TrendMethod has %v, and the server %v", described, methods)
	}
}
