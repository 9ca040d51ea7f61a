package topk_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/topk/topk/infra/internal/synth"
)

// These check the template for what only a real account would reject.

// New accounts have lower quotas, and some reject a MemorySize over 512.
// https://docs.aws.amazon.com/lambda/latest/dg/gettingstarted-limits.html
func TestTheMemoryCeilingHoldsEveryFunction(t *testing.T) {
	stack := synth.Of(t, topicAlert+"aws: {on_destroy: delete, memory_mb: {max: 512, ingest: 256}}").Template
	for _, r := range stack.OfType("AWS::Lambda::Function") {
		if size := r.Get("MemorySize").Int(); size > 512 {
			t.Errorf("%s has %d MB", r.ID, size)
		}
	}
	wantProperties(t, stack, map[string]string{"Lambda::Function Ingest MemorySize": "256", "Lambda::Function Replay MemorySize": "512"})
	wantProperties(t, synth.Default(t), map[string]string{"Lambda::Function Replay MemorySize": "3008"})
}

// The CDK takes a Glue table's Ref for an id, not a name.
// https://docs.aws.amazon.com/cdk/api/v2/docs/aws-cdk-lib.aws_glue.TableReference.html
func TestFirehoseNamesItsTableAndWaitsForIt(t *testing.T) {
	stack := synth.Default(t)
	delivery := stack.Find("AWS::KinesisFirehose::DeliveryStream", "")
	schema := delivery.Get("ExtendedS3DestinationConfiguration.DataFormatConversionConfiguration.SchemaConfiguration")
	if got := schema.Get("DatabaseName").String() + "." + schema.Get("TableName").String(); got != "topk.records" {
		t.Errorf("Firehose reads the schema of %s", got)
	}
	if table := stack.Find("AWS::Glue::Table", "records"); !slices.Contains(delivery.DependsOn.Strings(), table.ID) {
		t.Errorf("Firehose depends on %s, and not on its table", delivery.DependsOn)
	}
}

// Athena cannot read a view whose empty SerdeInfo was dropped: "Table storage descriptor is missing SerDe info".
// https://github.com/hashicorp/terraform-provider-aws/issues/28517
func TestEveryTableAndViewHasASerDe(t *testing.T) {
	for _, r := range synth.Default(t).OfType("AWS::Glue::Table") {
		if r.Get("TableInput.StorageDescriptor.SerdeInfo.SerializationLibrary").String() == "" {
			t.Errorf("%s has no SerDe", r.ID)
		}
	}
}

// Fn::GetAZs lists only the zones that have a default subnet, which may be fewer than two.
// https://github.com/cloudtools/stacker/issues/122
func TestZonesCanBeNamed(t *testing.T) {
	wantProperties(t, synth.Of(t, "aws: {zones: [us-east-1b, us-east-1d]}").Template, map[string]string{
		"EC2::Subnet Subnet1 AvailabilityZone": "us-east-1b",
		"EC2::Subnet Subnet2 AvailabilityZone": "us-east-1d",
	})
}

// Lambda retries a failed asynchronous invocation twice by default, and each audit pays for its queries.
// https://docs.aws.amazon.com/lambda/latest/dg/invocation-async.html
func TestAFailedAuditIsNotRetried(t *testing.T) {
	wantProperties(t, synth.Default(t), map[string]string{"Lambda::EventInvokeConfig Audit MaximumRetryAttempts": "0"})
}

// https://docs.aws.amazon.com/amazondynamodb/latest/developerguide/metrics-dimensions.html
func TestBothKindsOfTableThrottleAlarm(t *testing.T) {
	wantProperties(t, synth.Default(t), map[string]string{
		"CloudWatch::Alarm TableThrottles MetricName":     "WriteThrottleEvents",
		"CloudWatch::Alarm TableReadThrottles MetricName": "ReadThrottleEvents",
	})
}

// Each partition has a console of its own: https://console.amazonaws-us-gov.com and https://console.amazonaws.cn.
func TestTheDashboardLinkIsInTheStacksPartition(t *testing.T) {
	for partition, host := range map[string]string{
		"aws": "console.aws.amazon.com", "aws-us-gov": "console.amazonaws-us-gov.com", "aws-cn": "console.amazonaws.cn",
	} {
		stack, err := synth.Default(t).Resolve(func(id, _ string) string {
			if id == "AWS::Partition" {
				return partition
			}
			return id
		})
		if err != nil {
			t.Fatal(err)
		}
		if link := stack.Outputs["TopkDashboardUrl"].Get("Value").String(); !strings.HasPrefix(link, "https://"+host+"/cloudwatch/") {
			t.Errorf("in %s the link is %s", partition, link)
		}
	}
}
