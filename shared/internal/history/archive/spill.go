package archive

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/maphash"
	"io"
	"math"
	"os"

	"github.com/topk/topk/shared/internal/base/frame"
	"github.com/topk/topk/shared/internal/model/row"
	"github.com/topk/topk/shared/sketch"
)

const (
	spillParts = 32
	// entryBytes is what a map spends on an entry, besides its key and value.
	entryBytes = 80
	// maxSpillDepth ends the splitting of a part that is large because of a single key.
	maxSpillDepth = 4
)

// combiner says how a table's values are joined and stored.
type combiner[V any] interface {
	// join may keep `into` but not `more`. It also returns the bytes of memory that the value gained.
	join(into, more V) (V, int)
	encode(b []byte, v V) []byte
	decode(b []byte) V
}

// table joins values by key in bounded memory. Past its budget it moves its entries to temporary files,
// split by the key's hash, and later joins each file by itself.
type table[V any] struct {
	combiner combiner[V]
	budget   int
	depth    int

	index  map[string]int
	values []V
	bytes  int

	seed  maphash.Seed
	parts []*os.File
}

func newTable[V any](c combiner[V], budget int) *table[V] {
	return &table[V]{combiner: c, budget: budget, index: map[string]int{}, seed: maphash.MakeSeed()}
}

func (t *table[V]) add(key []byte, v V) error {
	i, ok := t.index[string(key)]
	if !ok {
		i = len(t.values)
		t.index[string(key)] = i
		t.values = append(t.values, *new(V))
		t.bytes += len(key) + entryBytes
	}
	var gained int
	t.values[i], gained = t.combiner.join(t.values[i], v)
	t.bytes += gained
	if t.bytes > t.budget && t.depth < maxSpillDepth {
		return t.spill()
	}
	return nil
}

func (t *table[V]) spill() error {
	for len(t.parts) < spillParts {
		part, err := os.CreateTemp("", "topk-scan-*")
		if err != nil {
			return spillError(err)
		}
		// Where the system allows it, the space then comes back even if the process is killed.
		_ = os.Remove(part.Name())
		t.parts = append(t.parts, part)
	}
	var writers [spillParts]*bufio.Writer
	for i, part := range t.parts {
		writers[i] = bufio.NewWriterSize(part, 64<<10)
	}
	var entry []byte
	for key, i := range t.index {
		entry = append(append(entry[:0], make([]byte, 8)...), key...)
		entry = t.combiner.encode(entry, t.values[i])
		binary.LittleEndian.PutUint32(entry, uint32(len(key)))
		binary.LittleEndian.PutUint32(entry[4:], uint32(len(entry)-8))
		_, _ = writers[maphash.String(t.seed, key)%spillParts].Write(entry) // Flush reports the first error.
	}
	clear(t.index)
	clear(t.values)
	t.values = t.values[:0]
	t.bytes = 0
	for _, w := range writers {
		if err := w.Flush(); err != nil {
			return spillError(err)
		}
	}
	return nil
}

func spillError(err error) error {
	return fmt.Errorf("use temporary files for a large scan (TMPDIR chooses the disk): %w", err)
}

// drain visits each key once, in no order, and leaves the table empty.
func (t *table[V]) drain(visit func(key string, v V) error) error {
	defer t.close()
	if t.parts == nil {
		for key, i := range t.index {
			if err := visit(key, t.values[i]); err != nil {
				return err
			}
		}
		return nil
	}
	if err := t.spill(); err != nil {
		return err
	}
	t.index, t.values = nil, nil
	inner := newTable(t.combiner, t.budget)
	inner.depth = t.depth + 1
	defer inner.close()
	for _, part := range t.parts {
		if err := inner.load(part); err != nil {
			return err
		}
		if err := inner.drain(visit); err != nil {
			return err
		}
	}
	return nil
}

func (t *table[V]) load(part *os.File) error {
	in := bufio.NewReaderSize(io.NewSectionReader(part, 0, math.MaxInt64), 64<<10)
	var head [8]byte
	var entry []byte
	for {
		_, err := io.ReadFull(in, head[:])
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return spillError(err)
		}
		keyLength, length := binary.LittleEndian.Uint32(head[:]), binary.LittleEndian.Uint32(head[4:])
		entry = append(entry[:0], make([]byte, length)...)
		if _, err := io.ReadFull(in, entry); err != nil {
			return spillError(err)
		}
		if err := t.add(entry[:keyLength], t.combiner.decode(entry[keyLength:])); err != nil {
			return err
		}
	}
}

// close empties the table and removes its files.
func (t *table[V]) close() {
	for _, part := range t.parts {
		discard(part)
	}
	if t.index == nil {
		t.index = map[string]int{}
	}
	clear(t.index)
	t.parts = nil
	t.values = t.values[:0]
	t.bytes = 0
}

// tally is what some rows add up to.
type tally struct{ weight, returned, actors uint64 }

func tallyOf(r *row.Row) tally { return tally{weight: r.Weight, returned: r.Returned} }

func (t tally) plus(more tally) tally {
	return tally{sketch.Sum(t.weight, more.weight), sketch.Sum(t.returned, more.returned), t.actors + more.actors}
}

// sums adds tallies.
type sums struct{}

func (sums) join(into, more tally) (tally, int) { return into.plus(more), 0 }

func (sums) encode(b []byte, t tally) []byte {
	return frame.AppendUints(b, t.weight, t.returned, t.actors)
}

func (sums) decode(b []byte) tally {
	f := frame.Read(b)
	return tally{f.Uint(), f.Uint(), f.Uint()}
}

// records joins rows in their form on the stream.
type records struct{}

func (records) join(into, more []byte) ([]byte, int) { return append(into, more...), 2 * len(more) }
func (records) encode(b, v []byte) []byte            { return append(b, v...) }
func (records) decode(b []byte) []byte               { return b }
