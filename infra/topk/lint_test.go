//go:build integration

package topk_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/topk/topk/infra/internal/synth"
)

func TestIntegrationTheTemplatePassesLint(t *testing.T) {
	synth.Lint(t, synth.Of(t, "").File, synth.Of(t, everyOption).File, synth.Of(t, adopting).File)
}

func TestIntegrationLintCanFail(t *testing.T) {
	file := filepath.Join(t.TempDir(), "faulty.json")
	if err := os.WriteFile(file, []byte(`{"Resources": {"Q": {"Type": "AWS::SQS::Queue", "Properties": {"NoSuchProperty": 1}}}}`), 0o600); err != nil {
		t.Fatal(err)
	}
	if out, err := synth.LintCommand(t, file).CombinedOutput(); err == nil || !strings.Contains(string(out), "NoSuchProperty") {
		t.Errorf("cfn-lint gave %v:\n%s\nwant a failure that names the property", err, out)
	}
}
