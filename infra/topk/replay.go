package topk

import (
	"time"

	"github.com/aws/aws-cdk-go/awscdk/v2/awslambda"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsstepfunctions"
	"github.com/aws/jsii-runtime-go"

	"github.com/topk/topk/shared/deploy"
)

// replayMachine only keeps the function going. All progress is in the table, so any step may be repeated,
// and a new execution goes on where a failed one ended.
const replayMachine = `{
  "StartAt": "Advance",
  "States": {
    "Advance": {"Type": "Task", "Resource": "${Function}", "Parameters": {}, ` + replayRetry + `, "Next": "Next"},
    "Next": {
      "Type": "Choice",
      "Choices": [
        {"Variable": "$.done", "BooleanEquals": true, "Next": "Done"},
        {"Variable": "$.workers[0]", "IsPresent": true, "Next": "Read"}
      ],
      "Default": "Wait"
    },
    "Read": {
      "Type": "Map",
      "ItemsPath": "$.workers",
      "ItemProcessor": {
        "StartAt": "Work",
        "States": {"Work": {"Type": "Task", "Resource": "${Function}", "Parameters": {"worker.$": "$"}, ` + replayRetry + `, "End": true}}
      },
      "Next": "Advance"
    },
    "Wait": {"Type": "Wait", "SecondsPath": "$.wait_seconds", "Next": "Advance"},
    "Done": {"Type": "Succeed"}
  }
}`

const replayRetry = `"Retry": [{"ErrorEquals": ["States.ALL"], "IntervalSeconds": 5, "BackoffRate": 3, "MaxAttempts": 5}]`

func (a *archive) addReplay() awslambda.Function {
	fn := a.newFunction(a.Construct, "Replay", functionSpec{
		binary:      "replay",
		description: "Rebuilds the counts from the archive, or erases ids from both",
		// Two cores: one reads Parquet while the other counts. Its check holds the logs as a reader does.
		memoryMB: max(3008, a.settings.AWS.MemoryMB.Reader),
		timeout:  15 * time.Minute,
		env:      a.jobEnv(),
	})
	a.allowTable(fn, writeTable...)
	a.allowQueries(fn, a.jobs)
	// An erasure replaces files in place.
	allow(fn, writeObjects, a.tableObjects(append(a.auditTables(), a.layout.Raw)...)...)
	allow(fn, append([]string{"s3:DeleteObject"}, writeObjects...), a.objects(a.layout.FailedFolder))
	suppressWildcards(fn.Role(), folderWildcards)
	machine := awsstepfunctions.NewStateMachine(a.scope, jsii.String("ReplayMachine"), &awsstepfunctions.StateMachineProps{
		DefinitionBody:          awsstepfunctions.DefinitionBody_FromString(jsii.String(replayMachine)),
		DefinitionSubstitutions: &map[string]*string{"Function": fn.FunctionArn()},
	})
	allow(machine, []string{"lambda:InvokeFunction"}, fn.FunctionArn())
	suppress(machine, "AwsSolutions-SF1", "A standard workflow keeps its own history for 90 days, and the function has a log.")
	suppress(machine, "AwsSolutions-SF2", "Every step calls the same function, so a trace would show no more than the history does.")
	a.output(deploy.OutputReplayMachine, "The state machine that topk replay and topk erase start", machine.StateMachineArn())
	return fn
}
