package sketch_test

import (
	"bytes"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/topk/topk/shared/sketch"
)

// twin is a sketch with a plain map beside it.
type twin struct {
	*sketch.Sketch
	truth   map[string]uint64
	trimmed bool
}

func newTwin(t rapid.TB, shape sketch.Shape) *twin {
	s, err := sketch.New(shape)
	if err != nil {
		t.Fatal(err)
	}
	return &twin{Sketch: s, truth: map[string]uint64{}}
}

func (w *twin) add(id string, weight uint64) {
	w.Add(id, weight)
	w.truth[id] = sketch.Sum(w.truth[id], weight)
}

func (w *twin) check(t rapid.TB) {
	t.Helper()
	named, total := map[string]bool{}, uint64(0)
	for item := range w.All() {
		if named[item.ID] || item != w.Bounds(item.ID) {
			t.Fatalf("All gives %+v twice, or Bounds gives %+v", item, w.Bounds(item.ID))
		}
		named[item.ID] = true
	}
	top, others := w.Top(3)
	ids := append(slices.Sorted(maps.Keys(w.truth)), "never seen")
	for i, looked := range sketch.Lookup(ids, w.Sketch) {
		id, count, b := ids[i], w.truth[ids[i]], w.Bounds(ids[i])
		total = sketch.Sum(total, count)
		switch {
		case b.Min > count || b.Max < count || looked != b:
			t.Fatalf("%q has %d; Bounds gives %+v and Lookup %+v", id, count, b, looked)
		case !w.trimmed && b.Min != b.Max:
			t.Fatalf("%q is %+v though nothing was over its budget", id, b)
		case !named[id] && count > w.Residual():
			t.Fatalf("%q has %d, over the residual of %d", id, count, w.Residual())
		case count > others && !slices.ContainsFunc(top, func(it sketch.Item) bool { return it.ID == id }):
			t.Fatalf("%q has %d and is not in %v, whose others are at most %d", id, count, top, others)
		}
	}
	if w.Total() != total || w.Saturated() != (total == math.MaxUint64) {
		t.Fatalf("total %d (saturated %v), want %d", w.Total(), w.Saturated(), total)
	}
}

func encode(t rapid.TB, s *sketch.Sketch) []byte {
	data, err := s.MarshalBinary()
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func merge(t rapid.TB, twins ...*twin) *twin {
	out := &twin{truth: map[string]uint64{}}
	var sketches []*sketch.Sketch
	for _, w := range twins {
		sketches, out.trimmed = append(sketches, w.Sketch), out.trimmed || w.trimmed
		for id, count := range w.truth {
			out.truth[id] = sketch.Sum(out.truth[id], count)
		}
	}
	var err error
	if out.Sketch, err = sketch.Merge(sketches...); err != nil {
		t.Fatal(err)
	}
	return out
}

// split gives a random share of each item to the part.
func split(t *rapid.T, w *twin) (part, rest *twin) {
	part, rest = &twin{truth: map[string]uint64{}, trimmed: w.trimmed}, &twin{truth: map[string]uint64{}, trimmed: w.trimmed}
	var total uint64
	var named []string
	for _, id := range slices.Sorted(maps.Keys(w.truth)) {
		part.truth[id] = rapid.Uint64Range(0, w.truth[id]).Draw(t, "share")
		rest.truth[id], total = w.truth[id]-part.truth[id], total+part.truth[id]
	}
	for item := range w.All() {
		named = append(named, item.ID)
	}
	var counts []uint64
	for _, id := range slices.Sorted(slices.Values(named)) {
		counts = append(counts, part.truth[id])
	}
	var err error
	if part.Sketch, rest.Sketch, err = w.Split(total, counts); err != nil {
		t.Fatal(err)
	}
	return part, rest
}

func TestSplitRefusesCountsThatCannotBe(t *testing.T) {
	var s, full sketch.Sketch
	s.Add("a", 2)
	s.Add("b", 3)
	full.Add("a", math.MaxUint64)
	for says, counts := range map[string][]uint64{"cannot take 6": {6, 2, 3}, "1 counts for 2": {1, 1}, `cannot hold 3 of "a"`: {3, 3, 0}, "add up to 2": {1, 1, 1}, "add up to 0": {1, 0, 0}} {
		if _, _, err := s.Split(counts[0], counts[1:]); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("%v gives %v, want %q", counts, err, says)
		}
	}
	if _, _, err := full.Split(1, []uint64{1}); err == nil {
		t.Error("a saturated sketch was split, though its true total is unknown")
	}
}

func TestBoundsHoldForAnySequence(t *testing.T) {
	anyID := rapid.Custom(func(t *rapid.T) string {
		n := rapid.IntRange(0, 120).Draw(t, "id")
		return strings.Repeat("long/", n%40/39*60) + strings.TrimPrefix(fmt.Sprint(n*n), "0")
	})
	rapid.Check(t, func(t *rapid.T) {
		shape := sketch.Shape{Width: rapid.IntRange(1, 70).Draw(t, "width"), Depth: rapid.IntRange(1, 4).Draw(t, "depth")}
		anyWeight := rapid.Uint64Range(0, rapid.SampledFrom([]uint64{1, 9, 1e6, 1e12, math.MaxUint64}).Draw(t, "heaviest"))
		twins := []*twin{newTwin(t, shape), newTwin(t, shape), newTwin(t, shape)}
		pick := func(t *rapid.T) int { return rapid.IntRange(0, len(twins)-1).Draw(t, "which") }
		t.Repeat(map[string]func(*rapid.T){
			"add": func(t *rapid.T) {
				w := twins[pick(t)]
				for range rapid.IntRange(1, 60).Draw(t, "events") {
					w.add(anyID.Draw(t, "item"), anyWeight.Draw(t, "weight"))
				}
			},
			"trim": func(t *rapid.T) {
				w := twins[pick(t)]
				budget := sketch.Budget{Bytes: shape.Width*shape.Depth/8 + rapid.IntRange(39, 500).Draw(t, "bytes"), Head: rapid.IntRange(0, 30).Draw(t, "head")}
				before := encode(t, w.Sketch)
				fits := len(before) <= budget.Bytes && w.Len() <= budget.Bytes/4
				if err := w.Trim(budget, rapid.SliceOfN(anyID, 0, 8).Draw(t, "watched")...); err != nil {
					t.Fatal(err)
				}
				if after := encode(t, w.Sketch); len(after) > budget.Bytes || fits && !bytes.Equal(before, after) {
					t.Fatalf("%d bytes became %d under %+v", len(before), len(after), budget)
				}
				w.trimmed = w.trimmed || !fits
			},
			"merge": func(t *rapid.T) {
				a, b, c := twins[pick(t)], twins[pick(t)], twins[pick(t)]
				merged := merge(t, a, b, c)
				if !bytes.Equal(encode(t, merged.Sketch), encode(t, merge(t, c, a, b).Sketch)) {
					t.Fatal("the order of a merge changed its result")
				}
				ids := slices.Sorted(maps.Keys(merged.truth))
				for _, item := range sketch.Lookup(ids, a.Sketch, b.Sketch, c.Sketch) {
					if count := merged.truth[item.ID]; item.Min > count || item.Max < count {
						t.Fatalf("Lookup gives %+v for a count of %d", item, count)
					}
				}
				twins[pick(t)] = merged
			},
			"reload": func(t *rapid.T) {
				w := twins[pick(t)]
				data, loaded := encode(t, w.Sketch), new(sketch.Sketch)
				if err := loaded.UnmarshalBinary(data); err != nil || !bytes.Equal(data, encode(t, loaded)) {
					t.Fatalf("a reload changed the sketch: %v", err)
				}
				w.Sketch = loaded
			},
			"split": func(t *rapid.T) {
				if w := twins[pick(t)]; !w.Saturated() {
					twins[pick(t)], twins[pick(t)] = split(t, w)
				}
			},
			"clone": func(t *rapid.T) {
				w := twins[pick(t)]
				twins[pick(t)] = &twin{Sketch: w.Clone(), truth: maps.Clone(w.truth), trimmed: w.trimmed}
			},
			"": func(t *rapid.T) {
				for _, w := range twins {
					w.check(t)
				}
			},
		})
	})
}
