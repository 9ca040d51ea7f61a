package audit

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/topk/topk/shared/internal/history/archive"
	"github.com/topk/topk/shared/internal/model/schema"
	"github.com/topk/topk/shared/internal/model/window"
	"github.com/topk/topk/shared/internal/storage/generation"
	"github.com/topk/topk/shared/internal/storage/meta"
)

// minTimePerDay is the time that must remain before the deadline to start on another day's totals.
const minTimePerDay = 3 * time.Minute

// updateDailyTotals stores the days that are due, unless files are missing, which fails the report.
func (a Auditor) updateDailyTotals(ctx context.Context, span Span, report *Report) error {
	if err := a.Flush(ctx); err != nil {
		return err
	}
	inventory, err := a.updateManifest(ctx, span)
	if err != nil {
		return err
	}
	if err := inventory.Err(); err != nil {
		report.OK = false
		report.Summary = err.Error()
		return err
	}
	completeTo, err := a.completeTo(ctx, report.Boards)
	if err != nil {
		return err
	}
	report.DailyTotalsTo, err = a.storeDays(ctx, completeTo)
	return err
}

// updateManifest checks the files of the audited span and of the days that are still open, and records the new ones.
// A file that was delivered after its day was stored reopens that day.
func (a Auditor) updateManifest(ctx context.Context, span Span) (archive.Inventory, error) {
	_, state, err := archive.Survey(ctx, a.Store, a.Files)
	if err != nil {
		return archive.Inventory{}, err
	}
	var from time.Time
	if state.HasManifest {
		from = slices.MinFunc([]time.Time{span.From, state.NextDay}, time.Time.Compare)
	}
	inventory, err := a.Inventory(ctx, from)
	if err != nil {
		return inventory, err
	}
	// The day is reopened first, because a file that has been recorded is never again seen as new.
	if state.HasManifest && len(inventory.Unrecorded) > 0 {
		if err := archive.Reopen(ctx, a.Store, inventory.Unrecorded[0].Hour().Add(-schema.LateSlack)); err != nil {
			return inventory, err
		}
	}
	if err := archive.Record(ctx, a.Store, inventory.Unrecorded...); err != nil {
		return inventory, err
	}
	_, err = archive.UpdateState(ctx, a.Store, func(s *archive.State) { s.HasManifest = true })
	return inventory, err
}

// completeTo is the time up to which the archive has caught up with the stream. An old newest row may only mean a quiet
// stream, so the archive counts as behind only if some board also serves more than the archive holds.
func (a Auditor) completeTo(ctx context.Context, boards []Board) (time.Time, error) {
	if slices.ContainsFunc(boards, func(b Board) bool { return b.archiveShort(b.Totals) }) {
		return archive.Reach(ctx, a.Files)
	}
	return a.Now(), nil
}

// storeDays stores each day whose arrivals are all in, and returns the first that is not stored.
func (a Auditor) storeDays(ctx context.Context, completeTo time.Time) (time.Time, error) {
	first, state, err := archive.Survey(ctx, a.Store, a.Files)
	if err != nil || first.IsZero() {
		return state.NextDay, err
	}
	for {
		before := state.NextDay
		day := first.Add(-schema.LateSlack).Truncate(window.Day)
		if before.After(day) {
			day = before
		}
		deadline, limited := ctx.Deadline()
		if day.Add(window.Day+schema.LateSlack).After(completeTo) || limited && time.Until(deadline) < minTimePerDay {
			return before, nil
		}
		if err := a.storeDay(ctx, day); err != nil {
			return before, fmt.Errorf("store the totals of %s: %w", day.Format(time.DateOnly), err)
		}
		state, err = archive.UpdateState(ctx, a.Store, func(s *archive.State) {
			// A refeed may have rewound NextDay meanwhile.
			if s.NextDay.Equal(before) {
				s.NextDay = day.Add(window.Day)
			}
		})
		if err != nil {
			return before, err
		}
	}
}

// storeDay takes a day's totals back if an erasure has rewritten the counts meanwhile, since it may have passed the day's folder already.
func (a Auditor) storeDay(ctx context.Context, day time.Time) error {
	before, err := meta.Get[generation.Set](ctx, a.Store, meta.Generations)
	if err != nil {
		return err
	}
	if before.Value.Erasing() {
		return generation.ErrErasing
	}
	if err := a.Engine.StoreDay(ctx, day, schema.AnyDedupe(a.Settings)); err != nil {
		return err
	}
	after, err := meta.Get[generation.Set](ctx, a.Store, meta.Generations)
	if err != nil || after.Value.Current().Revision == before.Value.Current().Revision {
		return err
	}
	files, err := a.Files.List(ctx, schema.DayFolder(day))
	for _, file := range files {
		err = cmp.Or(err, a.Files.Delete(ctx, file.Name))
	}
	return cmp.Or(err, generation.ErrErasing)
}
