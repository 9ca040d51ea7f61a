//go:build integration && linux

package durability

import (
	"errors"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/topk/topk/shared/client"
)

// mountPoint is set for the copy of the test that has a mount namespace of its own.
const mountPoint = "TOPK_TEST_MOUNT_POINT"

// inOwnNamespace runs the test again where it may mount a disk that nothing else sees.
func inOwnNamespace(t *testing.T) {
	cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$", "-test.v")
	cmd.Env = append(os.Environ(), mountPoint+"="+t.TempDir())
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags: syscall.CLONE_NEWUSER, Unshareflags: syscall.CLONE_NEWNS,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
	}
	out, err := cmd.CombinedOutput()
	t.Logf("%s", out)
	if err != nil {
		t.Fatalf("%v (the test needs user namespaces; unshare -Urm true shows whether they are allowed)", err)
	}
}

// fill writes a file until the disk has only that many bytes free.
func fill(t *testing.T, disk string, free int64) (remove func()) {
	f, err := os.CreateTemp(disk, "ballast")
	must(t, err)
	defer f.Close()
	for block := make([]byte, 1<<20); ; {
		var usage syscall.Statfs_t
		must(t, syscall.Statfs(disk, &usage))
		if int64(usage.Bavail)*usage.Bsize <= free {
			return func() { must(t, os.Remove(f.Name())) }
		}
		if _, err := f.Write(block); !errors.Is(err, syscall.ENOSPC) {
			must(t, err)
		}
	}
}

func readiness(t *testing.T, url string) (status int, body string) {
	response, err := http.Get(url + "/readyz")
	must(t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	must(t, err)
	return response.StatusCode, string(text)
}

func TestIntegrationAFullDiskLosesNothingAcknowledged(t *testing.T) {
	disk := os.Getenv(mountPoint)
	if disk == "" {
		inOwnNamespace(t)
		return
	}
	must(t, syscall.Mount("none", disk, "tmpfs", 0, "size=512m"))
	dir, load := filepath.Join(disk, "data"), startLoad(t)
	s := launch(t, dir)
	load.aim(s)

	// Nearly full: writes are rejected, reads are not, and freeing space fixes it with no restart.
	remove := fill(t, disk, 100<<20)
	eventually(t, "a 503", func() bool { return load.lastError.Load() != nil })
	if list := get[client.TopList](t, s.url()+"/api/v1/topk?window=all"); list.Total == 0 {
		t.Error("the list is blank")
	}
	eventually(t, "the log to name the cause", func() bool { return strings.Contains(s.said(), "free some space") })
	if status, body := readiness(t, s.url()); status != http.StatusServiceUnavailable || !strings.Contains(body, "disk_full") {
		t.Errorf("/readyz on a nearly full disk: %d %s", status, body)
	}
	remove()
	eventually(t, "readiness", func() bool {
		status, _ := readiness(t, s.url())
		return status == http.StatusOK
	})
	load.awaitMore()

	// Full to the last byte: the server cannot finish its archive file, and then cannot start.
	remove = fill(t, disk, 0)
	s.end(syscall.SIGTERM)
	t.Logf("stopping on a full disk:\n%s", s.said())
	removeMore := fill(t, disk, 0)
	s = launch(t, dir)
	eventually(t, "the server to give up", s.hasEnded)
	if said := s.said(); s.ProcessState.ExitCode() != 1 || !strings.Contains(said, "space") || strings.Contains(said, "goroutine") {
		t.Errorf("want exit status 1 and the cause, got %v:\n%s", s.ProcessState, said)
	}
	remove()
	removeMore()

	s = launch(t, dir)
	load.aim(s)
	load.verify(s, dir)
}
