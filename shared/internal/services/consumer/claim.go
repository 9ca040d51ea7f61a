package consumer

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/topk/topk/shared/internal/backend/store"
	"github.com/topk/topk/shared/internal/base/frame"
	"github.com/topk/topk/shared/internal/model/erasure"
	"github.com/topk/topk/shared/internal/model/row"
	"github.com/topk/topk/shared/internal/storage/meta"
)

// ClaimWorkers overlap the store's round trips. At 8 ms each, they make more claims a second than a shard holds events.
const ClaimWorkers = 256

// claim voids each row of a dedupe board that does not own its event id.
// Claims are outside any generation, so all generations count the same row.
func (c *Consumer) claim(ctx context.Context, b *batch, erasures erasure.All) error {
	// Rows with one event id go to one worker, so that the earliest of a batch wins.
	var queues [ClaimWorkers][]*row.Row
	for _, rec := range b.records {
		if rec.plain {
			continue
		}
		for i := range rec.rows {
			if r := &rec.rows[i]; r.Dedupe > 0 && r.EventID != "" {
				worker := row.Lane(r.EventID, ClaimWorkers)
				queues[worker] = append(queues[worker], r)
			}
		}
	}
	workers, ctx := errgroup.WithContext(ctx)
	for _, queue := range queues {
		if len(queue) > 0 {
			workers.Go(func() error { return c.claimEach(ctx, queue, erasures) })
		}
	}
	return workers.Wait()
}

func (c *Consumer) claimEach(ctx context.Context, rows []*row.Row, erasures erasure.All) error {
	for _, r := range rows {
		owns, err := c.owns(ctx, r, erasures.ClaimsVoidBefore(r))
		if err != nil {
			return fmt.Errorf("claim event id %q of board %s: %w", r.EventID, r.Board, err)
		}
		if !owns {
			r.Void()
		}
	}
	return nil
}

// owns claims a row's event id for Dedupe seconds. It measures a claim's age by the row's own time received,
// so a delayed consumer gets the same result. Claims made before voidBefore, a whole second, are taken to have expired.
func (c *Consumer) owns(ctx context.Context, r *row.Row, voidBefore int64) (bool, error) {
	received := time.UnixMilli(r.Received)
	expired := received
	if voidBefore > 0 {
		expired = time.UnixMilli(max(r.Received, voidBefore+1000*r.Dedupe-1))
	}
	mine := store.Item{
		Key:     meta.Claim(r.Board, r.EventID).Key,
		Value:   meta.ClaimFormat.Seal(frame.AppendUints(r.Request[:], uint64(r.Position))),
		Expires: received.Add(time.Duration(r.Dedupe) * time.Second),
	}
	for {
		if err := c.Store.Put(ctx, mine, store.IfExpired(expired)); !errors.Is(err, store.ErrConflict) {
			return err == nil, err
		}
		// It is not found if it expired and was deleted just now.
		if held, err := c.Store.Get(ctx, mine.Key); !errors.Is(err, store.ErrNotFound) {
			return bytes.Equal(held.Value, mine.Value), err
		}
	}
}
