//go:build integration

package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/topk/topk/infra/internal/synth"
	"github.com/topk/topk/infra/internal/template"
)

// largest has the most resources that the settings can ask for.
const largest = `
name: shop
lanes: 24
alerts: {hooked: {window: 1h, over: 5, webhook: "${HOOK}"}, mailed: {window: 1h, over: 100}}
aws:
  shards: 3
  aggregators: 24
  cdn: true
  domain: {name: topk.example.com, certificate_arn: "arn:aws:acm:us-east-1:123456789012:certificate/0123abcd-0123-abcd-0123-0123456789ab", hosted_zone_id: Z123}
  alarms: {email: ops@example.com}
  archive: {keep: 400d}
`

func example(t *testing.T, path string) string {
	t.Helper()
	return filepath.Join(synth.Root(t), "docs", "examples", path)
}

func read(t *testing.T, path ...string) []byte {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(path...))
	check(t, err)
	return text
}

func parse(t *testing.T, path ...string) (document template.Value) {
	t.Helper()
	check(t, json.Unmarshal(read(t, path...), &document))
	return document
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// run gives a program a server that refuses everything as its only AWS and its proxy. It returns the requests that came.
func run(t *testing.T, dir string, env []string, program string, args ...string) []string {
	t.Helper()
	requests := make(chan string, 1000)
	nowhere := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests <- r.Method + " " + r.Host
		w.WriteHeader(http.StatusForbidden)
	}))
	defer nowhere.Close()
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Dir = dir
	cmd.Env = slices.Concat(os.Environ(), synth.Offline, env,
		[]string{"AWS_ENDPOINT_URL=" + nowhere.URL, "HTTPS_PROXY=" + nowhere.URL, "https_proxy=" + nowhere.URL})
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, out)
	}
	var seen []string
	for range len(requests) {
		seen = append(seen, <-requests)
	}
	return seen
}

func TestIntegrationTheCDKExampleDeploysTheTemplateUnchanged(t *testing.T) {
	dist, out := release(t, largest), t.TempDir()
	run(t, example(t, "cdk"), []string{"CDK_HOME=" + t.TempDir(), "CDK_DISABLE_VERSION_CHECK=true"}, example(t, "node_modules/.bin/cdk"),
		"synth", "--quiet", "--no-notices", "--no-lookups", "--output", out, "-c", "dist="+dist, "-c", "name=shop")
	ours, theirs := parse(t, dist, "template.json"), parse(t, out, "shop.template.json")

	if got := theirs.Get("Parameters").Map(); len(got) != 1 || got["BootstrapVersion"].Raw == nil {
		t.Errorf("cdk deploy would keep the previous values of %v", got)
	}
	if got, want := theirs.Get("Outputs"), ours.Get("Outputs"); !reflect.DeepEqual(got, want) {
		t.Errorf("the outputs are %s; want %s", got, want)
	}
	want, got := resolved(t, ours, dist, "template.json"), resolved(t, ours, out, "shop.template.json")
	for id, w := range want.Resources {
		g := got.Resources[id]
		if g == nil {
			t.Fatalf("%s is missing", id)
		}
		if w.Type == "AWS::Lambda::Function" {
			if !bytes.Equal(read(t, out, "asset."+g.Get("Code.S3Key").String()), read(t, dist, "functions", w.Get("Code.S3Key").String())) {
				t.Errorf("%s has another function's code", id)
			}
			if bucket := g.Get("Code.S3Bucket").String(); !strings.HasPrefix(bucket, "cdk-hnb659fds-assets-") {
				t.Errorf("%s has its code in %q", id, bucket)
			}
			g.Properties.Raw.(object)["Code"] = w.Get("Code").Raw
		}
		if canonical(g) != canonical(w) {
			t.Errorf("the app has %s; want %s", canonical(g), canonical(w))
		}
	}
	own := got.Find("AWS::SSM::Parameter", "ApiUrl")
	if url := want.Outputs["TopkUrl"].Get("Value").String(); own == nil || own.Get("Value").String() != url || !strings.HasPrefix(url, "https://") {
		t.Errorf("the app's own resource is %+v; want it to hold the URL %s", own, url)
	}
}

// canonical ignores the order of dependencies, and quotes, since CloudFormation reads "3" as 3.
func canonical(r *template.Resource) string {
	var after []string
	for _, id := range r.DependsOn.List() {
		after = append(after, id.String())
	}
	slices.Sort(after)
	return fmt.Sprint(strings.ReplaceAll(r.Properties.String(), `"`, ""), after, r.DeletionPolicy)
}

// resolved evaluates a template with the release's default parameters. Any other name stands for itself.
func resolved(t *testing.T, release template.Value, path ...string) *template.Template {
	t.Helper()
	stack, err := template.Load(filepath.Join(path...))
	check(t, err)
	stack, err = stack.Resolve(func(id, attribute string) string {
		if parameter := release.Get("Parameters." + id); parameter.Raw != nil {
			return parameter.Get("Default").String()
		}
		return id + "." + attribute
	})
	check(t, err)
	return stack
}

func TestIntegrationTheTerraformExampleValidates(t *testing.T) {
	tofu := synth.Program(t, "opentofu", "tofu")
	module := t.TempDir()
	// The mirror files the provider under Terraform's registry, where OpenTofu would assume its own.
	source := bytes.Replace(read(t, example(t, "terraform/main.tf")), []byte(`"hashicorp/aws"`), []byte(`"registry.terraform.io/hashicorp/aws"`), 1)
	check(t, os.WriteFile(filepath.Join(module, "main.tf"), source, 0o600))

	env := []string{"TF_CLI_CONFIG_FILE=" + os.DevNull, "CHECKPOINT_DISABLE=1"}
	mirror := filepath.Join(filepath.Dir(tofu), "..", "plugins")
	for _, args := range [][]string{{"fmt", "-check", "-diff"}, {"init", "-backend=false", "-plugin-dir=" + mirror}, {"validate"}} {
		if requests := run(t, module, env, tofu, args...); len(requests) > 0 {
			t.Errorf("tofu %s called %v", args[0], requests)
		}
	}
}

// tofu validate does not look inside the template or the folder.
func TestIntegrationTheTerraformExampleFitsTheRelease(t *testing.T) {
	source := string(read(t, example(t, "terraform/main.tf")))
	captures := func(pattern, text string) (found []string) {
		t.Helper()
		for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
			found = append(found, match[1])
		}
		if len(found) == 0 {
			t.Fatalf("main.tf has nothing like %s", pattern)
		}
		return found
	}
	given := captures(`(\w+) += `, captures(`(?s)parameters = \{(.*?)\}`, source)[0])
	for _, yaml := range []string{"", largest} {
		dist := release(t, yaml)
		document := parse(t, dist, "template.json")
		parameters := document.Get("Parameters").Map()
		for _, name := range given {
			if parameters[name].Raw == nil {
				t.Errorf("the template has no parameter %s", name)
			}
		}
		for name, parameter := range parameters {
			if parameter.Get("Default").Raw == nil && !slices.Contains(given, name) {
				t.Errorf("main.tf omits the required parameter %s", name)
			}
		}
		for _, name := range captures(`outputs\["(\w+)"\]`, source) {
			if document.Get("Outputs."+name).Raw == nil {
				t.Errorf("the template has no output %s", name)
			}
		}
		for _, name := range captures(`\$\{var\.dist\}/([\w.]+)`, source) {
			_, err := os.Stat(filepath.Join(dist, name))
			check(t, err)
		}
		uploaded, err := filepath.Glob(filepath.Join(dist, strings.Replace(captures(`fileset\("\$\{var\.dist\}/(.*?)"\)`, source)[0], `", "`, "/", 1)))
		check(t, err)
		for _, fn := range resolved(t, document, dist, "template.json").OfType("AWS::Lambda::Function") {
			key := fn.Get("Code.S3Key").String()
			if !slices.ContainsFunc(uploaded, func(path string) bool { return filepath.Base(path) == key }) {
				t.Errorf("%s needs %s, and main.tf uploads %v", fn.ID, key, uploaded)
			}
		}
		checkLimits(t, document, len(read(t, dist, "template.json")))
	}
}

// checkLimits holds a template to CloudFormation's quotas for one in S3, and to CAPABILITY_IAM.
func checkLimits(t *testing.T, document template.Value, size int) {
	t.Helper()
	resources := document.Get("Resources").Map()
	t.Logf("%d bytes, %d resources", size, len(resources))
	if size > 1_000_000 || len(resources) > 500 {
		t.Errorf("the template has %d bytes and %d resources", size, len(resources))
	}
	if document.Get("Transform").Raw != nil {
		t.Error("a transform needs CAPABILITY_AUTO_EXPAND")
	}
	for id, r := range resources {
		kind, isIAM := strings.CutPrefix(r.Get("Type").String(), "AWS::IAM::")
		// An inline policy must have a name, which needs no capability.
		if isIAM && kind != "Policy" && r.Get("Properties."+kind+"Name").Raw != nil {
			t.Errorf("%s has a name, which needs CAPABILITY_NAMED_IAM", id)
		}
	}
}
