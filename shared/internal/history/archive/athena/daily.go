package athena

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/topk/topk/shared/internal/model/schema"
	"github.com/topk/topk/shared/internal/model/window"
)

// StoreDay also brings the tables behind the watermarks up to the day's end. It needs no hint about dedupe boards.
func (e *Engine) StoreDay(ctx context.Context, day time.Time, _ bool) error {
	marks, err := e.watermarks(ctx)
	if err != nil {
		return err
	}
	if err := e.storeRepeats(ctx, &marks, day); err != nil {
		return fmt.Errorf("store the repeated event ids: %w", err)
	}
	if err := e.executeAll(ctx, schema.StoreDaySQL(marks, day), schema.StoreLateSQL(marks, day)); err != nil {
		return err
	}
	if !marks.LateUntil.After(day) {
		marks.LateUntil = day.Add(window.Day)
	}
	return e.executeAll(ctx, marks.StoreSQL())
}

func (e *Engine) watermarks(ctx context.Context) (marks schema.Watermarks, err error) {
	err = e.Query(ctx, schema.ReadWatermarksSQL, func(cells []string) error {
		c := reader{cells: cells}
		marks = schema.Watermarks{RepeatsUntil: c.day(), LongestClaim: time.Duration(c.integer()) * time.Second, LateUntil: c.day()}
		return c.err
	})
	return marks, err
}

// storeRepeats advances marks to the day's end, and stores them as it goes except after the last step.
func (e *Engine) storeRepeats(ctx context.Context, marks *schema.Watermarks, day time.Time) error {
	end := day.Add(window.Day)
	if marks.RepeatsUntil.After(day) {
		// The day has gained rows, which can change the owners from there on.
		marks.RepeatsUntil = day
		if err := e.executeAll(ctx, marks.StoreSQL()); err != nil {
			return err
		}
	}
	first, longest, err := e.claims(ctx, *marks, end)
	if err != nil {
		return err
	}
	if longest == 0 {
		marks.RepeatsUntil = end
		return nil
	}
	if err := e.deleteRepeats(ctx, marks.RepeatsUntil); err != nil {
		return err
	}
	marks.LongestClaim = max(marks.LongestClaim, longest)
	if first = first.Add(-schema.EarlySlack).Truncate(window.Day); first.After(marks.RepeatsUntil) {
		marks.RepeatsUntil = first
	}
	for {
		until := slices.MinFunc([]time.Time{end, marks.RepeatsUntil.Add(schema.RepeatsDays * window.Day)}, time.Time.Compare)
		if err := e.executeAll(ctx, schema.StoreRepeatsSQL(*marks, until)); err != nil {
			return err
		}
		marks.RepeatsUntil = until
		if until.Equal(end) {
			return nil
		}
		if err := e.executeAll(ctx, marks.StoreSQL()); err != nil {
			return err
		}
	}
}

// claims returns when the first claim past the watermark was received, and the longest. That is zero if there are none.
func (e *Engine) claims(ctx context.Context, marks schema.Watermarks, end time.Time) (first time.Time, longest time.Duration, err error) {
	err = e.Query(ctx, schema.ClaimsSQL(marks, end), func(cells []string) error {
		c := reader{cells: cells}
		first = time.UnixMilli(c.integer()).UTC()
		longest = time.Duration(c.integer()) * time.Second
		return c.err
	})
	return first, longest, err
}

// deleteRepeats removes what an earlier run stored from a day on. No query reads it, as it is past the watermark.
func (e *Engine) deleteRepeats(ctx context.Context, from time.Time) error {
	folders, err := e.files.Folders(ctx, schema.RepeatsFolder)
	if err != nil {
		return err
	}
	first, _ := slices.BinarySearch(folders, schema.RepeatsFolder+schema.HourColumn+"="+schema.Day(from))
	for _, folder := range folders[first:] {
		files, err := e.files.List(ctx, folder)
		for i := 0; i < len(files) && err == nil; i++ {
			err = e.files.Delete(ctx, files[i].Name)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// arrivals returns the spans in which a query's events can have been received: its own days, the stored days
// on which late ones came, and all that is not stored yet.
func (e *Engine) arrivals(ctx context.Context, marks schema.Watermarks, q schema.Query) ([]schema.Arrivals, error) {
	ownDays := schema.Arrivals{From: q.From, To: q.To.Add(window.Day - time.Millisecond).Truncate(window.Day)}
	if !ownDays.To.Before(q.Totalled) {
		return []schema.Arrivals{{From: q.From}}, nil
	}
	spans := []schema.Arrivals{ownDays}
	add := func(span schema.Arrivals) {
		if last := &spans[len(spans)-1]; span.From.Equal(last.To) {
			last.To = span.To
		} else if span.From.After(last.To) {
			spans = append(spans, span)
		}
	}
	err := e.Query(ctx, schema.LateArrivalsSQL(marks, q), func(cells []string) error {
		c := reader{cells: cells}
		if day := c.day(); day.Before(q.Totalled) {
			add(schema.Arrivals{From: day, To: day.Add(window.Day)})
		}
		return c.err
	})
	add(schema.Arrivals{From: q.Totalled})
	return spans, err
}
