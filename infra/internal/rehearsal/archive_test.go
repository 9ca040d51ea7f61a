//go:build integration

package rehearsal

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/kinesis/types"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	diff "github.com/google/go-cmp/cmp"

	"github.com/topk/topk/infra/internal/synth"
	"github.com/topk/topk/shared/client"
)

const day = 24 * time.Hour

const archiveSettings = `
name: the-archive
lanes: 2
boards:` + sourceBoards + `
  default: {windows: [all]}
  movies: {windows: [all]}
  retail: {windows: [all], returns: true, max_groups: 0}
  live: {windows: [all], returns: true}
  clicks: {windows: [all], dedupe: true, max_age: 2d}
aws: {archive: {first_day: %s}, memory_mb: {max: 512}}
`

// archived is a stack whose archive is in Trino, and the events of each board that should count.
type archived struct {
	*cloud
	firehose *firehose
	trino    *trino
	boards   map[string][]event
	// pastDay is the day of the events of board live.
	pastDay time.Time
}

func TestIntegrationArchiveInTrino(t *testing.T) {
	today := currentBuild(t, fmt.Sprintf(archiveSettings, time.Now().Add(-9*day).UTC().Format(time.DateOnly)))
	// Trino plans on one core, so its two tests run together. The CDK is not safe for that.
	t.Parallel()
	c := run(t, today)
	a := &archived{cloud: c, firehose: c.startFirehose(), boards: map[string][]event{}, pastDay: time.Now().UTC().Add(-4 * day).Truncate(day)}
	c.startInvoke()
	a.fill(t)
	check(t, c.catchUp())
	a.trino = c.startTrino(a.firehose)
	c.startAthena(a.trino)

	t.Run("the view has each event once", a.checkView)
	t.Run("the views have actors, dimensions and returns", a.checkSourceColumns)
	t.Run("the audit passes, and stores daily totals", a.checkAudit)
	t.Run("a new catalog needs only the partitions of the daily totals", a.checkNewCatalog)
	t.Run("the saved queries", a.checkSavedQueries)
	t.Run("topk exact", a.checkExact)
	t.Run("the manual's queries run", a.checkManual)
	t.Run("an erasure that is killed half way leaves no trace, and the same totals", a.checkErasure)
	t.Run("a replay takes its repeated event ids from Athena", a.checkReplay)
	t.Run("the audit raises its alarm on damage", a.checkAlarm)
	t.Run("doctor queries the archive", a.checkDoctor)
	t.Run("a query of a past day reads only that day", a.checkPruning)
}

// fill sends the real streams as if over two days, so that every day of events has late ones.
func (a *archived) fill(t *testing.T) {
	// Trino's time grows with the rows. A sample of the two long streams still spans their dates and groups.
	a.boards["movies"] = everyNth(realStream(t, "movietweetings"), 3)
	a.boards["retail"] = everyNth(realStream(t, "online-retail"), 8)
	a.boards["default"] = append(realStream(t, "wikipedia-2015"), realStream(t, "nasa-http")...)
	for i, id := range []string{"9007199254740993", "0091042", "a,b", "東京", "a/b?c=d&e", "<img src=x>", "=1+1", "o'neil", `"quoted"`, `\N`, "NULL", "?",
		"\x1b[2J", "line\nbreak", "nul\x00byte", " padded ", "'); DROP TABLE events; --", "😀", "\uffee", strings.Repeat("é", 512)} {
		a.boards["default"] = append(a.boards["default"], event{ItemID: id, Timestamp: 1442016000000, Weight: 1e11 + uint64(i/4), Group: "o'hare\t"})
	}
	// The first of these is sent late, and so they lie in two days' parts.
	a.boards["default"] = slices.Insert(a.boards["default"], 0, slices.Repeat(toErase, 6)...)
	// In this group, two items have no net count to be listed by.
	for _, e := range []event{{ItemID: "kept", Weight: 2}, {ItemID: "even", Weight: 5}, {ItemID: "even", Returned: 5}, {ItemID: "unsold", Returned: 9}} {
		e.Group = "Nowhere"
		e.Timestamp = 1307000000000
		a.boards["retail"] = append(a.boards["retail"], e)
	}
	streams := maps.Clone(a.boards)
	hits := webLog(1200, time.Date(2014, time.March, 2, 0, 10, 0, 0, time.UTC))
	for late, age := range []time.Duration{4 * day, 2 * day} {
		// A large request gives each board its own records, and a small one mixes them. A lone hit needs few arrays.
		part := hits[late*600:][:600]
		for _, batch := range [][]hit{part[:1], part[1:20], part[20:]} {
			a.postHits(t, a.boards, batch)
		}
		for board, events := range streams {
			var part []event
			for i, e := range events {
				if (i%10 == 0) == (late == 1) {
					part = append(part, e)
				}
			}
			for batch := range slices.Chunk(part, 20_000) {
				a.post(t, "backfill=true&board="+board, batch)
			}
		}
		// Copies lie in every folder that a retry or a second delivery can reach.
		records := a.firehose.take()
		check(t, a.firehose.deliver(records, age, 0))
		for i, delay := range []time.Duration{-time.Hour, 0, time.Hour, 2 * time.Hour} {
			check(t, a.firehose.deliver([]types.Record{records[i], records[i+1], records[len(records)-1]}, age, delay))
		}
	}
	// Most events are on the day of their arrival, and some come a day late. A return is all that comes the day after.
	for days, e := range []event{{Weight: 1}, {Weight: 2}, {Returned: 1}} {
		late := time.Duration(days) * day
		e.ItemID = "timely"
		e.Timestamp = a.pastDay.Add(time.Hour).UnixMilli()
		a.post(t, "board=live", []event{e})
		check(t, a.firehose.deliver(a.firehose.take(), time.Since(a.pastDay.Add(late+2*time.Hour)), 0))
		a.boards["live"] = append(a.boards["live"], e)
	}
	// In the archive, an id claimed for two days is sent every 30 hours, so it counts every other time.
	// The consumer sees them all at once, so they lie outside the audited span.
	for i := range 3 {
		e := event{ItemID: fmt.Sprint("try", i), EventID: "same", Weight: 1, Timestamp: 1600000000000}
		other := event{ItemID: "other", EventID: fmt.Sprint(i), Weight: 1, Timestamp: 1600000000000}
		a.post(t, "backfill=true&board=clicks", []event{e, other, other})
		records, age := a.firehose.take(), 5*day-time.Duration(i)*30*time.Hour
		check(t, errors.Join(a.firehose.deliver(records, age, 0), a.firehose.deliver(records, age, time.Hour)))
		a.boards["clicks"] = append(a.boards["clicks"], other)
		if i != 1 {
			a.boards["clicks"] = append(a.boards["clicks"], e)
		}
	}
}

func everyNth(events []event, n int) (sample []event) {
	for run := range slices.Chunk(events, n) {
		sample = append(sample, run[0])
	}
	return sample
}

func (a *archived) want(t *testing.T, sql string, want [][]string) {
	t.Helper()
	got, err := a.trino.query(sql)
	check(t, err)
	if len(want) == 0 || !slices.EqualFunc(want, got, slices.Equal) {
		t.Errorf("%s\ngave %d rows, want %d (-want +got):\n%.1500s", sql, len(got), len(want), diff.Diff(want[:min(len(want), 500)], got[:min(len(got), 500)]))
	}
}

func cells(values ...any) (row []string) {
	for _, value := range values {
		row = append(row, fmt.Sprint(value))
	}
	return row
}

func (e event) time() time.Time { return time.UnixMilli(e.Timestamp).UTC() }

// dailyCounts is the plain map and any further rows, in order.
func (a *archived) dailyCounts(rows ...[]string) [][]string {
	totals := map[[4]string][2]uint64{}
	for board, events := range a.boards {
		for _, e := range events {
			key := [4]string{e.time().Format(time.DateOnly), board, e.Group, e.ItemID}
			totals[key] = [2]uint64{totals[key][0] + e.Weight, totals[key][1] + e.Returned}
		}
	}
	for key, total := range totals {
		if total != [2]uint64{} {
			rows = append(rows, append(key[:], cells(total[0], total[1])...))
		}
	}
	slices.SortFunc(rows, slices.Compare)
	return rows
}

const dailyFromEvents = `SELECT date(event_time), board, group_name, item_id, sum(weight), sum(returned) FROM events WHERE weight > 0 OR returned > 0
	GROUP BY 1, 2, 3, 4 ORDER BY 1, 2, 3 NULLS FIRST, 4`

func (a *archived) checkView(t *testing.T) {
	a.want(t, dailyFromEvents, a.dailyCounts())
	newest := slices.MaxFunc(a.boards["default"], func(x, y event) int { return cmp.Compare(x.Timestamp, y.Timestamp) })
	a.want(t, `SELECT max(event_time), typeof(max(event_time)) FROM events WHERE board = 'default'`,
		[][]string{{newest.time().Format("2006-01-02 15:04:05.000"), "timestamp(3)"}})
}

func (a *archived) audit() (string, error) {
	return a.topk("audit", "--stack", a.name, "--from", "2010-01-01", "--to", "2016-01-01")
}

func (a *archived) checkAudit(t *testing.T) {
	released := a.plantReleasedParts(t)
	out, err := a.audit()
	check(t, err)
	if strings.Count(out, "passed") != len(a.boards) {
		t.Errorf("not every board passed:\n%s", out)
	}
	t.Log("\n" + out)
	if broken := a.alarmValue("AuditBounds"); broken != 0 {
		t.Errorf("the alarm's metric is %d", broken)
	}
	// A rerun after a failure adds a day's rows again, or some of them.
	_, err = a.trino.query(`INSERT INTO daily_parts SELECT * FROM daily_parts WHERE board <> 'retail'`)
	check(t, err)
	a.want(t, `SELECT * FROM daily_counts ORDER BY day, board, group_name NULLS FIRST, item_id`, a.dailyCounts(released...))
}

// alarmValue is the largest that the audit has reported of an alarm's metric, or -1 if it has not.
func (a *archived) alarmValue(id string) int {
	alarm, most := a.stack.Find("AWS::CloudWatch::Alarm", id), -1
	name, dimension := alarm.Get("MetricName").String(), alarm.Get("Dimensions.0.Name").String()
	for _, line := range a.function("Audit").logs() {
		entry := parse([]byte(line))
		directive := entry.Get("_aws.CloudWatchMetrics.0")
		if directive.Get("Namespace") == alarm.Get("Namespace") && directive.Get("Dimensions.0").String() == `["`+dimension+`"]` &&
			entry.Get(dimension) == alarm.Get("Dimensions.0.Value") && strings.Contains(directive.Get("Metrics").String(), `"`+name+`"`) {
			most = max(most, entry.Get(name).Int())
		}
	}
	return most
}

func between(events []event, from, to string) []event {
	return where(events, func(e event) bool { date := e.time().Format(time.DateOnly); return from <= date && date < to })
}

func byGroup(events []event) (names []string, groups map[string][]event) {
	groups = map[string][]event{}
	for _, e := range events {
		if e.Group != "" {
			groups[e.Group] = append(groups[e.Group], e)
		}
	}
	return slices.Sorted(maps.Keys(groups)), groups
}

func (a *archived) checkSavedQueries(t *testing.T) {
	arguments := map[string]string{
		"week-on-week":             `'movies', DATE '2013-06-20'`,
		"top-actors-per-dimension": `'readers', 'tag', DATE '2014-03-02', DATE '2014-03-03'`,
	}
	events := between(a.boards["retail"], "2011-03-01", "2011-12-01")
	want := map[string][][]string{
		"week-on-week":             gains(a.boards["movies"]),
		"top-actors-per-dimension": topPerTag(between(a.boards["readers"], "2014-03-02", "2014-03-03")),
	}
	top, total := exactTop(events, 100)
	for _, r := range top {
		want["top-items"] = append(want["top-items"], cells(r.ID, r.Count))
	}
	items := map[string]bool{}
	for _, e := range events {
		items[e.ItemID] = true
	}
	want["by-producer"] = [][]string{cells("rehearsal", len(events), total, len(items))}
	names, groups := byGroup(events)
	for _, name := range names {
		top, _ := exactTop(groups[name], 10)
		for i, r := range top {
			want["top-items-per-group"] = append(want["top-items-per-group"], cells(name, i+1, r.ID, r.Count))
		}
	}
	saved := a.stack.OfType("AWS::Athena::NamedQuery")
	if len(saved) != len(want) {
		t.Errorf("the stack saves %d queries, want %d", len(saved), len(want))
	}
	for _, query := range saved {
		name := query.Get("Name").String()
		values := cmp.Or(arguments[name], `'retail', DATE '2011-03-01', DATE '2011-12-01'`)
		a.want(t, regexp.MustCompile(`\(VALUES \(.*\)\)\n`).ReplaceAllString(query.Get("QueryString").String(), "(VALUES ("+values+"))\n"), want[name])
	}
}

func gains(events []event) (rows [][]string) {
	weeks := [2]map[string]int{{}, {}}
	for _, e := range between(events, "2013-06-06", "2013-06-20") {
		weeks[0][e.ItemID] += 0 // Every item needs a key in the later week.
		if e.time().Day() >= 13 {
			weeks[0][e.ItemID]++
		} else {
			weeks[1][e.ItemID]++
		}
	}
	gain := func(id string) int { return weeks[0][id] - weeks[1][id] }
	for _, id := range slices.SortedFunc(maps.Keys(weeks[0]), func(x, y string) int { return cmp.Or(gain(y)-gain(x), cmp.Compare(x, y)) })[:100] {
		rows = append(rows, cells(id, weeks[0][id], weeks[1][id], gain(id)))
	}
	return rows
}

func (a *archived) exact(t *testing.T, response any, args ...string) {
	t.Helper()
	out, err := a.topk(append([]string{"exact", "--stack", a.name, "--json"}, args...)...)
	check(t, err)
	check(t, json.Unmarshal([]byte(out), response))
}

func (a *archived) checkExact(t *testing.T) {
	var one struct {
		client.TopList
		Reaches time.Time `json:"archive_reaches"`
	}
	a.exact(t, &one, "--window", "all", "-k", "1000", "--exclude", "o'neil")
	check(t, isExact(one.TopList, a.boards["default"], 1000, "o'neil"))
	if time.Since(one.Reaches).Round(time.Hour) != 2*day {
		t.Errorf("the archive reaches %v, want two days ago", one.Reaches)
	}
	a.exact(t, &one, "--window", "all", "--group", "o'hare\t", "-k", "30")
	check(t, isExact(one.TopList, where(a.boards["default"], func(e event) bool { return e.Group == "o'hare\t" }), 30))
	a.exact(t, &one, "--window", "all", "--board", "clicks")
	check(t, isExact(one.TopList, a.boards["clicks"], 10))

	a.checkExactSource(t)

	var many struct{ Lists []client.TopList }
	a.exact(t, &many, "--board", "retail", "--every", "week", "--tz", "Europe/London", "--by-group", "-k", "3")
	_, groups := byGroup(a.boards["retail"])
	counts := func(e event) bool { return e.Weight+e.Returned > 0 }
	left := len(where(a.boards["retail"], counts))
	for _, list := range many.Lists {
		if start := list.From.In(must(time.LoadLocation("Europe/London"))); start.Format("Mon 15:04") != "Mon 00:00" {
			t.Fatalf("a week starts at %v", start)
		}
		week := where(groups[list.Group], func(e event) bool { return counts(e) && !e.time().Before(*list.From) && e.time().Before(list.To) })
		check(t, isExact(list, week, 3))
		left -= len(week)
	}
	if left != 0 {
		t.Errorf("the weeks leave out %d events", left)
	}
}

func (a *archived) checkExactSource(t *testing.T) {
	var credit client.TopList
	a.exact(t, &credit, "--window", "all", "--board", "credit", "--dim", "section=😀", "-k", "100")
	check(t, isExact(credit, having(a.boards["credit"], "section", "😀"), 100))
	// The tag "a" is also the start of two others.
	var days struct{ Lists []client.TopList }
	a.exact(t, &days, "--board", "readers", "--every", "day", "--dim", "section="+awkwardSection, "--dim", "tag=a")
	if len(days.Lists) != 2 {
		t.Fatalf("got %d lists, want 2", len(days.Lists))
	}
	readers := having(having(a.boards["readers"], "section", awkwardSection), "tag", "a")
	for _, list := range days.Lists {
		check(t, isExact(list, between(readers, list.From.Format(time.DateOnly), list.To.Format(time.DateOnly)), 10))
	}
}

func (a *archived) checkManual(t *testing.T) {
	manual := must(os.ReadFile(filepath.Join(synth.Root(t), "docs", "how-to", "analysts.md")))
	queries := regexp.MustCompile("(?s)```sql\n(.*?);?\n```").FindAllSubmatch(manual, -1)
	if len(queries) == 0 {
		t.Error("docs/how-to/analysts.md has no query")
	}
	for _, query := range queries {
		if _, err := a.trino.query(string(query[1])); err != nil {
			t.Errorf("%s\n%v", query[1], err)
		}
	}
}

// checkReplay ends with totals that differ, for the consumer took "try2" for a repeat.
func (a *archived) checkReplay(t *testing.T) {
	a.startStepFunctions()
	a.during(func() error { a.function("Aggregator").retire(); return a.tick() }, func() {
		_, err := a.topk("replay", "--stack", a.name, "--wait", "0s", "--workers", "1")
		if text := fmt.Sprint(err); !regexp.MustCompile(`clicks +all +4 +5 +DIFFER`).MatchString(text) || strings.Count(text, "DIFFER") != 2 {
			t.Errorf("got %v; want the totals to differ by one click and nothing else", err)
		}
	})
}

// checkAlarm counts an event under one item and archives it under another.
func (a *archived) checkAlarm(t *testing.T) {
	a.post(t, "backfill=true", []event{{ItemID: "right", Weight: 1e12, Timestamp: 1442016000000}})
	records := a.firehose.take()
	records[0].Data = []byte(strings.Replace(string(records[0].Data), "right", "wrong", 1))
	check(t, errors.Join(a.firehose.deliver(records, 0, 0), a.catchUp()))
	if _, err := a.audit(); !strings.Contains(fmt.Sprint(err), "board default serves wrong counts") {
		t.Errorf("got %v; want the audit to fail", err)
	}
	if broken, threshold := a.alarmValue("AuditBounds"), a.stack.Find("AWS::CloudWatch::Alarm", "AuditBounds").Get("Threshold").Int(); broken < threshold {
		t.Errorf("the alarm's metric is %d, under its threshold of %d", broken, threshold)
	}
	a.eventually(t, func() error {
		var status client.Status
		if err := a.get("status", &status); err != nil || parse(status.LastAudit).Get("ok").Raw != false {
			return errors.Join(err, fmt.Errorf("status has the audit %s", status.LastAudit))
		}
		return nil
	})
}

func (a *archived) checkDoctor(t *testing.T) {
	a.during(func() error { return errors.Join(a.firehose.flush(), a.catchUp()) }, func() {
		out, err := a.topk("doctor", "--stack", a.name)
		if err != nil || !strings.Contains(out, "ok    archive") {
			t.Errorf("got %s, %v", out, err)
		}
	})
}

// checkPruning plants files that fail any query that opens them, before and after a day, once the audit has passed it.
func (a *archived) checkPruning(t *testing.T) {
	plant := func(folder string) {
		_, err := s3.NewFromConfig(a.operator()).PutObject(t.Context(), &s3.PutObjectInput{
			Bucket: &a.firehose.bucket, Key: aws.String(folder + "/planted"), Body: strings.NewReader("not Parquet"),
		})
		check(t, err)
	}
	date := func(days int) string { return a.pastDay.AddDate(0, 0, days).Format(time.DateOnly) }
	count := func(where string) string { return "SELECT count(*) FROM events WHERE " + where }

	plant("events/arrival_hour=" + date(-4) + "-00")
	if _, err := a.trino.query(count("true")); err == nil {
		t.Error("a query over all time did not open the planted file")
	}
	a.want(t, count("board = 'clicks' AND arrival_hour >= '"+date(-2)+"'"), [][]string{cells(len(a.boards["clicks"]))})
	var list client.TopList
	a.exact(t, &list, "--board", "movies", "--from", "2013-06-01", "--to", "2013-06-20")
	check(t, isExact(list, between(a.boards["movies"], "2013-06-01", "2013-06-20"), 10))
	a.exact(t, &list, "--board", "live", "--from", date(0), "--to", date(1))
	check(t, isExact(list, a.boards["live"], 10))

	plant("events/arrival_hour=" + date(1) + "-12")
	plant("events/arrival_hour=" + time.Now().UTC().Format("2006-01-02-15"))
	plant("daily/received_day=" + date(1))
	plant("daily/received_day=" + date(2))
	oneDay := fmt.Sprintf("SELECT item_id, sum(weight) FROM events WHERE board = 'live' AND arrival_hour >= '%s' AND arrival_hour < '%s' GROUP BY 1", date(0), date(1))
	a.want(t, oneDay, [][]string{{"timely", "1"}})
	a.want(t, "SELECT item_id, total, returned FROM daily_counts WHERE board = 'live' AND day = DATE '"+date(0)+"'", [][]string{{"timely", "3", "1"}})
	plan, err := a.trino.query("EXPLAIN " + oneDay)
	check(t, err)
	read := map[string]bool{}
	for _, column := range regexp.MustCompile(`:= (\w+):\S+:REGULAR`).FindAllStringSubmatch(fmt.Sprint(plan), -1) {
		read[column[1]] = true
	}
	const want = "board board_list item_id item_id_list received_ms request_id request_index weight weight_offsets"
	if got := strings.Join(slices.Sorted(maps.Keys(read)), " "); got != want {
		t.Errorf("the query reads the columns %s; want %s", got, want)
	}
}
