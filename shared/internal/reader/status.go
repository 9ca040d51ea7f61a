package reader

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/topk/topk/shared/client"
	"github.com/topk/topk/shared/internal/frame"
	"github.com/topk/topk/shared/internal/generation"
	"github.com/topk/topk/shared/internal/memo"
	"github.com/topk/topk/shared/internal/progress"
	"github.com/topk/topk/shared/internal/store"
)

// AuditKey is where the audit leaves its last report for the status.
var AuditKey = store.Key{Partition: "audit", Sort: "last"}

// Status reports on the deployment and on the boards that the caller may see.
func (r *Reader) Status(ctx context.Context, visible func(board string) bool) (client.Status, error) {
	got := r.status.Get(ctx, struct{}{}, func(ctx context.Context, _ memo.Result[client.Status]) (client.Status, error) {
		return r.readStatus(ctx)
	})
	all, err := got.OrLast()
	if err != nil {
		return all, err
	}
	s := all
	s.Boards, s.Warnings = []client.BoardStatus{}, append([]string{}, all.Warnings...)
	if got.Err != nil {
		s.Stale, s.Warnings = true, append(s.Warnings, "The store is not answering, so this is the last status that could be read.")
	}
	for _, b := range all.Boards {
		if !visible(b.Name) {
			// The audit's report speaks of every board.
			s.LastAudit = nil
			continue
		}
		if s.Boards = append(s.Boards, b); b.GroupsFull && b.MaxGroups > 0 {
			s.Warnings = append(s.Warnings, fmt.Sprintf("Board %s has its limit of %d groups. Events of further groups count in the board alone; raise max_groups.", b.Name, b.MaxGroups))
		}
	}
	return s, nil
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
		s.LastTick, s.LagSeconds = new(second(v.Tick/1000)), v.Lag().Seconds()
	}
	s.Warnings = r.delays(v, now)
	s.Stale = len(s.Warnings) > 0
	if v.Lost > 0 {
		s.Warnings = append(s.Warnings, fmt.Sprintf("%d log entries expired before they were stored, so their events are missing from the counts. Run topk replay.", v.Lost))
	}
	if pending := g.Pending(r.Settings); len(pending) > 0 {
		s.Warnings = append(s.Warnings, "These settings are not in force until you run topk replay: "+strings.Join(pending, ", ")+".")
	}
	var boardsErr, rejectionsErr, auditErr error
	s.Boards, boardsErr = r.boards(ctx, g)
	s.Rejections, rejectionsErr = progress.Rejections(ctx, r.Store, now)
	s.LastAudit, auditErr = r.lastAudit(ctx)
	return s, errors.Join(tickErr, boardsErr, rejectionsErr, auditErr)
}

// delays says why lists are stale, if they are.
func (r *Reader) delays(v verdict, now time.Time) []string {
	var warnings []string
	switch {
	case v.Tick == 0:
		return []string{"The aggregator has not run yet."}
	case r.overdue(v, now):
		warnings = append(warnings, fmt.Sprintf("The aggregator last ran %v ago. Look at its log.", now.Sub(time.UnixMilli(v.Tick)).Round(time.Second)))
	case v.saved:
		warnings = append(warnings, "The cache is not answering, so standing lists come from the store.")
	}
	switch lag := v.Lag().Round(time.Second); {
	case v.Lag() > progress.MaxLag && v.StreamDown():
		warnings = append(warnings, fmt.Sprintf("The stream has refused events for %v. Look at the log of ingest.", lag))
	case v.Lag() > progress.MaxLag:
		warnings = append(warnings, fmt.Sprintf("The counts are %v behind the stream. Look at the consumer's log.", lag))
	}
	return warnings
}

func (r *Reader) boards(ctx context.Context, g generation.Generation) ([]client.BoardStatus, error) {
	var boards []client.BoardStatus
	for _, name := range r.Settings.Boards.Names() {
		// The service's own boards start with an underscore, as no declared board can.
		if strings.HasPrefix(name, "_") {
			continue
		}
		groups, err := r.groups.Count(ctx, g, name)
		if err != nil {
			return nil, err
		}
		b := r.Settings.Boards[name]
		boards = append(boards, client.BoardStatus{
			Name: name, Windows: b.Windows, Public: b.Public, Exact: b.Exact, Dedupe: b.Dedupe,
			Groups: groups, MaxGroups: b.MaxGroups, GroupsFull: groups >= b.MaxGroups,
		})
	}
	return boards, nil
}

func (r *Reader) lastAudit(ctx context.Context) (json.RawMessage, error) {
	var report json.RawMessage
	item, err := r.Store.Get(ctx, AuditKey)
	if err == nil {
		err = frame.OpenJSON(frame.Audit, 1, item.Value, &report)
	}
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return nil, fmt.Errorf("read the last audit: %w", err)
	}
	return report, nil
}
