//go:build integration

package e2e

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/topk/topk/shared/internal/test/testkit/terminal"
)

var tools = cmp.Or(os.Getenv("TOPK_TOOLS"), filepath.Join(checkout, ".tools"))

// debian is where scripts/setup/debian.sh unpacks its packages.
var debian = filepath.Join(tools, "debian")

// program finds what a setup script put in dir, or else what is on the PATH.
func program(t *testing.T, dir, name, setup string) string {
	t.Helper()
	for _, candidate := range []string{filepath.Join(dir, name), name} {
		if path, err := exec.LookPath(candidate); err == nil {
			return path
		}
	}
	if os.Getenv("CI") != "" {
		t.Fatalf("found no %s; run scripts/setup/%s", name, setup)
	}
	t.Skipf("found no %s; run scripts/setup/%s", name, setup)
	return ""
}

// daemon runs one of Debian's programs, given by its path in the package, in the shell's folder, until stop or the end of the test.
func (s *shell) daemon(name string, args ...string) (stop func()) {
	s.T.Helper()
	path := program(s.T, filepath.Join(debian, filepath.Dir(name)), filepath.Base(name), "debian.sh")
	libraries, _ := filepath.Glob(filepath.Join(debian, "lib/*-linux-*")) // The patterns are valid.
	more, _ := filepath.Glob(filepath.Join(debian, "usr/lib/*"))
	ctx, cancel := context.WithCancel(context.Background())
	var said strings.Builder
	cmd := exec.CommandContext(ctx, path, args...)
	cmd.Dir = s.Dir
	cmd.Env = append(s.Env, "LD_LIBRARY_PATH="+strings.Join(append(libraries, more...), ":"))
	cmd.Stdout, cmd.Stderr = &said, &said
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	cmd.WaitDelay = terminal.Patience
	stop = sync.OnceFunc(func() {
		cancel()
		_ = cmd.Wait() // It reports the cancellation.
	})
	s.T.Cleanup(func() {
		stop()
		if s.T.Failed() {
			s.T.Logf("%s said:\n%s", name, &said)
		}
	})
	must(s.T, cmd.Start())
	return stop
}

// snippet returns the one block of a page that holds the given text.
func snippet(t *testing.T, page, text string) string {
	t.Helper()
	var found []string
	for _, section := range readPage(t, page) {
		for _, b := range section.blocks {
			if strings.Contains(b.text, text) {
				found = append(found, b.text)
			}
		}
	}
	if len(found) != 1 {
		t.Fatalf("%s has %d blocks with %q", page, len(found), text)
	}
	return found[0]
}

// newKey creates a key with every scope that the tests use, and puts it in the shell's environment.
func (s *shell) newKey() string {
	key := s.Run("topk keys create test --scope read,write --data topk-data")
	s.Env = append(s.Env, "TOPK_KEY="+key)
	return key
}

// counts reads a list from a response.
func counts(body []byte) (map[string]int, error) {
	var list struct {
		Items []struct {
			ID    string `json:"item_id"`
			Count int    `json:"min_count"`
		}
	}
	err := json.Unmarshal(body, &list)
	byID := map[string]int{}
	for _, item := range list.Items {
		byID[item.ID] = item.Count
	}
	return byID, err
}

// lists waits until a top list is the wanted one.
func (s *shell) lists(query, key string, want map[string]int) {
	s.T.Helper()
	terminal.Eventually(s.T, func() error {
		body, err := s.Fetch(http.MethodGet, "/api/v1/topk?"+query, key, "")
		if err != nil {
			return err
		}
		if got, err := counts(body); err != nil || !maps.Equal(got, want) {
			return errors.Join(err, fmt.Errorf("%s: got %v; want %v", query, got, want))
		}
		return nil
	})
}
