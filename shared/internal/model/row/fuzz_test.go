package row_test

import (
	"slices"
	"testing"

	"github.com/topk/topk/shared/internal/model/row"
)

func FuzzDecode(f *testing.F) {
	plain := row.Row{Received: 1778162553000, Time: 1778162553000, Weight: 1, Board: row.DefaultBoard, Item: "a"}
	full := row.Row{
		ID: row.ID{Request: row.RequestID{1, 2, 3}, Position: 7}, Received: 1778162553000, Time: 5, Weight: 9, Dedupe: 60,
		Board: "orders", Item: "é\"\\\n", Group: "de", EventID: "e1", Producer: "shop",
	}
	f.Add(plain.Append(nil))
	f.Add(plain.Append(full.Append(nil)))
	f.Add(row.AppendColumnar(nil, []row.Row{full, plain}))
	f.Add([]byte(`{"v":3}`))
	f.Add([]byte(`{"r":"AAAAAAAAAAAAAAAA","a":1,"i":"a","b":""}`))
	f.Fuzz(func(t *testing.T, record []byte) {
		rows, shared, err := row.DecodeShared(nil, record)
		if err != nil {
			if len(rows) > 0 {
				t.Fatalf("%d rows came with the error %v", len(rows), err)
			}
			return
		}
		var written []byte
		for _, r := range rows {
			if r.Board == "" || r.Time < 0 || r.Time > r.Received {
				t.Fatalf("%+v is not a valid row", r)
			}
			for _, f := range row.Fields {
				if shared.Has(&f) && (f.Text != nil && *f.Text(&r) != *f.Text(&rows[0]) || f.Get != nil && f.Get(&r) != f.Get(&rows[0])) {
					t.Fatalf("%s is said to be shared by %+v", f.Column, rows)
				}
			}
			written = r.Append(written)
		}
		if again, err := row.Decode(nil, written); err != nil || !slices.Equal(again, rows) {
			t.Fatalf("%+v came back as %+v (%v)", rows, again, err)
		}
	})
}
