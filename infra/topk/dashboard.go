package topk

import (
	"time"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awscloudwatch"
	"github.com/aws/aws-cdk-go/awscdk/v2/awslambda"
	"github.com/aws/jsii-runtime-go"
)

// addDashboard comes last, so that it shows every alarm. With up to seven aggregators, it has the 50 metrics of a free dashboard at most.
func (s *Service) addDashboard(api api, consumer awslambda.Function, aggregators []awslambda.Function) {
	own := func(name, statistic string) awscloudwatch.IMetric { return s.metric(name, statistic, time.Minute) }
	table := func(name string) awscloudwatch.IMetric { return s.Table.Metric(&name, everyMinute("Sum")) }
	each := func(name, statistic string) (metrics []awscloudwatch.IMetric) {
		for _, fn := range append([]awslambda.Function{api.ingest, consumer, api.reader}, aggregators...) {
			options := everyMinute(statistic)
			options.Label = fn.Node().Scope().Node().Id()
			metrics = append(metrics, fn.Metric(&name, options))
		}
		return metrics
	}
	board := awscloudwatch.NewDashboard(s.Construct, jsii.String("Dashboard"), nil)
	board.AddWidgets(awscloudwatch.NewAlarmStatusWidget(&awscloudwatch.AlarmStatusWidgetProps{Alarms: &s.alarms, Width: jsii.Number(24)}))
	board.AddWidgets(
		graph("Events a minute", own("EventsAccepted", "Sum"), own("EventsRejected", "Sum")),
		graph("Freshness, seconds", own("ConsumerLag", "Maximum"), own("TickAge", "Maximum")),
		graph("Faults a minute", own("ThrottledWrites", "Sum"), own("CacheMisses", "Sum"),
			own("SetAsideRecords", "Sum"), own("LogGaps", "Sum")),
		graph("Requests a minute", api.MetricCount(everyMinute("Sum")), api.MetricClientError(everyMinute("Sum")), api.MetricServerError(everyMinute("Sum"))),
		graph("Stream bytes a minute (a shard takes 60 MiB)", s.Stream.MetricIncomingBytes(everyMinute("Sum"))),
		graph("Age of the consumer's batches, ms", consumer.Metric(jsii.String("IteratorAge"), everyMinute("Maximum"))),
		graph("Table units a minute", table("ConsumedWriteCapacityUnits"), table("ConsumedReadCapacityUnits")),
		graph("Table throttles", table("WriteThrottleEvents"), table("ReadThrottleEvents")),
		graph("API latency, ms", api.MetricLatency(everyMinute("p50")), api.MetricLatency(everyMinute("p99"))),
		graph("Function duration, p99 ms", each("Duration", "p99")...),
		graph("Function errors", each("Errors", "Sum")...),
		graph("Function throttles", each("Throttles", "Sum")...),
	)
	s.output("TopkDashboardUrl", "The CloudWatch dashboard",
		jsii.Sprintf("https://%s/cloudwatch/home?region=%s#dashboards/dashboard/%s", *s.consoleHost(), *s.stack().Region(), *board.DashboardName()))
}

// consoleHost is chosen at deploy time, since one template serves every partition.
func (s *Service) consoleHost() *string {
	host := jsii.String("console.aws.amazon.com")
	for _, other := range []struct{ id, partition, host string }{
		{"InGovCloud", "aws-us-gov", "console.amazonaws-us-gov.com"},
		{"InChina", "aws-cn", "console.amazonaws.cn"},
	} {
		condition := awscdk.NewCfnCondition(s.Construct, &other.id, &awscdk.CfnConditionProps{
			Expression: awscdk.Fn_ConditionEquals(awscdk.Aws_PARTITION(), other.partition),
		})
		host = awscdk.Fn_ConditionIf(condition.LogicalId(), other.host, host).ToString()
	}
	return host
}

func graph(title string, metrics ...awscloudwatch.IMetric) awscloudwatch.IWidget {
	return awscloudwatch.NewGraphWidget(&awscloudwatch.GraphWidgetProps{Title: &title, Left: &metrics, Width: jsii.Number(8)})
}
