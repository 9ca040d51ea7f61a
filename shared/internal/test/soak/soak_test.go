package soak_test

import (
	"slices"
	"testing"
	"time"

	"github.com/topk/topk/shared/internal/test/soak"
	"github.com/topk/topk/shared/internal/test/testkit"
)

func TestAfterAMonthOnlyDayBucketsAndDailyTotalsHaveGrown(t *testing.T) {
	const settled, rest = 10, 20
	s, err := soak.Open(t.Context(), t.TempDir(), soak.Load{Every: 4 * time.Hour, Events: 200})
	testkit.Must(t, err)
	defer func() { testkit.Must(t, s.Close()) }()
	after := func(days int) soak.Census {
		testkit.Must(t, s.Run(t.Context(), days))
		census, err := s.Census()
		testkit.Must(t, err)
		// How many files the database has depends on its own compactions.
		delete(census, "files: db")
		return census
	}
	early := after(settled)
	late := after(rest)

	// Each of 2 lanes has a bucket for the items of both boards, one for groups and one for their totals. The totals are a file in a folder.
	perDay := map[string]int{"buckets: days": 2 * 4, "files: archive/daily": 2}
	// A day's groups take pages. Those of all time grow until each group has reached its budget. The log's end depends on the last compaction.
	// Progress has an item for each shard that was written lately, and a request picks its shards at random.
	uneven := []string{"pages: days", "pages: all", "log", "progress"}
	for kind, amount := range late {
		if want := early[kind].Count + rest*perDay[kind]; amount.Count != want && !slices.Contains(uneven, kind) {
			t.Errorf("%s: %d on day %d and %d on day %d, want %d", kind, early[kind].Count, settled, amount.Count, settled+rest, want)
		}
	}
	// There are 6 posts a day. The archive has 3 days and today, each post in a folder. Claims last a day, and firings a week.
	for kind, want := range map[string][2]int{
		"files: archive/events": {4*6*2 + 1, 4*6*2 + 1}, "claim": {6 * 20, 7 * 20}, "alerts": {7 * 6, 7*6 + 1},
		"progress": {1, 6}, "idempotency": {1, 1}, "log": {1, 8}, "pages: days": {30, 30 * 2 * 4}, "pages: all": {1, 40}, "buckets: hours": {2 * 6 * 6, 4 * 6 * 6},
	} {
		if got := late[kind].Count; got < want[0] || got > want[1] {
			t.Errorf("%s: got %d, want from %d to %d", kind, got, want[0], want[1])
		}
	}
}
