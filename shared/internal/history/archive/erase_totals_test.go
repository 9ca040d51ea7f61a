package archive

import (
	"context"
	"errors"
	"io"
	"maps"
	"testing"

	"github.com/topk/topk/shared/internal/model/erasure"
	"github.com/topk/topk/shared/internal/model/schema"
)

// failingFiles fails every Put after the first few.
type failingFiles struct {
	Files
	puts int
}

func (f *failingFiles) Put(ctx context.Context, name string, write func(io.Writer) error) error {
	if f.puts--; f.puts < 0 {
		return errors.New("killed")
	}
	return f.Files.Put(ctx, name, write)
}

// Athena spreads a day over several files, and a rerun repeats or raises its rows. The view takes each key's greatest.
func TestErasedDailyTotalsKeepTheirSumsAcrossRerunsAndCrashes(t *testing.T) {
	key := func(group, item string) totalKey {
		return totalKey{day: 7, board: "b", group: group, item: item, received: "2026-05-07"}
	}
	files := []map[totalKey]tally{
		{key("", "kept"): {weight: 100}, key("", ""): {weight: 1000}},
		{key("", "x"): {weight: 1, returned: 1}, key("g", "kept"): {weight: 20}},
		{key("", "x"): {weight: 2, returned: 1}, key("g", "kept"): {weight: 20}, key("g", "y"): {weight: 4}, key("h", "y"): {weight: 8}},
	}
	want := map[totalKey]tally{key("", "kept"): {weight: 120}, key("", ""): {weight: 1006, returned: 1}, key("h", ""): {weight: 8}}
	var secret erasure.Secret
	names := erasure.Names{Items: []string{"x", "y"}, Values: []erasure.Value{{Name: "group", Value: "g"}}}
	e := erasure.New(erasure.State{ID: "id"}, secret, secret.Tombstones(names, nil))
	for puts := range 3 {
		dir := Dir(t.TempDir())
		for i, rows := range files {
			err := dir.Put(t.Context(), "day/"+string(rune('a'+i)), func(w io.Writer) error {
				out := newTotalsWriter(w, schema.LateColumns())
				for key, counts := range rows {
					_ = out.add(key, counts)
				}
				return out.Close()
			})
			if err != nil {
				t.Fatal(err)
			}
		}
		if _, err := (Access{Files: &failingFiles{dir, puts}}).EraseTotals(t.Context(), e, "day/", schema.LateColumns()); (err == nil) != (puts == 2) {
			t.Fatalf("with %d writes: %v", puts, err)
		}
		a := Access{Files: dir}
		_, err := a.EraseTotals(t.Context(), e, "day/", schema.LateColumns())
		listed, _ := dir.List(t.Context(), "day/")
		got := map[totalKey]tally{}
		for i := 0; i < len(listed) && err == nil; i++ {
			_, err = a.eachTotal(t.Context(), listed[i], func(key totalKey, counts tally) error {
				got[key] = greater(got[key], counts)
				return nil
			})
		}
		if err != nil || !maps.Equal(got, want) {
			t.Errorf("killed after %d writes: got %v, %v; want %v", puts, got, err, want)
		}
	}
}
