package archive_test

import (
	"crypto/rand"
	"fmt"
	"io"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/topk/topk/shared/internal/history/archive"
	"github.com/topk/topk/shared/internal/history/archive/archivetest"
	"github.com/topk/topk/shared/internal/model/row"
	"github.com/topk/topk/shared/internal/model/schema"
)

func putDelivered(t *testing.T, dir archive.Dir, records ...archive.StreamRecord) {
	t.Helper()
	name := schema.HourFolder(start) + rand.Text() + ".parquet"
	if err := dir.Put(t.Context(), name, func(w io.Writer) error { return archive.WriteRecords(w, true, records) }); err != nil {
		t.Fatal(err)
	}
}

func columnar(rows []row.Row, perRecord int) (records []archive.StreamRecord) {
	for chunk := range slices.Chunk(rows, perRecord) {
		records = append(records, archive.StreamRecord{Version: row.Columnar, Rows: chunk})
	}
	return records
}

func TestFirehosesFilesGiveEachRowOnceInEitherVersion(t *testing.T) {
	rows := archivetest.Zipf(150_000, 1.1, 20_000, start)
	for i, id := range archivetest.AwkwardIDs() {
		rows[i*300].Item = id
	}
	for i := range rows {
		// Each field is shared in some records, and varies in others.
		switch r := &rows[i]; i / 1000 % 4 {
		case 1:
			r.Time, r.Weight, r.Group = r.Time-int64(i%7), uint64(i%3)<<60, []string{"", "de"}[i%2]
			r.Returned = uint64(i%5) << 60
			r.Actor = []string{"", "x", "y"}[i%3]
			r.Dimensions = []string{"", "tag=a%26b&tag=😀"}[i%2]
			r.Combinations = []string{"", "tag"}[i%2]
		case 2:
			r.Time, r.Weight, r.Group, r.Board, r.EventID, r.Dedupe = 5, 9, "fr", "clicks", "same", 60
			r.Returned = 7
			r.Actor = "x"
			r.Dimensions = "section=sport"
			r.Combinations = "section"
		case 3:
			r.Board, r.EventID, r.Dedupe = []string{"clicks", "default"}[i%2], []string{fmt.Sprint(i), ""}[i%2], int64(60-i%2*60)
		}
	}
	dir := archive.Dir(t.TempDir())
	perRow := archive.StreamRecord{Version: row.PerRow, Rows: rows[3000:5000]}
	putDelivered(t, dir, slices.Concat(columnar(rows[:3000], 250), []archive.StreamRecord{perRow}, columnar(rows[5000:], 125))...)
	putDelivered(t, dir, append(columnar(rows[:1000], 250), perRow)...)
	archivetest.Put(t, dir, rows[6000:7000])

	byID := func(a, b row.Row) int { return int(a.Received-b.Received)*1000 + int(a.Position) - int(b.Position) }
	if got := slices.SortedFunc(slices.Values(readAll(t, dir)), byID); !slices.Equal(got, rows) {
		t.Errorf("read %d rows, want %d:\n%.2000s", len(got), len(rows), cmp.Diff(rows[:8000], got[:min(len(got), 8000)]))
	}
}

func TestARecordWithSomeDedupeRowsIsFound(t *testing.T) {
	rows := archivetest.Zipf(3, 1.1, 10, start)
	for i := range rows[1:] {
		rows[1+i].EventID, rows[1+i].Dedupe = "same", 60
	}
	dir := archive.Dir(t.TempDir())
	putDelivered(t, dir, columnar(rows, 3)...)
	var repeats []row.ID
	err := archive.Scanner{Files: dir}.Repeats(t.Context(), start.Add(time.Hour), func(_ int64, id row.ID) error { repeats = append(repeats, id); return nil })
	if err != nil || !slices.Equal(repeats, []row.ID{rows[2].ID}) {
		t.Errorf("got %v, %v", repeats, err)
	}
}
