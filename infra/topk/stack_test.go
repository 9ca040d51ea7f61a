package topk_test

import (
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/topk/topk/infra/internal/synth"
	"github.com/topk/topk/infra/internal/template"
	"github.com/topk/topk/shared/deploy"
	"github.com/topk/topk/shared/settings"
)

func TestMain(m *testing.M) { synth.Main(m) }

// A new logical id makes CloudFormation replace the resource: its data or address is lost, or its fixed name collides.
func TestStatefulResourcesKeepTheirLogicalIDs(t *testing.T) {
	want := map[string][]string{
		"AWS::ApiGatewayV2::Api":               {"TopkApiA0C450CD"},
		"AWS::DynamoDB::Table":                 {"TopkTable1C958E01"},
		"AWS::EC2::Subnet":                     {"TopkNetworkSubnet14AA88486", "TopkNetworkSubnet21C5D9410"},
		"AWS::EC2::VPC":                        {"TopkNetworkVpcA65557A3"},
		"AWS::ElastiCache::ServerlessCache":    {"TopkCacheValkeyC88F1191"},
		"AWS::ElastiCache::User":               {"TopkCacheUser6F28DB57"},
		"AWS::ElastiCache::UserGroup":          {"TopkCacheUsers438838D7"},
		"AWS::Kinesis::Stream":                 {"TopkStreamEE9200C3"},
		"AWS::Lambda::EventSourceMapping":      {"TopkAggregatorFunctionTicksAFEC4BAD", "TopkConsumerFunctionRecords6A4106F5"},
		"AWS::S3::Bucket":                      {"TopkArchiveBucket3555939D"},
		"AWS::Glue::Database":                  {"TopkArchiveDatabaseEB4F109D"},
		"AWS::KinesisFirehose::DeliveryStream": {"TopkArchiveDeliveryC7C5353F"},
		"AWS::Glue::Table": {
			"TopkArchivedailycounts58EB45F7", "TopkArchivedailylate0BCC6721", "TopkArchivedailyparts20233A4D", "TopkArchiveeventrepeats495AF93C",
			"TopkArchiveevents7CB02B4B", "TopkArchiverawevents4BE48867", "TopkArchiverecordsD060B496", "TopkArchivewatermarksD5B33264",
		},
		"AWS::Athena::WorkGroup": {"TopkArchiveAnalystsD96CEDBD", "TopkArchiveJobs10CA7623"},
		"AWS::SNS::Topic":        {"TopkAlarmsB2C6FCCB"},
	}
	got := map[string][]string{}
	for kind := range want {
		got[kind] = nil
		for _, r := range synth.Default(t).OfType(kind) {
			got[kind] = append(got[kind], r.ID)
		}
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("logical ids changed (-want +got):\n%s", diff)
	}
}

// wantProperties checks, for the resource that each key's type and part of an id find, a property by its path.
func wantProperties(t *testing.T, stack *template.Template, want map[string]string) {
	t.Helper()
	for key, value := range want {
		fields := strings.Fields(key)
		r := stack.Find("AWS::"+fields[0], strings.Join(fields[1:len(fields)-1], ""))
		if r == nil {
			t.Errorf("%s: no such resource", key)
		} else if got := r.Get(fields[len(fields)-1]).String(); got != value {
			t.Errorf("%s = %s; want %s", key, got, value)
		}
	}
}

func TestDefaultsKeepThePromises(t *testing.T) {
	wantProperties(t, synth.Default(t), map[string]string{
		"Kinesis::Stream ShardCount":                                                  "1",
		"Kinesis::Stream StreamEncryption.EncryptionType":                             "KMS",
		"DynamoDB::Table BillingMode":                                                 "PAY_PER_REQUEST",
		"DynamoDB::Table TimeToLiveSpecification":                                     `{"AttributeName":"ttl","Enabled":true}`,
		"DynamoDB::Table PointInTimeRecoverySpecification.PointInTimeRecoveryEnabled": "true",

		"Lambda::EventSourceMapping Consumer StartingPosition":               "TRIM_HORIZON",
		"Lambda::EventSourceMapping Consumer ParallelizationFactor":          "1",
		"Lambda::EventSourceMapping Consumer MaximumBatchingWindowInSeconds": "5",
		"Lambda::EventSourceMapping Consumer MaximumRetryAttempts":           "",
		"Lambda::EventSourceMapping Consumer MaximumRecordAgeInSeconds":      "",

		"Lambda::Function Ingest VpcConfig":                    "",
		"Lambda::Function Reader LoggingConfig.SystemLogLevel": "WARN",
		"ElastiCache::User AuthenticationMode.Type":            "iam",
		"ApiGatewayV2::Stage DefaultRouteSettings":             `{"ThrottlingBurstLimit":1000,"ThrottlingRateLimit":2000}`,
		"CloudWatch::Alarm TickAge TreatMissingData":           "breaching",
	})
}

func TestNothingBillsByTheHourButTheStreamAndTheCache(t *testing.T) {
	stack := synth.Of(t, topicAlert).Template
	for _, kind := range []string{"AWS::EC2::NatGateway", "AWS::EC2::EIP", "AWS::EC2::InternetGateway", "AWS::KMS::Key", "AWS::Kinesis::StreamConsumer"} {
		if r := stack.Find(kind, ""); r != nil {
			t.Errorf("the stack has %s", r.ID)
		}
	}
	for _, r := range stack.OfType("AWS::EC2::VPCEndpoint") {
		if kind := r.Get("VpcEndpointType").String(); kind != "Gateway" {
			t.Errorf("%s is of type %q, which is not free", r.ID, kind)
		}
	}
	for _, r := range stack.OfType("AWS::Logs::LogGroup") {
		if r.Get("RetentionInDays").Int() == 0 {
			t.Errorf("%s keeps logs for ever", r.ID)
		}
	}
}

func TestNoFunctionReservesConcurrency(t *testing.T) {
	for _, r := range synth.Default(t).OfType("AWS::Lambda::Function") {
		if r.Get("ReservedConcurrentExecutions").Raw != nil {
			t.Errorf("%s reserves concurrency, which a new account has too little of", r.ID)
		}
	}
}

func retained(stack *template.Template) []string {
	kinds := map[string]bool{}
	for _, r := range stack.Resources {
		if strings.HasPrefix(r.DeletionPolicy, "Retain") {
			kinds[r.Type] = true
		}
	}
	return slices.Sorted(maps.Keys(kinds))
}

func TestOnlyUsersDataOutlivesTheStack(t *testing.T) {
	got := slices.DeleteFunc(retained(synth.Default(t)), func(kind string) bool { return kind == "AWS::S3::Bucket" })
	if !slices.Equal(got, []string{"AWS::DynamoDB::Table"}) {
		t.Errorf("beside the archive, the stack retains %v; want the table alone", got)
	}
}

// everyOption turns on all that the defaults leave off.
const everyOption = `
name: second-stack
alerts:
  hooked: {window: 15m, breakout: true, webhook: "${prod/hook}", secret: "${SIGNING}"}
  mailed: {window: 1h, over: 100}
aws:
  shards: on-demand
  on_destroy: delete
  throttle: {rate: 9000, burst: 4000}
  memory_mb: {aggregator: 3008, reader: 2048, max: 3008}
  zones: [us-east-1b, us-east-1d]
  domain: {name: topk.example.com, certificate_arn: "arn:aws:acm:us-east-1:123456789012:certificate/0123abcd-0123-abcd-0123-0123456789ab", hosted_zone_id: Z123}
  alarms: {email: ops@example.com, topic_arn: "arn:aws:sns:us-east-1:123456789012:pager"}
  archive: {keep: 400d}
  cdn: true
  aggregators: 3
`

func TestEveryOptionReachesTheTemplate(t *testing.T) {
	stack := synth.Of(t, everyOption).Template
	wantProperties(t, stack, map[string]string{
		"Kinesis::Stream StreamModeDetails.StreamMode": "ON_DEMAND",
		"Kinesis::Stream ShardCount":                   "",
		"Lambda::Function Aggregator MemorySize":       "3008",
		"Lambda::Function Audit MemorySize":            "2048",
		"ApiGatewayV2::Stage DefaultRouteSettings":     `{"ThrottlingBurstLimit":4000,"ThrottlingRateLimit":9000}`,
		"ApiGatewayV2::DomainName DomainName":          "topk.example.com",
		"ApiGatewayV2::ApiMapping Stage":               "$default",
		"Route53::RecordSet HostedZoneId":              "Z123",
		"SNS::Subscription Endpoint":                   "ops@example.com",
		"CloudWatch::Alarm LogGaps AlarmActions.0":     "arn:aws:sns:us-east-1:123456789012:pager",
	})
	if got := stack.Outputs["TopkUrl"].Get("Value").String(); got != "https://topk.example.com" {
		t.Errorf("the URL is %s; want the domain's", got)
	}
	if kinds := retained(stack); len(kinds) > 0 {
		t.Errorf("on_destroy: delete still retains %v", kinds)
	}
	t.Run("two stacks share no name", func(t *testing.T) {
		first := fixedNames(synth.Default(t))
		if len(first) == 0 {
			t.Fatal("found no fixed name, though the cache must have one")
		}
		for _, name := range fixedNames(stack) {
			if slices.Contains(first, name) {
				t.Errorf("both stacks have %s", name)
			}
		}
	})
}

func TestEachAggregatorHasAQueueOfItsOwn(t *testing.T) {
	stack := synth.Of(t, everyOption).Template
	ticked := stack.Find("AWS::Lambda::Function", "Tick").Get("Environment.Variables." + deploy.EnvTickQueue).String()
	dashboard := stack.Find("AWS::CloudWatch::Dashboard", "").Get("DashboardBody").String()
	queues := map[string]bool{}
	for _, mapping := range stack.OfType("AWS::Lambda::EventSourceMapping") {
		if function := mapping.Get("FunctionName.Ref").String(); strings.Contains(function, "Aggregator") {
			queue := mapping.Get("EventSourceArn.Fn::GetAtt.0").String()
			queues[queue] = true
			if !strings.Contains(ticked, queue) || !strings.Contains(dashboard, function) {
				t.Errorf("%s gets no ticks through %s, or is not on the dashboard", function, queue)
			}
		}
	}
	if len(queues) != 3 {
		t.Errorf("three aggregators have the queues %v", queues)
	}
	for id := range synth.Default(t).Resources {
		if strings.HasPrefix(id, "TopkAggregator") && stack.Resources[id] == nil {
			t.Errorf("adding aggregators replaces %s", id)
		}
	}
}

var namedWithinParent = []string{"AWS::IAM::Policy", "AWS::ApiGatewayV2::Stage", "AWS::Athena::NamedQuery", "AWS::Logs::LogStream", "AWS::Glue::Table"}

// fixedNames lists the names that must be unique in an account and Region.
func fixedNames(stack *template.Template) (names []string) {
	for _, r := range stack.Resources {
		kind := r.Type[strings.LastIndex(r.Type, ":")+1:]
		for _, path := range []string{"Name", kind + "Name", kind + "Id", kind + "Input.Name"} {
			if name, ok := r.Get(path).Raw.(string); ok && !slices.Contains(namedWithinParent, r.Type) {
				names = append(names, r.Type+" "+name)
			}
		}
	}
	return names
}

func TestCloudWatchMayPublishToTheTopic(t *testing.T) {
	statements := synth.Default(t).Find("AWS::SNS::TopicPolicy", "").Get("PolicyDocument.Statement").List()
	if !slices.ContainsFunc(statements, func(s template.Value) bool {
		return s.Get("Effect").String() == "Allow" && s.Get("Principal.Service").String() == "cloudwatch.amazonaws.com"
	}) {
		t.Errorf("no alarm would be delivered under %v", statements)
	}
}

func TestEveryAlarmNotifiesAndIsInTheManual(t *testing.T) {
	stack := synth.Of(t, topicAlert).Template
	manual, err := os.ReadFile(filepath.Join(synth.Root(t), "docs", "how-to", "operate.md"))
	if err != nil {
		t.Fatal(err)
	}
	dashboard := stack.Find("AWS::CloudWatch::Dashboard", "").Get("DashboardBody").String()
	for _, alarm := range stack.OfType("AWS::CloudWatch::Alarm") {
		name := strings.TrimPrefix(alarm.Get("AlarmName").String(), "topk-")
		if !regexp.MustCompile(`(?m)^### ` + name + `$`).Match(manual) {
			t.Errorf("docs/how-to/operate.md has no heading for %s", name)
		}
		if alarm.Get("AlarmActions.0.Ref").String() != stack.Find("AWS::SNS::Topic", "").ID || !strings.Contains(dashboard, alarm.ID) {
			t.Errorf("%s is missing from the topic or the dashboard", name)
		}
	}
}

func TestTheSettingsFileIsValid(t *testing.T) {
	if _, err := settings.Load(filepath.Join(synth.Root(t), "infra", "topk.yaml")); err != nil {
		t.Error(err)
	}
}

// The stack cannot import the functions' names for their metrics, so this reads them from the source.
func TestEveryMetricWatchedIsOneThatTheFunctionsName(t *testing.T) {
	source, err := os.ReadFile(filepath.Join(synth.Root(t), "shared", "internal", "base", "metrics", "metrics.go"))
	if err != nil {
		t.Fatal(err)
	}
	stack := synth.Of(t, topicAlert).Template
	for kind, pattern := range map[string]string{
		"AWS::CloudWatch::Alarm":     `"MetricName":"(\w+)","Namespace":"topk"`,
		"AWS::CloudWatch::Dashboard": `\[\\"topk\\",\\"(\w+)`,
	} {
		var watched [][]string
		for _, r := range stack.OfType(kind) {
			watched = append(watched, regexp.MustCompile(pattern).FindAllStringSubmatch(r.Properties.String(), -1)...)
		}
		if len(watched) < 8 {
			t.Errorf("%s: found only %q", kind, watched)
		}
		for _, match := range watched {
			if !strings.Contains(string(source), `Name = "`+match[1]+`"`) {
				t.Errorf("%s: no function reports %s", kind, match[1])
			}
		}
	}
}
