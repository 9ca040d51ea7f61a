package client

import (
	"net/url"
	"slices"
	"strconv"
	"time"
)

// Query names a board and a span. Set Window, Period, or From and To. With none, the span is the last hour.
type Query struct {
	// Board is "default" if empty.
	Board string
	// Group narrows the query to one group of the board.
	Group string
	// Dimensions narrow it to one value of each. The board must declare their combination.
	Dimensions Dimensions
	// Window is a sliding duration such as "90m" or "30d", or "all".
	Window string
	// Period is a calendar "hour", "day", "week" or "month", in the IANA zone TZ.
	Period, TZ string
	// At replaces the current time for a Window or a Period.
	At time.Time
	// From and To are a half-open range.
	From, To time.Time
	// Labels adds each item's Label. Groups have none.
	Labels bool
}

// ListOptions shape a list.
type ListOptions struct {
	// K is the number of rows, from 1 to 1,000. Zero means 10.
	K int
	// Exclude drops up to 1,000 items, and the list still has K.
	Exclude []string
	// Compare is "previous" to add each row's Comparison with the previous span or period. It is for Top only.
	Compare string
}

// GroupOptions shape a list of groups.
type GroupOptions struct {
	// K is the number of rows, from 1 to 1,000. Zero means 10.
	K int
	// Dimension lists the values of a dimension, or of a combination such as "section+country", in place of the groups.
	Dimension string
}

// TrendOptions shape a trending list. Fields left unset take the board's defaults.
type TrendOptions struct {
	ListOptions
	// Smoothing is added to both sides of the ratio.
	Smoothing *float64
	// Floor is the least MinCount that is listed.
	Floor *uint64
	// MinScore is the score that an item must be above.
	MinScore *float64
	// Baseline is the duration to compare with, such as "24h". The default is the previous span.
	Baseline string
	// MinLift is the factor by which a breakout must exceed each baseline.
	MinLift *float64
	// Method is "ratio", "decay" or "breakout". HalfLife, such as "30m", goes with "decay".
	Method, HalfLife string
}

func (q Query) values() url.Values {
	v := url.Values{}
	set(v, "board", q.Board)
	set(v, "group", q.Group)
	for name, value := range q.Dimensions.All() {
		v.Add("dim."+name, value)
	}
	set(v, "window", q.Window)
	set(v, "period", q.Period)
	set(v, "tz", q.TZ)
	if q.Labels {
		v.Set("labels", "true")
	}
	for name, t := range map[string]time.Time{"at": q.At, "from": q.From, "to": q.To} {
		if !t.IsZero() {
			v.Set(name, t.UTC().Format(time.RFC3339Nano))
		}
	}
	return v
}

func (o ListOptions) addTo(v url.Values) url.Values {
	if o.K != 0 {
		v.Set("k", strconv.Itoa(o.K))
	}
	if len(o.Exclude) > 0 {
		v["exclude"] = slices.Clone(o.Exclude)
	}
	set(v, "compare", o.Compare)
	return v
}

func (o TrendOptions) addTo(v url.Values) url.Values {
	for name, n := range map[string]*float64{"smoothing": o.Smoothing, "min_score": o.MinScore, "min_lift": o.MinLift} {
		if n != nil {
			v.Set(name, strconv.FormatFloat(*n, 'f', -1, 64))
		}
	}
	if o.Floor != nil {
		v.Set("floor", strconv.FormatUint(*o.Floor, 10))
	}
	set(v, "baseline", o.Baseline)
	set(v, "method", o.Method)
	set(v, "half_life", o.HalfLife)
	return o.ListOptions.addTo(v)
}

func set(v url.Values, name, value string) {
	if value != "" {
		v.Set(name, value)
	}
}
