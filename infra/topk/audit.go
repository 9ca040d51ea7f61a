package topk

import (
	"time"

	"github.com/aws/aws-cdk-go/awscdk/v2/awscloudwatch"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsevents"
	"github.com/aws/aws-cdk-go/awscdk/v2/awseventstargets"
	"github.com/aws/aws-cdk-go/awscdk/v2/awslambda"
	"github.com/aws/jsii-runtime-go"

	"github.com/topk/topk/shared/deploy"
)

func (a *archive) addAudit() awslambda.Function {
	fn := a.newFunction(a.Construct, "Audit", functionSpec{
		binary:      "audit",
		description: "Stores exact daily totals, and checks the served counts against the archive",
		// It reads the counts as a reader does, and compaction leaves only as much log as a reader can hold.
		memoryMB: max(1024, a.settings.AWS.MemoryMB.Reader),
		timeout:  15 * time.Minute,
		env:      a.jobEnv(),
	})
	a.allowTable(fn, putTable...)
	a.allowQueries(fn, a.jobs)
	allow(fn, []string{"glue:CreatePartition", "glue:BatchCreatePartition", "glue:UpdatePartition", "glue:UpdateTable"}, a.glueARNs(a.auditTables()...)...)
	allow(fn, []string{"glue:CreateTable", "glue:UpdateTable"}, a.glueARNs(a.layout.Watermarks)...)
	allow(fn, append([]string{"s3:DeleteObject"}, writeObjects...), a.tableObjects(a.auditTables()...)...)
	suppressWildcards(fn.Role(), folderWildcards)
	// A retry would pay for the same queries again. The next night's audit catches up.
	fn.ConfigureAsyncInvoke(&awslambda.EventInvokeConfigOptions{RetryAttempts: jsii.Number(0)})
	// By then the last retry of yesterday's requests is in the archive.
	awsevents.NewRule(a.scope, jsii.String("NightlyAudit"), &awsevents.RuleProps{
		Schedule: awsevents.Schedule_Expression(jsii.String("cron(30 2 * * ? *)")),
		Targets:  &[]awsevents.IRuleTarget{awseventstargets.NewLambdaFunction(fn, nil)},
	})
	a.output(deploy.OutputAuditFunction, "The function that audits each night", fn.FunctionName())

	const day = 24 * time.Hour
	alarms := []alarmSpec{
		{id: "AuditBounds", metric: a.metric("AuditBrokenBounds", "Maximum", day), threshold: 1, periods: 1,
			description: "The audit found a true count outside its served bounds, so stored counts are damaged. See topk status, then run topk replay."},
		{id: "AuditTotals", metric: a.metric("AuditDisagreeing", "Maximum", day), threshold: 1, periods: 1,
			description: "Served and archived totals keep disagreeing. See topk status for which is short, and run topk replay refeed."},
		{id: "AuditErrors", metric: fn.MetricErrors(&awscloudwatch.MetricOptions{Period: duration(day)}), threshold: 1, periods: 1,
			description: "The audit did not finish, or files are missing from the archive, so daily_counts may be behind. Run topk audit to see why."},
	}
	if least := a.settings.AWS.Archive.MinRecall; least > 0 {
		alarms = append(alarms, alarmSpec{id: "AuditRecall", threshold: 1, periods: 1,
			description: "The served list lacked too much of the true one. Give the sketches a larger budget or more lanes, and run topk replay.",
			metric: awscloudwatch.NewMathExpression(&awscloudwatch.MathExpressionProps{
				Expression: jsii.Sprintf("IF(recall < %f, 1, 0)", least), Label: jsii.String("Recall too low"), Period: duration(day),
				UsingMetrics: &map[string]awscloudwatch.IMetric{"recall": a.metric("AuditRecall", "Minimum", day)},
			})})
	}
	for _, spec := range alarms {
		a.newAlarm(a.scope, spec)
	}
	return fn
}
