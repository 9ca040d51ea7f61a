package client

import (
	"time"
)

// Receipt is the response to a post of events.
type Receipt struct {
	// An event is accepted if some board counted it, else rejected if some board found fault with it, else skipped by their where.
	Accepted int `json:"accepted"`
	Rejected int `json:"rejected"`
	Skipped  int `json:"skipped,omitempty"`
	// Boards says how many events each board counted. It is set if the request has a source, or a board with rules.
	Boards map[string]int `json:"boards,omitzero"`
	// Errors lists the first faults: 100, or Batch.MaxErrors. With a source, other boards may have counted such an event.
	Errors []EventError `json:"errors"`
}

// EventError says why one event was rejected.
type EventError struct {
	// Index is the event's position in the request, from 0. In a Drop it is -1 if the server did not list the event.
	Index int `json:"index"`
	// Code is stable, for programs, and Message is for people.
	Code    string `json:"code"`
	Message string `json:"message"`
	// Board is the one that found the fault. It is set if the request has a source.
	Board string `json:"board,omitempty"`
}

func (e EventError) Error() string { return e.Message }

// Answer holds the fields that every response to a query has.
type Answer struct {
	Board string `json:"board"`
	Group string `json:"group,omitempty"`
	// Dimensions are those that the query was narrowed to.
	Dimensions Dimensions `json:"dimensions,omitzero"`
	// Counts is "actors" if the counts are of distinct actors. Total is then the number of events.
	Counts string `json:"counts,omitempty"`
	// Window or Period is set when the query named the time that way.
	Window string `json:"window,omitempty"`
	Period string `json:"period,omitempty"`
	// From and To say exactly what was counted: From <= timestamp < To. From is nil for all time.
	From *time.Time `json:"from"`
	To   time.Time  `json:"to"`
	// Rounded means that From and To miss the span that was asked for by over a fifth of its duration, or miss a
	// calendar period at all, because counts that old are kept in larger buckets. topk exact counts any span.
	Rounded bool `json:"rounded,omitempty"`
	// Generated is when the result was computed.
	Generated time.Time `json:"generated"`
	// Stale marks the last good result of a pipeline that is behind or partly down.
	Stale bool `json:"stale"`
	// Total is the exact weight in the span, blocked and excluded items included.
	Total uint64 `json:"total"`
	// Returned is set on a board with returns, and is the exact weight that was taken back.
	// Total and all bounds are then net of returns, or zero.
	Returned *uint64 `json:"returned,omitzero"`
	// Confidence is set if the bounds are not certain, and is the probability that a row's hold.
	Confidence float64 `json:"confidence,omitempty"`
	// ChangedAt is set if the board's settings changed what it counts after the span or a baseline began.
	// Events from before then were counted under the earlier settings, or not at all.
	ChangedAt *time.Time `json:"changed_at,omitempty"`
	// Saturated means that a counter reached the largest 64-bit number, which then stands for "at least this".
	Saturated bool `json:"saturated,omitempty"`
}

// TopList is the most frequent items of a span, by MinCount, then ApproxCount, then ItemID. Actors go by Estimate.
type TopList struct {
	Answer
	// UnlistedMax bounds the count of every item left out, blocked and excluded ones aside.
	UnlistedMax uint64 `json:"unlisted_max"`
	// Truncated means that the list ran out of candidates, though other items may exist.
	Truncated bool `json:"truncated,omitempty"`
	// PreviousFrom and PreviousTo are the span that the rows are compared with, if they are.
	PreviousFrom *time.Time `json:"previous_from,omitempty"`
	PreviousTo   *time.Time `json:"previous_to,omitempty"`
	Items        []TopItem  `json:"items"`
}

// TopItem is a row of a TopList. MinCount and ApproxCount are lower and upper bounds on the true count.
type TopItem struct {
	Rank        int    `json:"rank"`
	ItemID      string `json:"item_id"`
	ApproxCount uint64 `json:"approx_count"`
	MinCount    uint64 `json:"min_count"`
	// Estimate is set if the counts are of actors.
	Estimate uint64 `json:"estimate,omitempty"`
	// Guaranteed means that the item belongs in the true top k.
	Guaranteed bool `json:"guaranteed"`
	// Comparison is nil unless the query had ListOptions.Compare.
	*Comparison
	// Label is set if the query asked for labels and the item has one.
	Label *Label `json:"label,omitzero"`
}

// Comparison is an item's place in the previous span.
type Comparison struct {
	// PreviousRank is nil past 1,000.
	PreviousRank *int `json:"previous_rank"`
	// PreviousMinCount and PreviousCount are lower and upper bounds.
	PreviousCount    uint64 `json:"previous_count"`
	PreviousMinCount uint64 `json:"previous_min_count"`
	// PreviousEstimate is set if the counts are of actors.
	PreviousEstimate *uint64 `json:"previous_estimate,omitzero"`
}

// TrendList is the rising items of a span.
type TrendList struct {
	Answer
	// Method is "ratio", "decay" or "breakout". Decay has no baseline.
	Method       string     `json:"method"`
	BaselineFrom *time.Time `json:"baseline_from"`
	BaselineTo   *time.Time `json:"baseline_to"`
	// SeasonalFrom and SeasonalTo are a breakout's second baseline: the same time a day or a week earlier.
	SeasonalFrom *time.Time `json:"seasonal_from,omitempty"`
	SeasonalTo   *time.Time `json:"seasonal_to,omitempty"`
	// BaselineComplete is false if the board has no events in the week before the baseline starts, so scores run high.
	BaselineComplete bool `json:"baseline_complete"`
	// UnlistedMax and Truncated are as in a TopList.
	UnlistedMax uint64      `json:"unlisted_max"`
	Truncated   bool        `json:"truncated,omitempty"`
	Items       []TrendItem `json:"items"`
}

// TrendItem is a row of a TrendList.
type TrendItem struct {
	Rank        int    `json:"rank"`
	ItemID      string `json:"item_id"`
	ApproxCount uint64 `json:"approx_count"`
	MinCount    uint64 `json:"min_count"`
	// Estimate is set if the counts are of actors.
	Estimate uint64  `json:"estimate,omitempty"`
	Score    float64 `json:"score"`
	// BaselineCount is an upper bound, scaled to the length of the span. For a breakout it is the expected count.
	BaselineCount uint64 `json:"baseline_count"`
	// Lift is set for a breakout, whose Score is its significance. It is the smoothed ratio of MinCount to BaselineCount.
	Lift float64 `json:"lift,omitempty"`
	// Label is as in a TopItem.
	Label *Label `json:"label,omitzero"`
}

// Count is one item's count in a span.
type Count struct {
	Answer
	ItemID      string `json:"item_id"`
	ApproxCount uint64 `json:"approx_count"`
	MinCount    uint64 `json:"min_count"`
	// Estimate is set if the counts are of actors.
	Estimate *uint64 `json:"estimate,omitzero"`
	// Series is there when the query had a step.
	Series []Point `json:"series,omitempty"`
	// Label is as in a TopItem.
	Label *Label `json:"label,omitzero"`
}

// CountList is the counts of some items in a span, in the order in which they were named.
type CountList struct {
	Answer
	Items []ItemCount `json:"items"`
}

// ItemCount is a row of a CountList.
type ItemCount struct {
	// Rank is the item's place in the span's top list. It is nil past 1,000, and for a blocked item.
	Rank        *int   `json:"rank"`
	ItemID      string `json:"item_id"`
	ApproxCount uint64 `json:"approx_count"`
	MinCount    uint64 `json:"min_count"`
	// Estimate is set if the counts are of actors.
	Estimate *uint64 `json:"estimate,omitzero"`
	// Label is as in a TopItem.
	Label *Label `json:"label,omitzero"`
}

// Point is one step of a series. It ends where the next begins.
type Point struct {
	From        time.Time `json:"from"`
	ApproxCount uint64    `json:"approx_count"`
	MinCount    uint64    `json:"min_count"`
	// Estimate is set if the counts are of actors. One actor can be in several points.
	Estimate *uint64 `json:"estimate,omitzero"`
}

// GroupList is a board's groups in a span, largest first.
type GroupList struct {
	Answer
	// Dimension is set if the list is of its values.
	Dimension string `json:"dimension,omitempty"`
	// UnlistedMax is the total of the largest group left out.
	UnlistedMax uint64       `json:"unlisted_max"`
	Groups      []GroupTotal `json:"groups"`
}

// GroupTotal is a row of a GroupList. Its total is exact.
type GroupTotal struct {
	Rank int `json:"rank"`
	// Group is a group or a value. For a combination it is the values joined by "+".
	Group string `json:"group"`
	// Dimensions are set in a list of a dimension, and narrow a Query to this row.
	Dimensions Dimensions `json:"dimensions,omitzero"`
	Total      uint64     `json:"total"`
}

// Extent is where in time a board's events lie.
type Extent struct {
	Board string `json:"board"`
	// Ranges are in order, with edges on whole buckets. Only a gap of over a week separates two.
	Ranges []TimeRange `json:"ranges"`
}

// TimeRange is half-open.
type TimeRange struct {
	From time.Time `json:"from"`
	To   time.Time `json:"to"`
}

// Blocklist is a board's hidden items, or just the one that was asked about if it is hidden.
type Blocklist struct {
	Board string        `json:"board"`
	Items []BlockedItem `json:"items"`
}

// BlockedItem is a row of a Blocklist.
type BlockedItem struct {
	ItemID    string    `json:"item_id"`
	BlockedAt time.Time `json:"blocked_at"`
}
