package counts

import (
	"context"
	"crypto/rand"
	"encoding/binary"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/topk/topk/shared/internal/backend/store"
)

const (
	// Small pages make reading one group cheap. They grow with the segment, so that its fences stay few.
	minPageBytes, maxPageBytes = 32 << 10, 256 << 10
	pagesPerSegment            = 256
	// A segment gets a stripe for each stripeBytes, which one key takes in a quarter of a second.
	stripeBytes, maxStripes = 256 << 10, 32
	// pagesInFlight overlap the store's round trips, which would otherwise be most of a large merge.
	pagesInFlight = 4
)

// sortedRun walks a sorted run of cells, holding a few pages at a time.
type sortedRun struct {
	cells   []cell
	pages   []page
	segment segment
	next    int // page
}

func (l Lane) fill(ctx context.Context, id bucketID, r *sortedRun) error {
	for len(r.cells) == 0 && (len(r.pages) > 0 || r.next < len(r.segment.fences)) {
		if len(r.pages) > 0 {
			r.cells = r.pages[0].cells
			r.pages = r.pages[1:]
			continue
		}
		var keys []store.Key
		for ; r.next < len(r.segment.fences) && len(keys) < 2*pagesInFlight; r.next++ {
			keys = append(keys, r.segment.pageKey(l.manifestKey(id), r.next))
		}
		pages, err := l.readPages(ctx, keys...)
		if err != nil {
			return err
		}
		r.pages = pages
	}
	return nil
}

// mergeRuns emits each key's combined cells, in order. It reuses the slice.
func (l Lane) mergeRuns(ctx context.Context, id bucketID, segments []segment, newest page, c combiner, emit func([]cell) error) error {
	if len(segments) == 0 {
		return emit(newest.cells)
	}
	runs := []*sortedRun{{cells: newest.cells}}
	for _, seg := range segments {
		runs = append(runs, &sortedRun{segment: seg})
	}
	var same, cells []cell
	for {
		var err error
		if same, err = l.takeLeast(ctx, id, runs, same[:0]); err != nil || len(same) == 0 {
			return err
		}
		if cells, err = c.combine(cells[:0], same[0].key, same, nil); err != nil {
			return err
		}
		if err := emit(cells); err != nil {
			return err
		}
	}
}

// takeLeast moves every cell of the first key from the runs to same.
func (l Lane) takeLeast(ctx context.Context, id bucketID, runs []*sortedRun, same []cell) ([]cell, error) {
	var least *cell
	for _, r := range runs {
		if err := l.fill(ctx, id, r); err != nil {
			return nil, err
		}
		if len(r.cells) > 0 && (least == nil || compareCells(r.cells[0], *least) < 0) {
			least = &r.cells[0]
		}
	}
	for _, r := range runs {
		for len(r.cells) > 0 && r.cells[0].key == least.key {
			same = append(same, r.cells[0])
			r.cells = r.cells[1:]
			if err := l.fill(ctx, id, r); err != nil {
				return nil, err
			}
		}
	}
	return same, nil
}

func nonce() uint64 {
	var b [8]byte
	_, _ = rand.Read(b[:]) // It never fails.
	return binary.LittleEndian.Uint64(b[:])
}

type segmentWriter struct {
	lane      Lane
	id        bucketID
	segment   segment
	pageBytes int
	open      page
	openBytes int
	// full pages wait to be stored together.
	full []store.Item
}

func (l Lane) segmentWriter(id bucketID, seg segment, expectBytes int) *segmentWriter {
	return &segmentWriter{lane: l, id: id, segment: seg, pageBytes: min(max(expectBytes/pagesPerSegment, minPageBytes), maxPageBytes)}
}

// write gives a cell that is larger than a page a page of its own, which its budget makes fit one item.
func (w *segmentWriter) write(ctx context.Context, cells []cell) error {
	for _, c := range cells {
		if w.openBytes+c.bytes() > w.pageBytes {
			w.closePage()
		}
		if len(w.full) == pagesInFlight {
			if err := w.store(ctx); err != nil {
				return err
			}
		}
		w.open.cells = append(w.open.cells, c)
		w.openBytes += c.bytes()
	}
	return nil
}

func (w *segmentWriter) flush(ctx context.Context) error {
	w.closePage()
	return w.store(ctx)
}

func (w *segmentWriter) store(ctx context.Context) error {
	items := w.full
	w.full = nil
	return eachPage(items, func(item store.Item) error { return w.lane.store.Put(ctx, item, store.Always()) })
}

// eachPage makes pagesInFlight calls at a time, and stops soon after one fails.
func eachPage[T any](pages []T, call func(T) error) error {
	for some := range slices.Chunk(pages, pagesInFlight) {
		var calls errgroup.Group
		for _, p := range some {
			calls.Go(func() error { return call(p) })
		}
		if err := calls.Wait(); err != nil {
			return err
		}
	}
	return nil
}

func (w *segmentWriter) closePage() {
	cells := w.open.cells
	if len(cells) == 0 {
		return
	}
	item := store.Item{
		Key:   w.segment.pageKey(w.lane.manifestKey(w.id), len(w.segment.fences)),
		Value: w.open.encode(), Expires: w.lane.generation.Retention().Expiry(w.id.Bucket),
	}
	w.segment.fences = append(w.segment.fences, fence{cells[0].hash, cells[len(cells)-1].hash})
	w.segment.bytes += w.openBytes
	w.open.cells = cells[:0]
	w.openBytes = 0
	w.full = append(w.full, item)
}
