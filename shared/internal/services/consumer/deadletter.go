package consumer

import (
	"context"
	"fmt"
	"iter"
	"time"

	"github.com/topk/topk/shared/internal/backend/store"
	"github.com/topk/topk/shared/internal/backend/stream"
	"github.com/topk/topk/shared/internal/base/metrics"
	"github.com/topk/topk/shared/internal/model/erasure"
	"github.com/topk/topk/shared/internal/storage/meta"
)

// pieceBytes fits one stored item as base64. A larger record takes several.
const pieceBytes = 256 << 10

// DeadLetter is a record that could not be read. It is kept until it is discarded.
type DeadLetter struct {
	Shard    string    `json:"shard"`
	Sequence string    `json:"sequence"`
	Arrived  time.Time `json:"arrived"`
	Reason   string    `json:"reason"`
	Pieces   int       `json:"pieces"`
	Data     []byte    `json:"data"`
}

func (s DeadLetter) key(piece int) meta.Key {
	return meta.DeadLetters.At(fmt.Sprintf("%015d/%s/%s/%03d", s.Arrived.UnixMilli(), s.Shard, s.Sequence, piece))
}

func (c *Consumer) deadLetter(ctx context.Context, shard string, d stream.Delivery, reason error) error {
	s := DeadLetter{Shard: shard, Sequence: d.Sequence, Arrived: d.Arrived.UTC(), Reason: reason.Error(), Data: d.Data}
	if err := s.save(ctx, c.Store); err != nil {
		return err
	}
	c.Metrics.Record(metrics.DeadLetters, 1)
	return nil
}

// save keeps at least as many pieces as the record had, so that it overwrites them all.
func (s DeadLetter) save(ctx context.Context, st store.Store) error {
	data := s.Data
	s.Pieces = max(s.Pieces, len(data)/pieceBytes+1)
	for piece := range s.Pieces {
		s.Data = data[min(piece*pieceBytes, len(data)):min((piece+1)*pieceBytes, len(data))]
		if err := meta.Put(ctx, st, s.key(piece).Item(s), store.Always()); err != nil {
			return err
		}
	}
	return nil
}

// EraseDeadLetters erases the rows of those that can be read. It discards any other that mentions an erased id.
func EraseDeadLetters(ctx context.Context, st store.Store, e *erasure.Erasure) error {
	for letter, err := range DeadLetters(ctx, st) {
		if err != nil {
			return err
		}
		var changed bool
		letter.Data, changed = e.Record(letter.Data)
		switch {
		case changed && letter.Data == nil:
			err = letter.Discard(ctx, st)
		case changed:
			err = letter.save(ctx, st)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// DeadLetters yields the dead letters, whole and oldest first. An error is the last thing it yields.
func DeadLetters(ctx context.Context, st store.Store) iter.Seq2[DeadLetter, error] {
	return func(yield func(DeadLetter, error) bool) {
		var data []byte
		for stored, err := range meta.Scan[DeadLetter](ctx, st, meta.DeadLetters, "") {
			if err != nil {
				yield(DeadLetter{}, err)
				return
			}
			s, key := stored.Value, stored.Item.Key
			if key == s.key(0).Key {
				data = nil
			}
			data = append(data, s.Data...)
			s.Data = data
			if key == s.key(s.Pieces-1).Key && !yield(s, nil) {
				return
			}
		}
	}
}

// Discard deletes the record. The last piece goes first, so that half a record is never listed.
func (s DeadLetter) Discard(ctx context.Context, st store.Store) error {
	for piece := s.Pieces - 1; piece >= 0; piece-- {
		if err := st.Delete(ctx, s.key(piece).Key); err != nil {
			return fmt.Errorf("discard %s: %w", s.key(piece), err)
		}
	}
	return nil
}
