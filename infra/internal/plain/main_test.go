package main

import (
	"archive/zip"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/cloudformationinclude"
	"github.com/aws/jsii-runtime-go"

	"github.com/topk/topk/infra/internal/build"
	"github.com/topk/topk/infra/internal/synth"
	"github.com/topk/topk/infra/internal/template"
)

func TestMain(m *testing.M) { synth.Main(m) }

const withAlerts = `alerts: {busy: {window: 1h, over: 5, webhook: "${HOOK}"}}`

func release(t *testing.T, yaml string) (dir string) {
	t.Helper()
	dir = t.TempDir()
	if err := write(dir, synth.Props(t, yaml)); err != nil {
		t.Fatal(err)
	}
	return dir
}

func TestTheTemplateNeedsOnlyItsZips(t *testing.T) {
	dir := release(t, withAlerts)
	file := filepath.Join(dir, "template.json")
	if text, err := os.ReadFile(file); err != nil || strings.Contains(string(text), "hnb659fds") {
		t.Errorf("the template needs a bootstrapped account (%v)", err)
	}
	stack, err := template.Load(file)
	if err != nil {
		t.Fatal(err)
	}
	for id := range synth.Of(t, withAlerts).Resources {
		if stack.Resources[id] == nil {
			t.Errorf("cdk deploy makes %s, and the plain template does not", id)
		}
	}
	for _, fn := range stack.OfType("AWS::Lambda::Function") {
		name := programIn(t, filepath.Join(dir, "functions", zipOf(fn)))
		takesSettings := fn.Get("Environment.Variables.TOPK_SETTINGS.Ref").String() == "Settings"
		if !strings.Contains(strings.ToLower(fn.ID), name) || takesSettings != (name != "tick") {
			t.Errorf("%s runs %s with %s", fn.ID, name, fn.Get("Environment"))
		}
	}
	if zips, err := os.ReadDir(filepath.Join(dir, "functions")); len(zips) != len(build.Functions) {
		t.Errorf("%d zips (%v); want one for each of %v", len(zips), err, build.Functions)
	}
}

func TestAnotherCDKAppCanIncludeTheTemplate(t *testing.T) {
	theirs := awscdk.NewStack(synth.App(t), jsii.String("theirs"), nil)
	cloudformationinclude.NewCfnInclude(theirs, jsii.String("Topk"), &cloudformationinclude.CfnIncludeProps{
		TemplateFile: jsii.String(filepath.Join(release(t, ""), "template.json")),
		Parameters:   &map[string]any{"CodeBucket": "their-bucket", "CodePrefix": "topk/"},
	})
	code := synth.Finish(t, theirs).Find("AWS::Lambda::Function", "Reader").Get("Code")
	if code.Get("S3Bucket").String() != "their-bucket" || code.Get("S3Key.Fn::Join.1.0").String() != "topk/" {
		t.Errorf("the reader's code is at %s", code)
	}
}

// zipOf is the part of a function's key that follows CodePrefix.
func zipOf(fn *template.Resource) string { return fn.Get("Code.S3Key.Fn::Join.1.1").String() }

func programIn(t *testing.T, path string) string {
	t.Helper()
	code, err := zip.OpenReader(path)
	if err != nil {
		t.Fatal(err)
	}
	defer code.Close()
	program, err := fs.ReadFile(code, build.Bootstrap)
	if err != nil {
		t.Fatal(err)
	}
	return synth.PlaceholderName(program)
}

func TestTheTemplateAdoptsWhatItsSettingsName(t *testing.T) {
	stack, err := template.Load(filepath.Join(release(t, "aws: {adopt: {table: old-table, bucket: old-bucket}}"), "template.json"))
	if err != nil {
		t.Fatal(err)
	}
	env := stack.Find("AWS::Lambda::Function", "Audit").Get("Environment.Variables")
	if env.Get("TOPK_TABLE").String() != "old-table" || env.Get("TOPK_ARCHIVE_BUCKET").String() != "old-bucket" {
		t.Errorf("the audit runs with %s", env)
	}
	if own := append(stack.OfType("AWS::DynamoDB::Table"), stack.OfType("AWS::S3::Bucket")...); len(own) > 0 {
		t.Errorf("the template still makes %s", own[0].ID)
	}
}

func TestDeletingTheArchiveIsRefused(t *testing.T) {
	if err := write(t.TempDir(), synth.Props(t, "aws: {on_destroy: delete}")); err == nil || !strings.Contains(err.Error(), "on_destroy") {
		t.Errorf("got %v; want an error that names the setting", err)
	}
}
