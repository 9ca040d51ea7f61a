package counts

import (
	"maps"
	"math"
	"slices"

	"github.com/topk/topk/shared/internal/backend/stream"
	"github.com/topk/topk/shared/internal/base/frame"
	"github.com/topk/topk/shared/internal/model/row"
	"github.com/topk/topk/shared/internal/model/series"
	"github.com/topk/topk/shared/internal/storage/meta"
)

// Position is the state of a log after an entry. Each entry carries all of it, so a consumer resumes from the last one.
type Position struct {
	// Entry numbers start at 1 and have no holes.
	Entry uint64 `json:"entry"`
	// HighWater is the latest time received of any record so far, in epoch milliseconds. A duplicate has the same
	// time as its original, so the search for one can stop at an entry with an earlier high-water mark, whatever the clocks do.
	HighWater   int64       `json:"horizon"`
	Checkpoints Checkpoints `json:"checkpoints"`
}

// Checkpoints say how far each shard has been counted in a lane.
type Checkpoints map[string]Checkpoint

// Checkpoint is the last record counted, and the latest arrival so far in epoch milliseconds.
type Checkpoint struct {
	Sequence string `json:"sequence"`
	Arrived  int64  `json:"arrived"`
}

// Covers reports whether a record was counted. A recreated stream may reuse low sequence numbers, but not old times.
func (c Checkpoint) Covers(sequence string, arrived int64) bool {
	return c.Sequence != "" && arrived <= c.Arrived && stream.CompareSequences(sequence, c.Sequence) <= 0
}

// Entry is one shard's batch, as far as it falls in one lane.
// Counts and checkpoint are one atomic write, so a retry adds nothing.
type Entry struct {
	Position
	Records []row.ID
	Parts   []Part
}

// Encode leaves out the entry's number, which is its key.
func (e *Entry) Encode() []byte {
	b := frame.AppendUints(nil, uint64(e.HighWater), uint64(len(e.Checkpoints)))
	for _, shard := range slices.Sorted(maps.Keys(e.Checkpoints)) {
		c := e.Checkpoints[shard]
		b = frame.AppendText(b, shard)
		b = frame.AppendText(b, c.Sequence)
		b = frame.AppendUints(b, uint64(c.Arrived))
	}
	b = frame.AppendUints(b, uint64(len(e.Records)))
	for _, id := range e.Records {
		b = frame.AppendUints(append(b, id.Request[:]...), uint64(id.Position))
	}
	b = frame.AppendUints(b, uint64(len(e.Parts)))
	format := e.format()
	var raw []byte
	for _, p := range e.Parts {
		raw = p.Summary.AppendRaw(raw[:0])
		b = p.append(b, raw, format.Version)
	}
	return format.Seal(b)
}

// format is the earliest that can hold the entry, so that functions of the release before can read it during a deploy.
// Version 1 has no tag for a part's kind of series: a part with a key is a group's. Version 2 has no combinations, returns or actors.
func (e *Entry) format() frame.Format {
	format := meta.EntryFormat
	format.Version = 1
	for _, p := range e.Parts {
		switch s := p.Series; {
		case s.Combination != "" || s.Measure > series.Events:
			return meta.EntryFormat
		case s != series.ItemsOf(s.Board, s.Key):
			format.Version = 2
		}
	}
	return format
}

// Detail says how much of an entry to decode.
type Detail bool

// Consumers need only to know what was counted; the counts themselves cost most of the decoding.
const (
	WithoutParts Detail = false
	WithParts    Detail = true
)

// DecodeEntry is the inverse of Encode.
func DecodeEntry(data []byte, detail Detail) (*Entry, error) {
	body, version, err := meta.EntryFormat.Open(data)
	if err != nil {
		return nil, err
	}
	f := frame.Read(body)
	e := &Entry{Position: Position{HighWater: int64(f.Uint()), Checkpoints: Checkpoints{}}}
	for n := f.Count(); n > 0 && !f.Failed(); n-- {
		shard := f.Text()
		e.Checkpoints[shard] = Checkpoint{Sequence: f.Text(), Arrived: int64(f.Uint())}
	}
	for n := f.Count(); n > 0 && !f.Failed(); n-- {
		var id row.ID
		copy(id.Request[:], f.Take(len(id.Request)))
		id.Position = uint32(f.UpTo(math.MaxInt32))
		e.Records = append(e.Records, id)
	}
	if detail == WithoutParts && !f.Failed() {
		return e, nil
	}
	n := f.Count()
	e.Parts = slices.Grow(e.Parts, min(n, len(body)/leastPartBytes))
	for ; n > 0 && !f.Failed(); n-- {
		e.Parts = append(e.Parts, decodePart(f, version))
	}
	return e, f.Close()
}

// MemoryBytes is about how much memory the decoded counts hold.
func (e *Entry) MemoryBytes() int {
	n := 256
	for _, p := range e.Parts {
		n += p.memoryBytes()
	}
	return n
}
