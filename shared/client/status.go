package client

import (
	"encoding/json"
	"time"
)

// Status is the health and layout of a deployment.
type Status struct {
	Name       string     `json:"name"`
	Generation Generation `json:"generation"`
	// LastTick is nil until the aggregator has run.
	LastTick *time.Time `json:"last_tick"`
	// LagSeconds is how far the counts trailed the stream at that tick.
	LagSeconds float64       `json:"lag_seconds"`
	Stale      bool          `json:"stale"`
	Boards     []BoardStatus `json:"boards"`
	// Rejections counts the last hour's rejected events by code. It may trail by some seconds.
	Rejections map[string]uint64 `json:"rejections"`
	// RefusedRequests counts the last hour's posts that were refused whole, by error code.
	RefusedRequests map[string]uint64 `json:"refused_requests"`
	// Alerts is absent if there are none.
	Alerts []AlertStatus `json:"alerts,omitempty"`
	// LastAudit is the report of the latest audit, or null.
	LastAudit json.RawMessage `json:"last_audit"`
	// Warnings say what needs an operator, and what to do.
	Warnings []string `json:"warnings"`
}

// Generation is the layout of the stored counts.
type Generation struct {
	ID          int `json:"id"`
	Lanes       int `json:"lanes"`
	SketchWidth int `json:"sketch_width"`
	SketchDepth int `json:"sketch_depth"`
}

// BoardStatus describes one board.
type BoardStatus struct {
	Name    string   `json:"name"`
	Windows []string `json:"windows"`
	Public  bool     `json:"public"`
	Exact   bool     `json:"exact"`
	Dedupe  bool     `json:"dedupe"`
	// TrendMethod is the method of a trending query that names none.
	TrendMethod string `json:"trend_method"`
	// Groups is how many groups have lists of their own.
	Groups int `json:"groups"`
	// GroupsFull means that Groups has reached MaxGroups, so events of further groups count in the board alone.
	GroupsFull bool `json:"groups_full"`
	MaxGroups  int  `json:"max_groups"`
	// Counts is as in Answer.
	Counts  string `json:"counts,omitempty"`
	Returns bool   `json:"returns,omitempty"`
	Source  string `json:"source,omitempty"`
	// Dimensions are the declared ones, combinations included.
	Dimensions []DimensionStatus `json:"dimensions,omitempty"`
	// ChangedAt is when the settings last changed what the board counts, if it had counts by then.
	ChangedAt *time.Time `json:"changed_at,omitempty"`
}

// DimensionStatus describes one dimension of a board, or one combination.
type DimensionStatus struct {
	Name   string `json:"name"`
	Public bool   `json:"public"`
	// Values is how many have lists of their own. Full means that it has reached the board's MaxGroups.
	Values int  `json:"values"`
	Full   bool `json:"full"`
}

// AlertStatus describes one alert, from the deployment's last 100 firings.
type AlertStatus struct {
	Name  string `json:"name"`
	Board string `json:"board"`
	// LastFired is nil if none of those firings is this alert's.
	LastFired *time.Time `json:"last_fired"`
	// Retrying counts the messages that have failed or are overdue, and will be tried again.
	// Failed counts those of the last 24 hours that were given up.
	Retrying int `json:"retrying"`
	Failed   int `json:"failed"`
	// LastError says why the newest of those was not delivered.
	LastError string `json:"last_error,omitempty"`
}
