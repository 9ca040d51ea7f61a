package counts

import (
	"slices"
	"strings"
	"sync/atomic"

	"github.com/topk/topk/shared/internal/model/erasure"
	"github.com/topk/topk/shared/internal/model/series"
	"github.com/topk/topk/shared/sketch"
)

// chunkBytes caps the ids and counts in one cell of an untrimmed sketch, so that it fits a page uncompressed.
const chunkBytes = 256 << 10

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

func (c combiner) combine(key string, stored []cell, fresh []series.Summary) ([]cell, error) {
	if len(stored) == 1 && len(fresh) == 0 {
		return stored, nil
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
	cells, err := split(key, series.As[*sketch.Sketch](toSplit))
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
func split(key string, sketches []*sketch.Sketch) ([]cell, error) {
	if len(sketches) == 0 {
		return nil, nil
	}
	merged, err := sketch.Merge(sketches...)
	if err != nil {
		return nil, err
	}
	if merged.Len() < chunkBytes/16 {
		if raw := merged.AppendRaw(nil); len(raw) <= chunkBytes {
			return []cell{newCell(key, raw)}, nil
		}
	}
	items := slices.SortedFunc(merged.All(), func(a, b sketch.Item) int { return strings.Compare(a.ID, b.ID) })
	var cells []cell
	for len(items) > 0 {
		chunk, _ := sketch.New(merged.Shape()) // The shape of a sketch is valid.
		for size := 0; len(items) > 0 && size < chunkBytes; items = items[1:] {
			chunk.Add(items[0].ID, items[0].Min)
			size += len(items[0].ID) + 13 // the most that its lengths and count take
		}
		cells = append(cells, newCell(key, chunk.AppendRaw(nil)))
	}
	return cells, nil
}
