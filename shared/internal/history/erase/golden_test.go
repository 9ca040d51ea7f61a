package erase

import (
	"encoding/hex"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/topk/topk/shared/internal/backend/store"
	"github.com/topk/topk/shared/internal/backend/store/memstore"
	"github.com/topk/topk/shared/internal/model/erasure"
	"github.com/topk/topk/shared/internal/model/event"
	"github.com/topk/topk/shared/internal/model/row"
	"github.com/topk/topk/shared/internal/storage/generation"
	"github.com/topk/topk/shared/internal/storage/meta"
	"github.com/topk/topk/shared/internal/storage/tombstones"
)

// A later release must be able to resume what this one began, and must make the same replacements.
func TestGoldenBytes(t *testing.T) {
	ctx, st, at := t.Context(), memstore.New(), time.Date(2026, 5, 7, 14, 0, 0, 0, time.UTC)
	wantJob := Job{ID: "J", Phase: Archive, Board: "b", Names: 3, Workers: 8, Wait: new(time.Minute), Hidden: at, ReadAt: at, Until: at, Ended: at, Progress: Progress{1, 2, 3}, version: 1}
	wantCursor := cursor{Task: "t", After: store.Key{Partition: "p", Sort: "s"}, Done: true, Progress: Progress{4, 5, 6}, version: 1}
	wantState := erasure.State{ID: "J", Board: "b", Until: 9, Archiving: true, Expires: 10}
	for key, text := range map[store.Key]string{
		{Partition: "control", Sort: "erase"}: goldenJob, {Partition: "erasure/J/workers", Sort: "archive/007"}: goldenCursor,
		{Partition: "erasure/J", Sort: "0000"}: goldenTombstones, {Partition: "control", Sort: "generations"}: goldenSet,
	} {
		value, _ := hex.DecodeString(text)
		if err := st.Put(ctx, store.Item{Key: key, Value: value, Version: 1}, store.Always()); err != nil {
			t.Fatal(err)
		}
	}
	job, jobErr := Load(ctx, st)
	c, cursorErr := job.cursor(ctx, st, 7)
	set, setErr := meta.Get[generation.Set](ctx, st, meta.Generations)
	e, err := tombstones.Load(ctx, st, wantState)
	if err != nil {
		t.Fatal(err)
	}
	r := row.Row{Board: "b", Item: "item", Group: "group", Actor: event.HashActor([]byte("key"), "actor"), EventID: "event"}
	e.Row(&r)
	got := []any{job, c, set.Value.Erasures, r, jobErr, cursorErr, setErr}
	want := []any{wantJob, wantCursor, []erasure.State{wantState}, row.Row{Board: "b", Actor: "YJja1B3MCfA", EventID: "erased-PKCjHidMYNiTyDrezi0DPA"}, nil, nil, nil}
	if diff := cmp.Diff(want, got, cmp.AllowUnexported(Job{}, cursor{})); diff != "" {
		t.Error(diff)
	}
}

const (
	goldenJob = "65010128b52ffd00003d040082c91d1e60419c015bd8ffbd431346e58aac6e08525a7d020d228c541f503fff4a05038aee22a88d89eed6598b11d1ddb36fa955" +
		"6c9df518c04b0995b68d2332355305c88190c7208f25c9649dad52ab193373d1df4ad158d05d5b4683a251d1dd3e898d33ebaa258819df80d5285a5a5f979ac6" +
		"b8615dad05020400c0d642d93a44d992e8ba28288d078c"
	goldenCursor = "7701007b227461736b223a2274222c226166746572223a7b22506172746974696f6e223a2270222c22536f7274223a2273227d2c22646f6e65223a747275652c" +
		"226974656d73223a342c2266696c6573223a352c22726f7773223a367decf9562d"
	goldenTombstones = "6201007b22736563726574223a22415149444141414141414141414141414141414141413d3d222c227061727473223a312c22686173686573223a2257596768" +
		"414169433336795570592b69712b446d6c5367486e726455476d51307073734d7a774f536f6a684b6a63443644507674576c7134494c637452726b6d4b66745a" +
		"3569476355383231654e4b716d676a3864473534332b6a754d6648315952594f6a486532476e303d222c226163746f7273223a5b2255784f57544b616f775467" +
		"225d7d25e12555"
	goldenSet = "4701007b226c697665223a302c22616c6c223a6e756c6c2c226c6173745f6964223a302c226572617375726573223a5b7b226964223a224a222c22626f617264" +
		"223a2262222c22756e74696c223a392c22617263686976696e67223a747275652c2265787069726573223a31307d5d7de8917dd6"
)
