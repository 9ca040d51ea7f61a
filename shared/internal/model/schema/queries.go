package schema

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/topk/topk/shared/internal/model/dimension"
	"github.com/topk/topk/shared/internal/model/row"
	"github.com/topk/topk/shared/internal/model/window"
	"github.com/topk/topk/shared/settings"
)

// Query asks for exact top lists.
type Query struct {
	Board string
	// Group, when set, keeps only that group's events.
	Group string
	// Dimensions keeps only the events that have all of these values.
	Dimensions dimension.Values
	// Actors counts distinct actors, among the events that have one. Otherwise only the events with none count.
	Actors bool
	// Returns takes the returns off each count. Otherwise they are left out.
	Returns bool
	// From and To bound event time: From <= time < To.
	From, To time.Time
	// Every, when set, gives a list for each calendar hour, day, week or month in Zone.
	Every window.Period
	Zone  *time.Location
	// ByGroup gives a list for each group, and leaves out events that have none.
	ByGroup bool
	// K is the length of each list.
	K int
	// Also names items to report even if they are not in the top K.
	Also []string
	// Dedupe says that the board counts each event id once, so that its history before From matters.
	Dedupe bool
	// Totalled is the day of arrival before which the daily totals are complete. It may be zero.
	Totalled time.Time
}

// On sets how the query counts, from its board's settings.
func (q Query) On(b settings.Board) Query {
	q.Actors = b.Count == settings.CountActors
	q.Returns = b.Returns
	q.Dedupe = b.Dedupe
	return q
}

// Selects is the Go form of selection.
func (q Query) Selects(r *row.Row) bool {
	counts := r.Weight > 0 || q.Returns && r.Returned > 0
	inGroup := (q.Group == "" || r.Group == q.Group) && (!q.ByGroup || r.Group != "")
	return counts && inGroup && q.Actors == (r.Actor != "") && dimension.Values(r.Dimensions).Includes(q.Dimensions)
}

// selection is the condition on a row of the board and the span.
func (q Query) selection() string {
	conditions := []string{`weight > 0`, `actor IS NULL`}
	if q.Returns {
		conditions[0] = `(weight > 0 OR returned > 0)`
	}
	if q.Actors {
		conditions[1] = `actor IS NOT NULL`
	}
	if q.ByGroup {
		conditions = append(conditions, `group_name IS NOT NULL`)
	}
	if q.Group != "" {
		conditions = append(conditions, `group_name = `+quote(q.Group))
	}
	for pair := range q.Dimensions.Pairs() {
		conditions = append(conditions, `contains(split(dimensions, '&'), `+quote(pair)+`)`)
	}
	return strings.Join(conditions, ` AND `)
}

// measures are an item's count, and its weight and returns.
func (q Query) measures() string {
	gross, returned := wideSum("weight"), "0"
	count := gross
	switch {
	case q.Actors:
		count = `count(DISTINCT actor)`
	case q.Returns:
		returned = wideSum("returned")
		count = `greatest(` + gross + ` - ` + returned + `, 0)`
	}
	// Erased rows have no item. They count in the totals alone.
	return `IF(item_id IS NULL, 0, ` + count + `) AS n, ` + gross + ` AS gross, ` + returned + ` AS back`
}

// Arrivals is a span of time received: From <= received < To. A zero time is open.
type Arrivals struct{ From, To time.Time }

// within is true in any of the spans, given the condition on each end.
func within(spans []Arrivals, from, to func(time.Time) string) string {
	conditions := make([]string, len(spans))
	for i, span := range spans {
		conditions[i] = "true"
		if !span.From.IsZero() {
			conditions[i] = from(span.From)
		}
		if !span.To.IsZero() {
			conditions[i] += ` AND ` + to(span.To)
		}
	}
	return `(` + strings.Join(conditions, ` OR `) + `)`
}

func fromHour(t time.Time) string { return HourColumn + ` >= ` + quote(Hour(t.Add(-EarlySlack))) }

// hours keeps a query to the partitions that can hold rows received in the spans.
func hours(spans ...Arrivals) string {
	return within(spans, fromHour, func(t time.Time) string { return HourColumn + ` <= ` + quote(Hour(t.Add(LateSlack))) })
}

// folders keeps it to those rows.
func folders(spans ...Arrivals) string {
	return hours(spans...) + ` AND ` + within(spans,
		func(t time.Time) string { return fmt.Sprint(`received_ms >= `, t.UnixMilli()) },
		func(t time.Time) string { return fmt.Sprint(`received_ms < `, t.UnixMilli()) })
}

// counted selects the rows that count, among the records that were received in the spans and meet a condition.
// The spans must be in order.
func counted(w Watermarks, where string, spans ...Arrivals) string {
	repeatHours := within(spans, fromHour, func(t time.Time) string { return HourColumn + ` <= ` + quote(Hour(t.Add(-time.Millisecond))) })
	repeats := w.literals().storedRepeats() + ` AND ` + repeatHours
	if end := spans[len(spans)-1].To; end.IsZero() || end.After(w.RepeatsUntil) {
		repeats += "\n  UNION ALL\n  " + w.literals().newRepeats("true")
	}
	return countedRows(`SELECT * FROM `+RecordsTable+` WHERE `+folders(spans...)+` AND `+where, repeats, "request_id")
}

// wideSum cannot overflow, as a sum of bigints can.
func wideSum(column string) string { return `sum(CAST(` + column + ` AS DECIMAL(19, 0)))` }

// rankShards is how many parts a list is first ranked in. An engine holds each partition of a window on one node.
const rankShards = 256

// TopSQL counts the events that were received in the spans. It returns these columns, list after list and best first: the
// period's start in epoch milliseconds, the group, the item, its count, and the list's total and returns. The count may be 0.
// Text is in hex, so that no client can alter it.
func TopSQL(w Watermarks, q Query, spans []Arrivals) string {
	period, group := "0", "''"
	where := fmt.Sprintf(`board = %s AND event_ms >= %d AND event_ms < %d AND %s`, quote(q.Board), q.From.UnixMilli(), q.To.UnixMilli(), q.selection())
	if q.Every != "" {
		period = fmt.Sprintf(`CAST(to_unixtime(date_trunc(%s, from_unixtime(event_ms / 1000, %s))) AS BIGINT) * 1000`,
			quote(string(q.Every)), quote(q.Zone.String()))
	}
	if q.ByGroup {
		group = "group_name"
	}
	named := "false"
	if len(q.Also) > 0 {
		items := make([]string, len(q.Also))
		for i, item := range q.Also {
			items[i] = quote(item)
		}
		named = `item_id IN (` + strings.Join(items, ", ") + `)`
	}
	// A record's own event_ms is that of its earliest event, so this skips files by their statistics.
	earlyEnough := fmt.Sprintf(`(event_ms < %d OR event_ms IS NULL)`, q.To.UnixMilli())
	k := strconv.Itoa(q.K)
	return `SELECT period_ms, to_hex(to_utf8(grp)), to_hex(to_utf8(item_id)), n, total, total_back
FROM (
  SELECT *, sum(IF(shard_place = 1, shard_total)) OVER (PARTITION BY period_ms, grp) AS total,
    sum(IF(shard_place = 1, shard_back)) OVER (PARTITION BY period_ms, grp) AS total_back,
    row_number() OVER (PARTITION BY period_ms, grp ORDER BY n DESC, item_id) AS place
  FROM (
    SELECT *, sum(gross) OVER (PARTITION BY period_ms, grp, shard) AS shard_total,
      sum(back) OVER (PARTITION BY period_ms, grp, shard) AS shard_back,
      row_number() OVER (PARTITION BY period_ms, grp, shard ORDER BY n DESC, item_id) AS shard_place
    FROM (
      SELECT ` + period + ` AS period_ms, ` + group + ` AS grp, item_id, ` + q.measures() + `,
        crc32(to_utf8(item_id)) % ` + strconv.Itoa(rankShards) + ` AS shard, ` + named + ` AS named
      FROM (` + counted(w, earlyEnough, spans...) + `)
      WHERE ` + where + `
      GROUP BY 1, 2, 3))
  WHERE shard_place <= greatest(` + k + `, 1) OR named)
WHERE place <= ` + k + ` OR named
ORDER BY period_ms, grp, place`
}

// AnyDedupe reports whether a query over every board has to look at the history of event ids.
func AnyDedupe(s settings.Settings) bool {
	return slices.ContainsFunc(s.Boards.Names(), func(name string) bool { return s.Boards[name].Dedupe })
}
