package archive_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"

	"github.com/topk/topk/shared/internal/history/archive"
	"github.com/topk/topk/shared/internal/model/row"
	"github.com/topk/topk/shared/internal/test/testkit"
)

func encode(t *testing.T, rows []row.Row) []byte {
	var file bytes.Buffer
	encoder := archive.NewEncoder(&file)
	for some := range slices.Chunk(rows, 1500) {
		testkit.Must(t, encoder.Write(some))
	}
	testkit.Must(t, encoder.Close())
	return file.Bytes()
}

// The rows fill several pages and row groups, with nulls in runs of many lengths.
func TestParquetGoReadsEveryValueAndStatistic(t *testing.T) {
	type stored struct {
		Index    int64   `parquet:"request_index"`
		Item     *string `parquet:"item_id"`
		Group    *string `parquet:"group_name"`
		Time     int64   `parquet:"event_ms"`
		Returned *int64  `parquet:"returned"`
		Version  *int64  `parquet:"format_version"`
	}
	random := rand.New(rand.NewPCG(1, 2))
	rows := make([]row.Row, 140_000)
	for i := range rows {
		rows[i] = row.Row{ID: row.ID{Position: uint32(i)}, Board: "b", Item: strings.Repeat("é", i%20), Time: random.Int64N(1 << 47), Received: 1 << 47}
		if i/(1+i/5000)%2 == 0 {
			rows[i].Group = fmt.Sprint(i % 3)
			rows[i].Returned = random.Uint64N(1<<63-1) + 1
		}
	}
	data := encode(t, rows)
	got, err := parquet.Read[stored](bytes.NewReader(data), int64(len(data)))
	if err != nil || len(got) != len(rows) {
		t.Fatal(len(got), err)
	}
	same := func(got *string, want string) bool {
		return got == nil && want == "" || got != nil && want != "" && *got == want
	}
	for i, r := range rows {
		g := got[i]
		if g.Index != int64(i) || !same(g.Item, r.Item) || !same(g.Group, r.Group) || g.Time != r.Time || g.Version != nil ||
			(g.Returned == nil) != (r.Returned == 0) || g.Returned != nil && uint64(*g.Returned) != r.Returned {
			t.Fatalf("row %d: got %+v, want %+v", i, g, r)
		}
	}

	file, err := parquet.OpenFile(bytes.NewReader(data), int64(len(data)))
	if err != nil || len(file.RowGroups()) != 2 {
		t.Fatal(err)
	}
	for _, group := range file.RowGroups() {
		chunk := func(name string) *parquet.FileColumnChunk {
			leaf, _ := file.Schema().Lookup(name)
			return group.ColumnChunks()[leaf.ColumnIndex].(*parquet.FileColumnChunk)
		}
		var times []int64
		var nulls int64
		for _, r := range rows[:group.NumRows()] {
			times = append(times, r.Time)
			if r.Group == "" {
				nulls++
			}
		}
		rows = rows[group.NumRows():]
		least, most, _ := chunk("event_ms").Bounds()
		if least.Int64() != slices.Min(times) || most.Int64() != slices.Max(times) || chunk("group_name").NullCount() != nulls {
			t.Errorf("got times from %v to %v, and %d null groups of %d", least, most, chunk("group_name").NullCount(), nulls)
		}
	}
}

func TestAChangedByteInAPageIsDetected(t *testing.T) {
	data := encode(t, []row.Row{{Item: "needle", Board: "b", Received: 1}})
	data[bytes.Index(data, []byte("needle"))] = 'm'
	reader := parquet.NewReader(bytes.NewReader(data))
	if _, err := reader.ReadRows(make([]parquet.Row, 1)); err == nil || errors.Is(err, io.EOF) {
		t.Errorf("got %v, want an error of the checksum", err)
	}
}

func TestAFileWithNoRowsOpens(t *testing.T) {
	data := encode(t, nil)
	if file, err := parquet.OpenFile(bytes.NewReader(data), int64(len(data))); err != nil || file.NumRows() != 0 {
		t.Fatal(err)
	}
}
