//go:build integration

package rehearsal

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"

	"github.com/topk/topk/infra/internal/build"
	"github.com/topk/topk/infra/internal/synth"
	"github.com/topk/topk/infra/internal/template"
)

// maxPayload is Lambda's limit on a synchronous event, and on its response.
const maxPayload = 6 << 20

// function is one Lambda function with one instance, which starts when it is first invoked.
type function struct {
	*template.Resource
	cloud *cloud
	// dir is the unpacked code, emulator the program that runs it, and logFile all that its instances printed.
	dir, emulator, logFile string

	mu      sync.Mutex
	address string
	stop    func()
}

// addFunction replaces any function with the same id. It ignores those of the CDK's own.
func (c *cloud) addFunction(r *template.Resource) {
	if r.Get("Runtime").String() == "provided.al2023" {
		c.functions[r.ID] = c.newFunction(r)
	}
}

// newFunction unpacks the function's own zip, and swaps its placeholder for the executable that it stands for.
func (c *cloud) newFunction(r *template.Resource) *function {
	t := c.t
	f := &function{Resource: r, cloud: c, dir: t.TempDir(), logFile: filepath.Join(t.TempDir(), "log"), emulator: synth.Program(t, "lambda-rie", "aws-lambda-rie")}
	code := must(zip.OpenReader(c.assembly.Zip(r)))
	defer code.Close()
	check(t, os.CopyFS(f.dir, code))
	bootstrap := filepath.Join(f.dir, build.Bootstrap)
	name := synth.PlaceholderName(must(os.ReadFile(bootstrap)))
	check(t, os.Remove(bootstrap))
	check(t, os.Symlink(c.executable(name), bootstrap))
	t.Cleanup(func() {
		f.retire()
		if lines := f.logs(); t.Failed() && len(lines) > 0 {
			t.Logf("the end of %s's log:\n%s", f.ID, strings.Join(lines[max(0, len(lines)-15):], "\n"))
		}
	})
	return f
}

// function finds one by its ARN or name, or by the id of its construct, such as Reader.
func (c *cloud) function(name string) *function {
	for id, f := range c.functions {
		if id == lastPart(name) || strings.Contains(id, name+"Function") {
			return f
		}
	}
	panic("the stack has no function " + name)
}

func (f *function) start() (err error) {
	addresses := freeAddresses(2)
	cmd := exec.Command(f.emulator, "--log-level", "error",
		"--runtime-interface-emulator-address", addresses[0], "--runtime-api-address", addresses[1], filepath.Join(f.dir, build.Bootstrap))
	cmd.Dir = f.dir
	cmd.Env = append(f.cloud.awsEnv(f.ID),
		"AWS_SESSION_TOKEN=session/of+"+f.ID, "SSL_CERT_FILE="+f.cloud.cache.certificateFile, "LAMBDA_TASK_ROOT="+f.dir,
		"AWS_LAMBDA_FUNCTION_NAME="+f.ID, "AWS_LAMBDA_FUNCTION_TIMEOUT="+f.Get("Timeout").String(),
		"AWS_LAMBDA_FUNCTION_MEMORY_SIZE="+f.Get("MemorySize").String(), "AWS_LAMBDA_LOG_FORMAT="+f.Get("LoggingConfig.LogFormat").String())
	for name, value := range f.Get("Environment.Variables").Map() {
		cmd.Env = append(cmd.Env, name+"="+value.String())
	}
	log := must(os.OpenFile(f.logFile, os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600))
	defer log.Close()
	cmd.Stdout, cmd.Stderr = log, log
	f.address = addresses[0]
	f.stop, err = launch(cmd, f.address)
	return err
}

// retire ends the instance, as Lambda does without notice. The next invocation starts cold.
func (f *function) retire() {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.stop != nil {
		f.stop()
		f.stop = nil
	}
}

// invoke sends an event as JSON and returns the function's response.
func (f *function) invoke(event any) ([]byte, error) {
	payload := must(json.Marshal(event))
	if len(payload) > maxPayload {
		return nil, fmt.Errorf("%s: an event of %d bytes is over Lambda's limit", f.ID, len(payload))
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.stop == nil {
		if err := f.start(); err != nil {
			return nil, err
		}
	}
	response, err := http.Post("http://"+f.address+"/2015-03-31/functions/function/invocations", "application/json", bytes.NewReader(payload))
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	// The emulator answers 200 for a handler's error and for a timeout.
	if err != nil || response.StatusCode != http.StatusOK || len(body) > maxPayload || !json.Valid(body) || parse(body).Get("errorMessage").Raw != nil {
		return nil, fmt.Errorf("%s failed: %s %.2000s", f.ID, response.Status, body)
	}
	return body, nil
}

var platformLine = regexp.MustCompile(`^(START|END|REPORT) RequestId|^$`)

// logs is what the function has printed, without the lines that Lambda itself writes.
func (f *function) logs() (lines []string) {
	text, _ := os.ReadFile(f.logFile) // There is none before the first invocation.
	for line := range strings.SplitSeq(string(text), "\n") {
		if !platformLine.MatchString(line) {
			lines = append(lines, line)
		}
	}
	return lines
}

// mappingFrom finds the event source mapping of a stream or queue, and checks that Lambda could poll it.
func (c *cloud) mappingFrom(sourceARN string, actions ...string) *template.Resource {
	for _, m := range c.stack.OfType("AWS::Lambda::EventSourceMapping") {
		if m.Get("EventSourceArn").String() != sourceARN || m.Get("Enabled").Raw == false {
			continue
		}
		role := c.stack.Resources[lastPart(m.Get("FunctionName").String())].Get("Role").String()
		for _, action := range actions {
			check(c.t, c.authorize(role, permission{action, sourceARN}))
		}
		return m
	}
	c.t.Fatalf("no function reads %s", sourceARN)
	return nil
}
