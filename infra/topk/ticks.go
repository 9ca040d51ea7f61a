package topk

import (
	"time"

	"github.com/aws/aws-cdk-go/awscdk/v2/awsevents"
	"github.com/aws/aws-cdk-go/awscdk/v2/awseventstargets"
	"github.com/aws/aws-cdk-go/awscdk/v2/awslambda"
	"github.com/aws/aws-cdk-go/awscdk/v2/awssqs"
	"github.com/aws/jsii-runtime-go"

	"github.com/topk/topk/shared/deploy"
)

// newTick turns one event a minute into a delayed message for each tick. Nothing on the way retries,
// because the next tick does all that a lost one would have.
func (s *Service) newTick() awslambda.Function {
	fn := s.newFunction(s.Construct, "Tick", functionSpec{
		binary:      "tick",
		description: "Queues the coming minute's ticks for the aggregator",
		memoryMB:    128,
		timeout:     30 * time.Second,
	})
	fn.ConfigureAsyncInvoke(&awslambda.EventInvokeConfigOptions{RetryAttempts: jsii.Number(0), MaxEventAge: duration(time.Minute)})
	// A rule fires within seconds of its time. Scheduler may take any second of the minute, which would leave gaps.
	rule := awsevents.NewRule(s.Construct, jsii.String("EveryMinute"), &awsevents.RuleProps{
		Schedule: awsevents.Schedule_Rate(duration(time.Minute)),
		Targets: &[]awsevents.IRuleTarget{
			awseventstargets.NewLambdaFunction(fn, &awseventstargets.LambdaFunctionProps{MaxEventAge: duration(time.Minute)}),
		},
	})
	s.output(deploy.OutputTickFunction, "The function that queues ticks", fn.FunctionName())
	s.output(deploy.OutputTickRule, "The rule that starts each minute's ticks", rule.RuleName())
	return fn
}

// tickQueueSpec is a queue through which the tick function invokes another.
type tickQueueSpec struct {
	id     string
	target awslambda.Function
	// timeout is the target's, and overlap is how many of its invocations may run at once.
	timeout time.Duration
	overlap int
}

// addTickQueue returns the queue's URL. The tick function changes last in a deploy, so it sends only to queues that are read.
func (s *Service) addTickQueue(tick awslambda.Function, spec tickQueueSpec) *string {
	queue := awssqs.NewQueue(s.Construct, &spec.id, &awssqs.QueueProps{
		RetentionPeriod:   duration(2 * time.Minute),
		VisibilityTimeout: duration(6 * spec.timeout),
		Encryption:        awssqs.QueueEncryption_SQS_MANAGED,
		EnforceSSL:        jsii.Bool(true),
	})
	suppress(queue, "AwsSolutions-SQS3", "A tick carries no data and the next one replaces it, so a dead-letter queue would keep nothing of use.")
	allow(tick, []string{"sqs:SendMessage"}, queue.QueueArn())
	queue.GrantConsumeMessages(spec.target)
	mapping := spec.target.AddEventSourceMapping(jsii.String("Ticks"), &awslambda.EventSourceMappingOptions{
		EventSourceArn: queue.QueueArn(),
		BatchSize:      jsii.Number(1),
		MaxConcurrency: jsii.Number(spec.overlap),
	})
	after(tick, mapping)
	return queue.QueueUrl()
}
