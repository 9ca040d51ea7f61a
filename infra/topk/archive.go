package topk

import (
	"slices"
	"time"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsglue"
	"github.com/aws/aws-cdk-go/awscdk/v2/awss3"
	"github.com/aws/constructs-go/constructs/v10"
	"github.com/aws/jsii-runtime-go"

	"github.com/topk/topk/shared/deploy"
)

// archive is the bucket of Parquet files and what Athena knows of it.
type archive struct {
	*Service
	scope    constructs.Construct
	layout   deploy.Archive
	bucket   awss3.IBucket
	database awsglue.CfnDatabase
	// tables are all that the audit and replay query. views are for analysts.
	tables, views []constructs.IConstruct
	// jobs is the workgroup of the audit and of replay.
	jobs workGroup
}

func (s *Service) addArchive() {
	a := &archive{Service: s, scope: constructs.NewConstruct(s.Construct, jsii.String("Archive")), layout: deploy.ArchiveOf(s.settings)}
	a.addBucket()
	a.addCatalog()
	delivery := a.addDelivery()
	analysts := a.addAthena()
	jobs := []constructs.IConstruct{a.addAudit(), a.addReplay()}
	for _, job := range jobs {
		after(job, a.tables...)
	}
	// In an upgrade, a view changes only once its tables exist and its readers may read them,
	// and once Firehose no longer takes its schema from the table that the view replaces.
	for _, view := range a.views {
		after(view, slices.Concat(a.tables, jobs, []constructs.IConstruct{delivery, analysts})...)
	}
	s.recordReaders = append(s.recordReaders, a.views...)
}

func (a *archive) addBucket() {
	if name := a.settings.AWS.Adopt.Bucket; name != "" {
		a.bucket = awss3.Bucket_FromBucketName(a.scope, jsii.String("AdoptedBucket"), &name)
	} else {
		a.bucket = a.newOwnBucket()
	}
	a.output(deploy.OutputArchiveBucket, "The S3 bucket of archived events", a.bucket.BucketName())
}

func (a *archive) newOwnBucket() awss3.Bucket {
	events := &awss3.LifecycleRule{
		Id: jsii.String("events"), Prefix: &a.layout.Raw.Folder,
		// Unread files move to cheaper tiers by themselves, and a replay pays nothing to read them back.
		Transitions: &[]*awss3.Transition{{StorageClass: awss3.StorageClass_INTELLIGENT_TIERING(), TransitionAfter: days(0)}},
	}
	if keep := a.keepDays(); keep > 0 {
		events.Expiration = days(keep)
	}
	bucket := awss3.NewBucket(a.scope, jsii.String("Bucket"), &awss3.BucketProps{
		BlockPublicAccess: awss3.BlockPublicAccess_BLOCK_ALL(),
		Encryption:        awss3.BucketEncryption_S3_MANAGED,
		EnforceSSL:        jsii.Bool(true),
		RemovalPolicy:     a.removalPolicy(),
		AutoDeleteObjects: jsii.Bool(a.removalPolicy() == awscdk.RemovalPolicy_DESTROY),
		LifecycleRules: &[]*awss3.LifecycleRule{
			events,
			{Id: jsii.String("results"), Prefix: &a.layout.ResultsFolder, Expiration: days(7)},
			{Id: jsii.String("uploads"), AbortIncompleteMultipartUploadAfter: days(1)},
		},
	})
	suppress(bucket, "AwsSolutions-S1",
		"Access logs would need a second bucket, and would outgrow a small archive. CloudTrail can record reads where they matter.")
	return bucket
}

func (a *archive) keepDays() int {
	return int(a.settings.ArchiveKeep(true) / (24 * time.Hour))
}

func days(n int) awscdk.Duration { return awscdk.Duration_Days(jsii.Number(n)) }

// hourPrefix is followed by an hour and a slash.
func (a *archive) hourPrefix() string { return a.layout.Raw.Folder + a.layout.Raw.Partition + "=" }

func (a *archive) url(path string) *string {
	return jsii.Sprintf("s3://%s/%s", *a.bucket.BucketName(), path)
}

func (a *archive) objects(folder string) *string {
	return a.bucket.ArnForObjects(jsii.String(folder + "*"))
}

func (a *archive) tableObjects(tables ...deploy.Table) (arns []*string) {
	for _, table := range tables {
		arns = append(arns, a.objects(table.Folder))
	}
	return arns
}

func (a *archive) arn(service, resource string) *string {
	return a.stack().FormatArn(&awscdk.ArnComponents{Service: &service, Resource: &resource})
}

// folderWildcards is the cdk-nag reason for a role that was given folders of the bucket.
const folderWildcards = "The only wildcards stand for the files in named folders of the archive's bucket."

var (
	listBucket   = []string{"s3:GetBucketLocation", "s3:ListBucket", "s3:ListBucketMultipartUploads"}
	writeObjects = []string{"s3:GetObject", "s3:PutObject", "s3:AbortMultipartUpload", "s3:ListMultipartUploadParts"}
)
