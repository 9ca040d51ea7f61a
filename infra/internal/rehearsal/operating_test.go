//go:build integration

package rehearsal

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/topk/topk/infra/internal/template"
	"github.com/topk/topk/shared/client"
)

const operatingSettings = `
name: operating
cors_origins: [https://example.com]
boards:
  default:
  charts: {public: true}
`

func TestIntegrationOperatingAStack(t *testing.T) {
	c := deployStack(t, operatingSettings)
	events := []event{{ItemID: "a", Weight: 3}, {ItemID: "b", Weight: 2}}
	writer := c.newKey("writer", "--scope", "write")
	c.post(t, "", events, "Authorization", "", "X-Api-Key", writer)
	c.awaitTop(t, "window=1h", events, 10)

	t.Run("nothing is open but what the contract names", func(t *testing.T) { tryKeys(t, c, writer) })
	t.Run("the schedule ticks every 10 s", func(t *testing.T) { checkSchedule(t, c) })
	t.Run("doctor passes, and leaves the boards alone", func(t *testing.T) {
		c.during(c.catchUp, func() {
			out, err := c.topk("doctor", "--stack", c.name, "--no-archive")
			check(t, err)
			t.Log("\n" + out)
		})
		c.awaitTop(t, "window=all", events, 10)
	})
	t.Run("doctor names a stopped consumer", func(t *testing.T) {
		c.during(c.tick, func() {
			_, err := c.topk("doctor", "--stack", c.name, "--timeout", "8s")
			if err == nil || !strings.Contains(err.Error(), "exit status 1") || !strings.Contains(err.Error(), "consumer") {
				t.Errorf("got %v; want a failure that names the consumer", err)
			}
			t.Log(err)
		})
	})
	t.Run("a wrong stack is named", func(t *testing.T) {
		if _, err := c.topk("keys", "list", "--stack", "elsewhere"); err == nil || !strings.Contains(strings.SplitN(err.Error(), "\n", 2)[1], "elsewhere") {
			t.Errorf("got %v; want a failure that names the stack", err)
		}
	})
	t.Run("with the cache down, readers get the last list, marked stale", func(t *testing.T) { loseTheCache(t, c, events) })
	t.Run("a foreign record becomes a dead letter and blocks nothing", func(t *testing.T) {
		c.stream.put([]byte("not from topk"))
		events = append(events, event{ItemID: "c", Weight: 9})
		c.post(t, "", events[2:])
		c.awaitTop(t, "window=1h", events, 10)
	})
	t.Run("the alarms watch what the functions report", func(t *testing.T) {
		for _, name := range []string{"ConsumerLag", "TickAge", "CacheMisses", "SetAsideRecords"} {
			c.eventually(t, func() error {
				c.request(http.MethodGet, "/api/v1/topk", nil) // An idle function is frozen, and cannot report.
				return c.reported(c.stack.Find("AWS::CloudWatch::Alarm", name))
			})
		}
	})
	t.Run("a request writes no log line", func(t *testing.T) {
		lines := func() int { return len(c.function("Ingest").logs()) + len(c.function("Reader").logs()) }
		before := lines()
		for range 50 {
			c.post(t, "board=charts", events)
			check(t, c.get("topk", new(client.TopList)))
		}
		if added := lines() - before; added >= 25 {
			t.Errorf("100 requests logged %d lines", added)
		}
	})
}

func tryKeys(t *testing.T, c *cloud, writer string) {
	for _, tc := range []struct {
		method, target, key string
		want                int
	}{
		{http.MethodPost, "/api/v1/events", "", http.StatusUnauthorized},
		{http.MethodGet, "/api/v1/topk", "", http.StatusUnauthorized},
		{http.MethodGet, "/api/v1/status", "", http.StatusUnauthorized},
		{http.MethodGet, "/api/v1/topk", "Bearer " + writer + "x", http.StatusUnauthorized},
		{http.MethodGet, "/api/v1/topk", "Bearer " + writer, http.StatusForbidden},
		{http.MethodGet, "/api/v1/topk?board=charts&window=90m", "", http.StatusUnauthorized},
		{http.MethodGet, "/api/v1/topk?board=charts", "", http.StatusOK},
		{http.MethodGet, "/api/v1/status", "Bearer " + c.key, http.StatusOK},
		{http.MethodGet, "/healthz", "", http.StatusOK},
		{http.MethodGet, "/openapi.json", "", http.StatusOK},
		{http.MethodGet, "/topk-list.js", "", http.StatusOK},
		{http.MethodGet, "/", "", http.StatusOK},
	} {
		if r := c.request(tc.method, tc.target, nil, "Authorization", tc.key); r.status != tc.want {
			t.Errorf("%s %s: %d %.200s; want %d", tc.method, tc.target, r.status, r.body, tc.want)
		}
	}
	for _, target := range []string{"/api/v1/events", "/api/v1/topk"} {
		r := c.request(http.MethodOptions, target, nil, "Authorization", "", "Origin", "https://example.com", "Access-Control-Request-Method", "POST")
		if r.status >= 300 || r.header.Get("Access-Control-Allow-Origin") != "https://example.com" {
			t.Errorf("a browser's preflight of %s: %d %v", target, r.status, r.header)
		}
	}
}

// checkSchedule delivers the first two of a minute's messages when SQS would.
func checkSchedule(t *testing.T, c *cloud) {
	if rate := c.stack.Find("AWS::Events::Rule", "EveryMinute").Get("ScheduleExpression").String(); rate != "rate(1 minute)" {
		t.Fatalf("the rule runs at %s", rate)
	}
	aggregator := c.function("Aggregator")
	all, err := c.queueMinute()
	messages := all[aggregator]
	check(t, err)
	retention := time.Duration(c.stack.Find("AWS::SQS::Queue", "Ticks").Get("MessageRetentionPeriod").Int()) * time.Second
	for i, m := range messages {
		if len(messages) != 6 || m.delay != time.Duration(i)*10*time.Second || m.delay >= retention {
			t.Fatalf("the minute's messages are %+v, and last %s", messages, retention)
		}
	}
	check(t, errors.Join(c.deliverTick(aggregator, messages[0]), c.deliverTick(aggregator, messages[1])))
	c.function("Reader").retire()
	var list client.TopList
	check(t, c.get("topk", &list))
	if list.Generated.Before(messages[1].sent.Add(9 * time.Second)) {
		t.Errorf("the list is from %s; want the delayed tick's", list.Generated)
	}
}

func loseTheCache(t *testing.T, c *cloud, events []event) {
	// Lists go to the table once a minute, and at an instance's first tick.
	c.function("Aggregator").retire()
	check(t, c.catchUp())
	c.cache.setUp(false)
	for _, instance := range []string{"warm", "cold"} {
		var list client.TopList
		for i := 0; i < 40 && !list.Stale; i++ {
			check(t, c.get("topk?window=1h", &list))
			check(t, isExact(list, events, 10))
			time.Sleep(500 * time.Millisecond)
		}
		if !list.Stale {
			t.Errorf("a %s reader never said that its list is stale", instance)
		}
		if instance == "warm" {
			c.function("Reader").retire()
		}
	}
	c.cache.setUp(true)
	c.during(c.tick, func() { time.Sleep(2 * time.Second) }) // A tick publishes nothing until it has reconnected.
	c.awaitTop(t, "window=1h", events, 10)
}

// reported looks in the functions' logs for an embedded metric with the alarm's namespace, name and dimension.
func (c *cloud) reported(alarm *template.Resource) error {
	name, dimension := alarm.Get("MetricName").String(), alarm.Get("Dimensions.0")
	for _, f := range c.functions {
		for _, line := range f.logs() {
			entry := parse([]byte(line))
			directive := entry.Get("_aws.CloudWatchMetrics.0")
			if directive.Get("Namespace").String() == alarm.Get("Namespace").String() &&
				directive.Get("Dimensions").String() == fmt.Sprintf(`[[%q]]`, dimension.Get("Name")) &&
				entry.Get(dimension.Get("Name").String()).String() == dimension.Get("Value").String() &&
				slices.ContainsFunc(directive.Get("Metrics").List(), func(m template.Value) bool { return m.Get("Name").String() == name }) &&
				entry.Get(name).Raw != nil {
				return nil
			}
		}
	}
	return fmt.Errorf("no function reported %s as %s watches it", name, alarm.ID)
}
