// Command plain writes the function zips and a template that deploys them without the CDK. scripts/dist runs it.
package main

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/jsii-runtime-go"

	"github.com/topk/topk/infra/internal/app"
	"github.com/topk/topk/infra/internal/template"
	"github.com/topk/topk/infra/topk"
	"github.com/topk/topk/shared/deploy"
	"github.com/topk/topk/shared/settings"
)

func main() {
	file := flag.String("config", "infra/topk.yaml", "the settings")
	out := flag.String("out", "dist", "the folder to write")
	flag.Parse()
	config, err := settings.Load(*file)
	if err == nil {
		err = write(*out, topk.Props{Settings: config})
	}
	jsii.Close()
	if err != nil {
		fmt.Fprintf(os.Stderr, "plain: %v\n", err)
		os.Exit(1)
	}
}

// write makes out/template.json and out/functions. The logical ids are those of `cdk deploy`.
func write(out string, props topk.Props) error {
	if props.Settings.AWS.OnDestroy == "delete" {
		return errors.New("aws.on_destroy: delete empties the archive with a function of the CDK's own; set retain, or use cdk deploy")
	}
	work, err := os.MkdirTemp("", "topk-plain")
	if err != nil {
		return err
	}
	defer os.RemoveAll(work)
	document, err := synthesize(work, props)
	if err != nil {
		return err
	}
	keys, err := exportZips(work, filepath.Join(out, "functions"))
	if err != nil {
		return err
	}
	if err := parameterize(document, props.Settings, work, keys); err != nil {
		return err
	}
	text, err := json.MarshalIndent(document, "", " ")
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(out, "template.json"), text, 0o644)
}

func synthesize(work string, props topk.Props) (document template.Value, err error) {
	cdk := awscdk.NewApp(&awscdk.AppProps{Outdir: &work})
	stack := app.NewStack(cdk, props.Settings.Name, awscdk.NewDefaultStackSynthesizer(&awscdk.DefaultStackSynthesizerProps{
		GenerateBootstrapVersionRule: jsii.Bool(false),
	}))
	if _, err := app.AddService(stack, props); err != nil {
		return document, err
	}
	cdk.Synth(nil)
	text, err := os.ReadFile(filepath.Join(work, *stack.TemplateFile()))
	if err != nil {
		return document, err
	}
	err = json.Unmarshal(text, &document)
	return document, err
}

type digest = [sha256.Size]byte

// exportZips puts each zip's hash in its name, since CloudFormation updates a function only when its key changes.
func exportZips(work, dir string) (map[digest]string, error) {
	zips, err := filepath.Glob(filepath.Join(work, "topk-functions", "*", "*.zip"))
	if err := errors.Join(err, os.MkdirAll(dir, 0o755)); err != nil {
		return nil, err
	}
	keys := map[digest]string{}
	for _, path := range zips {
		code, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		sum := sha256.Sum256(code)
		keys[sum] = fmt.Sprintf("topk-%s-%x.zip", strings.TrimSuffix(filepath.Base(path), ".zip"), sum[:6])
		if err := os.WriteFile(filepath.Join(dir, keys[sum]), code, 0o644); err != nil {
			return nil, err
		}
	}
	return keys, nil
}

type object = map[string]any

// parameterize points the functions at the user's bucket, and makes parameters of the settings that change most often.
func parameterize(document template.Value, config settings.Settings, work string, keys map[digest]string) error {
	parameters := object{
		"CodeBucket": object{"Type": "String", "MinLength": 3, "Description": "A bucket in this Region with the files of functions/"},
		"CodePrefix": object{"Type": "String", "Default": "", "AllowedPattern": "(.+/)?",
			"Description": "The folder of those files in the bucket, such as topk/. Empty is the bucket's top"},
		"Settings": object{"Type": "String", "Default": "", "MaxLength": 3000,
			"Description": "YAML to use in place of the settings in the zips. Keep name: " + config.Name + ". It changes no resource or permission, " +
				"so the aws section has no effect, and alerts need a template that was built from settings with alerts and the same secrets"},
	}
	for id, r := range document.Get("Resources").Map() {
		properties, _ := r.Get("Properties").Raw.(object)
		switch r.Get("Type").String() {
		case "AWS::Lambda::Function":
			code, err := os.ReadFile(filepath.Join(work, "asset."+r.Get("Properties.Code.S3Key").String()))
			key, ok := keys[sha256.Sum256(code)]
			if err != nil || !ok {
				return fmt.Errorf("%s is not one of topk's functions, so only cdk deploy can upload it", id)
			}
			properties["Code"] = object{
				"S3Bucket": object{"Ref": "CodeBucket"},
				"S3Key":    object{"Fn::Join": []any{"", []any{object{"Ref": "CodePrefix"}, key}}},
			}
			// The tick function reads no settings, and needs its 4 KB of environment for the queues.
			if env := r.Get("Properties.Environment.Variables").Raw.(object); env[deploy.EnvTickQueue] == nil {
				env[deploy.EnvSettings] = object{"Ref": "Settings"}
			}
		case "AWS::Kinesis::Stream":
			if shards := config.AWS.ShardCount(); shards > 0 {
				parameters["Shards"] = object{"Type": "Number", "Default": shards, "MinValue": 1,
					"Description": "Each takes 1 MiB/s. At most double or halve it in one update"}
				properties["ShardCount"] = object{"Ref": "Shards"}
			}
		}
	}
	document.Raw.(object)["Parameters"] = parameters
	return nil
}
