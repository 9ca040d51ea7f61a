package schema

import (
	"fmt"
	"time"
)

// Watermarks say how far the audit has filled RepeatsTable and LateTable. Queries read those tables up to there,
// and compute the rest. So they are right with any watermarks, and cheap with recent ones.
//
// They are kept as the constants of WatermarksView, which the audit replaces. An engine prunes partitions by
// constants as it plans a query, but not by values that it would read from a table.
type Watermarks struct {
	// RepeatsUntil is the day of arrival before which RepeatsTable is complete.
	RepeatsUntil time.Time
	// LongestClaim is the longest that any row before then has owned its event id.
	LongestClaim time.Duration
	// LateUntil is the day of arrival before which LateTable is complete.
	LateUntil time.Time
}

// WatermarksColumns are the columns of WatermarksView. An empty day is before all others.
func WatermarksColumns() []Column {
	return []Column{
		{Name: "repeats_until", Type: Text, Comment: "The day of arrival before which " + RepeatsTable + " is complete"},
		{Name: "claim_seconds", Type: Integer, Comment: "The longest that an event id has been owned for"},
		{Name: "late_until", Type: Text, Comment: "The day of arrival before which " + LateTable + " is complete"},
		{Name: "claims_from", Type: Text, Comment: "No row before this day still owns its event id at repeats_until"},
	}
}

// ReadWatermarksSQL returns the fields of Watermarks, in order.
const ReadWatermarksSQL = `SELECT repeats_until, claim_seconds, late_until FROM ` + WatermarksView

// SQL defines WatermarksView.
func (w Watermarks) SQL() string {
	m := w.literals()
	return `SELECT ` + selectList(WatermarksColumns(), map[string]string{
		"repeats_until": `CAST(` + m.repeatsUntil + ` AS VARCHAR)`,
		"claim_seconds": fmt.Sprintf(`BIGINT '%d'`, w.LongestClaim/time.Second),
		"late_until":    `CAST(` + m.lateUntil + ` AS VARCHAR)`,
		"claims_from":   `CAST(` + m.claimsFrom + ` AS VARCHAR)`,
	})
}

// StoreSQL replaces WatermarksView.
func (w Watermarks) StoreSQL() string {
	return `CREATE OR REPLACE VIEW ` + WatermarksView + ` AS ` + w.SQL()
}

// marks are Watermarks as SQL expressions.
type marks struct{ repeatsUntil, claimsFrom, lateUntil string }

func (w Watermarks) literals() marks {
	var claimsFrom time.Time
	if !w.RepeatsUntil.IsZero() {
		claimsFrom = w.RepeatsUntil.Add(-w.LongestClaim - EarlySlack - LateSlack)
	}
	return marks{quote(Day(w.RepeatsUntil)), quote(Day(claimsFrom)), quote(Day(w.LateUntil))}
}

// currentWatermarks are for views, which outlive any one value.
var currentWatermarks = marks{
	repeatsUntil: `(SELECT repeats_until FROM ` + WatermarksView + `)`,
	claimsFrom:   `(SELECT claims_from FROM ` + WatermarksView + `)`,
	lateUntil:    `(SELECT late_until FROM ` + WatermarksView + `)`,
}
