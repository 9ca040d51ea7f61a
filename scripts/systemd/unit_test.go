//go:build integration && linux

// Package systemd holds the unit that make dist ships.
package systemd

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// verify returns all that systemd-analyze says of the unit, once its command is one that is installed.
func verify(t *testing.T, extra string) string {
	t.Helper()
	unit, err := os.ReadFile("topk.service")
	if err != nil {
		t.Fatal(err)
	}
	file := filepath.Join(t.TempDir(), "topk.service")
	if err := os.WriteFile(file, []byte(strings.ReplaceAll(string(unit), "/usr/local/bin/topk", "/bin/true")+extra), 0o644); err != nil {
		t.Fatal(err)
	}
	out, err := exec.Command("systemd-analyze", "verify", file).CombinedOutput()
	if err != nil {
		return string(out) + err.Error()
	}
	return string(out)
}

func TestIntegrationTheUnitIsValid(t *testing.T) {
	if _, err := exec.LookPath("systemd-analyze"); err != nil {
		t.Skip("skipped: this machine has no systemd")
	}
	if said := verify(t, "[Service]\nMemoryMax=2G\n"); said != "" {
		t.Error(said)
	}
	if said := verify(t, "[Service]\nProtectSystem=strct\n"); !strings.Contains(said, "strct") {
		t.Errorf("a planted fault gave %q", said)
	}
}
