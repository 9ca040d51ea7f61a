package sketch_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/topk/topk/shared/sketch"
)

func TestAnonymizeKeepsTheTotalAndEveryOtherItemsBounds(t *testing.T) {
	for _, budget := range []int{1 << 20, 512} {
		s, err := sketch.New(sketch.Shape{Width: 64, Depth: 2})
		truth := map[string]uint64{}
		for i := range 1000 {
			id := fmt.Sprint(i)
			truth[id] = uint64(1 + 5000/(i+1))
			s.Add(id, truth[id])
		}
		if err != nil || s.Trim(sketch.Budget{Bytes: budget, Head: 30}) != nil {
			t.Fatal(err)
		}
		total := s.Total()
		matches := func(id string) bool { return strings.HasPrefix(id, "1") }
		if !s.Anonymize(matches) || s.Anonymize(matches) {
			t.Error("only the first call should change the sketch")
		}
		var decoded sketch.Sketch
		if err := decoded.UnmarshalRaw(s.AppendRaw(nil)); err != nil || decoded.Total() != total || decoded.Bounds("").Min < truth["1"] {
			t.Fatalf("a total of %d, of which %+v; %v", decoded.Total(), decoded.Bounds(""), err)
		}
		for id, n := range truth {
			b := decoded.Bounds(id)
			if matches(id) && b.Min > 0 || !matches(id) && (b.Min > n || b.Max < n) {
				t.Errorf("%+v, and it had %d", b, n)
			}
		}
	}
}
