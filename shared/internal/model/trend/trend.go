// Package trend scores rising items. Each method has a file, and a line in Methods.
package trend

import (
	"cmp"
	"slices"

	"github.com/topk/topk/shared/internal/model/rank"
	"github.com/topk/topk/shared/settings"
)

// Methods are the values of the method parameter. The first is the default, unless a board names another.
var Methods = []*Method{&Ratio, &Decay, &Breakout}

// Named is nil for an unknown name.
func Named(name string) *Method {
	if i := slices.IndexFunc(Methods, func(m *Method) bool { return m.Name == name }); i >= 0 {
		return Methods[i]
	}
	return nil
}

// Method is one way to score.
type Method struct {
	Name string
	// Required and Optional name the query parameters that belong to the method. All methods take floor and min_score.
	Required, Optional []string
	// HasBaseline means that the method compares the span with an earlier one, so the span must have a start.
	HasBaseline bool
	// Seasonal means that it also compares with the same time a day or a week earlier.
	Seasonal bool

	// score sets each candidate's Score, and its Baseline if the method has one. It sees one lane.
	score func(candidates []rank.Candidate, in Input) error
	// A method whose scores depend on the whole board has measure and pool instead, as Measure and Pool describe.
	measure func(in Input) (Partial, error)
	pool    func(lanes []Partial, p Params) []rank.List
	// adjust changes the default parameters. It may be nil.
	adjust func(p *Params, board settings.Trending)
}

// Takes reports whether a query parameter belongs to the method.
func (m *Method) Takes(parameter string) bool {
	return slices.Contains(m.Required, parameter) || slices.Contains(m.Optional, parameter)
}

// Params are a trending query's own parameters.
type Params struct {
	Method *Method
	// Floor is the least lower bound that is listed, and MinScore the threshold of the score.
	Floor     uint64
	MinScore  float64
	Smoothing float64
	// MinLift is zero unless the method takes it.
	MinLift float64
	// Baseline and HalfLife are in seconds, and zero when not given.
	Baseline, HalfLife int64
}

// Defaults are the parameters of a query that gives none.
func Defaults(board settings.Trending) Params {
	return cmp.Or(Named(board.Method), Methods[0]).Defaults(board)
}

// Defaults are the parameters of a query that gives only the method.
func (m *Method) Defaults(board settings.Trending) Params {
	p := Params{Method: m, Floor: board.Floor, MinScore: board.MinScore, Smoothing: board.Smoothing}
	if m.adjust != nil {
		m.adjust(&p, board)
	}
	return p
}

// LeastCount is the least lower bound of the items that the method reads in the span.
func (p Params) LeastCount() uint64 {
	if p.Method.Seasonal {
		return min(max(p.Floor, 1), noiseFloor)
	}
	return max(p.Floor, 1)
}

// Lift is the smoothed ratio of a candidate's lower bound to its baseline.
func (p Params) Lift(c rank.Candidate) float64 {
	return (float64(c.Min) + p.Smoothing) / (float64(c.Baseline) + p.Smoothing)
}

// Partial is one lane's share of a list.
type Partial struct {
	rank.List
	// evidence is set if the list is not scored yet.
	evidence *evidence
}

// Measure does one lane's share of the work, for a list of up to n items.
// Every named item that reaches the floor is considered, however low it ranks by count.
func Measure(in Input, n int) (Partial, error) {
	if in.Method.measure != nil {
		return in.Method.measure(in)
	}
	list := rank.AtLeast(in.Sum, in.LeastCount())
	if len(list.Items) > 0 {
		if err := in.Method.score(list.Items, in); err != nil {
			return Partial{}, err
		}
	}
	return Partial{List: list.Above(in.MinScore).Best(n).Detached()}, nil
}

// Pooled reports whether one lane's scores depend on the other lanes.
func (p Params) Pooled() bool { return p.Method != nil && p.Method.pool != nil }

// Pool returns each lane's best n candidates, given every lane of the series. It does not change the partials.
func (p Params) Pool(lanes []Partial, n int) []rank.List {
	lists := make([]rank.List, len(lanes))
	if p.Pooled() {
		for i, list := range p.Method.pool(lanes, p) {
			lists[i] = list.Best(n)
		}
		return lists
	}
	for i, lane := range lanes {
		lists[i] = lane.List
	}
	return lists
}
