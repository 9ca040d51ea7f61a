package client

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	mathrand "math/rand/v2"
	"net/http"
	"time"

	"github.com/topk/topk/shared/internal/base/wait"
)

const (
	firstPause   = 100 * time.Millisecond
	longestPause = 10 * time.Second
)

// retry repeats an idempotent attempt with backoff, for up to RetryFor.
func (c *Client) retry(ctx context.Context, attempt func() error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	deadline := time.Now().Add(c.options.RetryFor)
	for backoff := firstPause; ; backoff = min(2*backoff, longestPause) {
		err := attempt()
		if err == nil {
			return nil
		}
		if err := c.pause(ctx, err, backoff, deadline); err != nil {
			return err
		}
	}
}

// pause returns nil when it is time to retry, or else the error to give up with.
func (c *Client) pause(ctx context.Context, cause error, backoff time.Duration, deadline time.Time) error {
	pause := backoff/2 + mathrand.N(backoff/2)
	if apiErr, ok := errors.AsType[*Error](cause); ok {
		pause = max(pause, apiErr.RetryAfter)
	}
	if ctx.Err() != nil || !worthRetrying(cause) || time.Until(deadline) < pause {
		return cause
	}
	if c.options.OnRetry != nil {
		c.options.OnRetry(cause, pause)
	}
	if err := wait.For(ctx, pause); err != nil {
		return fmt.Errorf("%w, after: %w", err, cause)
	}
	// Timers stop while a machine sleeps, but the server expires the key by the wall clock.
	if time.Now().Round(0).Sub(deadline) > requestTimeout {
		return cause
	}
	return nil
}

func worthRetrying(err error) bool {
	if apiErr, ok := errors.AsType[*Error](err); ok {
		return apiErr.Status == http.StatusTooManyRequests || apiErr.Status == http.StatusRequestTimeout ||
			apiErr.Status >= 500 && apiErr.Status != http.StatusNotImplemented
	}
	return !failedHandshake(err)
}

func failedHandshake(err error) bool {
	return errors.As(err, new(*tls.CertificateVerificationError)) || errors.Is(err, http.ErrSchemeMismatch)
}
