package counts

import (
	"cmp"
	"context"
	"hash/maphash"
	"math"
	"slices"

	"github.com/topk/topk/shared/internal/base/memory"
	"github.com/topk/topk/shared/internal/model/series"
	"github.com/topk/topk/shared/internal/model/window"
)

const (
	// batchBuckets is how many buckets a scan holds in memory at once.
	batchBuckets = 160
	// maxRereads bounds the retries of a read whose pages a compaction deletes.
	maxRereads = 5
)

// Snapshot is a lane up to one log entry. A bucket that was compacted since may include later entries too,
// but none twice. It is safe for concurrent use.
type Snapshot struct {
	Cursor Cursor
	End    Position
	// TailBytes is the memory that the log past the cursor takes.
	TailBytes int
	// FirstHighWater is that of the first entry past the cursor, if there is one.
	FirstHighWater int64

	extents  map[string]window.Extent
	versions map[string]Version
	lane     *follower
	tail     *tail
	// only is nil, or the sorted ids that a scan is for.
	only []string
}

// Version changes whenever a board's counts in a lane may have, and not when only other boards' do.
type Version struct {
	// No later entry added to the board, up to the cursor and past it.
	compacted, logged uint64
}

func (s *Snapshot) Version(board string) Version {
	v := s.versions[board]
	v.compacted = max(v.compacted, s.tail.followed)
	return v
}

// Only is a snapshot whose scans may lump all other items together. That spares them most of an exact board's pages.
func (s *Snapshot) Only(ids []string) *Snapshot {
	narrowed := *s
	narrowed.only = append([]string{}, ids...)
	slices.Sort(narrowed.only)
	narrowed.only = slices.Compact(narrowed.only)
	return &narrowed
}

// Extent is where in time a board's events lie in this lane.
func (s *Snapshot) Extent(board string) window.Extent { return s.extents[board] }

// Extents has the Extent of every board. The caller must not change it.
func (s *Snapshot) Extents() map[string]window.Extent { return s.extents }

// Trimming reports whether consumers have had to trim a board's batches since the cursor.
func (s *Snapshot) Trimming(board string) bool {
	for kind := range series.Kinds {
		of := series.Series{Family: series.Family{Board: board, Kind: kind}}
		if kind.Watched() && slices.ContainsFunc(s.deltas(of), func(d *delta) bool { return !d.summary.Exact() }) {
			return true
		}
	}
	return false
}

func (s *Snapshot) deltas(of series.Series) []*delta {
	s.tail.mu.RLock()
	defer s.tail.mu.RUnlock()
	deltas := s.tail.deltas[of]
	for len(deltas) > 0 && deltas[len(deltas)-1].entry > s.End.Entry {
		deltas = deltas[:len(deltas)-1]
	}
	return deltas
}

// AddedSince is what the entries after a number add to a series, at any time. It fails if many of them have been compacted.
func (s *Snapshot) AddedSince(ctx context.Context, of series.Series, entry uint64) (added []series.Summary, err error) {
	deltas := s.deltas(of)
	if entry < s.Version(of.Board).compacted {
		compacted, complete, err := s.lane.entriesBetween(ctx, entry, s.Cursor.Entry, MaxCompactBytes)
		if err != nil || !complete {
			return nil, cmp.Or(err, ErrBehind)
		}
		// The tail's own slice must not be written to.
		deltas = slices.Clip(deltas)
		for _, e := range compacted {
			deltas = append(deltas, e.deltas...)
		}
	}
	for _, d := range deltas {
		if d.entry > entry && d.series == of {
			added = append(added, d.summary)
		}
	}
	return added, nil
}

// eachDelta visits the log's additions to the buckets, with the index of the bucket that each adds to.
func (s *Snapshot) eachDelta(of series.Series, buckets []window.Bucket, visit func(int, *delta)) {
	deltas := s.deltas(of)
	if len(deltas) == 0 {
		return
	}
	indexes := make(map[window.Bucket]int, len(buckets))
	for i, b := range buckets {
		indexes[b] = i
	}
	for _, d := range deltas {
		for id := range d.buckets {
			if i, ok := indexes[id.Bucket]; ok {
				visit(i, d)
				break
			}
		}
	}
}

var seed = maphash.MakeSeed()

// Signature changes whenever the buckets' counts may have. It does no I/O, and is valid only within the process.
func (s *Snapshot) Signature(of series.Series, buckets []window.Bucket) uint64 {
	var h maphash.Hash
	h.SetSeed(seed)
	maphash.WriteComparable(&h, s.Version(of.Board).compacted)
	for _, b := range buckets {
		if s.mayBeStored(of, b) {
			maphash.WriteComparable(&h, b)
		}
	}
	s.eachDelta(of, buckets, func(_ int, d *delta) {
		maphash.WriteComparable(&h, d.entry)
		maphash.WriteComparable(&h, d.home)
		maphash.WriteComparable(&h, d.skips)
	})
	return h.Sum64()
}

// mayBeStored avoids a read of each new bucket. Outside the cursor's extent, the log holds everything.
func (s *Snapshot) mayBeStored(of series.Series, b window.Bucket) bool {
	return s.Cursor.Extents[of.Board].Overlaps(b)
}

// Visitor receives a batch of buckets and, for each, the summaries that add up to its counts. It must not change them.
type Visitor = func(buckets []window.Bucket, summaries [][]series.Summary) error

// Scan reads a series in some buckets, a batch at a time. The buckets must not overlap.
// The last may run past end, as in a cover of an open span. Its events from end on are then left out.
func (s *Snapshot) Scan(ctx context.Context, of series.Series, buckets []window.Bucket, end int64, visit Visitor) error {
	for batch := range slices.Chunk(buckets, memory.Shrink(batchBuckets, 1)) {
		summaries, err := s.read(ctx, of, batch, end)
		if err != nil {
			return err
		}
		if err := visit(batch, summaries); err != nil {
			return err
		}
	}
	return nil
}

func (s *Snapshot) read(ctx context.Context, of series.Series, buckets []window.Bucket, end int64) ([][]series.Summary, error) {
	stored, err := s.stored(ctx, of, buckets)
	if err != nil {
		return nil, err
	}
	s.eachDelta(of, buckets, func(i int, d *delta) {
		if d.entry > stored[i].lastEntry {
			stored[i].summaries = append(stored[i].summaries, d.summary)
		}
	})
	summaries := make([][]series.Summary, len(buckets))
	for i, b := range buckets {
		summaries[i] = stored[i].summaries
		if stored[i].lastEntry > s.End.Entry && b.End() > end && b.Tier != window.AllTime {
			// The bucket was compacted after the snapshot, so it may now hold events from past the end.
			if summaries[i], err = s.readPrefix(ctx, of, b, end); err != nil {
				return nil, err
			}
		}
	}
	return summaries, nil
}

// readPrefix reads the part of a bucket before end from finer buckets.
func (s *Snapshot) readPrefix(ctx context.Context, of series.Series, b window.Bucket, end int64) ([]series.Summary, error) {
	finer, _ := window.Cover(window.Span{From: b.Start, To: end}, s.Extent(of.Board), math.MaxInt) // It fails only past the limit.
	summaries, err := s.read(ctx, of, finer, math.MaxInt64)
	return slices.Concat(summaries...), err
}
