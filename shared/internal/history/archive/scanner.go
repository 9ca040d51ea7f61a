package archive

import (
	"cmp"
	"context"
	"encoding/binary"
	"io"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/topk/topk/shared/internal/base/frame"
	"github.com/topk/topk/shared/internal/base/memory"
	"github.com/topk/topk/shared/internal/model/row"
	"github.com/topk/topk/shared/internal/model/schema"
	"github.com/topk/topk/shared/internal/model/window"
)

// Scanner is the Engine that reads the files itself.
type Scanner struct {
	Files Files
	// TableBytes is the memory that counts may take before they move to temporary files. Zero means 128 MB, or less under a memory limit.
	TableBytes int
}

func (s Scanner) budget() int { return cmp.Or(s.TableBytes, memory.Shrink(128<<20, 0)) }

// scan says which rows to visit.
type scan struct {
	span Slice
	// board is empty for all of them.
	board string
	// history looks before the span for rows that own event ids.
	history bool
	// Either may be nil. The row is valid only during the call.
	counted, repeated func(*row.Row) error
}

func (s Scanner) run(ctx context.Context, q scan) error {
	catalog, err := OpenCatalog(ctx, s.Files)
	if err != nil {
		return err
	}
	claims := newTable(records{}, s.budget())
	defer claims.close()
	var key, record []byte
	visit := func(r *row.Row) error {
		switch {
		case q.board != "" && r.Board != q.board:
		case r.Dedupe > 0:
			key = append(frame.AppendText(key[:0], r.Board), r.EventID...)
			record = r.Append(record[:0])
			return claims.add(key, record)
		case r.Received >= q.span.From && q.counted != nil:
			return q.counted(r)
		}
		return nil
	}
	if q.history && q.span.From > 0 {
		if err := catalog.each(ctx, Slice{0, q.span.From}, true, visit); err != nil {
			return err
		}
	}
	if err := catalog.each(ctx, q.span, q.counted == nil, visit); err != nil {
		return err
	}
	return claims.drain(func(_ string, copies []byte) error { return cmp.Or(ctx.Err(), q.dedupe(copies)) })
}

func (c *Catalog) each(ctx context.Context, span Slice, onlyDedupe bool, visit func(*row.Row) error) error {
	index, err := c.Index(ctx, span)
	if err != nil {
		return err
	}
	if onlyDedupe {
		index = index.OnlyDedupe()
	}
	// One goroutine decodes while the other visits.
	const buffers = 32
	full, free := make(chan []row.Row, buffers), make(chan []row.Row, buffers)
	for range buffers {
		free <- nil
	}
	both, ctx := errgroup.WithContext(ctx)
	both.Go(func() error {
		defer close(full)
		return index.copyTo(ctx, full, free)
	})
	both.Go(func() error {
		for rows := range full {
			for i := range rows {
				if err := visit(&rows[i]); err != nil {
					return err
				}
			}
			free <- rows
		}
		return nil
	})
	return both.Wait()
}

// copyTo sends every row once, in buffers that it takes from free. full must have capacity for all of them.
func (x *Index) copyTo(ctx context.Context, full chan<- []row.Row, free <-chan []row.Row) error {
	for _, slice := range x.Slices() {
		err := x.Read(ctx, slice, func(rows []row.Row) error {
			select {
			case buffer := <-free:
				full <- append(buffer[:0], rows...)
				return nil
			case <-ctx.Done():
				return ctx.Err()
			}
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// dedupe applies the same rule as the SQL to the rows of one event id: a row counts unless an earlier one's claim is unexpired.
func (q scan) dedupe(copies []byte) error {
	rows, err := row.Decode(nil, copies)
	if err != nil {
		return err
	}
	slices.SortFunc(rows, func(a, b row.Row) int {
		if a.Received != b.Received {
			return cmp.Compare(a.Received, b.Received)
		}
		return cmp.Or(strings.Compare(a.Request.String(), b.Request.String()), cmp.Compare(a.Position, b.Position))
	})
	expires := int64(0)
	for i := range rows {
		r := &rows[i]
		visit := q.repeated
		if r.Received/1000 >= expires {
			expires = r.Received/1000 + r.Dedupe
			visit = q.counted
		}
		if visit != nil && r.Received >= q.span.From {
			if err := visit(r); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s Scanner) Repeats(ctx context.Context, before time.Time, visit func(received int64, id row.ID) error) error {
	return s.run(ctx, scan{span: Slice{0, before.UnixMilli()}, repeated: func(r *row.Row) error { return visit(r.Received, r.ID) }})
}

func (s Scanner) Top(ctx context.Context, q schema.Query) ([]List, error) {
	counts := newTable(sums{}, s.budget())
	defer counts.close()
	from, to := max(q.From.UnixMilli(), 0), q.To.UnixMilli()
	periods := periodFinder{unit: q.Every, zone: q.Zone}
	var key []byte
	count := func(r *row.Row) error {
		if r.Time < from || r.Time >= to || !q.Selects(r) {
			return nil
		}
		key = key[:0]
		if q.Actors {
			key = frame.AppendText(key, r.Actor)
		}
		if q.Every != "" {
			key = binary.BigEndian.AppendUint64(key, uint64(periods.start(r.Time)))
		}
		if q.ByGroup {
			key = frame.AppendText(key, r.Group)
		}
		key = append(key, r.Item...)
		return counts.add(key, tallyOf(r))
	}
	if err := s.run(ctx, scan{span: Slice{from, Forever().To}, board: q.Board, history: q.Dedupe, counted: count}); err != nil {
		return nil, err
	}
	lists := newRanking(q)
	drain := counts.drain
	if q.Actors {
		drain = func(visit func(string, tally) error) error { return s.countActors(counts, visit) }
	}
	if err := drain(lists.add); err != nil {
		return nil, err
	}
	return lists.finish(), nil
}

// countActors drains a table whose keys start with an actor, and visits the rest of each key once.
func (s Scanner) countActors(byActor *table[tally], visit func(key string, t tally) error) error {
	items := newTable(sums{}, s.budget())
	defer items.close()
	err := byActor.drain(func(key string, t tally) error {
		_, rest := cutText(key)
		t.actors = 1
		return items.add([]byte(rest), t)
	})
	if err != nil {
		return err
	}
	return items.drain(visit)
}

// StoreDay replaces the day's one file, so the files can simply be summed.
func (s Scanner) StoreDay(ctx context.Context, day time.Time, dedupe bool) error {
	counts := newTable(sums{}, s.budget())
	defer counts.close()
	var key []byte
	count := func(r *row.Row) error {
		if !r.Counts() {
			return nil
		}
		key = binary.BigEndian.AppendUint64(key[:0], uint64(r.Time/window.Day.Milliseconds()))
		key = append(frame.AppendText(frame.AppendText(key, r.Board), r.Group), r.Item...)
		return counts.add(key, tallyOf(r))
	}
	err := s.run(ctx, scan{span: Slice{day.UnixMilli(), day.Add(window.Day).UnixMilli()}, history: dedupe, counted: count})
	if err != nil || key == nil {
		return err
	}
	return s.Files.Put(ctx, schema.DayFolder(day)+"totals.parquet", func(w io.Writer) error { return writeTotals(w, counts) })
}

func writeTotals(w io.Writer, counts *table[tally]) error {
	out := newTotalsWriter(w, schema.DailyColumns())
	err := counts.drain(func(key string, t tally) error {
		day, rest := cutInteger(key)
		board, rest := cutText(rest)
		group, item := cutText(rest)
		return out.add(totalKey{day: int32(day), board: board, group: group, item: item}, t)
	})
	if err != nil {
		return err
	}
	return out.Close()
}

// cutText is the inverse of frame.AppendText, with no copy.
func cutText(key string) (text, rest string) {
	length, start := binary.Uvarint([]byte(key[:min(len(key), binary.MaxVarintLen32)]))
	end := start + int(length)
	return key[start:end], key[end:]
}

func cutInteger(key string) (n int64, rest string) {
	return int64(binary.BigEndian.Uint64([]byte(key[:8]))), key[8:]
}
