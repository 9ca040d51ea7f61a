// Package cost estimates what a load needs on AWS, and the bill for it.
//
// It models boards with the default windows and tiers. A test holds the model's usage to what the real
// services are metered to use; prices, and how long AWS takes to answer, only an account can confirm.
package cost

import (
	"cmp"
	"math"

	"github.com/topk/topk/shared/internal/model/dimension"
	"github.com/topk/topk/shared/settings"
)

// Load is the traffic to size for.
type Load struct {
	// EventsPerSecond are those posted. A source's record is one, however many boards count it.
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

	// Actors means that the boards count distinct actors. No actor repeats, which costs the most.
	Actors bool `json:"actors,omitempty"`
	// Returns is the share of the events that are returns, on a board that takes them.
	Returns float64 `json:"returns,omitempty"`
	// Dimensions are each board's, as the settings spell them. Every event has one value in each.
	Dimensions []string `json:"dimensions,omitempty"`
	// Values is how many are active in a dimension or a combination.
	// A dimension that is left out has DefaultValues, and a combination the product of its dimensions'.
	Values map[dimension.Combination]int `json:"values,omitempty"`
	// RowsPerRecord above zero means that the boards read one source, and that this many of them count a record on average.
	RowsPerRecord float64 `json:"rows_per_record,omitempty"`

	// Declared takes the place of Boards, Dedupe, Actors, Dimensions and RowsPerRecord.
	// Its sources and its other boards share the events evenly.
	Declared settings.Boards `json:"-"`
	// ArchiveDays is how long the archive keeps events. Zero means for ever.
	ArchiveDays int `json:"archive_days,omitempty"`
	// Matches is the share of its records that a declared board counts. One that is left out counts them all.
	Matches map[string]float64 `json:"matches,omitempty"`
}

const (
	// DefaultTopShare is that of Zipf 1.0 over a billion items.
	DefaultTopShare = 0.047
	// DefaultValues is about the number of a site's sections, or of its visitors' countries.
	DefaultValues = 100
	// DefaultReturns is for a declared board that takes returns.
	DefaultReturns = 0.05
)

// RowsPerSecond is what all the boards count.
func (l Load) RowsPerSecond() float64 { return l.traffic().rows() }

func (l Load) requests() float64 { return l.EventsPerSecond / float64(l.Batch) }

// hottest is the share of the events in the busiest of some equal ranges. It has the top item, and one half as frequent.
func (l Load) hottest(ranges int) float64 {
	leaders := min(1.5*cmp.Or(l.TopShare, DefaultTopShare), 1)
	return leaders + (1-leaders)/float64(ranges)
}

// units rounds a size up to whole billing units.
func units(size, unit float64) float64 { return math.Ceil(size / unit) }
