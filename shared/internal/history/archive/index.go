package archive

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/parquet-go/parquet-go"

	"github.com/topk/topk/shared/internal/model/row"
)

// A scan remembers the ids of one slice at a time, and decodes a row group again for each slice that it overlaps.
const (
	minSliceRows = 1 << 20
	// A slice grows until it has this many times the rows of the groups that straddle its end.
	// Firehose fills several large files at once, so in its archive some always do.
	straddleRatio = 8
	// maxSliceRows is about a minute of a replay's work.
	maxSliceRows = 128 << 20
)

// Slice is a span of time received, in epoch milliseconds: From <= received < To.
// Every copy of a row was received at the same time, so repeats never cross slices.
type Slice struct{ From, To int64 }

// Forever holds every row.
func Forever() Slice { return Slice{0, math.MaxInt64} }

// Index knows which row groups hold the rows received in a span.
type Index struct {
	files  Files
	span   Slice
	groups []rowGroup
}

type rowGroup struct {
	file        File
	number      int
	rows        int64
	first, last int64 // received
	dedupe      bool
}

func (g rowGroup) overlaps(s Slice) bool { return g.first < s.To && g.last >= s.From }

// OnlyDedupe keeps the row groups that hold rows of dedupe boards.
func (x *Index) OnlyDedupe() *Index {
	groups := slices.DeleteFunc(slices.Clone(x.groups), func(g rowGroup) bool { return !g.dedupe })
	return &Index{files: x.files, span: x.span, groups: groups}
}

func (x *Index) Empty() bool { return len(x.groups) == 0 }

// Slices cuts the index's span into consecutive slices.
func (x *Index) Slices() []Slice {
	byLast := slices.SortedFunc(slices.Values(x.groups), func(a, b rowGroup) int { return cmp.Compare(a.last, b.last) })
	byFirst := slices.SortedFunc(slices.Values(x.groups), func(a, b rowGroup) int { return cmp.Compare(a.first, b.first) })
	var cut []Slice
	from := x.span.From
	var rows, straddling int64
	for _, g := range byLast {
		for ; len(byFirst) > 0 && byFirst[0].first <= g.last; byFirst = byFirst[1:] {
			straddling += byFirst[0].rows
		}
		straddling -= g.rows
		rows += g.rows
		enough := min(max(straddleRatio*straddling, minSliceRows), maxSliceRows)
		if rows >= enough && g.last >= from && g.last+1 < x.span.To {
			cut = append(cut, Slice{from, g.last + 1})
			from = g.last + 1
			rows = 0
		}
	}
	return append(cut, Slice{from, x.span.To})
}

// Read passes each row received in a slice to emit once, however often it was archived, in an order that
// depends only on the files. The batch is reused. Its text shares memory with its page, so clone what is kept long.
func (x *Index) Read(ctx context.Context, s Slice, emit func([]row.Row) error) error {
	var seen seenRows
	distinct := func(batch []row.Row) error {
		kept := 0
		for i := range batch {
			if r := &batch[i]; isValid(r) && r.Received >= s.From && r.Received < s.To && seen.add(r.ID) {
				if kept != i {
					batch[kept] = *r
				}
				kept++
			}
		}
		if err := cmp.Or(ctx.Err(), emit(batch[:kept])); err != nil {
			return callerError{err}
		}
		return nil
	}
	groups := slices.DeleteFunc(slices.Clone(x.groups), func(g rowGroup) bool { return !g.overlaps(s) })
	for len(groups) > 0 {
		file := groups[0].file
		err := withParquet(ctx, x.files, file, func(parsed *parquet.File) error {
			for ; len(groups) > 0 && groups[0].file == file; groups = groups[1:] {
				if err := readGroup(parsed, parsed.RowGroups()[groups[0].number], distinct); err != nil {
					return err
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}
