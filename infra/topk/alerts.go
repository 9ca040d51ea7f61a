package topk

import (
	"maps"
	"slices"
	"time"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awslambda"
	"github.com/aws/jsii-runtime-go"

	"github.com/topk/topk/shared/deploy"
)

// alertsTimeout leaves half a minute to start attempts, since the dispatcher starts none in the last 30 seconds.
const alertsTimeout = time.Minute

// addAlerts does nothing if the settings have no alerts. The function is outside the VPC, which has no route to a webhook.
func (s *Service) addAlerts(tick awslambda.Function) {
	if len(s.settings.Alerts) == 0 {
		return
	}
	fn := s.newFunction(s.Construct, "Alerts", functionSpec{
		binary:      "alerts",
		description: "Delivers the alerts that the aggregator has fired",
		memoryMB:    256,
		timeout:     alertsTimeout,
		env:         map[string]*string{deploy.EnvAlertTopic: s.AlarmTopic.TopicArn()},
	})
	s.allowPartition(fn, firingsPartition, "dynamodb:GetItem", "dynamodb:Query", "dynamodb:PutItem", "dynamodb:DeleteItem")
	s.allowDelivery(fn)
	queue := s.addTickQueue(tick, tickQueueSpec{
		id: "AlertQueue", target: fn, timeout: alertsTimeout,
		// As many as there are ticks in one timeout, so that no tick waits for a slow receiver.
		overlap: 6,
	})
	tick.AddEnvironment(jsii.String(deploy.EnvAlertQueue), queue, nil)
	s.newAlarm(s.Construct, alarmSpec{
		id: "AlertDelay", metric: s.metric("AlertDelay", "Maximum", time.Minute), threshold: 300, periods: 3, heartbeat: true,
		description: "An alert has been undelivered for five minutes, or the alerts function is not running. Run topk alerts list --undelivered, and read the function's log.",
	})
	s.output(deploy.OutputAlertsFunction, "The function that delivers alerts", fn.FunctionName())
}

// allowDelivery grants the secrets that the alerts refer to, and the topic if one of them has no webhook.
func (s *Service) allowDelivery(fn awslambda.Function) {
	secrets := map[string]bool{}
	publishes := false
	for _, alert := range s.settings.Alerts {
		for _, name := range alert.References() {
			secrets[name] = true
		}
		publishes = publishes || alert.Webhook == ""
	}
	// With a statement for each, the CDK can move those that overflow the role's inline policy to managed ones.
	for _, name := range slices.Sorted(maps.Keys(secrets)) {
		allow(fn, []string{"secretsmanager:GetSecretValue"}, s.secretARN(name))
	}
	if publishes {
		allow(fn, []string{"sns:Publish"}, s.AlarmTopic.TopicArn())
	}
}

// secretARN matches the six random characters that end a secret's ARN. A * would also match secrets with longer names.
func (s *Service) secretARN(name string) *string {
	return s.stack().FormatArn(&awscdk.ArnComponents{
		Service:      jsii.String("secretsmanager"),
		Resource:     jsii.String("secret"),
		ResourceName: jsii.String(name + "-??????"),
		ArnFormat:    awscdk.ArnFormat_COLON_RESOURCE_NAME,
	})
}
