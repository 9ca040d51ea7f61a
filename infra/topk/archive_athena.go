package topk

import (
	"slices"
	"strings"

	"github.com/aws/aws-cdk-go/awscdk/v2/awsathena"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsiam"
	"github.com/aws/jsii-runtime-go"

	"github.com/topk/topk/shared/deploy"
)

// workGroup is an Athena workgroup with a folder of its own for results.
type workGroup struct {
	name, arn *string
	results   string
}

// addAthena keeps the service's own queries out of the analysts' workgroup, whose limit would stop an audit of a busy day.
// It returns the analysts' policy.
func (a *archive) addAthena() awsiam.ManagedPolicy {
	a.jobs = a.newWorkGroup("Jobs", "The audit's and replay's queries", nil)
	analysts := a.newWorkGroup("Analysts", "Queries over the archive", jsii.Number(float64(a.settings.AWS.Archive.ScanLimitGB)*(1<<30)))
	for _, q := range a.layout.Queries {
		awsathena.NewCfnNamedQuery(a.scope, &q.Name, &awsathena.CfnNamedQueryProps{
			Name: &q.Name, Description: &q.Description, QueryString: &q.SQL, Database: a.database.Ref(), WorkGroup: analysts.name,
		})
	}
	a.output(deploy.OutputWorkGroup, "The Athena workgroup for analysts, with their saved queries", analysts.name)
	policy := a.newAnalystPolicy(analysts)
	a.output("TopkAnalystPolicyArn", "The managed policy to attach to analysts' roles", policy.ManagedPolicyArn())
	return policy
}

func (a *archive) newWorkGroup(id, description string, scanLimit *float64) workGroup {
	name := a.settings.Name + "-" + strings.ToLower(id)
	results := a.layout.ResultsFolder + strings.ToLower(id) + "/"
	group := awsathena.NewCfnWorkGroup(a.scope, &id, &awsathena.CfnWorkGroupProps{
		Name: &name, Description: &description,
		// A workgroup that has run a query cannot be deleted otherwise.
		RecursiveDeleteOption: jsii.Bool(true),
		WorkGroupConfiguration: &awsathena.CfnWorkGroup_WorkGroupConfigurationProperty{
			EnforceWorkGroupConfiguration: jsii.Bool(true),
			BytesScannedCutoffPerQuery:    scanLimit,
			// They would be billed as custom metrics.
			PublishCloudWatchMetricsEnabled: jsii.Bool(false),
			EngineVersion:                   &awsathena.CfnWorkGroup_EngineVersionProperty{SelectedEngineVersion: jsii.String("Athena engine version 3")},
			ResultConfiguration: &awsathena.CfnWorkGroup_ResultConfigurationProperty{
				OutputLocation:          a.url(results),
				EncryptionConfiguration: &awsathena.CfnWorkGroup_EncryptionConfigurationProperty{EncryptionOption: jsii.String("SSE_S3")},
			},
		},
	})
	return workGroup{name: group.Ref(), arn: a.arn("athena", "workgroup/"+name), results: results}
}

// allowQueries lets someone read the tables through a workgroup. Athena reaches Glue and S3 with its caller's rights.
func (a *archive) allowQueries(who awsiam.IGrantable, group workGroup) {
	tables := append(a.auditTables(), a.layout.Raw)
	allow(who, []string{"athena:StartQueryExecution", "athena:StopQueryExecution", "athena:GetQueryExecution", "athena:GetQueryResults", "athena:GetWorkGroup"},
		group.arn)
	allow(who, []string{"glue:GetDatabase", "glue:GetDatabases", "glue:GetTable", "glue:GetTables",
		"glue:GetPartition", "glue:GetPartitions", "glue:BatchGetPartition"},
		a.glueARNs(slices.Concat(tables, a.layout.Views, []deploy.Table{a.layout.Watermarks})...)...)
	allow(who, listBucket, a.bucket.BucketArn())
	allow(who, []string{"s3:GetObject"}, a.tableObjects(tables...)...)
	allow(who, writeObjects, a.objects(group.results))
}

func (a *archive) newAnalystPolicy(group workGroup) awsiam.ManagedPolicy {
	policy := awsiam.NewManagedPolicy(a.scope, jsii.String("AnalystPolicy"), &awsiam.ManagedPolicyProps{
		Description: jsii.String("Query topk's archive with Athena, and change nothing in it"),
	})
	a.allowQueries(policy, group)
	allow(policy, []string{
		"athena:GetQueryResultsStream", "athena:GetQueryRuntimeStatistics", "athena:ListQueryExecutions", "athena:BatchGetQueryExecution",
		"athena:ListNamedQueries", "athena:GetNamedQuery", "athena:BatchGetNamedQuery", "athena:CreateNamedQuery",
	}, group.arn)
	allow(policy, []string{"athena:GetDataCatalog", "athena:ListDatabases", "athena:GetDatabase", "athena:ListTableMetadata", "athena:GetTableMetadata"},
		a.arn("athena", "datacatalog/AwsDataCatalog"))
	allow(policy, []string{"athena:ListWorkGroups", "athena:ListDataCatalogs"}, jsii.String("*"))
	suppress(policy, "AwsSolutions-IAM5", "The wildcards stand for the files in named folders, and for the two listings of the console, which take no resource.")
	return policy
}

// jobEnv is for the functions that read the archive.
func (a *archive) jobEnv() map[string]*string {
	return map[string]*string{deploy.EnvArchiveBucket: a.bucket.BucketName(), deploy.EnvArchiveDatabase: a.database.Ref(), deploy.EnvWorkGroup: a.jobs.name}
}
