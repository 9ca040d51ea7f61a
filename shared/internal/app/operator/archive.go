package operator

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/lambda"
	"github.com/aws/aws-sdk-go-v2/service/sfn"
	"github.com/aws/aws-sdk-go-v2/service/sfn/types"

	"github.com/topk/topk/shared/deploy"
	"github.com/topk/topk/shared/internal/history/archive"
	"github.com/topk/topk/shared/internal/history/archive/athena"
	"github.com/topk/topk/shared/internal/history/archive/s3files"
)

// StackArchive is a stack's archive. Its queries run in the analysts' workgroup, under their scan limit.
func (d *Deployment) StackArchive() (archive.Access, error) {
	bucket, bucketErr := d.Output(deploy.OutputArchiveBucket)
	database, databaseErr := d.Output(deploy.OutputArchiveDatabase)
	workGroup, workGroupErr := d.Output(deploy.OutputWorkGroup)
	return athena.New(d.AWS, workGroup, database, s3files.New(d.AWS, bucket)).Access(d.Store), cmp.Or(bucketErr, databaseErr, workGroupErr)
}

// InvokeAudit runs the stack's own audit function, so that the result also reaches the metrics and alarms.
func (d *Deployment) InvokeAudit(ctx context.Context, event, report any) error {
	name, err := d.Output(deploy.OutputAuditFunction)
	if err != nil {
		return err
	}
	payload, err := json.Marshal(event)
	if err != nil {
		return err
	}
	response, err := lambda.NewFromConfig(d.AWS).Invoke(ctx, &lambda.InvokeInput{FunctionName: &name, Payload: payload})
	if err != nil {
		return fmt.Errorf("invoke %s: %w", name, err)
	}
	if response.FunctionError == nil {
		return json.Unmarshal(response.Payload, report)
	}
	var failure struct{ ErrorMessage string }
	_ = json.Unmarshal(response.Payload, &failure) // Any other payload is shown as it is.
	return fmt.Errorf("%s failed: %s", name, cmp.Or(failure.ErrorMessage, string(response.Payload)))
}

// Execution is one run of the stack's replay state machine.
type Execution struct {
	client *sfn.Client
	arn    *string
}

// StartReplay returns the execution that is running, after starting one if there is none.
func (d *Deployment) StartReplay(ctx context.Context) (Execution, error) {
	machine, err := d.Output(deploy.OutputReplayMachine)
	if err != nil {
		return Execution{}, err
	}
	client := sfn.NewFromConfig(d.AWS)
	running, err := client.ListExecutions(ctx, &sfn.ListExecutionsInput{StateMachineArn: &machine, StatusFilter: types.ExecutionStatusRunning})
	if err != nil {
		return Execution{}, fmt.Errorf("list the executions of %s: %w", machine, err)
	}
	if len(running.Executions) > 0 {
		return Execution{client, running.Executions[0].ExecutionArn}, nil
	}
	started, err := client.StartExecution(ctx, &sfn.StartExecutionInput{StateMachineArn: &machine})
	if err != nil {
		return Execution{}, fmt.Errorf("start %s: %w", machine, err)
	}
	return Execution{client, started.ExecutionArn}, nil
}

// Ended reports whether the execution is over. One that did not succeed is an error.
func (e Execution) Ended(ctx context.Context) (bool, error) {
	response, err := e.client.DescribeExecution(ctx, &sfn.DescribeExecutionInput{ExecutionArn: e.arn})
	if err != nil {
		return false, fmt.Errorf("read the state of %s: %w", *e.arn, err)
	}
	switch response.Status {
	case types.ExecutionStatusRunning:
		return false, nil
	case types.ExecutionStatusSucceeded:
		return true, nil
	}
	return true, fmt.Errorf("the execution %s ended as %s: %s %s", *e.arn, response.Status, aws.ToString(response.Error), aws.ToString(response.Cause))
}
