// Package ingest takes a post of events and puts its rows on the stream.
package ingest

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"math"
	"time"

	"github.com/topk/topk/shared/client"
	"github.com/topk/topk/shared/internal/backend/store"
	"github.com/topk/topk/shared/internal/backend/stream"
	"github.com/topk/topk/shared/internal/base/admission"
	"github.com/topk/topk/shared/internal/base/fault"
	"github.com/topk/topk/shared/internal/base/memo"
	"github.com/topk/topk/shared/internal/base/metrics"
	"github.com/topk/topk/shared/internal/base/wait"
	"github.com/topk/topk/shared/internal/model/event"
	"github.com/topk/topk/shared/internal/storage/meta"
	"github.com/topk/topk/shared/settings"
)

const (
	// timeLimit ends a request before API Gateway's 30 seconds do, so that the sender gets a 503 that says what to do.
	timeLimit = 25 * time.Second
	// responseTime is kept back from the caller's own deadline for the same reason.
	responseTime = 500 * time.Millisecond
)

// Reporter receives the outcomes of requests, for the status and for lag detection.
// It is called concurrently, and cannot fail a request.
type Reporter interface {
	// Wrote gives the positions of records that are now on the stream, even if their request later fails.
	Wrote(ctx context.Context, written []stream.Result)
	// WriteFailed means that a write to the stream failed.
	WriteFailed(ctx context.Context)
	// Rejected counts a request's bad events.
	Rejected(ctx context.Context, causes map[event.Cause]uint64)
	// RequestFailed counts a request that failed as a whole.
	RequestFailed(ctx context.Context, cause event.Cause)
}

// Config is what a Service needs.
type Config struct {
	Boards settings.Boards
	// Packing is called for each request.
	Packing  func(ctx context.Context) (Packing, error)
	Store    store.Store
	Stream   stream.Writer
	Reporter Reporter
	Metrics  metrics.Recorder
	Now      func() time.Time
	// Backpressure may be nil. It is called before each request is written, and delays it while the consumer is behind.
	Backpressure func(ctx context.Context)
	// Sleep may be nil, for real sleep.
	Sleep func(ctx context.Context, d time.Duration) error
}

// Service accepts events. It is safe for concurrent use.
type Service struct {
	config Config
	parser *event.Parser
	// parsing bounds the bodies that are being parsed, which take several times their inflated size.
	parsing *admission.Gate
	// actorKey is nil if no board counts actors.
	actorKey *memo.Cache[struct{}, []byte]
}

// New does no I/O.
func New(config Config) *Service {
	if config.Sleep == nil {
		config.Sleep = wait.For
	}
	s := &Service{config: config, parser: event.NewParser(config.Boards), parsing: admission.NewGate(16<<20, 2, MaxInflatedBytes)}
	for _, board := range config.Boards {
		if board.Count == settings.CountActors {
			s.actorKey = memo.New[struct{}, []byte](math.MaxInt64, config.Now)
		}
	}
	return s
}

// Successor is a service for other boards. The two share the limit on memory, the stream and the reporter.
func (s *Service) Successor(boards settings.Boards, packing func(context.Context) (Packing, error)) *Service {
	config := s.config
	config.Boards = boards
	config.Packing = packing
	next := New(config)
	next.parsing = s.parsing
	return next
}

// Accept returns a nil error only once every valid event is durable.
// Its errors are *fault.Error, and come with a receipt when every event was rejected.
func (s *Service) Accept(ctx context.Context, req Request) (client.Receipt, error) {
	deadline := deadlineOf(ctx)
	ctx, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	body, ticket, err := s.inflate(ctx, req.Body)
	defer ticket.Release()
	if err != nil {
		return client.Receipt{}, err
	}
	req.Body = body
	if s.config.Backpressure != nil {
		s.config.Backpressure(ctx)
	}
	b, err := s.prepare(ctx, &req)
	if err != nil {
		return client.Receipt{}, err
	}
	if ctx.Err() != nil {
		return client.Receipt{}, fault.New(fault.Unavailable, "unavailable", "the request ended before it was written, and nothing was counted; repeat it").Because(ctx.Err())
	}
	// From here a client's disconnect is ignored. A write that it cancelled would look like an outage of the stream.
	ctx, cancel = context.WithDeadline(context.WithoutCancel(ctx), deadline)
	defer cancel()
	if err := s.writeBatch(ctx, &req, b); err != nil {
		if req.idempotent() {
			s.markUnfinished(ctx, b.stamp.Received)
		}
		s.config.Reporter.WriteFailed(ctx)
		return client.Receipt{}, req.unwritten(err)
	}
	return s.receipt(ctx, b.Result)
}

// RequestFailed records a request that got an error and no receipt, for the status. Board is the one that it named, if any.
func (s *Service) RequestFailed(ctx context.Context, board, code string) {
	board = cmp.Or(board, settings.DefaultBoard)
	if _, declared := s.config.Boards[board]; !declared {
		board = ""
	}
	s.config.Reporter.RequestFailed(ctx, event.Cause{Board: board, Code: code})
}

func deadlineOf(ctx context.Context) time.Time {
	limit := timeLimit
	if deadline, ok := ctx.Deadline(); ok {
		left := time.Until(deadline)
		limit = min(limit, max(left-responseTime, left/2))
	}
	return time.Now().Add(limit)
}

// prepare validates the body before it spends or stores anything, so that a rejected request leaves its idempotency key unused.
func (s *Service) prepare(ctx context.Context, req *Request) (batch, error) {
	packing, err := s.config.Packing(ctx)
	if err != nil {
		return batch{}, storeDown(fmt.Errorf("read how to pack records: %w", err))
	}
	fresh := stamp{Received: s.config.Now().UnixMilli(), Packing: packing}
	_, _ = rand.Read(fresh.Request[:]) // It never fails.
	if fresh.actorKey, err = s.loadActorKey(ctx); err != nil {
		return batch{}, storeDown(err)
	}
	b, err := s.pack(req, fresh)
	if err == nil && b.Accepted > 0 {
		err = req.Caller.Spend(ctx, b.Rows)
	}
	if err != nil || !req.idempotent() {
		return b, err
	}
	return s.firstAttempt(ctx, req, b)
}

func (s *Service) loadActorKey(ctx context.Context) ([]byte, error) {
	if s.actorKey == nil {
		return nil, nil
	}
	return s.actorKey.Get(ctx, struct{}{}, func(ctx context.Context, _ memo.Result[[]byte]) ([]byte, error) {
		return meta.EnsureActorKey(ctx, s.config.Store)
	}).OrLast()
}

// ReceiptOf is what the sender is told of a result.
func ReceiptOf(v event.Result) client.Receipt {
	receipt := client.Receipt{Accepted: v.Accepted, Rejected: v.Rejected, Skipped: v.Skipped, Boards: v.Boards, Errors: make([]client.EventError, len(v.Listed))}
	for i, rejection := range v.Listed {
		receipt.Errors[i] = client.EventError(rejection)
	}
	return receipt
}

func (s *Service) receipt(ctx context.Context, v event.Result) (client.Receipt, error) {
	receipt := ReceiptOf(v)
	s.config.Metrics.Record(metrics.EventsAccepted, float64(v.Accepted))
	if len(v.Causes) == 0 {
		return receipt, nil
	}
	s.config.Metrics.Record(metrics.EventsRejected, float64(v.Rejected))
	s.config.Reporter.Rejected(ctx, v.Causes)
	switch first := v.Listed[0]; {
	case v.Accepted+v.Skipped > 0:
		return receipt, nil
	case v.Causes[event.Cause{Code: event.CodeForbiddenBoard}] == uint64(v.Rejected):
		return receipt, fault.New(fault.Forbidden, first.Code, "%s", first.Message)
	default:
		return receipt, fault.New(fault.Invalid, "all_rejected", "every event was rejected; the first because %s", first.Message)
	}
}

func storeDown(cause error) error {
	return fault.New(fault.Unavailable, "store_unavailable", "the store did not answer, and this attempt counted nothing; repeat the request").Because(cause)
}
