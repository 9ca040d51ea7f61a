package trend_test

import (
	"errors"
	"fmt"
	"math"
	"testing"

	"github.com/topk/topk/shared/internal/model/rank"
	"github.com/topk/topk/shared/internal/model/series"
	"github.com/topk/topk/shared/internal/model/trend"
	"github.com/topk/topk/shared/internal/model/window"
	"github.com/topk/topk/shared/internal/test/testkit"
	"github.com/topk/topk/shared/sketch"
)

type (
	counts  = map[string]uint64
	visitor = func([]window.Bucket, []rank.Parts) error
)

func sketchOf(c counts) *sketch.Sketch {
	s := new(sketch.Sketch)
	for id, n := range c {
		s.Add(id, n)
	}
	return s
}

// input scans one bucket for each minute from time zero, each in a batch of its own.
func input(params trend.Params, minutes ...*sketch.Sketch) trend.Input {
	return trend.Input{
		Params:    params,
		RoundDown: func(time int64) int64 { return window.Minutes.At(max(time, 0)).Start },
		Counts: trend.Counts{Scan: func(span window.Span, _ int64, _ []string, visit visitor) (err error) {
			for i, s := range minutes {
				if b := window.Minutes.At(60 * int64(i)); b.Start >= span.From && b.Start < span.To {
					err = errors.Join(err, visit([]window.Bucket{b}, []rank.Parts{{Counted: []series.Summary{s}}}))
				}
			}
			return err
		}},
	}
}

// rising shows a list as "id=score/baseline ...", and then its residual.
func rising(t *testing.T, current counts, n int, in trend.Input) string {
	t.Helper()
	in.Sum, _ = rank.WeightsOf(sketchOf(current))
	list, err := trend.Measure(in, n)
	testkit.Must(t, err)
	text := ""
	for _, c := range list.Items {
		text += fmt.Sprintf("%s=%.4g/%d ", c.ID, c.Score, c.Baseline)
	}
	return text + fmt.Sprint("rest<=", list.Residual)
}

func TestRatio(t *testing.T) {
	params := trend.Params{Method: &trend.Ratio, Floor: 10, MinScore: 1, Smoothing: 10}
	for _, c := range []struct {
		name                   string
		current, first, second counts
		elapsed                int64
		n                      int
		want                   string
	}{
		{"a new item beats a larger one", counts{"big": 110, "new": 30}, counts{"big": 20}, counts{"big": 30}, 120, 9, "new=4/0 big=2/50 rest<=0"},
		{"an item last by count is scored", counts{"big": 110, "new": 30}, counts{"big": 50}, nil, 120, 1, "new=4/0 rest<=110"},
		{"the floor is inclusive", counts{"a": 10, "b": 9}, nil, nil, 120, 9, "a=2/0 rest<=9"},
		{"min_score is exclusive", counts{"flat": 40}, counts{"flat": 40}, nil, 120, 9, "rest<=40"},
		{"the baseline is scaled and rounded up", counts{"a": 50}, counts{"a": 39}, nil, 60, 9, "a=2/20 rest<=0"},
		{"a scaled baseline saturates", counts{"a": 50}, counts{"a": 1 << 63}, nil, 240, 9, "rest<=50"},
	} {
		in := input(params, sketchOf(c.first), sketchOf(c.second))
		in.Baselines = []trend.Baseline{{Span: window.Span{To: 120}, Elapsed: c.elapsed}}
		if got := rising(t, c.current, c.n, in); got != c.want {
			t.Errorf("%s: got %s, want %s", c.name, got, c.want)
		}
	}
}

func TestAnItemTrimmedFromTheBaselineDoesNotTrend(t *testing.T) {
	before := sketchOf(counts{"leader": 1000, "steady": 50})
	for i := range 20_000 {
		before.Add(fmt.Sprint("tail-", i), 1)
	}
	testkit.Must(t, before.Trim(sketch.Budget{Bytes: 16 << 10, Head: 1}))
	if bounds := before.Bounds("steady"); bounds.Min != 0 {
		t.Fatalf("the item was not trimmed: %+v", bounds)
	}
	in := input(trend.Params{Method: &trend.Ratio, MinScore: 1, Smoothing: 10}, before)
	in.Baselines = []trend.Baseline{{Span: window.Span{To: 60}, Elapsed: 60}}
	if got := rising(t, counts{"steady": 50}, 9, in); got != "rest<=50" {
		t.Errorf("got %s", got)
	}
}

func TestDecay(t *testing.T) {
	minutes := []*sketch.Sketch{sketchOf(counts{"old": 8}), sketchOf(counts{"new": 4}), sketchOf(counts{"new": 1})}
	for _, c := range []struct {
		name          string
		halfLife, end int64
		want          string
	}{
		{"each half-life halves a weight", 60, 180, "new=3/0 old=2/0 rest<=0"},
		{"a bucket that is still filling counts in full", 30, 150, "new=3/0 old=1/0 rest<=0"},
		{"buckets past 64 half-lives are not read", 1, 180, "new=1/0 rest<=8"},
	} {
		in := input(trend.Params{Method: &trend.Decay, HalfLife: c.halfLife}, minutes...)
		in.Span = window.Span{To: 180}
		in.End = c.end
		if got := rising(t, counts{"old": 8, "new": 5}, 9, in); got != c.want {
			t.Errorf("%s: got %s, want %s", c.name, got, c.want)
		}
	}
}

func TestEveryMethodReportsAFailedScanAndScansOnlyForCandidates(t *testing.T) {
	errDown := errors.New("down")
	for _, method := range trend.Methods {
		in := input(trend.Params{Method: method, Smoothing: 1, HalfLife: 60})
		in.Sum, _ = rank.WeightsOf(sketchOf(counts{"a": 1}))
		in.Baselines = make([]trend.Baseline, 1)
		in.Scan = func(window.Span, int64, []string, visitor) error { return errDown }
		if _, err := trend.Measure(in, 9); !errors.Is(err, errDown) {
			t.Errorf("%s: got error %v", method.Name, err)
		}
		in.Floor = math.MaxUint64
		// A pooled method needs every lane's totals.
		if _, err := trend.Measure(in, 9); err != nil && !in.Pooled() {
			t.Errorf("%s with no candidate: %v", method.Name, err)
		}
	}
}
