//go:build unix

package terminal

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"

	"github.com/topk/topk/shared/internal/test/testkit"
)

// Server is a running serve or demo command. It is stopped when the test ends.
type Server struct {
	shell     *Shell
	script    string
	cmd       *exec.Cmd
	log       string
	interrupt context.CancelFunc
	exited    chan struct{}
	ending    sync.Once
}

// Serve starts a serve or demo command on this shell's port, and waits until it answers.
func (s *Shell) Serve(script string) *Server {
	s.T.Helper()
	log, err := os.Create(filepath.Join(s.T.TempDir(), "server.log"))
	testkit.Must(s.T, err)
	defer log.Close()
	ctx, interrupt := context.WithCancel(context.Background())
	server := &Server{shell: s, script: script, log: log.Name(), interrupt: interrupt, exited: make(chan struct{})}
	addr := "--addr=" + s.addr
	if server.viaMake() {
		addr = "ARGS=" + addr
	}
	cmd := s.command(ctx, "exec "+script+" "+addr)
	cmd.Stdout, cmd.Stderr = log, log
	// A terminal interrupts the whole process group, and make relies on that.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGINT) }
	testkit.Must(s.T, cmd.Start())
	server.cmd = cmd
	go func() {
		_ = cmd.Wait() // It reports the interrupt, whatever the exit status.
		close(server.exited)
	}()
	s.T.Cleanup(server.Stop)
	Eventually(s.T, func() error {
		select {
		case <-server.exited:
			s.T.Fatalf("%s did not start: %v", script, cmd.ProcessState)
		default:
		}
		_, err := s.Fetch(http.MethodGet, "/healthz", "", "")
		return err
	})
	return server
}

func (s *Server) viaMake() bool { return strings.HasPrefix(s.script, "make ") }

// Stop is Ctrl-C, and expects a clean exit.
func (s *Server) Stop() {
	s.ending.Do(func() {
		s.interrupt()
		<-s.exited
		t := s.shell.T
		if said, _ := os.ReadFile(s.log); t.Failed() {
			t.Logf("%s said:\n%s", s.script, said)
		} else if !s.viaMake() && !s.cmd.ProcessState.Success() {
			t.Errorf("%s: %v\n%s", s.script, s.cmd.ProcessState, said)
		}
	})
}

// Log is all that the server has printed.
func (s *Server) Log() string {
	said, err := os.ReadFile(s.log)
	testkit.Must(s.shell.T, err)
	return string(said)
}

// Hangup sends SIGHUP, and waits until the server logs the given text once more.
func (s *Server) Hangup(logs string) {
	t := s.shell.T
	t.Helper()
	before := strings.Count(s.Log(), logs)
	testkit.Must(t, s.cmd.Process.Signal(syscall.SIGHUP))
	Eventually(t, func() error {
		if strings.Count(s.Log(), logs) == before {
			return fmt.Errorf("the server has not logged %q", logs)
		}
		return nil
	})
}

// Terminate sends SIGTERM, and does not wait.
func (s *Server) Terminate() { testkit.Must(s.shell.T, s.cmd.Process.Signal(syscall.SIGTERM)) }

// Kill is kill -9. It returns once the process is gone.
func (s *Server) Kill() {
	s.ending.Do(func() {
		testkit.Must(s.shell.T, syscall.Kill(-s.cmd.Process.Pid, syscall.SIGKILL))
		<-s.exited
	})
}

// Response is an HTTP response, read to its end.
type Response struct {
	Status int
	Header http.Header
	Body   []byte
}

// Do calls the shell's server. Any status is a response.
func (s *Shell) Do(method, target string, header http.Header, body string) (Response, error) {
	ctx, cancel := context.WithTimeout(s.T.Context(), Patience)
	defer cancel()
	r, err := http.NewRequestWithContext(ctx, method, s.URL()+target, strings.NewReader(body))
	if err != nil {
		return Response{}, err
	}
	r.Header = header
	response, err := http.DefaultClient.Do(r)
	if err != nil {
		return Response{}, err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	return Response{response.StatusCode, response.Header, text}, err
}

// Fetch calls the shell's server with an API key, and fails on any status but 2xx.
func (s *Shell) Fetch(method, target, key, body string) ([]byte, error) {
	response, err := s.Do(method, target, http.Header{"X-Api-Key": {key}}, body)
	if err == nil && response.Status/100 != 2 {
		err = fmt.Errorf("%s %s: %d %s", method, target, response.Status, response.Body)
	}
	return response.Body, err
}
