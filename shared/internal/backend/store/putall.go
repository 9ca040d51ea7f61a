package store

import (
	"context"
	"errors"

	"github.com/cespare/xxhash/v2"
	"golang.org/x/sync/errgroup"
)

// PutWorkers overlap the round trips of PutAll. At 8 ms each, they make more puts a second than a shard holds events.
const PutWorkers = 256

// Write is the arguments of one Put.
type Write struct {
	Item Item
	When Condition
}

// Batcher is a Store that has a quicker way to do PutAll.
type Batcher interface {
	PutAll(ctx context.Context, writes []Write) (applied []bool, err error)
}

// PutAll makes many puts, and reports whose conditions held. Those of one key apply in order.
// They are not one transaction: after an error, any may have applied.
func PutAll(ctx context.Context, s Store, writes []Write) (applied []bool, err error) {
	if b, ok := s.(Batcher); ok {
		return b.PutAll(ctx, writes)
	}
	var queues [PutWorkers][]int
	for i, w := range writes {
		worker := xxhash.Sum64String(w.Item.Partition) % PutWorkers
		queues[worker] = append(queues[worker], i)
	}
	applied = make([]bool, len(writes))
	workers, ctx := errgroup.WithContext(ctx)
	for _, queue := range queues {
		if len(queue) == 0 {
			continue
		}
		workers.Go(func() error {
			for _, i := range queue {
				err := s.Put(ctx, writes[i].Item, writes[i].When)
				if err != nil && !errors.Is(err, ErrConflict) {
					return err
				}
				applied[i] = err == nil
			}
			return nil
		})
	}
	return applied, workers.Wait()
}
