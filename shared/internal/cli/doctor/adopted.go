package doctor

import (
	"context"
	"fmt"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"

	"github.com/topk/topk/shared/deploy"
	"github.com/topk/topk/shared/internal/storage/meta"
	"github.com/topk/topk/shared/settings"
)

// inspection collects all that is wrong with adopted data, so that one run lists every fix.
type inspection struct {
	*checker
	settings settings.Settings
	// faults make responses wrong, or keep data for longer than the settings say. Each has a fix.
	faults, fixes []string
	warnings      []string
}

func (i *inspection) fault(detail, fix string) {
	i.faults = append(i.faults, detail)
	i.fixes = append(i.fixes, fix)
}

func (i *inspection) warn(format string, args ...any) {
	i.warnings = append(i.warnings, fmt.Sprintf(format, args...))
}

// inspectAdopted checks the configuration that the stack gives to its own table and bucket, but not to adopted ones.
// It follows the aggregator's stage, because the aggregator stores the deployed settings.
func (e *checker) inspectAdopted(ctx context.Context) (string, *failure) {
	deployed, err := meta.LoadSettings(ctx, e.Store)
	if err != nil {
		return "", &failure{detail: err.Error(), final: true, fix: "Use the topk command of the release that is deployed."}
	}
	i := &inspection{checker: e, settings: deployed}
	checks := []func(context.Context) error{i.timeToLive, i.backups}
	detail := "table " + e.Outputs[deploy.OutputTable]
	if e.Archive != nil && strings.Contains(e.Outputs[deploy.OutputAdopted], "bucket") {
		checks = append(checks, i.lifecycle, i.policy, i.versioning, i.firstDay, i.partitions)
		detail += " and bucket " + e.Outputs[deploy.OutputArchiveBucket]
	}
	for _, check := range checks {
		if err := check(ctx); err != nil {
			i.fault(err.Error(), "Check that your AWS credentials allow the call that failed.")
		}
	}
	e.warnings = i.warnings
	if len(i.faults) > 0 {
		return "", &failure{detail: strings.Join(i.faults, "; "), fix: strings.Join(i.fixes, " "), final: true}
	}
	return "checked the configuration of " + detail, nil
}

func (i *inspection) timeToLive(ctx context.Context) error {
	table := i.Outputs[deploy.OutputTable]
	out, err := dynamodb.NewFromConfig(i.AWS).DescribeTimeToLive(ctx, &dynamodb.DescribeTimeToLiveInput{TableName: &table})
	if err != nil {
		return err
	}
	ttl := out.TimeToLiveDescription
	on := ttl.TimeToLiveStatus == types.TimeToLiveStatusEnabled || ttl.TimeToLiveStatus == types.TimeToLiveStatusEnabling
	if !on || ttl.AttributeName == nil || *ttl.AttributeName != deploy.TableTimeToLive {
		i.fault("the table has no TTL on the attribute "+deploy.TableTimeToLive+", so expired items are never deleted", fmt.Sprintf(
			"Run `aws dynamodb update-time-to-live --table-name %s --time-to-live-specification Enabled=true,AttributeName=%s`.", table, deploy.TableTimeToLive))
	}
	return nil
}

func (i *inspection) backups(ctx context.Context) error {
	table := i.Outputs[deploy.OutputTable]
	out, err := dynamodb.NewFromConfig(i.AWS).DescribeContinuousBackups(ctx, &dynamodb.DescribeContinuousBackupsInput{TableName: &table})
	if err != nil {
		return err
	}
	recovery := out.ContinuousBackupsDescription.PointInTimeRecoveryDescription
	if recovery == nil || recovery.PointInTimeRecoveryStatus != types.PointInTimeRecoveryStatusEnabled {
		i.warn("the table has no point-in-time recovery; run `aws dynamodb update-continuous-backups --table-name %s "+
			"--point-in-time-recovery-specification PointInTimeRecoveryEnabled=true`", table)
	}
	return nil
}
