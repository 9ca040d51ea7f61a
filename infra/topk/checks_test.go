package topk_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/assertions"
	"github.com/aws/aws-cdk-go/awscdk/v2/awssqs"
	"github.com/aws/jsii-runtime-go"
	"github.com/cdklabs/cdk-nag-go/cdknag/v2"

	"github.com/topk/topk/infra/internal/synth"
)

// nagFindings runs the AWS Solutions rules, and returns their errors and warnings with the CDK's own.
func nagFindings(t *testing.T, stack awscdk.Stack) (findings []string) {
	t.Helper()
	awscdk.Aspects_Of(stack).Add(cdknag.NewAwsSolutionsChecks(&cdknag.NagPackProps{Reports: jsii.Bool(false)}), nil)
	annotations, anywhere, anything := assertions.Annotations_FromStack(stack), jsii.String("*"), assertions.Match_AnyValue()
	for _, m := range append(*annotations.FindError(anywhere, anything), *annotations.FindWarning(anywhere, anything)...) {
		findings = append(findings, fmt.Sprintf("%s: %v", *m.Id, m.Entry.Data)) //nolint:staticcheck,nolintlint // The assertions library returns a deprecated type, which not every run of staticcheck notices.
	}
	return findings
}

func TestNagFindsOnlyAPlantedFault(t *testing.T) {
	for name, yaml := range map[string]string{"defaults": "", "every option": everyOption, "adopting": adopting} {
		t.Run(name, func(t *testing.T) {
			stack, _ := synth.Stack(t, yaml)
			awssqs.NewQueue(stack, jsii.String("Planted"), nil)
			planted := false
			for _, finding := range nagFindings(t, stack) {
				if strings.Contains(finding, "/Planted/") {
					planted = true
				} else {
					t.Error(finding)
				}
			}
			if !planted {
				t.Error("cdk-nag passed a queue that takes plain HTTP")
			}
		})
	}
}

func TestEachSuppressionGivesAReason(t *testing.T) {
	seen := 0
	for _, r := range synth.Default(t).Resources {
		for _, rule := range r.Metadata.Get("cdk_nag.rules_to_suppress").List() {
			seen++
			if len(rule.Get("reason").String()) < 30 {
				t.Errorf("%s suppresses %s without saying why", r.ID, rule.Get("id"))
			}
		}
	}
	if seen == 0 {
		t.Error("found no suppression, though the VPC must have one")
	}
}

// Every synthesis in these tests is validated. This shows that a fault would stop one.
func TestValidationIsStrict(t *testing.T) {
	stack := awscdk.NewStack(synth.App(t), jsii.String("faulty"), nil)
	awscdk.NewCfnResource(stack, jsii.String("Queue"), &awscdk.CfnResourceProps{
		Type:       jsii.String("AWS::SQS::Queue"),
		Properties: &map[string]any{"NoSuchProperty": 1},
	})
	defer func() {
		if failure := fmt.Sprint(recover()); !strings.Contains(failure, "Validation failed") {
			t.Errorf("synthesis gave %s; want it to fail validation", failure)
		}
	}()
	synth.Finish(t, stack)
}
