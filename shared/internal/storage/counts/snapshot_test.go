package counts_test

import (
	"errors"
	"maps"
	"math"
	"testing"

	"github.com/topk/topk/shared/internal/backend/store"
	"github.com/topk/topk/shared/internal/base/frame"
	"github.com/topk/topk/shared/internal/model/series"
	"github.com/topk/topk/shared/internal/model/window"
	"github.com/topk/topk/shared/internal/storage/counts"
	"github.com/topk/topk/shared/internal/test/testkit"
)

func TestASnapshotIgnoresLaterEntriesAndCountsNoneTwice(t *testing.T) {
	f := newFixture(t)
	f.append(part(board, 0, tally{"a": 1}))
	f.compact()
	f.append(part(board, 0, tally{"a": 10}))
	old := f.snapshot()
	f.append(part(board, 0, tally{"a": 100}))
	f.expect(f.snapshot(), board, allTime, tally{"a": 111})
	f.expect(old, board, allTime, tally{"a": 11})

	// The hour's bucket is first read after it has taken in the snapshot's log, and the entry after that.
	f.compact()
	f.expect(old, board, window.Hours.At(noon), tally{"a": 111})
	// The all-time bucket was cached before the compaction.
	f.expect(f.snapshot(), board, allTime, tally{"a": 111})
}

func TestAScanLeavesOutWhatACompactionAddedPastItsEnd(t *testing.T) {
	f := newFixture(t)
	f.append(part(board, 0, tally{"a": 1}))
	f.compact()
	f.append(part(board, 10, tally{"a": 10}))
	old := f.snapshot()
	f.append(part(board, 20, tally{"later": 100}))
	f.compact()
	if got := f.scan(old, board, window.Hours.At(noon), noon+20); !maps.Equal(got, tally{"a": 11}) {
		t.Errorf("got %v", got)
	}
}

func TestAScanRereadsABucketWhosePagesACompactionReplaces(t *testing.T) {
	f := newFixture(t)
	f.append(pagedGroups(100)...)
	f.compact()
	// This is enough for the next compaction to merge the first segment away.
	f.append(pagedGroups(400)...)
	s := f.snapshot()
	reads := 0
	f.store.onGetMany = func() error {
		reads++
		if reads == 2 { // The manifest has been read, and its page has not.
			f.store.onGetMany = nil
			f.compact()
		}
		return nil
	}
	f.expect(s, group(7), allTime, tally{"a": 2})
	if f.snapshot().Cursor.Entry != 2 {
		t.Error("no compaction ran during the scan")
	}
}

func TestAPageThatStaysMissingIsAnError(t *testing.T) {
	f := newFixture(t)
	f.append(pagedGroups(100)...)
	f.compact()
	testkit.Must(t, store.DeletePartitions(t.Context(), f.store, "g1/bucket/0/default/g4/000000000000"))
	err := f.snapshot().Scan(t.Context(), group(7), []window.Bucket{allTime}, math.MaxInt64, func([]window.Bucket, [][]series.Summary) error { return nil })
	if !errors.Is(err, frame.ErrCorrupt) {
		t.Errorf("got %v, want ErrCorrupt", err)
	}
}

func TestScansBesideOverlappingCompactionsCountEachEntryOnce(t *testing.T) {
	f := newFixture(t)
	compactions := make(chan error)
	for range 60 {
		f.append(part(board, 0, tally{"a": 1}))
		for range 2 {
			go func() { compactions <- f.compactor.Compact(t.Context(), f.generation, 0, nil) }()
		}
		// One cache has followed the log, and the other starts empty.
		for _, cache := range []*counts.Cache{f.cache, counts.NewCache(f.store, 1<<20)} {
			lanes, err := cache.Snapshots(t.Context(), f.generation)
			testkit.Must(t, err)
			f.expect(lanes[0], board, allTime, tally{"a": f.entries})
			testkit.Must(t, <-compactions)
			f.expect(lanes[0], board, window.Days.At(noon), tally{"a": f.entries})
		}
	}
}

func TestABoardsVersionChangesOnlyWithItsOwnCounts(t *testing.T) {
	f := newFixture(t)
	other := series.ItemsOf("other", "")
	last := f.snapshot().Version(board.Board)
	for _, step := range []struct {
		name    string
		do      func()
		changes bool
	}{
		{"its entry", func() { f.append(part(board, 0, tally{"a": 1})) }, true},
		{"its compaction, which may trim", f.compact, true},
		{"another board's entry", func() { f.append(part(other, 0, tally{"a": 1})) }, false},
		{"another board's compaction", f.compact, false},
		{"an entry that was compacted unseen", func() { f.append(part(board, 0, tally{"a": 1})); f.compact() }, true},
		{"more such entries than are followed", func() {
			f.append(part(board, 0, tally{"a": 1}))
			for range 100 {
				f.append(part(other, 0, tally{"a": 1}))
			}
			f.compact()
		}, true},
	} {
		step.do()
		next := f.snapshot().Version(board.Board)
		if (next != last) != step.changes {
			t.Errorf("after %s: %+v became %+v", step.name, last, next)
		}
		last = next
	}
}
