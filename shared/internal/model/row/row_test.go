package row_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/bits"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/topk/topk/shared/internal/model/row"
)

func plain(position int, item string) row.Row {
	return row.Row{ID: row.ID{Request: row.RequestID{1}, Position: uint32(position)}, Received: 1778162553000, Time: 1778162553000, Weight: 1, Board: row.DefaultBoard, Item: item}
}

func TestRowsAreOneLineJSONAndComeBackWhole(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringN(0, -1, 200)
		r := plain(rapid.IntRange(0, math.MaxInt32).Draw(t, "position"), rapid.StringN(1, -1, row.MaxItemBytes).Draw(t, "item"))
		r.Time, r.Weight = rapid.Int64Range(0, r.Received).Draw(t, "time"), rapid.Uint64Range(0, math.MaxInt64).Draw(t, "weight")
		r.Group, r.EventID, r.Producer = text.Draw(t, "group"), text.Draw(t, "event"), text.Draw(t, "producer")
		r.Board, r.Dedupe = rapid.SampledFrom([]string{"default", "b"}).Draw(t, "board"), rapid.Int64Range(0, 1e6).Draw(t, "dedupe")
		line := r.Append(nil)
		var generic map[string]any
		if err := json.Unmarshal(line, &generic); err != nil || generic["i"] != r.Item || bytes.ContainsAny(line, "\r\n") {
			t.Fatalf("%s: %v", line, err)
		}
		other := plain(1, "other")
		other.Request[0] = 2
		if got, err := row.Decode(nil, other.Append(line)); err != nil || !slices.Equal(got, []row.Row{r, other}) {
			t.Fatalf("got %+v, %v; want %+v", got, err, r)
		}
	})
}

func TestUnreadableRecordsAddNothing(t *testing.T) {
	r := plain(0, "a")
	good := string(r.Append(nil))
	for _, record := range []string{"", "garbage", "\xff", `{"i":"a"}`, good[:len(good)-1], good + "{", strings.Replace(good, `"i"`, `"z"`, 1), good[:len(good)-1] + `,"t":1778162553001}`} {
		if rows, err := row.Decode(nil, []byte(record)); err == nil || len(rows) > 0 || errors.Is(err, row.ErrNewerVersion) {
			t.Errorf("%q: got %v, %v", record, rows, err)
		}
	}
	if _, err := row.Decode(nil, []byte(`{"v":3,"new":[]}`)); !errors.Is(err, row.ErrNewerVersion) {
		t.Errorf("a later format gives %v", err)
	}
}

func TestColumnarRecordsAreOneJSONObjectAndComeBackWhole(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.OneOf(rapid.SampledFrom([]string{"", "a"}), rapid.StringN(0, -1, 200))
		first := rapid.IntRange(0, 1e6).Draw(t, "first")
		rows := make([]row.Row, rapid.IntRange(1, 4).Draw(t, "rows"))
		for i := range rows {
			r := plain(first+i, rapid.StringN(1, -1, row.MaxItemBytes).Draw(t, "item"))
			r.Time, r.Weight = rapid.Int64Range(0, r.Received).Draw(t, "time"), rapid.Uint64Range(0, math.MaxInt64).Draw(t, "weight")
			r.Group, r.EventID, r.Producer = text.Draw(t, "group"), text.Draw(t, "event"), "web"
			r.Board, r.Dedupe = rapid.SampledFrom([]string{"default", "b"}).Draw(t, "board"), rapid.Int64Range(0, 2).Draw(t, "dedupe")
			rows[i] = r
		}
		record := row.AppendColumnar(nil, rows)
		var generic struct{ Is []string }
		if err := json.Unmarshal(record, &generic); err != nil || len(generic.Is) != len(rows) || bytes.ContainsAny(record, "\r\n") {
			t.Fatalf("%s: %v", record, err)
		}
		if got, err := row.Decode(nil, record); err != nil || !slices.Equal(got, rows) {
			t.Fatalf("%s gave %+v, %v; want %+v", record, got, err, rows)
		}
	})
}

func TestUnreadableColumnarRecordsAddNothing(t *testing.T) {
	const start = `{"v":2,"r":"AQAAAAAAAAAAAAAA","n":0,"a":1000`
	if rows, err := row.Decode(nil, []byte(start+`,"is":["a","b"],"ws":[0,4]}`)); err != nil || rows[1].Weight != 5 || rows[1].Position != 1 {
		t.Fatalf("got %+v, %v", rows, err)
	}
	for _, end := range []string{
		``, `}`, `,"is":[]}`, `,"is":["a"]`, `,"is":["a"]}{}`, `,"is":["a"],"is":["b"]}`, `,"ws":[1],"is":["a"]}`, `,"is":["a"],"w":2}`,
		`,"is":["a","b"],"ws":[1]}`, `,"is":["a"],"ws":[1,2]}`, `,"is":["a"],"ws":[null]}`, `,"is":["a"],"ts":[1]}`, `,"is":["a"],"bs":[""]}`,
		`,"w":9223372036854775807,"is":["a"],"ws":[1]}`, `,"n":2147483646,"is":["a","b"]}`,
	} {
		if rows, err := row.Decode(nil, []byte(start+end)); err == nil || len(rows) > 0 || errors.Is(err, row.ErrNewerVersion) {
			t.Errorf("%s: got %v, %v", end, rows, err)
		}
	}
	if _, err := row.Decode(nil, []byte(start+`,"is":["a"],"zs":[1]}`)); !errors.Is(err, row.ErrNewerVersion) {
		t.Errorf("a later release's field gives %v", err)
	}
}

func TestRecordsKeepToTheirLanesAndLimits(t *testing.T) {
	for _, c := range []struct{ version, lanes, rows, idBytes, ranges int }{
		{row.PerRow, 4, 5000, 0, 4}, {row.PerRow, 3, 900, 1000, 3}, {row.PerRow, 256, 3000, 0, 256}, {row.PerRow, 1, 501, 0, 1},
		{row.Columnar, 4, 50_000, 0, 4}, {row.Columnar, 3, 900, 1000, 3}, {row.Columnar, 256, 3000, 0, 4}, {row.Columnar, 6, 2500, 0, 3},
	} {
		p, ids := row.NewPacker(c.version, c.lanes), map[row.ID]bool{}
		for part := range 2 {
			for i := range c.rows {
				p.Add(new(plain(part*c.rows+i, strings.Repeat("\"", c.idBytes)+strconv.Itoa(i))))
			}
			for _, rec := range p.Records() {
				rows, err := row.Decode(nil, rec.Data)
				if err := errors.Join(err, row.CheckLimits(rec.Data, len(rows), row.SegmentBytes(rows))); err != nil || c.version == row.PerRow && len(rows) > 500 {
					t.Fatalf("%+v: %d rows, %v", c, len(rows), err)
				}
				target, _ := bits.Mul64(rec.HashKey, uint64(c.ranges))
				for _, r := range rows {
					ids[r.ID] = true
					if row.Lane(r.Item, c.lanes)*c.ranges/c.lanes != int(target) {
						t.Fatalf("%+v: a record with a hash key in range %d holds a row of another", c, target)
					}
				}
			}
		}
		if len(ids) != 2*c.rows {
			t.Errorf("%+v: %d distinct rows came out", c, len(ids))
		}
	}
}

func TestARequestIsSplitOnlyAsFarAsFirehoseBillsItFairly(t *testing.T) {
	for events, want := range map[int]int{1: 1, 20: 1, 400: 1, 600: 2, 1000: 4, 4000: 16} {
		p := row.NewPacker(row.Columnar, 16)
		for i := range events {
			p.Add(new(plain(i, fmt.Sprintf("vid_%09d", i))))
		}
		records, size := p.Records(), 0
		for _, rec := range records {
			size += len(rec.Data)
		}
		if len(records) != want || size > 16*events+100*want {
			t.Errorf("%d events made %d records of %d bytes, want %d", events, len(records), size, want)
		}
	}
}

func TestEveryFieldSurvivesARecord(t *testing.T) {
	want := row.Row{ID: row.ID{Request: row.RequestID{1}}}
	for i, f := range row.Fields {
		if row.FieldOf(f.Key).Column != f.Column {
			t.Errorf("%s shares the key %c", f.Column, f.Key)
		}
		if f.Text != nil {
			*f.Text(&want) = f.Column
		} else if f.Set != nil {
			f.Set(&want, int64(100-i))
		}
	}
	for field, value := range reflect.ValueOf(want).Fields() {
		if value.IsZero() {
			t.Errorf("%s is not in row.Fields", field.Name)
		}
	}
	if got, err := row.Decode(nil, want.Append(nil)); err != nil || got[0] != want {
		t.Errorf("%+v came back as %+v (%v)", want, got, err)
	}
}

func BenchmarkDecode(b *testing.B) {
	rows := make([]row.Row, 500)
	for i := range rows {
		rows[i] = plain(i, "vid_8a3f2b1")
	}
	record := row.AppendColumnar(nil, rows)
	for b.Loop() {
		rows, _ = row.Decode(rows[:0], record)
	}
	b.ReportMetric(float64(b.Elapsed())/float64(b.N*len(rows)), "ns/row")
}
