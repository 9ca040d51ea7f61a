package archive

import (
	"context"
	"fmt"
	"os"
	"time"

	"github.com/topk/topk/shared/internal/backend/store"
	"github.com/topk/topk/shared/internal/model/schema"
	"github.com/topk/topk/shared/internal/model/window"
	"github.com/topk/topk/shared/internal/storage/meta"
)

// Expire is the local equivalent of S3's lifecycle rule. It deletes the events of each UTC day of arrival that had ended
// by upTo, once its daily totals are stored. Those totals stay.
//
// It records the boundary before it deletes anything. After a crash, no file therefore counts as missing,
// and the next call finishes the work, whatever its upTo.
func (d Dir) Expire(ctx context.Context, st store.Store, upTo time.Time) error {
	before, err := advanceExpiry(ctx, st, upTo.UTC().Truncate(window.Day))
	if err != nil || before.IsZero() {
		return err
	}
	hours, err := Hours(ctx, d)
	if err != nil {
		return err
	}
	for _, hour := range hours {
		if !hour.Before(before) {
			break
		}
		if err := os.RemoveAll(d.path(schema.HourFolder(hour))); err != nil {
			return fmt.Errorf("delete expired events: %w", err)
		}
	}
	return trimManifest(ctx, st, before)
}

// advanceExpiry moves State.ExpiredBefore towards a day, and returns it.
func advanceExpiry(ctx context.Context, st store.Store, day time.Time) (time.Time, error) {
	stored, err := meta.Get[State](ctx, st, meta.ArchiveState)
	if err != nil || !day.After(stored.Value.ExpiredBefore) {
		return stored.Value.ExpiredBefore, err
	}
	// The audit, which sets NextDay, has recorded FirstHour too.
	state, err := UpdateState(ctx, st, func(s *State) {
		before := day
		if s.NextDay.Before(before) {
			before = s.NextDay
		}
		if before.After(s.ExpiredBefore) && before.After(s.FirstHour) {
			s.ExpiredBefore = before
		}
	})
	return state.ExpiredBefore, err
}

func trimManifest(ctx context.Context, st store.Store, before time.Time) error {
	for stored, err := range meta.Scan[manifestEntry](ctx, st, meta.ArchiveFiles, "") {
		if err != nil || stored.Item.Sort >= schema.HourFolder(before) {
			return err
		}
		if err := st.Delete(ctx, stored.Item.Key); err != nil {
			return fmt.Errorf("remove %s from the archive's manifest: %w", stored.Item.Sort, err)
		}
	}
	return nil
}

// ExpiredBefore is State.ExpiredBefore. It is zero until Dir.Expire first deletes events.
func (a Access) ExpiredBefore(ctx context.Context) (time.Time, error) {
	state, err := meta.Get[State](ctx, a.Store, meta.ArchiveState)
	return state.Value.ExpiredBefore, err
}
