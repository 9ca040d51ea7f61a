package audit

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/topk/topk/shared/internal/backend/store"
	"github.com/topk/topk/shared/internal/base/frame"
	"github.com/topk/topk/shared/internal/base/metrics"
	"github.com/topk/topk/shared/internal/model/erasure"
	"github.com/topk/topk/shared/internal/storage/meta"
)

// Verdict is the result of auditing one board.
type Verdict string

// The last three raise an alarm.
const (
	// Passed means that the totals are equal and every bound holds.
	Passed Verdict = "passed"
	// Unsettled means that the totals differ, as they do while late events are in flight. The next audit compares them again.
	Unsettled Verdict = "unsettled"
	// TotalsDiffer means that one side still lacks what the other had at an earlier comparison.
	TotalsDiffer Verdict = "totals_differ"
	// BoundsBroken means that the totals are equal, but a true count is outside its served bounds.
	// Bounds that are a confidence interval may miss for up to 3 rows in 100.
	BoundsBroken Verdict = "bounds_broken"
	// Failed means that the counts or the archive could not be read.
	Failed Verdict = "failed"
)

// Report is the result of one audit.
type Report struct {
	At time.Time `json:"at"`
	// OK is false if any board's verdict raises an alarm.
	OK bool `json:"ok"`
	// Summary says in a sentence what is wrong, and what to do.
	Summary string  `json:"summary"`
	Boards  []Board `json:"boards"`
	// DailyTotalsTo is the day before which all arrivals are in the daily totals.
	DailyTotalsTo time.Time `json:"daily_totals_to,omitzero"`
}

// Board compares one board's served top list with the exact one.
type Board struct {
	Board   string  `json:"board"`
	Verdict Verdict `json:"verdict"`
	Totals
	// Recall is the share of the true top list that was served. An item tied with its last counts as in it.
	Recall float64 `json:"recall"`
	// Overcount is the most by which an approx_count passed the true count, as a share of that.
	Overcount float64 `json:"overcount"`
	// BrokenBounds is counted only when the totals are equal. Examples are the first few.
	BrokenBounds int      `json:"broken_bounds"`
	Examples     []Broken `json:"examples,omitempty"`
	// Disputed is the oldest span whose totals have differed and have not yet converged.
	Disputed *Totals `json:"disputed,omitempty"`
}

// Metrics are the board's measurements. They mean nothing if its verdict is Failed.
func (b Board) Metrics() map[metrics.Name]float64 {
	disagreeing := 0.0
	if b.Verdict == TotalsDiffer {
		disagreeing = 1
	}
	return map[metrics.Name]float64{
		metrics.AuditBrokenBounds: float64(b.BrokenBounds), metrics.AuditDisagreeing: disagreeing,
		metrics.AuditRecall: b.Recall, metrics.AuditOvercount: b.Overcount,
	}
}

// Totals are the weight of one span of event time, as served and as archived at some moment.
type Totals struct {
	From   time.Time `json:"from"`
	To     time.Time `json:"to"`
	Served uint64    `json:"served_total"`
	Exact  uint64    `json:"exact_total"`
	// Returns are compared apart from the weights, since the comparison needs sums that only rise.
	ServedReturned uint64    `json:"served_returned,omitempty"`
	ExactReturned  uint64    `json:"exact_returned,omitempty"`
	Checked        time.Time `json:"checked"`
}

// servedShort and archiveShort report whether one side has less than the other had at some comparison.
func (t Totals) servedShort(then Totals) bool {
	return t.Served < then.Exact || t.ServedReturned < then.ExactReturned
}

func (t Totals) archiveShort(then Totals) bool {
	return t.Exact < then.Served || t.ExactReturned < then.ServedReturned
}

func (t Totals) equal() bool { return !t.servedShort(t) && !t.archiveShort(t) }

// Broken is an item whose true count is outside its bounds. One that was not listed has unlisted_max for its upper bound.
type Broken struct {
	ItemID      string `json:"item_id"`
	Exact       uint64 `json:"exact_count"`
	MinCount    uint64 `json:"min_count"`
	ApproxCount uint64 `json:"approx_count"`
}

// Alarming reports whether a verdict needs an operator.
func (v Verdict) Alarming() bool { return v != Passed && v != Unsettled }

func summarize(boards []Board) string {
	var findings []string
	for _, b := range boards {
		switch {
		case b.Verdict == Failed:
			findings = append(findings, "board "+b.Board+" could not be audited (topk audit says why)")
		case b.Verdict == BoundsBroken:
			findings = append(findings, "board "+b.Board+" serves wrong counts (run topk replay)")
		case b.Verdict == TotalsDiffer && b.Disputed.servedShort(*b.Disputed):
			findings = append(findings, "board "+b.Board+" serves less than the archive holds (run topk replay)")
		case b.Verdict == TotalsDiffer:
			findings = append(findings, "board "+b.Board+" serves more than the archive holds (run topk replay refeed)")
		case b.Verdict == Unsettled || b.Disputed != nil:
			findings = append(findings, "the totals of board "+b.Board+" have not settled")
		}
	}
	if len(findings) == 0 {
		return "every board passed"
	}
	return strings.Join(findings, "; ")
}

// Last returns the latest report, which is zero if there is none or it is damaged.
func Last(ctx context.Context, st store.Store) (Report, error) {
	stored, err := meta.Get[Report](ctx, st, meta.LastAudit)
	if errors.Is(err, frame.ErrCorrupt) {
		return Report{}, nil
	}
	return stored.Value, err
}

// Erase takes the erased items out of the latest report's examples.
func Erase(ctx context.Context, st store.Store, e *erasure.Erasure) error {
	report, err := Last(ctx, st)
	changed := false
	for i, b := range report.Boards {
		report.Boards[i].Examples = slices.DeleteFunc(b.Examples, func(x Broken) bool { return e.HasItem(b.Board, x.ItemID) })
		changed = changed || len(report.Boards[i].Examples) < len(b.Examples)
	}
	if !changed {
		return err
	}
	return report.save(ctx, st)
}

func (r Report) save(ctx context.Context, st store.Store) error {
	return meta.Put(ctx, st, meta.LastAudit.Item(r), store.Always())
}

func (r Report) disputed(board string) *Totals {
	if i := slices.IndexFunc(r.Boards, func(b Board) bool { return b.Board == board }); i >= 0 {
		return r.Boards[i].Disputed
	}
	return nil
}
