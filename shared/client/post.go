package client

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strconv"

	"github.com/topk/topk/shared/internal/base/gzipped"
)

const (
	idempotencyHeader = "Idempotency-Key"
	// A smaller body fits one packet as it is.
	gzipFrom = 1024
)

// Batch is one request's worth of events.
type Batch struct {
	// Body is JSON in any form that POST /api/v1/events takes, not compressed.
	Body []byte
	// Board is for the events that name none.
	Board string
	// Source offers each record to every board of that source, in place of Board.
	Source string
	// Backfill lifts the board's max_age. It needs the backfill scope.
	Backfill bool
	// IdempotencyKey is random if empty. Set it to repeat a batch safely in a later call.
	IdempotencyKey string
	// MaxErrors is how many rejected events the receipt lists: 100 if zero, 10,000 at most.
	MaxErrors int
}

// Post sends a batch, and retries it so that it counts once.
// Rejected events are in the receipt and are not an error, even when every event is rejected.
func (c *Client) Post(ctx context.Context, batch Batch) (Receipt, error) {
	req := batch.request()
	var receipt Receipt
	inDoubt := false
	err := c.retry(ctx, func() error {
		got, err := c.exchange(ctx, req)
		receipt, err = readReceipt(got.body, err)
		inDoubt = inDoubt || err != nil && mayHaveCounted(err)
		return err
	})
	switch {
	case err == nil:
		return receipt, nil
	case inDoubt:
		return Receipt{}, fmt.Errorf("%w (%w)", err, ErrInDoubt)
	}
	return Receipt{}, err
}

func mayHaveCounted(err error) bool {
	if apiErr, ok := errors.AsType[*Error](err); ok {
		return apiErr.Status >= 500
	}
	op, ok := errors.AsType[*net.OpError](err)
	neverConnected := ok && op.Op == "dial"
	return !neverConnected && !failedHandshake(err)
}

func readReceipt(body []byte, err error) (Receipt, error) {
	var receipt Receipt
	decoded := json.Unmarshal(body, &receipt) == nil
	if apiErr, ok := errors.AsType[*Error](err); ok && apiErr.Status == http.StatusBadRequest && decoded && receipt.Rejected > 0 {
		return receipt, nil
	}
	if err == nil && (!decoded || !bytes.Contains(body, []byte(`"accepted"`))) {
		err = &Error{Status: http.StatusOK, Message: foreignResponse(body).Error()}
	}
	return receipt, err
}

func (b Batch) request() request {
	r := request{method: http.MethodPost, route: "events", params: url.Values{}, header: http.Header{}, body: b.Body}
	set(r.params, "board", b.Board)
	set(r.params, "source", b.Source)
	if b.Backfill {
		r.params.Set("backfill", "true")
	}
	if b.MaxErrors > 0 {
		r.params.Set("max_errors", strconv.Itoa(b.MaxErrors))
	}
	r.header.Set(idempotencyHeader, cmp.Or(b.IdempotencyKey, rand.Text()))
	if len(b.Body) >= gzipFrom {
		// API Gateway passes a body of a JSON type to Lambda as text, which gzip does not survive.
		r.header.Set("Content-Type", "application/octet-stream")
		r.header.Set("Content-Encoding", "gzip")
		r.body = gzipped.Bytes(b.Body)
	}
	return r
}
