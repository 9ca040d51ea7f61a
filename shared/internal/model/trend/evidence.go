package trend

import (
	"github.com/topk/topk/shared/internal/model/rank"
)

// maxBaselines is the previous span and the seasonal one.
const maxBaselines = 2

// evidence is what the breakout test needs from one lane. On a board of amounts its counts are numbers of events.
type evidence struct {
	exposures
	// samples are the items that may inform the estimate of noise.
	samples []sample
	// risers match the candidates of the Partial.
	risers []riser
}

// exposure is how much traffic a span had, and for how long.
type exposure struct{ total, seconds float64 }

// over is the ratio of two exposures, by traffic or by time, whichever is greater.
func (e exposure) over(other exposure) float64 {
	return max(e.total/other.total, e.seconds/other.seconds)
}

type exposures struct {
	span, recent exposure
	baselines    [maxBaselines]exposure
}

// add takes in another lane's traffic over the same spans.
func (e *exposures) add(lane exposures) {
	e.span.total += lane.span.total
	e.recent.total += lane.recent.total
	for j := range e.baselines {
		e.baselines[j].total += lane.baselines[j].total
	}
}

// sample is an item's count in the span, and in the baselines together.
type sample struct{ count, before float64 }

// riser is an item that may be a breakout.
type riser struct {
	count, recent float64
	baselines     [maxBaselines]float64
	// baselineWeight is its weight in the baselines together.
	baselineWeight float64
}

// measureBreakouts keeps the items that have risen enough in absolute terms. The other lanes can only raise that bar.
func measureBreakouts(in Input) (Partial, error) {
	tested := in.Counts
	if in.Events != nil {
		var err error
		if tested, err = in.Events(); err != nil {
			return Partial{}, err
		}
	}
	e := new(evidence)
	ids, err := e.findRisers(tested, in)
	if err == nil && in.Recent.Duration() > 0 {
		err = e.addRecent(tested, ids, in)
	}
	if err == nil && in.Events != nil {
		err = e.addAmounts(ids, in)
	}
	return Partial{List: rank.Pick(in.Sum, ids).Detached(), evidence: e}, err
}

func (e *evidence) findRisers(tested Counts, in Input) (ids []string, err error) {
	floor := max(in.Floor, 1)
	items := rank.AtLeast(tested.Sum, in.LeastCount()).Items
	allIDs := rank.IDs(items)
	e.span = exposure{float64(tested.Sum.Traffic()), float64(in.Baselines[0].Elapsed)}
	var before [maxBaselines][]rank.Candidate
	for j, baseline := range in.Baselines {
		var total uint64
		if before[j], total, err = tested.lookUp(allIDs, baseline.Span); err != nil {
			return nil, err
		}
		e.baselines[j] = exposure{float64(total), float64(max(baseline.Duration(), 1))}
	}
	e.samples = make([]sample, len(items))
	for i, item := range items {
		r := riser{count: float64(item.Min)}
		risen := item.Min >= floor
		for j := range in.Baselines {
			r.baselines[j] = float64(before[j][i].Max)
			r.baselineWeight += r.baselines[j]
			risen = risen && r.count > in.MinLift*r.baselines[j]*e.span.seconds/e.baselines[j].seconds
		}
		e.samples[i] = sample{r.count, r.baselineWeight}
		if risen {
			e.risers = append(e.risers, r)
			ids = append(ids, item.ID)
		}
	}
	return ids, nil
}

func (e *evidence) addRecent(tested Counts, ids []string, in Input) error {
	items, total, err := tested.lookUp(ids, in.Recent)
	e.recent = exposure{float64(total), e.span.seconds - float64(in.Recent.From-in.Span.From)}
	for i, item := range items {
		e.risers[i].recent = float64(item.Min)
	}
	return err
}

// addAmounts makes the listed baselines amounts, as the listed counts are.
func (e *evidence) addAmounts(ids []string, in Input) error {
	for i := range e.risers {
		e.risers[i].baselineWeight = 0
	}
	for j, baseline := range in.Baselines {
		items, _, err := in.lookUp(ids, baseline.Span)
		if err != nil {
			return err
		}
		// A baseline from before the board counted events is left out of the test, and so of the amount.
		if e.baselines[j].total == 0 {
			continue
		}
		for i, item := range items {
			e.risers[i].baselineWeight += float64(item.Max)
		}
	}
	return nil
}
