package cloud

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-lambda-go/events"
	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/topk/topk/shared/client"
	"github.com/topk/topk/shared/deploy"
	"github.com/topk/topk/shared/internal/backend/store/dynamostore"
	"github.com/topk/topk/shared/internal/base/gzipped"
	"github.com/topk/topk/shared/internal/storage/auth"
	"github.com/topk/topk/shared/internal/test/testkit/awsfake"
)

const samplesDir = "../../../../events"

var (
	sampleTime    = time.Date(2026, 5, 7, 14, 2, 30, 500e6, time.UTC)
	coreFunctions = map[string]Function{"ingest": Ingest, "consumer": Consumer, "aggregator": Aggregator, "reader": Reader, "tick": Tick}
)

// stack is the five functions over emulators, with a cache that is down. The rehearsal has one that is up.
type stack struct {
	*testing.T
	functions map[string]*Handler
	kinesis   aws.Config
	ticks     queue
	key       string
	log       bytes.Buffer
	ran       []string
}

func newStack(t *testing.T) *stack {
	s := &stack{T: t, functions: map[string]*Handler{}}
	dynamo, table := awsfake.Table(t)
	kinesis, stream := awsfake.Stream(t, 1)
	sqs := *awsfake.Intercept(t, awsfake.Config(""), s.ticks.answer).BaseEndpoint
	awsfake.Setenv(t, *dynamo.BaseEndpoint)
	for name, value := range map[string]string{
		"AWS_ENDPOINT_URL_KINESIS": *kinesis.BaseEndpoint, "AWS_ENDPOINT_URL_SQS": sqs,
		deploy.EnvSettings: "name: samples", deploy.EnvTable: table, deploy.EnvStream: stream, deploy.EnvTickQueue: sqs + "/ticks",
		deploy.EnvCacheAddress: hangsUp(t), deploy.EnvCacheName: "cache", deploy.EnvCacheUser: "user",
	} {
		t.Setenv(name, value)
	}
	var err error
	s.kinesis = kinesis
	s.key, _, err = auth.Create(t.Context(), dynamostore.New(dynamo, table), auth.Grant{Name: "samples", Scopes: []auth.Scope{auth.ScopeAdmin}}, sampleTime)
	s.must(err)
	for name, f := range coreFunctions {
		s.functions[name], err = Open(t.Context(), f, &s.log, func() time.Time { return sampleTime })
		s.must(err)
		t.Cleanup(s.functions[name].Close)
	}
	return s
}

func hangsUp(t *testing.T) (address string) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			conn.Close()
		}
	}()
	return listener.Addr().String()
}

func (s *stack) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatalf("%v\n%s", err, &s.log)
	}
}

// sample returns a payload, and the function that its name begins with.
func (s *stack) sample(name string) (*Handler, []byte) {
	payload, err := os.ReadFile(filepath.Join(samplesDir, name+".json"))
	s.must(err)
	s.ran = append(s.ran, name)
	function, _, _ := strings.Cut(name, "-")
	return s.functions[function], bytes.ReplaceAll(payload, []byte("YOUR_KEY"), []byte(s.key))
}

func (s *stack) invoke(name string) error {
	h, payload := s.sample(name)
	_, err := h.Invoke(s.Context(), payload)
	return err
}

func (s *stack) request(name string, status int, want string) string {
	s.Helper()
	h, payload := s.sample(name)
	response := invokeHTTP(s.T, h, payload)
	if response.StatusCode != status || !strings.Contains(response.Body, want) {
		s.Errorf("%s: got %d %s, want %d with %s\n%s", name, response.StatusCode, response.Body, status, want, &s.log)
	}
	return response.Body
}

func (s *stack) list(name, want string) {
	s.Helper()
	var list client.TopList
	s.must(json.Unmarshal([]byte(s.request(name, http.StatusOK, `"total":165`)), &list))
	var got []string
	for _, item := range list.Items {
		got = append(got, fmt.Sprint(item.ItemID, "=", item.ApproxCount))
	}
	if strings.Join(got, " ") != want {
		s.Errorf("%s: got %q, want %s", name, got, want)
	}
}

func (s *stack) logged(want string) {
	s.Helper()
	if !strings.Contains(s.log.String(), want) {
		s.Errorf("the log lacks %s:\n%s", want, &s.log)
	}
}

// deliver plays the event source mapping, from the start of the stream.
func (s *stack) deliver() {
	const shard = "shardId-000000000000"
	var event events.KinesisEvent
	for _, d := range awsfake.ReadShard(s, s.kinesis, os.Getenv(deploy.EnvStream), shard) {
		event.Records = append(event.Records, events.KinesisEventRecord{EventID: shard + ":" + d.Sequence, Kinesis: events.KinesisRecord{
			SequenceNumber: d.Sequence, Data: d.Data, ApproximateArrivalTimestamp: events.SecondsEpochTime{Time: sampleTime},
		}})
	}
	_, err := s.functions["consumer"].Invoke(s.Context(), marshal(s.T, event))
	s.must(err)
}

func TestSamplesGoFromRequestToList(t *testing.T) {
	s := newStack(t)
	s.request("ingest-no-key", http.StatusUnauthorized, `"error"`)
	s.request("ingest-form", http.StatusAccepted, `"accepted":1`)
	s.request("ingest-gzip", http.StatusAccepted, `"accepted":2`)
	for range 2 { // Neither the repeated request nor the repeated batches count again.
		s.request("ingest-batch", http.StatusAccepted, `"accepted":2,"rejected":1`)
		s.deliver()
		s.must(s.invoke("consumer-batch"))
		s.must(s.invoke("consumer-unreadable"))
	}
	s.logged(`"SetAsideRecords":1`)

	s.must(s.invoke("tick-schedule"))
	if len(s.ticks.taken) != 6 {
		t.Errorf("queued the ticks %q", s.ticks.taken)
	}
	s.must(s.invoke("aggregator-late"))
	s.logged("dropped a late tick")
	s.must(s.invoke("aggregator-tick"))

	s.request("reader-health", http.StatusOK, "")
	s.list("reader-topk", "vid_8a3f2b=100 vid_77c01d=50 a,b=5 東京=4 9007199254740993=3 a/b?c=d&e=2 a=1")
	s.list("reader-exclude", "vid_8a3f2b=100 vid_77c01d=50 9007199254740993=3")
	s.request("reader-count", http.StatusOK, `"min_count":2`)
	s.logged(`"CacheMisses":1`)

	for function := range coreFunctions {
		paths, _ := filepath.Glob(filepath.Join(samplesDir, function+"-*.json"))
		for _, path := range paths {
			if !slices.Contains(s.ran, strings.TrimSuffix(filepath.Base(path), ".json")) {
				t.Errorf("no test runs %s", path)
			}
		}
	}
}

// Lambda polls a queue less often when its function returns errors, and compaction runs on the same messages.
// https://docs.aws.amazon.com/lambda/latest/dg/services-sqs-errorhandling.html
func TestATickWithTheCacheDownIsLoggedAndSendsNoHeartbeat(t *testing.T) {
	s := newStack(t)
	s.must(s.invoke("aggregator-tick"))
	s.functions["aggregator"].Close()
	s.logged("to the cache")
	s.logged(`"ConsumerLag"`)
	if strings.Contains(s.log.String(), `"TickAge"`) {
		t.Errorf("TickAge was reported, so its alarm would not fire:\n%s", &s.log)
	}
}

func TestGzipOfAnyTypeIsAcceptedUnlessTheGatewayDestroyedIt(t *testing.T) {
	s := newStack(t)
	body := gzipped.Bytes([]byte(`{"item_id":"a"}`))
	for _, c := range []struct {
		contentType string
		base64      bool
		status      int
		says        string
	}{
		{"application/octet-stream", true, http.StatusAccepted, `"accepted":1`},
		{"application/json", true, http.StatusAccepted, `"accepted":1`},
		{"application/json", false, http.StatusBadRequest, "Content-Type: application/octet-stream"},
	} {
		event := httpEvent(http.MethodPost, "/api/v1/events")
		event.Headers = map[string]string{"x-api-key": s.key, "content-type": c.contentType, "content-encoding": "gzip"}
		event.Body = string(body)
		if c.base64 {
			event.Body, event.IsBase64Encoded = base64.StdEncoding.EncodeToString(body), true
		}
		response := invokeHTTP(t, s.functions["ingest"], marshal(t, event))
		if response.StatusCode != c.status || !strings.Contains(response.Body, c.says) {
			t.Errorf("%+v: got %d %s", c, response.StatusCode, response.Body)
		}
	}
}

func TestFunctionsLinkNothingOfTheCommandLineOrTheStack(t *testing.T) {
	out, err := exec.Command("go", "list", "-deps", "../../../../functions/...").Output()
	if err != nil || !bytes.Contains(out, []byte("aws-lambda-go")) {
		t.Fatalf("go list: %v\n%s", err, out)
	}
	for _, heavy := range []string{"cockroachdb/pebble", "spf13/cobra", "aws-cdk-go", "xuri/excelize", "prometheus/client_golang", "topk/shared/internal/cli"} {
		if bytes.Contains(out, []byte(heavy)) {
			t.Errorf("a function links %s, which slows every cold start", heavy)
		}
	}
}
