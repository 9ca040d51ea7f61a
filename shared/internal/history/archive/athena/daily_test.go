package athena_test

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/topk/topk/shared/internal/history/archive"
	"github.com/topk/topk/shared/internal/model/schema"
	"github.com/topk/topk/shared/internal/model/window"
	"github.com/topk/topk/shared/internal/test/testkit"
)

func may(day int) time.Time { return time.Date(2026, time.May, day, 0, 0, 0, 0, time.UTC) }

func succeeding(results map[string][]string) *script {
	return &script{statuses: []object{{"State": "SUCCEEDED"}}, pages: [][]string{{"header"}}, results: results}
}

func TestAQueryReadsOnlyTheDaysOnWhichItsEventsArrived(t *testing.T) {
	s := succeeding(map[string][]string{"SELECT DISTINCT received_day": {"2026-05-02", "2026-05-03", "2026-05-10", "2026-05-29"}})
	q := schema.Query{Board: "b", From: may(1), To: may(1).Add(time.Hour), K: 1, Totalled: may(28)}
	if _, err := s.engine(t).Top(t.Context(), q); err != nil {
		t.Fatal(err)
	}
	want := schema.TopSQL(schema.Watermarks{}, q, []schema.Arrivals{{From: may(1), To: may(4)}, {From: may(10), To: may(11)}, {From: may(28)}})
	if got := s.queries[len(s.queries)-1]; got != want {
		t.Errorf("got %s", got)
	}
}

func TestRepeatsAreStoredBeforeTheirWatermarkMoves(t *testing.T) {
	const week = 7 * window.Day
	marks := func(repeats, late int) schema.Watermarks {
		return schema.Watermarks{RepeatsUntil: may(repeats), LongestClaim: week, LateUntil: may(late)}
	}
	caughtUpTo := schema.Watermarks{RepeatsUntil: may(5), LongestClaim: week}
	for name, c := range map[string]struct {
		watermarks string
		before     schema.Watermarks
		writes     []string
	}{
		"the next day":            {"2026-05-07,604800,2026-05-07", marks(8, 7), []string{schema.StoreRepeatsSQL(marks(7, 7), may(8))}},
		"a day that was reopened": {"2026-05-20,604800,2026-05-20", marks(8, 20), []string{marks(7, 20).StoreSQL(), schema.StoreRepeatsSQL(marks(7, 20), may(8))}},
		"the first after an upgrade": {",0,", schema.Watermarks{RepeatsUntil: may(8), LongestClaim: week}, []string{
			schema.StoreRepeatsSQL(schema.Watermarks{RepeatsUntil: may(1), LongestClaim: week}, may(5)), caughtUpTo.StoreSQL(), schema.StoreRepeatsSQL(caughtUpTo, may(8)),
		}},
	} {
		s := succeeding(map[string][]string{schema.ReadWatermarksSQL: {c.watermarks}, "SELECT coalesce(min(": {fmt.Sprint(may(2).UnixMilli(), ",604800")}})
		engine := s.engine(t)
		kept, left := "repeats/arrival_hour=2026-04-30-23/file", "repeats/arrival_hour=2026-05-07-00/file"
		for _, file := range []string{kept, left} {
			testkit.Must(t, s.files.Put(t.Context(), file, func(io.Writer) error { return nil }))
		}
		testkit.Must(t, engine.StoreDay(t.Context(), may(7), true))

		after := c.before
		if after.LateUntil.Before(may(8)) {
			after.LateUntil = may(8)
		}
		want := append(c.writes, schema.StoreDaySQL(c.before, may(7)), schema.StoreLateSQL(c.before, may(7)), after.StoreSQL())
		if got := slices.DeleteFunc(s.queries, func(sql string) bool { return strings.HasPrefix(sql, "SELECT") }); !slices.Equal(got, want) {
			t.Errorf("%s: got\n%s", name, strings.Join(got, "\n\n"))
		}
		files, err := s.files.List(t.Context(), schema.RepeatsFolder)
		if err != nil || slices.Contains(files, archive.File{Name: left}) || c.watermarks != ",0," && len(files) != 1 {
			t.Errorf("%s: %v remain, %v", name, files, err)
		}
	}
}
