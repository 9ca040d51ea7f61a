package doctor

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/aws/smithy-go"

	"github.com/topk/topk/shared/deploy"
	"github.com/topk/topk/shared/internal/history/archive"
	"github.com/topk/topk/shared/internal/history/archive/athena"
	"github.com/topk/topk/shared/internal/model/schema"
)

func (i *inspection) bucket() *string { return aws.String(i.Outputs[deploy.OutputArchiveBucket]) }

func (i *inspection) keepDays() int {
	return int(i.settings.ArchiveKeep(true) / (24 * time.Hour))
}

// hasCode finds the errors by which S3 reports a configuration that was never set.
func hasCode(err error, code string) bool {
	apiErr, ok := errors.AsType[smithy.APIError](err)
	return ok && apiErr.ErrorCode() == code
}

func (i *inspection) lifecycle(ctx context.Context) error {
	var rules []types.LifecycleRule
	out, err := s3.NewFromConfig(i.AWS).GetBucketLifecycleConfiguration(ctx, &s3.GetBucketLifecycleConfigurationInput{Bucket: i.bucket()})
	if err == nil {
		rules = out.Rules
	} else if !hasCode(err, "NoSuchLifecycleConfiguration") {
		return err
	}
	if got, want := expiryDays(rules, schema.EventsFolder), i.keepDays(); got != want {
		i.fault(fmt.Sprintf("the bucket keeps events %s, but the settings say %s", period(got), period(want)),
			"Change the bucket's lifecycle rule for "+schema.EventsFolder+", or the archive's keep setting, so that they agree.")
	}
	for _, folder := range []string{schema.PartsFolder, schema.LateFolder, schema.RepeatsFolder} {
		if days := expiryDays(rules, folder); days > 0 {
			i.fault(fmt.Sprintf("the bucket keeps the audit's %s only %s", folder, period(days)), "Take "+folder+" out of the bucket's lifecycle rules.")
		}
	}
	if expiryDays(rules, schema.ResultsFolder) == 0 {
		i.warn("the bucket keeps Athena's results for ever; add a lifecycle rule that expires %s after 7 days", schema.ResultsFolder)
	}
	return nil
}

// expiryDays is the shortest expiry of the rules that cover a whole folder, or 0 if there is none.
func expiryDays(rules []types.LifecycleRule, folder string) (days int) {
	for _, rule := range rules {
		prefix := rule.Prefix //nolint:staticcheck // S3 returns a rule in the form that it was written in.
		if f := rule.Filter; f != nil {
			if f.And != nil || f.Tag != nil || f.ObjectSizeGreaterThan != nil || f.ObjectSizeLessThan != nil {
				continue
			}
			prefix = f.Prefix
		}
		if rule.Status != types.ExpirationStatusEnabled || rule.Expiration == nil || !strings.HasPrefix(folder, aws.ToString(prefix)) {
			continue
		}
		if n := int(aws.ToInt32(rule.Expiration.Days)); n > 0 && (days == 0 || n < days) {
			days = n
		}
	}
	return days
}

func period(days int) string {
	if days == 0 {
		return "for ever"
	}
	return fmt.Sprintf("for %dd", days)
}

// policy looks for the rule that the stack's own bucket has, which CloudFormation removes from a retained bucket.
func (i *inspection) policy(ctx context.Context) error {
	out, err := s3.NewFromConfig(i.AWS).GetBucketPolicy(ctx, &s3.GetBucketPolicyInput{Bucket: i.bucket()})
	if err != nil && !hasCode(err, "NoSuchBucketPolicy") {
		return err
	}
	if err != nil || !strings.Contains(aws.ToString(out.Policy), "aws:SecureTransport") {
		i.warn("the bucket accepts plain HTTP; add a bucket policy that denies s3:* when aws:SecureTransport is false")
	}
	return nil
}

func (i *inspection) versioning(ctx context.Context) error {
	out, err := s3.NewFromConfig(i.AWS).GetBucketVersioning(ctx, &s3.GetBucketVersioningInput{Bucket: i.bucket()})
	if err == nil && out.Status != "" {
		i.warn("the bucket has versioning, so expired and erased events remain until a lifecycle rule expires its noncurrent versions")
	}
	return err
}

// firstDay checks that the partition projection reaches the oldest file. With a keep setting, it starts from that instead.
func (i *inspection) firstDay(ctx context.Context) error {
	hours, err := archive.Hours(ctx, i.Archive.Files)
	if err != nil || len(hours) == 0 || i.keepDays() > 0 {
		return err
	}
	if oldest, first := hours[0].Format(time.DateOnly), i.settings.AWS.Archive.FirstDay; oldest < first {
		i.fault("the archive starts on "+oldest+", but queries start on "+first, "Set aws.archive.first_day to "+oldest+", and deploy.")
	}
	return nil
}

// partitions finds daily totals that a new Glue catalog does not list.
// The repeats need no such check: the new watermarks hide them until the audit has rewritten them.
func (i *inspection) partitions(ctx context.Context) error {
	engine := athena.New(i.AWS, i.Outputs[deploy.OutputWorkGroup], i.Outputs[deploy.OutputArchiveDatabase], i.Archive.Files)
	for _, table := range []deploy.Table{
		{Name: schema.PartsTable, Folder: schema.PartsFolder, Partition: schema.DayColumn},
		{Name: schema.LateTable, Folder: schema.LateFolder, Partition: schema.LateKeyColumn},
	} {
		unlisted, err := i.Archive.Files.Folders(ctx, table.Folder)
		prefix := table.Folder + table.Partition + "="
		unlisted = slices.DeleteFunc(unlisted, func(folder string) bool { return !strings.HasPrefix(folder, prefix) })
		if err == nil && len(unlisted) > 0 {
			err = engine.Query(ctx, `SELECT `+table.Partition+` FROM "`+table.Name+`$partitions"`, func(cells []string) error {
				unlisted = slices.DeleteFunc(unlisted, func(folder string) bool { return strings.TrimSuffix(folder, "/") == prefix+cells[0] })
				return nil
			})
		}
		if err != nil {
			return err
		}
		if len(unlisted) > 0 {
			i.fault(fmt.Sprintf("Glue lacks %d of the partitions of %s, so daily_counts and topk exact are short", len(unlisted), table.Name),
				fmt.Sprintf("Run `MSCK REPAIR TABLE %s` in Athena, in database %s.", table.Name, i.Outputs[deploy.OutputArchiveDatabase]))
		}
	}
	return nil
}
