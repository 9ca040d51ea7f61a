package schema

import (
	"time"

	"github.com/topk/topk/shared/internal/model/row"
)

// RepeatsDays is how many days one INSERT may add to RepeatsTable, since Athena writes at most 100 partitions.
const RepeatsDays = 4

// RepeatsColumns are the columns of RepeatsTable, which is partitioned by the rows' hour in EventsView.
func RepeatsColumns() []Column {
	return []Column{{Name: "request_id", Type: Text}, {Name: "request_index", Type: Integer}}
}

const hasClaims = `(dedupe_seconds > 0 OR dedupe_seconds_offsets IS NOT NULL)`

// claims are the rows of dedupe boards in some folders. It reads no items.
func claims(folders string) string {
	return `SELECT ` + defaults["board"] + ` AS board, event_id, received_ms, request_id, request_index, dedupe_seconds, ` + HourColumn + `
  FROM (` + expand(locatedRecords(hasClaims+` AND `+folders), row.KeyEventID) + `) WHERE dedupe_seconds > 0`
}

// repeatsAmong finds the claims that do not count. The first row to be received owns its event id for dedupe_seconds,
// and the first after that owns it anew. Like the consumer's claims, that goes by whole seconds.
// Comparing each row with the one before would not do, for an id repeated daily would never count again.
//
// Athena expands an array of ROW into one column and Trino into many, but they agree on parallel arrays of scalars.
func repeatsAmong(claims string) string {
	return `SELECT received_ms, request_id, request_index, ` + HourColumn + `
  FROM (
    SELECT filter(copies, c -> none_match(owners, o -> o.request_id = c.request_id AND o.request_index = c.request_index)) AS repeats
    FROM (
      SELECT copies, reduce(copies, slice(copies, 1, 0),
        (kept, c) -> IF(c.received_ms / 1000 < element_at(kept, -1).received_ms / 1000 + element_at(kept, -1).dedupe_seconds,
          kept, concat(kept, ARRAY[c])),
        kept -> kept) AS owners
      FROM (
        SELECT array_agg(CAST(ROW(received_ms, request_id, request_index, dedupe_seconds, ` + HourColumn + `)
          AS ROW(received_ms BIGINT, request_id VARCHAR, request_index BIGINT, dedupe_seconds BIGINT, hour VARCHAR))
          ORDER BY received_ms, request_id, request_index) AS copies
        FROM (` + claims + `)
        GROUP BY board, event_id HAVING count(*) > 1)))
  CROSS JOIN UNNEST(transform(repeats, c -> c.received_ms), transform(repeats, c -> c.request_id),
    transform(repeats, c -> c.request_index), transform(repeats, c -> c.hour)) AS u (received_ms, request_id, request_index, ` + HourColumn + `)`
}

func (m marks) storedRepeats() string {
	return `SELECT request_id, request_index, ` + HourColumn + ` FROM ` + RepeatsTable + ` WHERE ` + HourColumn + ` < ` + m.repeatsUntil
}

// newRepeats finds those from the watermark on. Before it, the rows that are not stored as repeats are the owners,
// so it looks back only as far as a claim lasts.
func (m marks) newRepeats(folders string) string {
	recent := HourColumn + ` >= ` + m.claimsFrom
	unsettled := `SELECT * FROM (` + claims(recent+` AND `+folders) + `)
  LEFT JOIN (SELECT *, true AS stored FROM (` + m.storedRepeats() + ` AND ` + recent + `)) USING (request_id, request_index, ` + HourColumn + `)
  WHERE stored IS NULL AND ` + recent
	return `SELECT request_id, request_index, ` + HourColumn + ` FROM (` + repeatsAmong(unsettled) + `) WHERE ` + HourColumn + ` >= ` + m.repeatsUntil
}

// prunableRepeats are all the rows that do not count, for a filter on the hour that comes later.
// The join changes no result. It leads the filter to a table, where an engine can see that no hour past
// the watermark is left, and so drops the search for new repeats from its plan.
func (m marks) prunableRepeats() string {
	hours := `SELECT DISTINCT ` + HourColumn + ` FROM (` + prunableRecords() + `) WHERE ` + HourColumn + ` >= ` + m.repeatsUntil
	return m.storedRepeats() + `
  UNION ALL
  SELECT n.* FROM (` + m.newRepeats("true") + `) n
  JOIN (` + hours + `) h ON n.` + HourColumn + ` = h.` + HourColumn
}

// ClaimsSQL returns the earliest received_ms and the greatest dedupe_seconds among the claims that RepeatsTable
// needs to reach a day. Both are 0 if there are none.
func ClaimsSQL(w Watermarks, until time.Time) string {
	return `SELECT coalesce(min(received_ms), 0), coalesce(max(coalesce(dedupe_seconds, 0) + coalesce(array_max(dedupe_seconds_offsets), 0)), 0)
FROM ` + RecordsTable + ` WHERE ` + hasClaims + ` AND ` + hours(Arrivals{w.RepeatsUntil, until})
}

// StoreRepeatsSQL fills RepeatsTable from the watermark up to a day, at most RepeatsDays later.
func StoreRepeatsSQL(w Watermarks, until time.Time) string {
	return `INSERT INTO ` + RepeatsTable + `
` + w.literals().newRepeats(HourColumn+` < `+quote(Hour(until.Add(EarlySlack)))) + ` AND ` + HourColumn + ` < ` + quote(Day(until))
}

// RepeatsSQL lists the rows received before a time that do not count. Its columns are received_ms, request_id and request_index.
// It reads all history, and so takes in rows that were archived after the audit had passed their day.
func RepeatsSQL(before time.Time) string {
	return `SELECT DISTINCT received_ms, request_id, request_index
FROM (` + repeatsAmong(claims(folders(Arrivals{To: before}))) + `)
ORDER BY received_ms`
}
