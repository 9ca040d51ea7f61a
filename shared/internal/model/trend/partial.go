package trend

import (
	"math"
	"math/bits"

	"github.com/topk/topk/shared/internal/base/frame"
	"github.com/topk/topk/shared/internal/model/rank"
)

// AppendEvidence writes what the partial holds besides its list, for another process to pool.
func (p Partial) AppendEvidence(b []byte) []byte {
	e := p.evidence
	if e == nil {
		return b
	}
	b = frame.AppendUints(b, uint64(len(e.samples)))
	// With its bytes reversed, a whole number's bits make a short varint.
	e.eachNumber(func(n *float64) { b = frame.AppendUints(b, bits.ReverseBytes64(math.Float64bits(*n))) })
	return b
}

// NewPartial is the inverse of AppendEvidence.
func NewPartial(list rank.List, encodedEvidence []byte) (Partial, error) {
	if len(encodedEvidence) == 0 {
		return Partial{List: list}, nil
	}
	f := frame.Read(encodedEvidence)
	e := &evidence{samples: make([]sample, f.Count()), risers: make([]riser, len(list.Items))}
	e.eachNumber(func(n *float64) { *n = math.Float64frombits(bits.ReverseBytes64(f.Uint())) })
	return Partial{List: list, evidence: e}, f.Close()
}

func (e *evidence) eachNumber(visit func(*float64)) {
	all := func(numbers ...*float64) {
		for _, n := range numbers {
			visit(n)
		}
	}
	all(&e.span.total, &e.span.seconds, &e.recent.total, &e.recent.seconds)
	for j := range e.baselines {
		all(&e.baselines[j].total, &e.baselines[j].seconds)
	}
	for i := range e.samples {
		all(&e.samples[i].count, &e.samples[i].before)
	}
	for i := range e.risers {
		r := &e.risers[i]
		all(&r.count, &r.recent, &r.baselineWeight)
		for j := range r.baselines {
			visit(&r.baselines[j])
		}
	}
}
