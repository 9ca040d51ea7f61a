package counts

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/topk/topk/shared/internal/backend/store"
	"github.com/topk/topk/shared/internal/model/series"
	"github.com/topk/topk/shared/internal/model/window"
	"github.com/topk/topk/shared/internal/storage/meta"
)

const (
	// inlineBytes is how much a manifest that has segments holds itself. All of it is rewritten by every write.
	inlineBytes = 8 << 10
	// A segment is merged once the newer ones are this many times its size. Each count is then
	// rewritten about log4 of the number of writes times, and a read visits three segments a level.
	mergeRatio = 3
	// Buckets that began together are due their merges together. So one step of a compaction makes only one merge
	// of over largeMergeBytes, and the others wait. Otherwise the log would outgrow the readers meanwhile.
	largeMergeBytes = 4 << 20
	// maxConflicts ends a write that keeps losing to overlapping compactions.
	maxConflicts = 20
)

// Import adds a sketch to one bucket alone, as the given log entry. It is for building a history without a log.
// Follow it with Advance.
func (l Lane) Import(ctx context.Context, s series.Series, b window.Bucket, entry uint64, counts series.Summary) error {
	return l.add(ctx, bucketID{s.Family, b}, entry, []*delta{new(newDelta(entry, s, b, counts))}, policy{})
}

// add brings a bucket up to lastEntry. The deltas must be all of the bucket's, from some entry that it already
// includes (or the next) up to lastEntry. It skips those that the bucket includes, so it is idempotent.
func (l Lane) add(ctx context.Context, id bucketID, lastEntry uint64, deltas []*delta, policy policy) error {
	var err error
	for range maxConflicts {
		err = l.tryAdd(ctx, id, lastEntry, deltas, policy)
		if !errors.Is(err, store.ErrConflict) && !errors.Is(err, errPageGone) {
			break
		}
	}
	if err != nil {
		return fmt.Errorf("store %s: %w", l.manifestKey(id), err)
	}
	return nil
}

func (l Lane) tryAdd(ctx context.Context, id bucketID, lastEntry uint64, deltas []*delta, policy policy) error {
	read, err := l.readManifests(ctx, id)
	if err != nil {
		return err
	}
	old := read[0]
	c := l.combiner(id, policy)
	fresh := slices.DeleteFunc(slices.Clone(deltas), func(d *delta) bool { return d.entry <= old.lastEntry })
	if c.erasure != nil && old.lastEntry >= lastEntry {
		return errOvertaken
	}
	if c.erasure == nil && len(fresh) == 0 {
		// An earlier attempt may have stopped between its write and its sweep.
		return l.sweep(ctx, id, old, old.newestStripes())
	}
	newest, err := c.absorb(old.inline, fresh)
	if err != nil {
		return err
	}
	next, err := l.place(ctx, id, &manifest{lastEntry: lastEntry, segments: old.segments}, newest, c)
	if err != nil {
		return err
	}
	item := store.Item{Key: l.manifestKey(id), Value: next.encode(), Version: lastEntry, Expires: l.generation.Retention().Expiry(id.Bucket)}
	if err := l.store.Put(ctx, item, store.IfVersion(old.lastEntry)); err != nil {
		return err
	}
	return l.sweep(ctx, id, next, cmp.Or(next.newestStripes(), mostStripes(old.segments)))
}

// absorb merges new deltas into the inline cells.
func (c combiner) absorb(inline page, deltas []*delta) (page, error) {
	// The hashes are copied, so that sorting does not chase pointers.
	type sortable struct {
		hash  uint64
		index int
	}
	fresh := make([]sortable, len(deltas))
	for i, d := range deltas {
		fresh[i] = sortable{d.hash, i}
	}
	keyOf := func(s sortable) string { return deltas[s.index].series.Key }
	slices.SortFunc(fresh, func(a, b sortable) int {
		if a.hash != b.hash {
			return cmp.Compare(a.hash, b.hash)
		}
		return cmp.Or(strings.Compare(keyOf(a), keyOf(b)), a.index-b.index)
	})
	stored := inline.cells
	cells := make([]cell, 0, len(stored)+len(fresh))
	var summaries []series.Summary
	for len(fresh) > 0 {
		next := cell{hash: fresh[0].hash, key: keyOf(fresh[0])}
		for summaries = summaries[:0]; len(fresh) > 0 && fresh[0].hash == next.hash && keyOf(fresh[0]) == next.key; fresh = fresh[1:] {
			summaries = append(summaries, deltas[fresh[0].index].summary)
		}
		start, _ := slices.BinarySearchFunc(stored, next, compareCells)
		end := start
		for end < len(stored) && stored[end].key == next.key {
			end++
		}
		var err error
		if cells, err = c.combine(append(cells, stored[:start]...), next.key, stored[start:end], summaries); err != nil {
			return page{}, err
		}
		stored = stored[end:]
	}
	return page{append(cells, stored...)}, nil
}

// place decides where the newest cells go, and writes the pages that this takes.
func (l Lane) place(ctx context.Context, id bucketID, m *manifest, newest page, c combiner) (*manifest, error) {
	keep, size := len(m.segments), newest.bytes()
	rewrite := c.whole || c.erasure != nil
	if (keep == 0 || !rewrite) && (c.whole || size <= inlineBytes) {
		var err error
		m.inline.cells, _, err = eraseCells(c.erasure, id.Family, newest.cells)
		return m, err
	}
	merged, mayBeLarge := size, false
	for i, newer := len(m.segments)-1, size; i >= 0; i-- {
		total := newer + m.segments[i].bytes
		due := newer >= mergeRatio*m.segments[i].bytes
		if due && total > largeMergeBytes {
			mayBeLarge = mayBeLarge || c.claimLargeMerge()
			due = mayBeLarge
		}
		if due || rewrite {
			keep = i
			merged = total
		}
		newer = total
	}
	// With no fewer stripes than those it replaces, the segment says where to sweep for them.
	stripes := max(min(1+merged/stripeBytes, maxStripes), mostStripes(m.segments[keep:]))
	w := l.segmentWriter(id, segment{lastEntry: m.lastEntry, nonce: nonce(), stripes: stripes}, merged)
	emit := func(cells []cell) error { return w.write(ctx, cells) }
	if c.whole {
		// The board was exact and no longer is: it all goes back into one sketch.
		emit = func(cells []cell) error {
			m.inline.cells = slices.Clone(cells)
			return nil
		}
	}
	err := l.mergeRuns(ctx, id, m.segments[keep:], newest, c, func(cells []cell) error {
		cells, _, err := eraseCells(c.erasure, id.Family, cells)
		return cmp.Or(err, emit(cells))
	})
	if err != nil {
		return nil, err
	}
	m.segments = slices.Clip(m.segments[:keep])
	if c.whole {
		return m, nil
	}
	err = w.flush(ctx)
	m.segments = append(m.segments, w.segment)
	return m, err
}

// sweep deletes the pages that the manifest's newest segment replaced, and those of writers that lost or crashed.
// A writer that has not lost yet has a later last entry, so its pages are out of reach.
func (l Lane) sweep(ctx context.Context, id bucketID, m *manifest, stripes int) error {
	var dead []store.Key
	for stripe := range stripes {
		for _, gap := range m.gaps(meta.Pages(l.manifestKey(id), stripe)) {
			for item, err := range store.Scan(ctx, l.store, gap) {
				if err != nil {
					return fmt.Errorf("list replaced pages: %w", err)
				}
				dead = append(dead, item.Key)
			}
		}
	}
	// A delete is billed as a write of the item, so the stripes take turns here too.
	slices.SortFunc(dead, func(a, b store.Key) int { return strings.Compare(a.Sort, b.Sort) })
	if err := eachPage(dead, func(key store.Key) error { return l.store.Delete(ctx, key) }); err != nil {
		return fmt.Errorf("delete replaced pages: %w", err)
	}
	return nil
}

// gaps are the ranges on either side of the newest segment. They skip the live ones, since even a keys-only read is billed by the items' size.
func (m *manifest) gaps(pages meta.Partition) (gaps []store.Range) {
	r := store.Range{Partition: pages.Name, KeysOnly: true}
	for i, live := range m.segments {
		r.To = live.name()
		if i == len(m.segments)-1 {
			gaps = append(gaps, r)
		}
		r.From = live.name() + "~"
	}
	r.To = fmt.Sprintf("%016x~", m.lastEntry)
	return append(gaps, r)
}

func (m *manifest) newestStripes() int { return mostStripes(m.segments[max(len(m.segments)-1, 0):]) }
