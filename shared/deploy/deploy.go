// Package deploy holds what the CDK stack must agree on with the Lambda functions and the command line.
//
// A user of the construct needs only Changes. The rest describes a deployed stack. Later releases may add
// names, fields and list entries, so name the fields in a literal.
package deploy

// SettingsFile lies beside each function's bootstrap, because Lambda caps the environment at 4 KB.
const SettingsFile = "topk.yaml"

// The functions' environment variables.
const (
	// EnvSettings is optional. YAML in it takes the place of SettingsFile.
	EnvSettings = "TOPK_SETTINGS"
	// EnvTable is the DynamoDB table's name, for every function but tick.
	EnvTable = "TOPK_TABLE"
	// EnvStream is the Kinesis stream's name, for ingest.
	EnvStream = "TOPK_STREAM"
	// EnvTickQueue is the URL of each aggregator's SQS queue, for tick. Spaces separate them.
	EnvTickQueue = "TOPK_TICK_QUEUE"
	// EnvAlertQueue is optional. It is the URL of a second queue for tick, which invokes the alerts function.
	EnvAlertQueue = "TOPK_ALERT_QUEUE"
	// EnvAlertTopic is the ARN of the SNS topic for alerts that have no webhook, for the alerts function.
	EnvAlertTopic = "TOPK_ALERT_TOPIC"
	// EnvCacheAddress is host:port, for the aggregator and the reader, like the two below.
	EnvCacheAddress = "TOPK_CACHE_ADDRESS"
	// EnvCacheName is the serverless cache's name, which IAM tokens are signed for.
	EnvCacheName = "TOPK_CACHE_NAME"
	// EnvCacheUser is the ElastiCache user's id, which is also its name.
	EnvCacheUser = "TOPK_CACHE_USER"
	// EnvArchiveBucket is the S3 bucket's name, for the audit and replay, like the two below.
	EnvArchiveBucket = "TOPK_ARCHIVE_BUCKET"
	// EnvArchiveDatabase is the Glue database's name.
	EnvArchiveDatabase = "TOPK_ARCHIVE_DATABASE"
	// EnvWorkGroup is the name of the Athena workgroup that their queries run in.
	EnvWorkGroup = "TOPK_WORK_GROUP"
)

// The table's attributes. Both keys are strings.
const (
	TablePartitionKey = "pk"
	TableSortKey      = "sk"
	TableTimeToLive   = "ttl"
)

// The keys of the outputs by which `--stack NAME` finds a deployment.
// The prefix keeps them apart from the outputs of a stack that embeds the construct.
const (
	OutputURL        = "TopkUrl"    // with no trailing slash
	OutputCDNURL     = "TopkCdnUrl" // only if aws.cdn is set
	OutputTable      = "TopkTable"
	OutputStreamName = "TopkStreamName"
	OutputAdopted    = "TopkAdopted" // "table" or "table and bucket", only if aws.adopt is set

	// Each function's name. Its log group is in its configuration.
	OutputIngestFunction     = "TopkIngestFunction"
	OutputConsumerFunction   = "TopkConsumerFunction"
	OutputAggregatorFunction = "TopkAggregatorFunction"
	OutputTickFunction       = "TopkTickFunction"
	OutputReaderFunction     = "TopkReaderFunction"
	OutputAuditFunction      = "TopkAuditFunction"
	OutputAlertsFunction     = "TopkAlertsFunction" // only if the settings have alerts

	OutputConsumerMapping = "TopkConsumerMapping" // the UUID of the stream's event source mapping
	OutputTickRule        = "TopkTickRule"        // the name of the EventBridge rule that starts each minute's ticks

	OutputArchiveBucket   = "TopkArchiveBucket"
	OutputArchiveDatabase = "TopkArchiveDatabase"
	OutputWorkGroup       = "TopkAnalystWorkGroup"
	OutputReplayMachine   = "TopkReplayStateMachine" // its ARN
)
