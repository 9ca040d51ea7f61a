//go:build unix

package durability

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/topk/topk/shared/client"
)

// command runs topk to its end.
func command(t *testing.T, args ...string) (stdout, stderr string, ok bool) {
	t.Helper()
	var errs strings.Builder
	cmd := process(t, args...)
	cmd.Stderr = &errs
	out, err := cmd.Output()
	return string(out), errs.String(), err == nil
}

func succeeds(t *testing.T, args ...string) string {
	t.Helper()
	stdout, stderr, ok := command(t, args...)
	if !ok {
		t.Fatalf("topk %s: %s", args, stderr)
	}
	return strings.TrimSpace(stdout)
}

const damageEvents = 2000

// servedFolder has had events, then its first key, and then the signal.
func servedFolder(t *testing.T, signal syscall.Signal) (dir, key string) {
	t.Helper()
	dir = t.TempDir()
	s := launch(t, dir)
	for request := range damageEvents / 100 {
		body := strings.Repeat(fmt.Sprintf(`{"item_id":"%d"}`, request), 100)
		if status, text, err := post(s.url(), fmt.Sprint(request), []byte(body)); status != http.StatusAccepted {
			t.Fatal(status, text, err)
		}
	}
	succeeds(t, "exact", "--data", dir) // It flushes the archive.
	key = succeeds(t, "keys", "create", "ops", "--scope", "admin", "--data", dir)
	s.end(signal)
	return dir, key
}

func eachFile(t *testing.T, dir, pattern string, change func(path string) error) {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join(dir, pattern))
	if len(paths) == 0 {
		t.Fatalf("nothing matches %s (%v)", pattern, err)
	}
	for _, path := range paths {
		must(t, change(path))
	}
}

// scramble overwrites the second quarter of a file.
func scramble(path string) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	for i := len(data) / 4; i < len(data)/2; i++ {
		data[i] ^= 0x55
	}
	return os.WriteFile(path, data, 0o600)
}

func wantClosedWithEveryEvent(t *testing.T, s *server, key string) {
	t.Helper()
	if status, text, err := post(s.url(), "keyless", []byte(`{"item_id":"a"}`)); status != http.StatusUnauthorized {
		t.Errorf("a post with no key got %d %s %v", status, text, err)
	}
	var list client.TopList
	eventually(t, "every event to be counted", func() bool {
		must(t, json.Unmarshal([]byte(succeeds(t, "top", "--window", "all", "--json", "--url", s.url(), "--key", key)), &list))
		return list.Total >= damageEvents
	})
	if list.Total != damageEvents {
		t.Errorf("the total is %d, want %d", list.Total, damageEvents)
	}
}

func TestACleanStopLeavesNothingInTheWriteAheadLog(t *testing.T) {
	t.Parallel()
	dir, key := servedFolder(t, syscall.SIGTERM)
	eachFile(t, dir, "db/*.log", os.Remove)
	wantClosedWithEveryEvent(t, launch(t, dir), key)
	if _, stderr, ok := command(t, "recover", "--data", dir); ok || !strings.Contains(stderr, "stop topk serve") {
		t.Errorf("recover on a served folder: %s", stderr)
	}
}

func TestADamagedFolderFailsToStartUntilItIsRecovered(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		stop    syscall.Signal
		pattern string
		damage  func(string) error
	}{
		"a deleted log":      {syscall.SIGKILL, "db/*.log", os.Remove},
		"a damaged log":      {syscall.SIGKILL, "db/*.log", scramble},
		"a deleted database": {syscall.SIGTERM, "db", os.RemoveAll},
		"a deleted table":    {syscall.SIGTERM, "db/*.sst", os.Remove},
		"a damaged table":    {syscall.SIGTERM, "db/*.sst", scramble},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir, _ := servedFolder(t, c.stop)
			eachFile(t, dir, c.pattern, c.damage)
			for range 2 {
				s := launch(t, dir)
				eventually(t, "the server to start or end", func() bool { return s.hasEnded() || serving.MatchString(s.said()) })
				if said := s.said(); !s.hasEnded() || !strings.Contains(said, "topk recover --data") || strings.Contains(said, "goroutine") || strings.Contains(said, ".go:") {
					t.Fatalf("the server said:\n%s", said)
				}
			}

			succeeds(t, "recover", "--data", dir)
			s := launch(t, dir)
			if status, _, _ := post(s.url(), "keyless", []byte(`{"item_id":"a"}`)); status != http.StatusUnauthorized {
				t.Fatalf("after recovery a post with no key got %d", status)
			}
			key := succeeds(t, "keys", "create", "ops", "--scope", "admin", "--data", dir)
			if _, stderr, switched := command(t, "replay", "--data", dir, "--wait", "0s"); !switched {
				t.Log(stderr)
				succeeds(t, "replay", "switch", "--data", dir, "--force")
			}
			wantClosedWithEveryEvent(t, s, key)
		})
	}
}

func TestPuttingAMissingLogBackRepairsTheFolder(t *testing.T) {
	t.Parallel()
	dir, key := servedFolder(t, syscall.SIGKILL)
	eachFile(t, dir, "db/*.log", func(path string) error { return os.Rename(path, path+".away") })
	if _, stderr, ok := command(t, "keys", "list", "--data", dir); ok || !strings.Contains(stderr, "acknowledged writes are lost") {
		t.Fatalf("keys list: %s", stderr)
	}
	eachFile(t, dir, "db/*.away", func(path string) error { return os.Rename(path, strings.TrimSuffix(path, ".away")) })
	if report := succeeds(t, "recover", "--data", dir); !strings.Contains(report, "intact") {
		t.Error(report)
	}
	wantClosedWithEveryEvent(t, launch(t, dir), key)
}
