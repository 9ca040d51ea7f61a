package topk

import (
	"time"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awscloudwatch"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsiam"
	firehose "github.com/aws/aws-cdk-go/awscdk/v2/awskinesisfirehose"
	"github.com/aws/aws-cdk-go/awscdk/v2/awslogs"
	"github.com/aws/constructs-go/constructs/v10"
	"github.com/aws/jsii-runtime-go"

	"github.com/topk/topk/shared/deploy"
)

// addDelivery has Firehose copy the stream to the bucket, as Parquet.
func (a *archive) addDelivery() firehose.CfnDeliveryStream {
	logs := newLogGroup(a.scope, "DeliveryLogs")
	errors := awslogs.NewLogStream(a.scope, jsii.String("DeliveryErrors"), &awslogs.LogStreamProps{LogGroup: logs, RemovalPolicy: awscdk.RemovalPolicy_DESTROY})
	role := a.newDeliveryRole(logs)
	delivery := firehose.NewCfnDeliveryStream(a.scope, jsii.String("Delivery"), &firehose.CfnDeliveryStreamProps{
		DeliveryStreamType: jsii.String("KinesisStreamAsSource"),
		KinesisStreamSourceConfiguration: &firehose.CfnDeliveryStream_KinesisStreamSourceConfigurationProperty{
			KinesisStreamArn: a.Stream.StreamArn(), RoleArn: role.RoleArn(),
		},
		ExtendedS3DestinationConfiguration: &firehose.CfnDeliveryStream_ExtendedS3DestinationConfigurationProperty{
			BucketArn:         a.bucket.BucketArn(),
			RoleArn:           role.RoleArn(),
			Prefix:            jsii.Sprintf("%s!{timestamp:%s}/", a.hourPrefix(), a.layout.HourPattern),
			ErrorOutputPrefix: jsii.Sprintf("%s!{firehose:error-output-type}/!{timestamp:%s}/", a.layout.FailedFolder, a.layout.HourPattern),
			BufferingHints:    &firehose.CfnDeliveryStream_BufferingHintsProperty{IntervalInSeconds: jsii.Number(300), SizeInMBs: jsii.Number(128)},
			// Parquet compresses itself, with gzip, which takes 40% fewer bytes than Snappy.
			CompressionFormat:                 jsii.String("UNCOMPRESSED"),
			FileExtension:                     jsii.String(".parquet"),
			DataFormatConversionConfiguration: a.conversion(role),
			CloudWatchLoggingOptions: &firehose.CfnDeliveryStream_CloudWatchLoggingOptionsProperty{
				Enabled: jsii.Bool(true), LogGroupName: logs.LogGroupName(), LogStreamName: errors.LogStreamName(),
			},
		},
	})
	// Firehose tries the role and reads the table at once, so both must be in place.
	after(delivery, append([]constructs.IConstruct{role}, a.tables...)...)
	suppress(delivery, "AwsSolutions-KDF1", "Firehose stores nothing when its source is a Kinesis stream, and refuses a key of its own. The stream is encrypted.")
	a.addDeliveryAlarms(delivery)
	return delivery
}

func (a *archive) newDeliveryRole(logs awslogs.LogGroup) awsiam.Role {
	role := newRole(a.scope, "DeliveryRole", "firehose.amazonaws.com")
	allow(role, []string{"kinesis:DescribeStream", "kinesis:DescribeStreamSummary", "kinesis:GetShardIterator", "kinesis:GetRecords", "kinesis:ListShards"},
		a.Stream.StreamArn())
	// In an upgrade this policy changes first, while Firehose still reads its former table.
	allow(role, []string{"glue:GetTable", "glue:GetTableVersion", "glue:GetTableVersions"}, a.glueARNs(a.layout.Raw, deploy.Table{Name: a.layout.FormerRaw})...)
	allow(role, listBucket, a.bucket.BucketArn())
	allow(role, writeObjects, a.objects(a.layout.Raw.Folder), a.objects(a.layout.FailedFolder))
	allow(role, []string{"logs:PutLogEvents"}, logs.LogGroupArn())
	suppressWildcards(role, folderWildcards)
	return role
}

// conversion has no step that splits records. It makes a Parquet row of each JSON object, arrays and all.
func (a *archive) conversion(role awsiam.Role) *firehose.CfnDeliveryStream_DataFormatConversionConfigurationProperty {
	keys := map[string]*string{}
	for _, c := range a.layout.Raw.Columns {
		keys[c.Name] = &c.Key
	}
	return &firehose.CfnDeliveryStream_DataFormatConversionConfigurationProperty{
		Enabled: jsii.Bool(true),
		InputFormatConfiguration: &firehose.CfnDeliveryStream_InputFormatConfigurationProperty{
			Deserializer: &firehose.CfnDeliveryStream_DeserializerProperty{
				OpenXJsonSerDe: &firehose.CfnDeliveryStream_OpenXJsonSerDeProperty{ColumnToJsonKeyMappings: &keys},
			},
		},
		OutputFormatConfiguration: &firehose.CfnDeliveryStream_OutputFormatConfigurationProperty{
			Serializer: &firehose.CfnDeliveryStream_SerializerProperty{
				ParquetSerDe: &firehose.CfnDeliveryStream_ParquetSerDeProperty{Compression: jsii.String("GZIP")},
			},
		},
		SchemaConfiguration: &firehose.CfnDeliveryStream_SchemaConfigurationProperty{
			CatalogId: a.stack().Account(), Region: a.stack().Region(), DatabaseName: jsii.String(a.databaseName()), TableName: &a.layout.Raw.Name,
			VersionId: jsii.String("LATEST"), RoleArn: role.RoleArn(),
		},
	}
}

func (a *archive) addDeliveryAlarms(delivery firehose.CfnDeliveryStream) {
	metric := func(name, statistic string) awscloudwatch.IMetric {
		return awscloudwatch.NewMetric(&awscloudwatch.MetricProps{
			Namespace: jsii.String("AWS/Firehose"), MetricName: &name, Statistic: &statistic, Period: duration(5 * time.Minute),
			DimensionsMap: &map[string]*string{"DeliveryStreamName": delivery.Ref()},
		})
	}
	a.newAlarm(a.scope, alarmSpec{id: "FailedConversions", metric: metric("FailedConversion.Records", "Sum"), threshold: 1, periods: 1,
		description: "Firehose could not convert records to Parquet, so the archive lacks them. Fix the cause in its log, then run topk replay refeed."})
	a.newAlarm(a.scope, alarmSpec{id: "ArchiveLag", metric: metric("DeliveryToS3.DataFreshness", "Maximum"), threshold: 1800, periods: 1,
		description: "Firehose has held records for half an hour without writing them. Read its log: the stream keeps events for 24 hours."})
}
