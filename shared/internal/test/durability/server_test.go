//go:build unix

package durability

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/topk/topk/shared/internal/cli"
)

// asCommand makes the test binary run as topk.
const asCommand = "TOPK_TEST_AS_COMMAND"

// patience only ends a test that would otherwise hang.
const patience = 2 * time.Minute

func TestMain(m *testing.M) {
	if os.Getenv(asCommand) != "" {
		os.Exit(cli.Main())
	}
	os.Exit(m.Run())
}

// process is a run of topk, not yet started. It is killed when the test ends.
func process(t *testing.T, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), os.Args[0], args...)
	cmd.Env = append(os.Environ(), asCommand+"=1")
	return cmd
}

// server is a topk serve process.
type server struct {
	*exec.Cmd
	t     *testing.T
	ended chan struct{}

	mu     sync.Mutex
	stderr bytes.Buffer
}

func launch(t *testing.T, dir string, flags ...string) *server {
	t.Helper()
	s := &server{Cmd: process(t, append([]string{"serve", "--data", dir, "--addr", "127.0.0.1:0"}, flags...)...), t: t, ended: make(chan struct{})}
	s.Stderr = s
	must(t, s.Start())
	go func() {
		_ = s.Wait() // ProcessState has the outcome.
		close(s.ended)
	}()
	t.Cleanup(func() { s.end(syscall.SIGKILL) })
	return s
}

func (s *server) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.stderr.Write(p)
}

func (s *server) said() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.stderr.String()
}

func (s *server) hasEnded() bool {
	select {
	case <-s.ended:
		return true
	default:
		return false
	}
}

var serving = regexp.MustCompile(`serving (http://\S+) from`)

// url waits until the server answers.
func (s *server) url() string {
	s.t.Helper()
	eventually(s.t, "the server to start", func() bool { return s.hasEnded() || serving.MatchString(s.said()) })
	found := serving.FindStringSubmatch(s.said())
	if found == nil {
		s.t.Fatalf("the server did not start:\n%s", s.said())
	}
	return found[1]
}

func (s *server) end(signal syscall.Signal) {
	_ = s.Process.Signal(signal) // It may have ended already.
	<-s.ended
}

func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	for began := time.Now(); !done(); time.Sleep(5 * time.Millisecond) {
		if time.Since(began) > patience {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

var web = &http.Client{Timeout: patience}

func post(url, key string, body []byte) (status int, response string, err error) {
	r, err := http.NewRequest(http.MethodPost, url+"/api/v1/events", bytes.NewReader(body))
	if err != nil {
		return 0, "", err
	}
	r.Header.Set("Idempotency-Key", key)
	w, err := web.Do(r)
	if err != nil {
		return 0, "", err
	}
	defer w.Body.Close()
	text, err := io.ReadAll(w.Body)
	return w.StatusCode, string(text), err
}

func get[T any](t *testing.T, url string) (response T) {
	t.Helper()
	w, err := web.Get(url)
	must(t, err)
	defer w.Body.Close()
	if err := json.NewDecoder(w.Body).Decode(&response); err != nil || w.StatusCode != http.StatusOK {
		t.Fatalf("%s: %s (%v)", url, w.Status, err)
	}
	return response
}
