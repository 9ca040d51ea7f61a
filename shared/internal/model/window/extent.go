package window

import (
	"cmp"
	"slices"
	"sort"
)

const (
	// minGap is the shortest time without events that an extent records, in seconds.
	minGap = 7 * 86400
	// maxGaps bounds a stored extent. Past it the shortest gap is forgotten, which costs reads and loses no event.
	maxGaps = 256
)

// Range is the half-open interval from From to To.
type Range struct {
	From int64 `json:"from"`
	To   int64 `json:"to"`
}

// Extent is where in time some events lie. The zero value holds none. It is immutable.
type Extent struct {
	From int64 `json:"from"`
	To   int64 `json:"to"`
	// Gaps are long ranges between From and To that hold no event, oldest first.
	// They keep one event with a wrong date from making decades of empty buckets worth reading.
	Gaps []Range `json:"gaps,omitempty"`
}

// Extent is the bucket's own range.
func (b Bucket) Extent() Extent { return Extent{From: b.Start, To: b.End()} }

// Empty reports whether the extent holds no event.
func (e Extent) Empty() bool { return e.From >= e.To }

// Overlaps reports whether the bucket may hold one of the events.
func (e Extent) Overlaps(b Bucket) bool { return e.next(b.Start) < min(b.End(), e.To) }

// ActiveAt reports whether events were arriving by a time: some lie at it or in the week before.
func (e Extent) ActiveAt(time int64) bool { return e.next(time-minGap) < min(time+1, e.To) }

// next is the first time at or after the given one that is neither before the extent nor in a gap.
func (e Extent) next(time int64) int64 {
	i := sort.Search(len(e.Gaps), func(i int) bool { return e.Gaps[i].To > time })
	if i < len(e.Gaps) && e.Gaps[i].From <= time {
		return e.Gaps[i].To
	}
	return max(time, e.From)
}

// Join is the extent of both sets of events.
func (e Extent) Join(other Extent) Extent {
	switch {
	case e.Empty():
		return other
	case other.Empty():
		return e
	case len(other.Gaps) == 0 && e.continuedBy(other):
		e.To = max(e.To, other.To)
		return e
	}
	runs := append(e.Runs(), other.Runs()...)
	slices.SortFunc(runs, func(a, b Range) int { return cmp.Compare(a.From, b.From) })
	joined := Extent{From: runs[0].From, To: runs[0].To}
	for _, run := range runs[1:] {
		if run.From-joined.To > minGap {
			joined.Gaps = append(joined.Gaps, Range{joined.To, run.From})
		}
		joined.To = max(joined.To, run.To)
	}
	for len(joined.Gaps) > maxGaps {
		shortest := slices.MinFunc(joined.Gaps, func(a, b Range) int { return cmp.Compare(a.To-a.From, b.To-b.From) })
		joined.Gaps = slices.DeleteFunc(joined.Gaps, func(gap Range) bool { return gap == shortest })
	}
	return joined
}

// continuedBy is the common case of Join, which changes no gap: the other starts in the last run or soon after it.
func (e Extent) continuedBy(other Extent) bool {
	lastRun := e.From
	if len(e.Gaps) > 0 {
		lastRun = e.Gaps[len(e.Gaps)-1].To
	}
	return lastRun <= other.From && other.From-e.To <= minGap
}

// Runs are the ranges between the gaps.
func (e Extent) Runs() []Range {
	if e.Empty() {
		return nil
	}
	runs := make([]Range, 0, len(e.Gaps)+1)
	from := e.From
	for _, gap := range e.Gaps {
		runs = append(runs, Range{from, gap.From})
		from = gap.To
	}
	return append(runs, Range{from, e.To})
}
