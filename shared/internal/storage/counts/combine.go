package counts

import (
	"slices"
	"sync/atomic"

	"github.com/topk/topk/shared/internal/base/frame"
	"github.com/topk/topk/shared/internal/model/erasure"
	"github.com/topk/topk/shared/internal/model/series"
	"github.com/topk/topk/shared/sketch"
)

// chunkBytes caps the ids and counts in one cell of an untrimmed sketch, so that it fits a page uncompressed.
const chunkBytes = 256 << 10

// itemBytes is the most that an item's lengths and count take there.
const itemBytes = 13

// fewItems is the most that the least budget is sure to allow by number.
const fewItems = 64

// policy is how a board's sketches are kept within bounds.
type policy struct {
	// exact splits a large sketch into cells instead of trimming it.
	exact bool
	// watched are the ids that the board's own sketch keeps by name when it is trimmed.
	watched []string
	// largeMerge is set once a bucket has taken the turn for one. Nil means that none has to wait.
	largeMerge *atomic.Bool
	// erasure, if set, has the whole bucket rewritten without its ids.
	erasure *erasure.Erasure
}

func (p policy) claimLargeMerge() bool { return p.largeMerge == nil || !p.largeMerge.Swap(true) }

// combiner turns all that a key holds into as few cells as its policy allows.
type combiner struct {
	policy
	kind   series.Kind
	budget sketch.Budget
	// whole means that the bucket is a single sketch, which always lies inline.
	whole bool
}

func (l Lane) combiner(id bucketID, p policy) combiner {
	p.exact = id.Untrimmed(p.exact)
	if !id.Watched() {
		p.watched = nil
	}
	return combiner{policy: p, kind: id.Kind, budget: l.generation.Budget(id.Kind, id.Tier), whole: !p.exact && !id.Keyed()}
}

// combine appends the key's cells to out.
func (c combiner) combine(out []cell, key string, stored []cell, fresh []series.Summary) ([]cell, error) {
	if len(stored) == 1 && len(fresh) == 0 {
		return append(out, stored[0]), nil
	}
	// With many groups, most have one small sketch.
	if len(stored) == 0 && len(fresh) == 1 && fresh[0].Len() <= fewItems && fresh[0].Exact() && !c.kind.Distinct() {
		if raw := fresh[0].AppendRaw(nil); len(raw)+frame.Overhead <= c.budget.Bytes {
			return append(out, newCell(key, raw)), nil
		}
	}
	all := slices.Clip(fresh)
	for _, old := range stored {
		s, err := old.decode(c.kind)
		if err != nil {
			return nil, err
		}
		all = append(all, s)
	}
	// What was trimmed before a board became exact cannot be split, so it stays a cell of its own.
	var toSplit, toTrim []series.Summary
	for _, s := range all {
		if c.exact && s.Exact() {
			toSplit = append(toSplit, s)
		} else {
			toTrim = append(toTrim, s)
		}
	}
	cells, err := split(out, key, series.As[*sketch.Sketch](toSplit))
	if err != nil || len(toTrim) == 0 {
		return cells, err
	}
	merged, err := c.kind.Merge(toTrim)
	if err == nil {
		err = merged.Trim(c.budget, c.watched...)
	}
	if err != nil {
		return nil, err
	}
	return append(cells, newCell(key, merged.AppendRaw(nil))), nil
}

// split merges exact sketches and cuts the result into cells, by ranges of ids so that they compress.
func split(cells []cell, key string, sketches []*sketch.Sketch) ([]cell, error) {
	if len(sketches) == 0 {
		return cells, nil
	}
	merged := sketches[0]
	if len(sketches) > 1 {
		var err error
		if merged, err = sketch.Merge(sketches...); err != nil {
			return nil, err
		}
	}
	raw := merged.AppendRaw(nil)
	if len(raw) <= chunkBytes && merged.Len() < chunkBytes/16 {
		return append(cells, newCell(key, raw)), nil
	}
	// Decoded, it yields its items in order.
	merged = new(sketch.Sketch)
	if err := merged.UnmarshalRaw(raw); err != nil {
		return nil, err
	}
	var chunk *sketch.Sketch
	size, left := 0, merged.Len()
	for item := range merged.All() {
		if size == 0 {
			chunk, _ = sketch.New(merged.Shape()) // The shape of a sketch is valid.
			chunk.Grow(min(left, chunkBytes/(len(item.ID)+itemBytes)+1))
		}
		chunk.Add(item.ID, item.Min)
		left--
		if size += len(item.ID) + itemBytes; size >= chunkBytes {
			cells = append(cells, newCell(key, chunk.AppendRaw(nil)))
			size = 0
		}
	}
	if size > 0 {
		cells = append(cells, newCell(key, chunk.AppendRaw(nil)))
	}
	return cells, nil
}
