package cloud

import (
	"context"
	"crypto/md5"
	"encoding/json"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/aws/aws-lambda-go/events"

	"github.com/topk/topk/shared/deploy"
	"github.com/topk/topk/shared/internal/test/testkit/awsfake"
)

// queue plays SQS. It fails the entry with id "2" a number of times.
type queue struct {
	mu       sync.Mutex
	failures int
	taken    []string
	// sent counts the messages taken, by their queue's URL.
	sent map[string]int
}

func (q *queue) answer(c *awsfake.Call) awsfake.Response {
	var in struct {
		QueueURL string
		Entries  []struct {
			ID, MessageBody string
			DelaySeconds    int
		}
	}
	if err := json.Unmarshal(c.Body, &in); err != nil || c.Operation != "SendMessageBatch" {
		return awsfake.Error(400, "InvalidAction")
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.sent == nil {
		q.sent = map[string]int{}
	}
	out := map[string][]map[string]string{}
	for _, e := range in.Entries {
		if e.ID == "2" && q.failures > 0 {
			q.failures--
			out["Failed"] = append(out["Failed"], map[string]string{"Id": e.ID, "Code": "InternalError"})
			continue
		}
		q.sent[in.QueueURL]++
		q.taken = append(q.taken, fmt.Sprint(e.DelaySeconds, " ", e.MessageBody))
		out["Successful"] = append(out["Successful"], map[string]string{"Id": e.ID, "MD5OfMessageBody": fmt.Sprintf("%x", md5.Sum([]byte(e.MessageBody)))})
	}
	return awsfake.JSON(out)
}

func envAt(now time.Time) *Env {
	return &Env{Logger: slog.New(slog.DiscardHandler), Now: func() time.Time { return now }}
}

func queueTicks(t *testing.T, q *queue, more ...string) error {
	env := envAt(time.UnixMilli(100_000))
	env.AWS = awsfake.Intercept(t, awsfake.Config(""), q.answer)
	t.Setenv(deploy.EnvTickQueue, *env.AWS.BaseEndpoint+strings.Join(append([]string{"/ticks"}, more...), " "+*env.AWS.BaseEndpoint))
	h, err := Tick(env)
	if err == nil {
		_, err = h.Invoke(t.Context(), []byte("{}"))
	}
	return err
}

func TestTickQueuesEachOfSixOnce(t *testing.T) {
	q := &queue{failures: sendAttempts - 1}
	want := []string{`0 {"due":100000}`, `10 {"due":110000}`, `30 {"due":130000}`, `40 {"due":140000}`, `50 {"due":150000}`, `20 {"due":120000}`}
	if err := queueTicks(t, q); err != nil || !slices.Equal(q.taken, want) {
		t.Errorf("queued %q, with error %v", q.taken, err)
	}
	if err := queueTicks(t, &queue{failures: sendAttempts}); err == nil || !strings.Contains(err.Error(), "InternalError") {
		t.Errorf("a tick that always fails: got %v", err)
	}
}

func TestEachAggregatorGetsItsSliceOfTheSameTicks(t *testing.T) {
	q := &queue{}
	if err := queueTicks(t, q, "/second"); err != nil || len(q.sent) != 2 || q.taken[1] != `10 {"due":110000,"slices":2}` || q.taken[7] != `10 {"due":110000,"slice":1,"slices":2}` {
		t.Errorf("queued %q, with error %v", q.taken, err)
	}
}

func TestTheAlertQueueGetsItsTicksEvenIfTheFirstQueueFails(t *testing.T) {
	t.Setenv(deploy.EnvAlertQueue, "alerts")
	q := &queue{failures: sendAttempts}
	err := queueTicks(t, q)
	if err == nil || !strings.Contains(err.Error(), "/ticks") || q.sent["alerts"] != 6 || len(q.taken) != 11 {
		t.Errorf("queued %v, with error %v", q.sent, err)
	}
}

func TestOnlyOvertakenTicksAreDropped(t *testing.T) {
	const onTime, early, barely, late = `{"due":100000}`, `{"due":150000}`, `{"due":90000}`, `{"due":89999}`
	for bodies, want := range map[string]int{
		onTime: 1, early: 1, barely: 1, late: 0, late + " " + late: 0, late + " " + onTime + " " + onTime: 1, "": 1, "by-hand": 1,
	} {
		var event events.SQSEvent
		for body := range strings.FieldsSeq(bodies) {
			event.Records = append(event.Records, events.SQSMessage{Body: body})
		}
		ticks := 0
		h := onTicks(envAt(time.UnixMilli(100_000)), func(context.Context, tickMessage) error { ticks++; return nil })
		if _, err := h.Invoke(t.Context(), marshal(t, event)); err != nil || ticks != want {
			t.Errorf("messages %s: %d ticks and error %v, want %d", bodies, ticks, err, want)
		}
	}
}
