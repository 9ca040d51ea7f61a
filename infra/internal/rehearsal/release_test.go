//go:build integration

package rehearsal

import (
	"debug/elf"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/topk/topk/infra/internal/synth"
	"github.com/topk/topk/infra/internal/template"
)

// lastRelease is a whole hash, since git fetch takes no prefix.
const lastRelease = "fa97ef6bdf4e85266adef719d340e21d4fa5c153"

// releasedBuild synthesizes the last release's app with these settings, and builds the functions that take traffic.
func releasedBuild(t *testing.T, name, yaml string) deployable {
	source, bin, out := t.TempDir(), t.TempDir(), t.TempDir()
	run := func(env []string, program string, args ...string) {
		t.Helper()
		cmd := exec.Command(program, args...)
		cmd.Dir, cmd.Env = source, append(os.Environ(), env...)
		if text, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%s: %v\n%s", cmd, err, text)
		}
	}
	run(nil, "git", "-C", synth.Root(t), "archive", "--output", filepath.Join(out, "source.tar"), lastRelease)
	run(nil, "tar", "-xf", filepath.Join(out, "source.tar"))
	run(nil, "go", "build", "-ldflags=-s -w", "-o", bin, "./infra",
		"./functions/ingest", "./functions/consumer", "./functions/tick", "./functions/aggregator", "./functions/reader")

	writeFile(t, filepath.Join(out, "topk.yaml"), yaml)
	context := parse(must(os.ReadFile(filepath.Join(source, "cdk.json")))).Get("context").Raw.(map[string]any)
	context["config"] = filepath.Join(out, "topk.yaml")
	context["binaries"] = synth.Placeholders(t, elf.EM_AARCH64)
	run([]string{"CDK_OUTDIR=" + out, "CDK_CONTEXT_JSON=" + string(must(json.Marshal(context)))}, filepath.Join(bin, "infra"))
	file := filepath.Join(out, name+".template.json")
	return deployable{
		name: name, assembly: synth.Assembly{Template: must(template.Load(file)), File: file},
		executable: func(function string) string { return filepath.Join(bin, function) },
	}
}
