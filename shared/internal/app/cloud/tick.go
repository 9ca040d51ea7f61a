package cloud

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/aws/aws-lambda-go/events"
	"github.com/aws/aws-lambda-go/lambda"
	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"

	"github.com/topk/topk/shared/deploy"
	"github.com/topk/topk/shared/internal/storage/generation"
)

const (
	tickEvery    = 10 * time.Second
	sendAttempts = 3
)

// tickMessage asks a function for one tick. Due is in epoch milliseconds.
type tickMessage struct {
	Due int64 `json:"due"`
	// Slice is set if there are several aggregators. Because it comes with the tick, all agree on their number during a deploy.
	generation.Slice
}

// Tick turns a schedule of once a minute, the finest that AWS has, into a delayed message for every 10 seconds.
func Tick(env *Env) (lambda.Handler, error) {
	urls, err := requiredEnv(deploy.EnvTickQueue)
	if err != nil {
		return nil, err
	}
	aggregators := strings.Fields(urls)
	client := sqs.NewFromConfig(env.AWS)
	return lambda.NewHandler(func(ctx context.Context) error {
		now := env.Now()
		var errs []error
		send := func(queue string, slice generation.Slice) {
			if err := sendTicks(ctx, client, queue, minuteOfTicks(now, slice)); err != nil {
				errs = append(errs, fmt.Errorf("queue ticks on %s: %w", queue, err))
			}
		}
		for i, queue := range aggregators {
			send(queue, generation.Slice{Index: i, Count: len(aggregators)})
		}
		if queue := os.Getenv(deploy.EnvAlertQueue); queue != "" {
			send(queue, generation.Slice{})
		}
		return errors.Join(errs...)
	}), nil
}

func minuteOfTicks(now time.Time, slice generation.Slice) (entries []types.SendMessageBatchRequestEntry) {
	if slice.Whole() {
		slice = generation.Slice{}
	}
	for delay := time.Duration(0); delay < time.Minute; delay += tickEvery {
		body, _ := json.Marshal(tickMessage{Due: now.Add(delay).UnixMilli(), Slice: slice}) // Numbers always marshal.
		entries = append(entries, types.SendMessageBatchRequestEntry{
			Id: aws.String(strconv.Itoa(len(entries))), MessageBody: aws.String(string(body)), DelaySeconds: int32(delay.Seconds()),
		})
	}
	return entries
}

// sendTicks sends again the entries that fail inside a call that succeeds.
func sendTicks(ctx context.Context, client *sqs.Client, queue string, entries []types.SendMessageBatchRequestEntry) error {
	for attempt := 1; ; attempt++ {
		out, err := client.SendMessageBatch(ctx, &sqs.SendMessageBatchInput{QueueUrl: &queue, Entries: entries})
		if err != nil || len(out.Failed) == 0 {
			return err
		}
		if attempt == sendAttempts {
			return fmt.Errorf("%d messages failed: %s: %s", len(out.Failed), aws.ToString(out.Failed[0].Code), aws.ToString(out.Failed[0].Message))
		}
		entries = slices.DeleteFunc(entries, func(e types.SendMessageBatchRequestEntry) bool {
			return !slices.ContainsFunc(out.Failed, func(f types.BatchResultErrorEntry) bool { return aws.ToString(f.Id) == *e.Id })
		})
	}
}

// onTicks runs tick once for an invocation, unless the next message has already overtaken all of its own.
// So a backlog after an outage drains at no cost. An invocation by hand, with any payload, always ticks.
func onTicks(env *Env, tick func(context.Context, tickMessage) error) lambda.Handler {
	return lambda.NewHandler(func(ctx context.Context, event events.SQSEvent) error {
		var newest tickMessage
		for _, record := range event.Records {
			var m tickMessage
			if json.Unmarshal([]byte(record.Body), &m) != nil || m.Due == 0 {
				return tick(ctx, tickMessage{})
			}
			if m.Due > newest.Due {
				newest = m
			}
		}
		if newest.Due != 0 && env.Now().Sub(time.UnixMilli(newest.Due)) > tickEvery {
			env.Logger.Warn("dropped a late tick", "due", time.UnixMilli(newest.Due).UTC())
			return nil
		}
		return tick(ctx, newest)
	})
}
