// Package athena is the archive's Engine on AWS.
package athena

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/athena"
	"github.com/aws/aws-sdk-go-v2/service/athena/types"

	"github.com/topk/topk/shared/internal/backend/store"
	"github.com/topk/topk/shared/internal/base/wait"
	"github.com/topk/topk/shared/internal/history/archive"
)

const (
	maxQueryBytes = 262144
	firstPoll     = 50 * time.Millisecond
	slowestPoll   = 2 * time.Second
	// stopTime is reserved before a deadline for cancelling the query.
	stopTime = 5 * time.Second
	attempts = 3
)

// Engine runs queries in one workgroup and database.
type Engine struct {
	client              *athena.Client
	workGroup, database string
	files               archive.Files
}

// New does no I/O. Files is the bucket that the database's tables lie in.
func New(config aws.Config, workGroup, database string, files archive.Files) *Engine {
	return &Engine{client: athena.NewFromConfig(config), workGroup: workGroup, database: database, files: files}
}

// Access is the archive that the engine queries.
func (e *Engine) Access(st store.Store) archive.Access {
	access := archive.NewAccess(st, e.files, e, nil)
	access.Delivered = true
	return access
}

// Query runs a SELECT and visits its rows, in which null is empty.
// When the context ends, the query is cancelled too, so that it stops costing.
func (e *Engine) Query(ctx context.Context, sql string, visit func(cells []string) error) error {
	id, err := e.execute(ctx, sql)
	if err != nil {
		return err
	}
	pages := athena.NewGetQueryResultsPaginator(e.client, &athena.GetQueryResultsInput{QueryExecutionId: id})
	var cells []string
	for header := true; pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return fmt.Errorf("read the results of Athena query %s: %w", *id, err)
		}
		for _, result := range page.ResultSet.Rows {
			if header {
				header = false
				continue
			}
			cells = cells[:0]
			for _, datum := range result.Data {
				cells = append(cells, aws.ToString(datum.VarCharValue))
			}
			if err := visit(cells); err != nil {
				return fmt.Errorf("results of Athena query %s: %w", *id, err)
			}
		}
	}
	return nil
}

// errRetryable marks a failure that Athena reports as transient.
var errRetryable = errors.New("it may succeed if it is run again")

// executeAll runs statements in order, until one fails.
func (e *Engine) executeAll(ctx context.Context, statements ...string) error {
	for _, sql := range statements {
		if _, err := e.execute(ctx, sql); err != nil {
			return err
		}
	}
	return nil
}

func (e *Engine) execute(ctx context.Context, sql string) (id *string, err error) {
	if len(sql) > maxQueryBytes {
		return nil, fmt.Errorf("the query takes %d bytes, over Athena's limit of %d; name fewer items", len(sql), maxQueryBytes)
	}
	if deadline, ok := ctx.Deadline(); ok && time.Until(deadline) > 2*stopTime {
		// A Lambda is frozen at its deadline, and could not cancel after it.
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadline(ctx, deadline.Add(-stopTime))
		defer cancel()
	}
	for range attempts {
		if id, err = e.start(ctx, sql); err != nil {
			return nil, err
		}
		if err = e.wait(ctx, id); !errors.Is(err, errRetryable) {
			break
		}
	}
	return id, err
}

func (e *Engine) start(ctx context.Context, sql string) (*string, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	// An interrupted start could leave a query running whose id nobody has. The SDK's token makes its retries safe.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 30*time.Second)
	defer cancel()
	started, err := e.client.StartQueryExecution(ctx, &athena.StartQueryExecutionInput{
		QueryString: &sql, WorkGroup: &e.workGroup, QueryExecutionContext: &types.QueryExecutionContext{Database: &e.database},
	})
	if err != nil {
		return nil, fmt.Errorf("start an Athena query in workgroup %s: %w", e.workGroup, err)
	}
	return started.QueryExecutionId, nil
}

func (e *Engine) wait(ctx context.Context, id *string) error {
	for pause := firstPoll; ; pause = min(2*pause, slowestPoll) {
		if err := wait.For(ctx, pause); err != nil {
			return e.abandon(ctx, id, err)
		}
		response, err := e.client.GetQueryExecution(ctx, &athena.GetQueryExecutionInput{QueryExecutionId: id})
		if err != nil {
			return e.abandon(ctx, id, err)
		}
		status := response.QueryExecution.Status
		switch status.State {
		case types.QueryExecutionStateSucceeded:
			return nil
		case types.QueryExecutionStateFailed, types.QueryExecutionStateCancelled:
			return failure(*id, status)
		}
	}
}

func (e *Engine) abandon(ctx context.Context, id *string, cause error) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), stopTime)
	defer cancel()
	if _, err := e.client.StopQueryExecution(ctx, &athena.StopQueryExecutionInput{QueryExecutionId: id}); err != nil {
		return fmt.Errorf("wait for Athena query %s: %w; it may still be running, because it could not be cancelled: %w", *id, cause, err)
	}
	return fmt.Errorf("wait for Athena query %s, now cancelled: %w", *id, cause)
}

func failure(id string, status *types.QueryExecutionStatus) error {
	reason := aws.ToString(status.StateChangeReason)
	err := fmt.Errorf("the Athena query %s ended as %s: %s", id, status.State, reason)
	switch {
	case status.AthenaError != nil && status.AthenaError.Retryable:
		return fmt.Errorf("%w; %w", err, errRetryable)
	case strings.Contains(strings.ToLower(reason), "bytes scanned limit"):
		return fmt.Errorf("%w; ask about a shorter span, or raise aws.archive.scan_limit_gb", err)
	}
	return err
}
