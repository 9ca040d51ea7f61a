package deploy

// The keys of the outputs by which `--stack NAME` finds a deployment.
// The prefix keeps them apart from the outputs of a stack that embeds the construct.
const (
	OutputURL        = "TopkUrl" // with no trailing slash
	OutputTable      = "TopkTable"
	OutputStreamName = "TopkStreamName"

	// Each function's name. Its log group is in its configuration.
	OutputIngestFunction     = "TopkIngestFunction"
	OutputConsumerFunction   = "TopkConsumerFunction"
	OutputAggregatorFunction = "TopkAggregatorFunction"
	OutputTickFunction       = "TopkTickFunction"
	OutputReaderFunction     = "TopkReaderFunction"
	OutputAuditFunction      = "TopkAuditFunction"

	OutputConsumerMapping = "TopkConsumerMapping" // the UUID of the stream's event source mapping
	OutputTickRule        = "TopkTickRule"        // the name of the EventBridge rule that starts each minute's ticks

	OutputArchiveBucket   = "TopkArchiveBucket"
	OutputArchiveDatabase = "TopkArchiveDatabase"
	OutputWorkGroup       = "TopkAnalystWorkGroup"
	OutputReplayMachine   = "TopkReplayStateMachine" // its ARN
)
