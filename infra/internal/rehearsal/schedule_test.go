//go:build integration

package rehearsal

import (
	"cmp"
	"crypto/md5"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/topk/topk/infra/internal/template"
)

// queue is an SQS queue of ticks, and the event source mapping that reads it.
type queue struct {
	mapping *template.Resource

	mu       sync.Mutex
	messages []message
}

type message struct {
	body  string
	sent  time.Time
	delay time.Duration
}

func (c *cloud) startSQS() {
	c.queues = map[string]*queue{}
	for _, r := range c.stack.OfType("AWS::SQS::Queue") {
		c.addQueue(r.ID)
	}
	c.services["sqs"] = service{handler: http.HandlerFunc(c.sendMessages), needs: func(r *http.Request, body []byte) []permission {
		return []permission{{"sqs:" + strings.TrimSuffix(operation(r), "Batch"), arn("sqs", lastPart(parse(body).Get("QueueUrl").String()))}}
	}}
}

func (c *cloud) addQueue(id string) {
	c.queues[id] = &queue{mapping: c.mappingFrom(c.names(id, "Arn"), "sqs:ReceiveMessage", "sqs:DeleteMessage", "sqs:GetQueueAttributes")}
}

// queueOf finds the queue that invokes a function.
func (c *cloud) queueOf(fn *function) *queue {
	for _, q := range c.queues {
		if lastPart(q.mapping.Get("FunctionName").String()) == fn.ID {
			return q
		}
	}
	panic("no queue invokes " + fn.ID)
}

func (c *cloud) sendMessages(w http.ResponseWriter, r *http.Request) {
	call := parse(must(io.ReadAll(r.Body)))
	q := c.queues[lastPart(call.Get("QueueUrl").String())]
	entries := call.Get("Entries").List()
	if operation(r) != "SendMessageBatch" || len(entries) == 0 || len(entries) > 10 {
		respond(w, http.StatusBadRequest, map[string]string{"__type": "UnsupportedOperation", "message": "the rehearsal's queue takes batches of 1 to 10"})
		return
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	var sent []any
	for _, e := range entries {
		m := message{body: e.Get("MessageBody").String(), sent: time.Now(), delay: time.Duration(e.Get("DelaySeconds").Int()) * time.Second}
		q.messages = append(q.messages, m)
		sent = append(sent, map[string]any{"Id": e.Get("Id"), "MessageId": rand.Text(), "MD5OfMessageBody": fmt.Sprintf("%x", md5.Sum([]byte(m.body)))})
	}
	respond(w, http.StatusOK, map[string]any{"Successful": sent, "Failed": []any{}})
}

func (q *queue) take() []message {
	q.mu.Lock()
	defer q.mu.Unlock()
	taken := q.messages
	q.messages = nil
	return taken
}

// fireRule plays one firing of the EventBridge rule that targets a function, and returns the function's response.
func (c *cloud) fireRule(fn *function) ([]byte, error) {
	for _, rule := range c.stack.OfType("AWS::Events::Rule") {
		target, ruleARN := rule.Get("Targets.0.Arn").String(), c.names(rule.ID, "Arn")
		if lastPart(target) != fn.ID || rule.Get("State").String() != "ENABLED" {
			continue
		}
		if !c.stack.Invokes("events.amazonaws.com", ruleARN, target) {
			return nil, fmt.Errorf("%s may not invoke %s", rule.ID, fn.ID)
		}
		if input := rule.Get("Targets.0.Input"); input.Raw != nil {
			return fn.invoke(parse([]byte(input.String())))
		}
		return fn.invoke(map[string]any{
			"version": "0", "id": rand.Text(), "source": "aws.events", "detail-type": "Scheduled Event", "account": account, "region": region,
			"time": time.Now().UTC().Format(time.RFC3339), "resources": []string{ruleARN}, "detail": struct{}{},
		})
	}
	return nil, fmt.Errorf("no enabled rule starts %s", fn.ID)
}

// queueMinute fires the rule and returns the messages that come of it, by the function that they are for and soonest first.
func (c *cloud) queueMinute() (map[*function][]message, error) {
	if _, err := c.fireRule(c.function("Tick")); err != nil {
		return nil, err
	}
	all := map[*function][]message{}
	for _, q := range c.queues {
		if messages := q.take(); len(messages) > 0 {
			slices.SortFunc(messages, func(a, b message) int { return int(a.delay - b.delay) })
			all[c.function(q.mapping.Get("FunctionName").String())] = messages
		}
	}
	return all, nil
}

func (c *cloud) tick() error { return c.tickFunctions("Aggregator") }

// tickFunctions runs the schedule faster than the clock: it starts a minute, and delivers only that minute's
// first message to each function with the given text in its id.
func (c *cloud) tickFunctions(kind string) error {
	all, err := c.queueMinute()
	var errs []error
	for fn, messages := range all {
		if strings.Contains(fn.ID, kind) {
			errs = append(errs, c.deliverTick(fn, messages[0]))
		}
	}
	if len(errs) == 0 {
		return cmp.Or(err, errors.New("the schedule queued no tick"))
	}
	return errors.Join(errs...)
}

func (c *cloud) deliverTick(fn *function, m message) error {
	time.Sleep(time.Until(m.sent.Add(m.delay)))
	_, err := fn.invoke(map[string]any{"Records": []any{map[string]any{
		"messageId": rand.Text(), "receiptHandle": rand.Text(), "body": m.body, "awsRegion": region,
		"eventSource": "aws:sqs", "eventSourceARN": c.queueOf(fn).mapping.Get("EventSourceArn"),
		"attributes": map[string]string{"ApproximateReceiveCount": "1", "SentTimestamp": strconv.FormatInt(m.sent.UnixMilli(), 10)},
	}}})
	return err
}
