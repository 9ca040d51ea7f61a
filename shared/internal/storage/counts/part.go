package counts

import (
	"math"
	"slices"

	"github.com/topk/topk/shared/internal/base/frame"
	"github.com/topk/topk/shared/internal/model/dimension"
	"github.com/topk/topk/shared/internal/model/series"
	"github.com/topk/topk/shared/internal/model/window"
	"github.com/topk/topk/shared/sketch"
)

// Part is one series' counts in one bucket, or in two adjacent ones.
type Part struct {
	Series series.Series
	// Bucket is the finest that the events belong in. They belong in the enclosing one of each larger tier too.
	Bucket  window.Bucket
	Summary series.Summary
	// Halves are set if Summary is a sketch that straddles Bucket and the next, and are its counts in each. Divide sets them.
	Halves [2]*sketch.Sketch
}

// Straddles reports whether the part has halves.
func (p *Part) Straddles() bool { return p.Halves[0] != nil }

func (p *Part) sketch() *sketch.Sketch { return p.Summary.(*sketch.Sketch) }

// Divide makes the part straddle two buckets, given the exact counts of the first (0) or the second (1).
func (p *Part) Divide(half int, exact *sketch.Sketch) error {
	return p.divide(half, exact.Total(), p.column(exact))
}

func (p *Part) divide(half int, total uint64, column []uint64) (err error) {
	p.Halves[half], p.Halves[1-half], err = p.sketch().Split(total, column)
	return err
}

// column is a half's count of each of the part's items, in the order that sketch.Split takes.
func (p *Part) column(half *sketch.Sketch) []uint64 {
	ids := make([]string, 0, p.Summary.Len())
	for item := range p.sketch().All() {
		ids = append(ids, item.ID)
	}
	slices.Sort(ids)
	counts := make([]uint64, len(ids))
	for i, item := range sketch.Lookup(ids, half) {
		counts[i] = item.Min
	}
	return counts
}

// leastPartBytes keeps a corrupt count of parts from claiming much memory.
const leastPartBytes = 16

// halfUnit, added to a stored tier once or twice, says that the first half follows the sketch, or the second.
const halfUnit = 8

// append stores the smaller half alone, as a column of counts.
func (p *Part) append(b, rawSummary []byte, version byte) []byte {
	if version > 1 {
		b = frame.AppendUints(b, uint64(p.Series.Letter()))
	}
	if version > 2 {
		b = frame.AppendText(b, string(p.Series.Combination))
	}
	half := p.smallerHalf()
	b = frame.AppendText(b, p.Series.Board)
	b = frame.AppendUints(b, uint64(int(p.Bucket.Tier)+halfUnit*(half+1)), uint64(p.Bucket.Start))
	b = frame.AppendText(b, p.Series.Key)
	b = frame.AppendText(b, rawSummary)
	if half < 0 {
		return b
	}
	column := p.column(p.Halves[half])
	b = frame.AppendUints(b, p.Halves[half].Total(), uint64(len(column)))
	return frame.AppendUints(b, column...)
}

// smallerHalf is -1 for a part with no halves.
func (p *Part) smallerHalf() int {
	switch {
	case !p.Straddles():
		return -1
	case p.Halves[1].Total() < p.Halves[0].Total():
		return 1
	}
	return 0
}

func decodePart(f *frame.Fields, version byte) Part {
	var p Part
	var letter byte
	if version > 1 {
		letter = byte(f.UpTo(math.MaxUint8))
	}
	var combination string
	if version > 2 {
		combination = f.Text()
	}
	board := f.Text()
	tier := f.UpTo(halfUnit * len(p.Halves))
	p.Bucket = window.Bucket{Tier: window.Tier(tier % halfUnit), Start: int64(f.Uint())}
	if p.Bucket.Tier > window.Days || p.Bucket.Start < 0 || p.Bucket.Start >= window.AllTime.Duration() || p.Bucket.Tier.At(p.Bucket.Start) != p.Bucket {
		f.Fail("%+v is not a bucket", p.Bucket)
	}
	p.Series = series.ItemsOf(board, f.Text())
	if version > 1 {
		p.decodeKind(f, letter, dimension.Combination(combination))
	}
	var err error
	if p.Summary, err = p.Series.Decode(f.Bytes()); err != nil {
		f.Fail("%v", err)
	}
	if half := tier/halfUnit - 1; half >= 0 {
		p.decodeHalf(f, half)
	}
	return p
}

func (p *Part) decodeKind(f *frame.Fields, letter byte, c dimension.Combination) {
	kind, known := series.KindOf(letter)
	if !known || kind.Keyed() != (p.Series.Key != "") || c != "" && !kind.Keyed() {
		f.Fail("series %q cannot have the key %q", letter, p.Series.Key)
		return
	}
	p.Series.Kind = kind
	p.Series.Combination = c
}

func (p *Part) decodeHalf(f *frame.Fields, half int) {
	total := f.Uint()
	column := make([]uint64, f.Count())
	for i := range column {
		column[i] = f.Uint()
	}
	if p.Series.Keyed() || p.Series.Distinct() || p.Bucket.Tier != window.Seconds || p.Bucket.End() >= window.AllTime.Duration() {
		f.Fail("only a board's 10-second sketches can straddle two buckets")
		return
	}
	if err := p.divide(half, total, column); err != nil {
		f.Fail("%v", err)
	}
}

func (p *Part) memoryBytes() int {
	// A half shares all but its hashes and bounds.
	const partBytes, halfItemBytes = 128, 32
	n := partBytes + p.Summary.MemoryBytes()
	if p.Straddles() {
		n += len(p.Halves) * (partBytes + halfItemBytes*p.Summary.Len())
	}
	return n
}
