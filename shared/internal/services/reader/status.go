package reader

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/topk/topk/shared/client"
	"github.com/topk/topk/shared/internal/base/memo"
	"github.com/topk/topk/shared/internal/model/event"
	"github.com/topk/topk/shared/internal/storage/meta"
	"github.com/topk/topk/shared/internal/storage/progress"
)

// fullStatus is the status before it is narrowed to a caller's boards.
type fullStatus struct {
	client.Status
	rejections progress.Rejections
}

// Status reports on the deployment and on the boards that the caller may see.
func (r *Reader) Status(ctx context.Context, visible func(board string) bool) (client.Status, error) {
	got := r.status.Get(ctx, struct{}{}, func(ctx context.Context, _ memo.Result[fullStatus]) (fullStatus, error) {
		s, err := r.readStatus(ctx)
		if err != nil {
			return fullStatus{}, err
		}
		rejections, err := progress.ReadRejections(ctx, r.Store, r.Now())
		return fullStatus{s, rejections}, err
	})
	all, err := got.OrLast()
	if err != nil {
		return client.Status{}, err
	}
	s := all.Status
	s.Boards = []client.BoardStatus{}
	s.Warnings = append([]string{}, all.Warnings...)
	if got.Err != nil {
		s.Stale = true
		s.Warnings = append(s.Warnings, "The store is not answering, so this is the last status that could be read.")
	}
	for _, b := range all.Boards {
		if !visible(b.Name) {
			continue
		}
		s.Boards = append(s.Boards, b)
		s.Warnings = append(s.Warnings, boardWarnings(b)...)
	}
	s.Alerts = nil
	for _, a := range all.Alerts {
		if visible(a.Board) {
			s.Alerts = append(s.Alerts, a)
			s.Warnings = append(s.Warnings, alertWarnings(a)...)
		}
	}
	// The audit's report, and rejections that belong to no board, are for those who see every board.
	seesAll := len(s.Boards) == len(all.Boards)
	if !seesAll {
		s.LastAudit = nil
	}
	shown := func(board string) bool { return seesAll || board != "" && visible(board) }
	s.Rejections = byCode(all.rejections.Events, shown)
	s.RefusedRequests = byCode(all.rejections.Requests, shown)
	return s, nil
}

func byCode(counts map[event.Cause]uint64, shown func(board string) bool) map[string]uint64 {
	sums := map[string]uint64{}
	for cause, count := range counts {
		if shown(cause.Board) {
			sums[cause.Code] += count
		}
	}
	return sums
}

func (r *Reader) readStatus(ctx context.Context) (client.Status, error) {
	set, err := r.Generation(ctx)
	if err != nil {
		return client.Status{}, err
	}
	g, now := set.Current(), r.Now()
	s := client.Status{Name: r.Settings.Name, Generation: client.Generation{ID: g.ID, Lanes: g.Lanes, SketchWidth: g.Shape.Width, SketchDepth: g.Shape.Depth}}
	v, tickErr := r.lastTick(ctx)
	if v.Tick != 0 {
		s.LastTick = new(second(v.Tick / 1000))
		s.LagSeconds = v.Lag().Seconds()
	}
	s.Warnings = r.delays(v, now)
	s.Stale = len(s.Warnings) > 0
	if v.Lost > 0 {
		s.Warnings = append(s.Warnings, fmt.Sprintf("%d log entries expired before they were stored, so their events are missing from the counts. Run topk replay.", v.Lost))
	}
	if pending := g.Pending(r.Settings); len(pending) > 0 {
		s.Warnings = append(s.Warnings, "These settings are not in force until you run topk replay: "+strings.Join(pending, ", ")+".")
	}
	if set.Erasing() {
		s.Warnings = append(s.Warnings, "An erasure is unfinished, and audits wait for it. Run topk erase to follow it, or to resume it.")
	}
	audit, auditErr := meta.Get[json.RawMessage](ctx, r.Store, meta.LastAudit)
	s.LastAudit = audit.Value
	var boardsErr, alertsErr error
	s.Alerts, alertsErr = r.alertStatuses(ctx)
	s.Boards, boardsErr = r.boardStatuses(ctx, set)
	return s, errors.Join(tickErr, boardsErr, auditErr, alertsErr)
}

// delays says why lists are stale, if they are.
func (r *Reader) delays(v tickState, now time.Time) []string {
	var warnings []string
	age := r.age(v, now)
	switch {
	case v.Tick == 0:
		return []string{"The aggregator has not run yet."}
	case age > r.StaleAfter:
		warnings = append(warnings, fmt.Sprintf("The aggregator last ran %v ago. Look at its log.", now.Sub(time.UnixMilli(v.Tick)).Round(time.Second)))
	case v.fromStore:
		warnings = append(warnings, "The cache is not answering, so precomputed lists come from the store.")
	}
	if v.Lag() == 0 || age+v.Lag() <= r.StaleLag {
		return warnings
	}
	lag := (max(age, 0) + v.Lag()).Round(time.Second)
	if v.StreamDown() {
		return append(warnings, fmt.Sprintf("Writes to the stream have been failing for %v. Look at the log of ingest.", lag))
	}
	return append(warnings, fmt.Sprintf("The counts are %v behind the stream. Look at the consumer's log.", lag))
}
