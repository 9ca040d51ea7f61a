// Package cost estimates what a load needs on AWS, and the bill for it.
//
// It models boards with the default settings. A test holds the model's usage to what the real
// services are metered to use; prices, and how long AWS takes to answer, only an account can confirm.
package cost

import (
	"cmp"
	"math"

	"github.com/topk/topk/shared/internal/model/row"
)

// Load is the traffic to size for.
type Load struct {
	EventsPerSecond float64 `json:"events_per_second"`
	// Batch is the events in a request.
	Batch int `json:"batch"`
	// ReadsPerSecond are of precomputed lists, and ComputedPerSecond of any other.
	ReadsPerSecond    float64 `json:"reads_per_second"`
	ComputedPerSecond float64 `json:"computed_reads_per_second"`
	// Boards share the events evenly, and each request is for one of them. Zero means one.
	Boards int `json:"boards"`
	// Groups is how many are active on each board. When there are any, every event has one.
	Groups int `json:"groups"`
	// Dedupe means that every event has an id, and is on a dedupe board.
	Dedupe bool `json:"dedupe"`
	// TopShare is the most frequent item's share of the events. Zero means DefaultTopShare.
	TopShare float64 `json:"top_share"`
}

// DefaultTopShare is that of Zipf 1.0 over a billion items.
const DefaultTopShare = 0.047

// Sizes in a columnar record: an event with a 13-byte id and a timestamp, a 10-byte group, a UUID, and what all events share.
const rowBytes, groupBytes, eventIDBytes, recordHeaderBytes = 20, 13, 39, 95

func (l Load) requests() float64 { return l.EventsPerSecond / float64(l.Batch) }

func (l Load) boards() float64 { return float64(max(l.Boards, 1)) }

func (l Load) rowBytes() float64 {
	bytes := float64(rowBytes)
	if l.Groups > 0 {
		bytes += groupBytes
	}
	if l.Dedupe {
		bytes += eventIDBytes
	}
	return bytes
}

// ranges is how many ranges of lanes ingest splits a request into.
func (l Load) ranges(lanes int) int { return row.Ranges(l.Batch*int(l.rowBytes()), lanes) }

func (l Load) recordsPerRequest(lanes int) float64 {
	ranges := float64(l.ranges(lanes))
	rows := float64(l.Batch) / ranges
	records := units(min(rows, row.MaxRecordRows)*l.rowBytes(), row.MaxRecordBytes)
	if rows > 0.9*row.MaxRecordRows {
		// Ranges are uneven, so each ends on a record that is half full on average.
		records *= rows/row.MaxRecordRows + 0.5
	}
	return ranges * records
}

// hottest is the share of the events in the busiest of some equal ranges. It has the top item, and one half as frequent.
func (l Load) hottest(ranges int) float64 {
	leaders := min(1.5*cmp.Or(l.TopShare, DefaultTopShare), 1)
	return leaders + (1-leaders)/float64(ranges)
}

// units rounds a size up to whole billing units.
func units(size, unit float64) float64 { return math.Ceil(size / unit) }
