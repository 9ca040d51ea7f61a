package cost

// Prices are in US dollars for us-east-1, with no free tier. Most come from secondary sources, so all are estimates.
const (
	priceShardHour     = 0.015
	priceMillionPuts   = 0.014 // Kinesis, in units of 25 KB
	priceStreamHour    = 0.04  // Kinesis on demand
	priceStreamInGB    = 0.08  // each record rounded up to 1 KB
	priceStreamOutGB   = 0.04  // for each reader
	priceMillionKMS    = 3.00
	priceFirehoseGB    = 0.029 + 0.018 // ingestion and conversion, each record rounded up to 5 KB
	priceMillionInvoke = 0.20
	priceGBSecond      = 0.0000133334 // arm64
	priceMillionHTTP   = 1.00
	priceMillionHTTP2  = 0.90 // past httpFirstTier
	httpFirstTier      = 300e6
	priceEgressGB      = 0.09
	priceMillionWrites = 0.625       // DynamoDB on demand, in units of 1 KB
	priceMillionReads  = 0.125       // in units of 4 KB
	priceTableGB       = 0.25 + 0.20 // a month of storage, and of point-in-time recovery
	priceCacheGBHour   = 0.084
	priceMillionECPU   = 0.0023
	priceMillionSQS    = 0.40
	priceS3GB          = 0.023  // a month, in Intelligent-Tiering's first 30 days
	priceS3CoolGB      = 0.0125 // to 90 days
	priceS3ColdGB      = 0.004  // after that
	priceThousandS3Put = 0.005
	priceAthenaTB      = 5.00
	priceMetric        = 0.30
	priceAlarm         = 0.10
	priceDashboard     = 3.00
	priceLogGB         = 0.50
)

const (
	kb, mb, gb = 1 << 10, 1 << 20, 1 << 30
	hour, day  = 3600, 86400
	// month is 730 hours, in seconds.
	month = 730 * hour
)
