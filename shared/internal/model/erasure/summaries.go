package erasure

import (
	"github.com/topk/topk/shared/internal/model/dimension"
	"github.com/topk/topk/shared/internal/model/distinct"
	"github.com/topk/topk/shared/internal/model/series"
	"github.com/topk/topk/shared/sketch"
)

// Removes reports whether a whole series goes, because its key is erased.
func (e *Erasure) Removes(of series.Series) bool {
	return of.Keyed() && e.HasSegment(of.Board, dimension.Segment{Combination: of.Combination, Key: of.Key})
}

// Summary erases a series' counts in place, as if its rows had been erased, and reports whether they changed.
func (e *Erasure) Summary(of series.Series, summary series.Summary) bool {
	isErased := func(id string) bool { return e.HasItem(of.Board, id) }
	switch s := summary.(type) {
	case *distinct.Summary:
		removed := s.Remove(isErased)
		return e.Covers(of.Board) && s.Replace(e.replacements) || removed
	case *sketch.Sketch:
		if of.Scope == series.Totals {
			return e.removeKeys(of, s)
		}
		return s.Anonymize(isErased)
	}
	return false
}

// removeKeys takes totals, which are always exact.
func (e *Erasure) removeKeys(of series.Series, totals *sketch.Sketch) (changed bool) {
	kept, _ := sketch.New(totals.Shape()) // The shape of a sketch is valid.
	for item := range totals.All() {
		if e.HasSegment(of.Board, dimension.Segment{Combination: of.Combination, Key: item.ID}) {
			changed = true
		} else {
			kept.Add(item.ID, item.Min)
		}
	}
	*totals = *kept
	return changed
}
