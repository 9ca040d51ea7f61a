package cli_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/topk/topk/shared/internal/history/archive"
	"github.com/topk/topk/shared/internal/history/replay"
	"github.com/topk/topk/shared/internal/storage/meta"
	"github.com/topk/topk/shared/internal/test/testkit"
	"github.com/topk/topk/shared/internal/test/testkit/harness"
	"github.com/topk/topk/shared/settings"
)

// keptTwoDays has events of weight 1, 10, 100 and 1000 on May 7 to 10, and it is May 11. Nothing has been audited or swept.
func keptTwoDays(t *testing.T) *harness.Harness {
	h := harness.New(t, "archive: {keep: 2d}")
	for _, weight := range []uint64{1, 10, 100, 1000} {
		h.Send(harness.Event{Item: "a", Weight: weight})
		h.Step()
		testkit.Must(t, h.Archive().Flush(t.Context()))
		h.Advance(24 * time.Hour)
	}
	h.Step()
	return h
}

func archived(h *harness.Harness, folder string) []string {
	files, _ := filepath.Glob(filepath.Join(h.Dir, "archive", folder, "*", "*")) // The pattern is valid.
	return files
}

func sweepLeaves(t *testing.T, h *harness.Harness, want int, when string) {
	t.Helper()
	testkit.Must(t, h.Sweep(t.Context()))
	entries := 0
	for _, err := range meta.Scan[struct{}](t.Context(), h.Store(), meta.ArchiveFiles, "") {
		testkit.Must(t, err)
		entries++
	}
	if files := archived(h, "events"); len(files) != want || entries != want {
		t.Fatalf("%s: got %d manifest entries and the files %v, want %d", when, entries, files, want)
	}
}

func TestSweptEventsHaveExpiredAndTheirTotalsStay(t *testing.T) {
	h := keptTwoDays(t)
	sweepLeaves(t, h, 4, "before the totals are stored")
	testkit.Must(t, h.AuditIfDue(t.Context()))
	sweepLeaves(t, h, 2, "after the audit")
	if totals := archived(h, "daily"); len(totals) != 4 {
		t.Errorf("the daily totals are %v, want those of 4 days", totals)
	}
	// What has expired stays expired without the setting.
	h.Restart("")
	h.Step()
	testkit.Must(t, h.Close())

	out := operate(t, 0, "expired", "exact", "--data", h.Dir, "--window", "all", "--json")
	if !strings.Contains(out, `"total":1100,`) || !strings.Contains(out, `"archive_expired":true`) {
		t.Errorf("all time: %s", out)
	}
	if out := operate(t, 0, "", "exact", "--data", h.Dir, "--from", "2026-05-09", "--json"); strings.Contains(out, "archive_") {
		t.Errorf("the days that are kept: %s", out)
	}
	operate(t, 0, "", "audit", "--data", h.Dir, "--from", "2026-05-01", "--to", "2026-05-12")
	operate(t, 1, "expired under archive.keep", "audit", "--data", h.Dir, "--from", "2026-05-01", "--to", "2026-05-08")
	operate(t, 1, "--allow-expired", "replay", "--data", h.Dir)
}

func TestAnInterruptedExpiryLosesNoFileAndIsFinished(t *testing.T) {
	h := keptTwoDays(t)
	testkit.Must(t, h.AuditIfDue(t.Context()))
	_, err := archive.UpdateState(t.Context(), h.Store(), func(s *archive.State) { s.ExpiredBefore = time.Date(2026, time.May, 9, 0, 0, 0, 0, time.UTC) })
	testkit.Must(t, err)
	// A power cut may undo the deletions in any order: one file is gone, and the other has only lost its entry.
	files := archived(h, "events")
	testkit.Must(t, os.Remove(files[1]))
	name, err := filepath.Rel(filepath.Join(h.Dir, "archive"), files[0])
	testkit.Must(t, err)
	testkit.Must(t, h.Store().Delete(t.Context(), meta.ArchiveFiles.At(filepath.ToSlash(name)).Key))
	h.Restart("")

	v, err := h.Archive().Inventory(t.Context(), time.Time{})
	if err != nil || v.Err() != nil || v.Unrecorded != nil || v.ExpiredFrom.IsZero() {
		t.Errorf("got %+v, %v; want only expired files", v, err)
	}
	sweepLeaves(t, h, 2, "after the restart")
}

func TestAnUnfinishedReplayHoldsBackExpiry(t *testing.T) {
	h := keptTwoDays(t)
	testkit.Must(t, h.AuditIfDue(t.Context()))
	_, _, err := h.Service().NewReplay(h.Archive(), replay.Timing{}).Begin(t.Context(), replay.Plan{Settings: settings.Default(), Workers: 1})
	testkit.Must(t, err)
	sweepLeaves(t, h, 4, "during a replay")
}
