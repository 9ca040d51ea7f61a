//go:build integration

// Package rehearsal runs the synthesized stack offline. The functions are the real executables, under the Lambda
// runtime emulator. The tests play the rest of AWS from the template, and refuse what AWS would refuse.
package rehearsal

import (
	"fmt"
	"net/http/httptest"
	"os"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"

	"github.com/topk/topk/infra/internal/synth"
	"github.com/topk/topk/infra/internal/template"
)

func TestMain(m *testing.M) {
	defer func() { os.RemoveAll(built.dir) }()
	synth.Main(m)
}

// standIns each make one service's resources from the template, and register the service.
var standIns = []func(*cloud){
	(*cloud).startDynamoDB,
	(*cloud).startKinesis,
	(*cloud).startSQS,
	(*cloud).startCloudFormation,
}

// deployable is a synthesized stack, and where to find the executable that each placeholder stands for.
type deployable struct {
	// name is the stack's.
	name       string
	assembly   synth.Assembly
	executable func(function string) string
}

func currentBuild(t *testing.T, yaml string) deployable {
	stack, _ := synth.Stack(t, yaml)
	return deployable{*stack.StackName(), synth.Finish(t, stack), func(function string) string { return executable(t, function) }}
}

// cloud is one deployed stack.
type cloud struct {
	t *testing.T
	deployable
	// stack is the template with every reference resolved. Once functions run, change it only under mu.
	stack *template.Template
	// endpoint takes every AWS call, and gateway the API's requests.
	endpoint, gateway *httptest.Server
	// services are by their name in a signature.
	services  map[string]service
	functions map[string]*function
	cache     *cache
	stream    *stream
	// queues are by logical id.
	queues map[string]*queue
	// key has the admin scope.
	key string

	mu sync.Mutex
	// calls counts each function's allowed calls, by its logical id and the IAM action.
	calls      map[string]map[string]int
	violations []string
	// loseResponse names a function whose next PutItem is applied but not answered.
	loseResponse string
}

// deployStack synthesizes the app with these settings and runs it.
func deployStack(t *testing.T, yaml string) *cloud { return run(t, currentBuild(t, yaml)) }

// run starts the stack and makes its first key.
func run(t *testing.T, d deployable) *cloud {
	t.Helper()
	c := create(t, d)
	c.key = c.newKey("rehearsal", "--scope", "admin")
	return c
}

// create fails the test at its end if anything broke a rule meanwhile.
func create(t *testing.T, d deployable) *cloud {
	t.Helper()
	c := &cloud{t: t, deployable: d, services: map[string]service{}, functions: map[string]*function{}, calls: map[string]map[string]int{}}
	t.Cleanup(func() {
		for _, violation := range c.takeViolations() {
			t.Error(violation)
		}
	})
	c.endpoint, c.gateway = serve(t, c.serveAWS), serve(t, c.serveGateway)
	c.cache = c.startCache()
	c.stack = must(c.assembly.Resolve(c.names))
	for _, start := range standIns {
		start(c)
	}
	for _, r := range c.stack.OfType("AWS::Lambda::Function") {
		c.addFunction(r)
	}
	return c
}

// violate records something that would have failed on AWS.
func (c *cloud) violate(format string, args ...any) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if text := fmt.Sprintf(format, args...); !slices.Contains(c.violations, text) {
		c.violations = append(c.violations, text)
	}
}

func (c *cloud) takeViolations() []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	taken := c.violations
	c.violations = nil
	return taken
}

// operator is the SDK configuration of someone who may do anything.
func (c *cloud) operator() aws.Config {
	return aws.Config{
		Region:       region,
		BaseEndpoint: &c.endpoint.URL,
		Credentials:  credentials.NewStaticCredentialsProvider(operator, secretOf(operator), ""),
	}
}

// catchUp delivers all that is on the stream, and then one tick.
func (c *cloud) catchUp() error {
	if err := c.stream.drain(); err != nil {
		return err
	}
	return c.tick()
}

// eventually runs the pipeline until check passes, since readers and ingest remember things for some seconds.
func (c *cloud) eventually(t *testing.T, check func() error) {
	t.Helper()
	for deadline := time.Now().Add(80 * time.Second); ; time.Sleep(500 * time.Millisecond) {
		err := check()
		if err == nil {
			return
		}
		if time.Now().After(deadline) {
			t.Fatal(err)
		}
		if err := c.catchUp(); err != nil {
			t.Fatal(err)
		}
	}
}

// during runs a step of the pipeline over and over while the body runs.
func (c *cloud) during(step func() error, body func()) {
	done := make(chan struct{})
	var running sync.WaitGroup
	running.Go(func() {
		for {
			if err := step(); err != nil {
				c.violate("%v", err)
			}
			select {
			case <-done:
				return
			case <-time.After(500 * time.Millisecond):
			}
		}
	})
	defer running.Wait()
	defer close(done)
	body()
}

// must is for what can fail only through a fault of the rehearsal's own.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
