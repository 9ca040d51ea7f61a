package sketch_test

import (
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/topk/topk/shared/sketch"
)

func TestADecodedSketchHasItsIDsInOrderAndFindsEach(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pieces := []string{"", "\x00", "\x00\x00\x00\x00", "a", "\xff", "/blog/", "/products/category/", strings.Repeat("long", 40)}
	for _, size := range []int{1, 100, 20_000} {
		var s, decoded sketch.Sketch
		truth := map[string]uint64{}
		for range size {
			id := ""
			for range random.IntN(8) {
				id += pieces[random.IntN(len(pieces))]
			}
			s.Add(id, 1)
			truth[id]++
		}
		if err := decoded.UnmarshalRaw(s.AppendRaw(nil)); err != nil {
			t.Fatal(err)
		}
		var ids []string
		for item := range decoded.All() {
			ids = append(ids, item.ID)
			found := sketch.Lookup([]string{item.ID, item.ID + "?"}, &decoded)
			if found[0].Min != truth[item.ID] || found[1].Max != 0 {
				t.Fatalf("got %+v, want %d and 0", found, truth[item.ID])
			}
		}
		if !slices.Equal(ids, slices.Sorted(maps.Keys(truth))) {
			t.Errorf("the ids of %d events are not in order", size)
		}
	}
}
