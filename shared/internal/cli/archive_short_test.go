package cli_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/topk/topk/shared/internal/test/testkit/harness"
)

// archiveOfThree is a folder that is not served. Its archive has a file for each of three hours, of weights 1, 10 and 100.
func archiveOfThree(t *testing.T) (dir string, files []string) {
	h := harness.New(t, "")
	for _, weight := range []uint64{1, 10, 100} {
		h.Send(harness.Event{Item: "a", Weight: weight})
		h.Step()
		if err := h.Archive().Flush(t.Context()); err != nil {
			t.Fatal(err)
		}
		h.Advance(time.Hour)
	}
	if err := h.Close(); err != nil {
		t.Fatal(err)
	}
	files, _ = filepath.Glob(filepath.Join(h.Dir, "archive", "events", "*", "*"))
	return h.Dir, files
}

func remove(t *testing.T, path string) {
	if err := os.RemoveAll(path); err != nil {
		t.Fatal(err)
	}
}

func TestADeletedArchiveFileIsNamedUntilItsLossIsAccepted(t *testing.T) {
	for i, total := range []string{"110", "101", "11"} {
		dir, files := archiveOfThree(t)
		remove(t, files[i])
		name := filepath.Base(files[i])
		out := operate(t, 1, name, "exact", "--data", dir, "--window", "all", "--json")
		if !strings.Contains(out, `"total":`+total+",") || !strings.Contains(out, `"archive_missing_files":1`) {
			t.Errorf("without file %d: %s", i, out)
		}
		operate(t, 1, name, "replay", "--data", dir)
		operate(t, 1, name, "audit", "--data", dir)
		operate(t, 0, "", "exact", "--data", dir, "--from", "2026-06-01")

		operate(t, 0, "Accepted the loss of 1 ", "audit", "--data", dir, "--accept-loss")
		operate(t, 0, "", "exact", "--data", dir, "--window", "all")
	}
}

func TestDeletingTheOldestFolderIsExpiry(t *testing.T) {
	dir, files := archiveOfThree(t)
	remove(t, filepath.Dir(files[0]))
	operate(t, 0, "expired", "exact", "--data", dir, "--window", "all")
	operate(t, 0, "", "audit", "--data", dir)
	operate(t, 1, "--allow-expired", "replay", "--data", dir)

	remove(t, filepath.Join(dir, "archive"))
	operate(t, 1, "the archive is short", "exact", "--data", dir, "--window", "all")
}
