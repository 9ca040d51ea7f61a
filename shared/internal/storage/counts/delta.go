package counts

import (
	"iter"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/topk/topk/shared/internal/model/series"
	"github.com/topk/topk/shared/internal/model/window"
	"github.com/topk/topk/shared/sketch"
)

// delta is what one log entry adds to one series.
type delta struct {
	entry  uint64
	series series.Series
	// hash is that of the series' key, by which a bucket orders its cells.
	hash uint64
	// home is the finest bucket of its events. It adds to that and to each enclosing bucket, except in the tiers it skips.
	home    window.Bucket
	skips   [window.Tiers]bool
	summary series.Summary
}

// buckets yields every bucket that the delta adds to, finest first.
func (d *delta) buckets(yield func(bucketID) bool) {
	for tier := d.home.Tier; tier <= window.AllTime; tier++ {
		if !d.skips[tier] && !yield(bucketID{d.series.Family, tier.At(d.home.Start)}) {
			return
		}
	}
}

// deltas expands an entry. The totals of keyed series are derived here, so the log does not carry them.
func (e *Entry) deltas() []*delta {
	deltas := make([]delta, 0, len(e.Parts))
	var derived []*delta
	totals := map[bucketID]*sketch.Sketch{}
	for _, p := range e.Parts {
		d := newDelta(e.Entry, p.Series, p.Bucket, p.Summary)
		if p.Straddles() {
			deltas = append(deltas, straddle(d, p.Halves)...)
			continue
		}
		if p.Series.HasTotals() {
			id := bucketID{p.Series.Family, p.Bucket}
			total := totals[id]
			if total == nil {
				total = new(sketch.Sketch)
				totals[id] = total
				derived = append(derived, new(newDelta(e.Entry, p.Series.Totals(), p.Bucket, total)))
			}
			total.Add(p.Series.Key, p.Summary.Total())
		}
		deltas = append(deltas, d)
	}
	all := slices.Grow(derived, len(deltas))
	for i := range deltas {
		all = append(all, &deltas[i])
	}
	return all
}

func newDelta(entry uint64, of series.Series, home window.Bucket, summary series.Summary) delta {
	return delta{entry: entry, series: of, hash: xxhash.Sum64String(of.Key), home: home, summary: summary}
}

// runs yields the neighbouring deltas that add to the same buckets, as those of a batch's groups mostly do.
func runs(deltas []*delta) iter.Seq[[]*delta] {
	return func(yield func([]*delta) bool) {
		for len(deltas) > 0 {
			first, n := deltas[0], 1
			for n < len(deltas) && deltas[n].home == first.home && deltas[n].skips == first.skips && deltas[n].series.Family == first.series.Family {
				n++
			}
			if !yield(deltas[:n]) {
				return
			}
			deltas = deltas[n:]
		}
	}
}

// straddle adds the whole in the tiers where one bucket holds both halves, and each half in the tiers below.
func straddle(whole delta, halves [2]*sketch.Sketch) []delta {
	first, second := whole, whole
	first.summary = halves[0]
	second.summary = halves[1]
	second.home = whole.home.Tier.At(whole.home.End())
	for tier := range window.AllTime + 1 {
		together := tier.At(first.home.Start) == tier.At(second.home.Start)
		whole.skips[tier] = !together
		first.skips[tier] = together
		second.skips[tier] = together
	}
	return []delta{whole, first, second}
}

// extend widens the extent of the delta's board to cover it.
func (d *delta) extend(extents map[string]window.Extent) {
	extents[d.series.Board] = extents[d.series.Board].Join(d.home.Extent())
}
