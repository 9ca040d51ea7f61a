package consumer

import (
	"bytes"
	"context"
	"fmt"
	"time"

	"github.com/topk/topk/shared/internal/backend/store"
	"github.com/topk/topk/shared/internal/base/frame"
	"github.com/topk/topk/shared/internal/model/erasure"
	"github.com/topk/topk/shared/internal/model/row"
	"github.com/topk/topk/shared/internal/storage/meta"
)

// claim voids each row of a dedupe board that does not own its event id. The earliest row of a batch wins.
// Claims are outside any generation, so all generations count the same row.
func (c *Consumer) claim(ctx context.Context, b *batch, erasures erasure.All) (err error) {
	var rows []*row.Row
	for _, rec := range b.records {
		if rec.plain {
			continue
		}
		for i := range rec.rows {
			if r := &rec.rows[i]; r.Dedupe > 0 && r.EventID != "" {
				rows = append(rows, r)
			}
		}
	}
	for len(rows) > 0 {
		if rows, err = c.tryClaims(ctx, rows, erasures); err != nil {
			return fmt.Errorf("claim event ids: %w", err)
		}
	}
	return nil
}

// tryClaims returns the rows that lost to a claim which then expired and was deleted.
func (c *Consumer) tryClaims(ctx context.Context, rows []*row.Row, erasures erasure.All) (again []*row.Row, err error) {
	claims := make([]store.Write, len(rows))
	for i, r := range rows {
		claims[i] = claimOf(r, erasures.ClaimsVoidBefore(r))
	}
	won, err := store.PutAll(ctx, c.Store, claims)
	if err != nil {
		return nil, err
	}
	var lost []store.Key
	for i := range claims {
		if !won[i] {
			lost = append(lost, claims[i].Item.Key)
		}
	}
	if len(lost) == 0 {
		return nil, nil
	}
	// A claim may be the row's own, from an earlier delivery.
	held, err := c.Store.GetMany(ctx, lost)
	if err != nil {
		return nil, err
	}
	for i, r := range rows {
		switch other, found := held[claims[i].Item.Key]; {
		case won[i]:
		case !found:
			again = append(again, r)
		case !bytes.Equal(other.Value, claims[i].Item.Value):
			r.Void()
		}
	}
	return again, nil
}

// claimOf takes a row's event id for Dedupe seconds. It measures a claim's age by the row's own time received,
// so a delayed consumer gets the same result. Claims made before voidBefore, a whole second, are taken to have expired.
func claimOf(r *row.Row, voidBefore int64) store.Write {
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
	return store.Write{Item: mine, When: store.IfExpired(expired)}
}
