package archive

import (
	"context"
	"time"

	"github.com/topk/topk/shared/internal/backend/store"
	"github.com/topk/topk/shared/internal/model/window"
	"github.com/topk/topk/shared/internal/storage/meta"
)

// State is what the store records about the archive.
type State struct {
	// FirstHour is the earliest folder ever seen. It outlives the folder, and so shows what has expired.
	FirstHour time.Time `json:"first_hour"`
	// NextDay is the first day whose arrivals the daily totals may lack.
	NextDay time.Time `json:"next_day"`
	// ExpiredBefore is the day before which Dir.Expire deletes the events, and their entries in the manifest.
	ExpiredBefore time.Time `json:"expired_before,omitzero"`
	// HasManifest is set once the manifest includes the files that were written before it existed.
	HasManifest bool `json:"has_manifest,omitempty"`
	// Serving is set while topk serve takes requests. Crashed is when a start last found it still set,
	// and so is the latest time at which a crash can have cut off a request.
	Serving bool      `json:"serving,omitempty"`
	Crashed time.Time `json:"crashed,omitzero"`
}

// UpdateState changes the state atomically. After a conflict it calls change again.
func UpdateState(ctx context.Context, st store.Store, change func(*State)) (State, error) {
	return meta.Update(ctx, st, meta.ArchiveState, func(state *State) error {
		change(state)
		return nil
	})
}

// Survey returns the archive's first hour, which is zero if it is empty, and records it in the state.
func Survey(ctx context.Context, st store.Store, files Files) (first time.Time, state State, err error) {
	hours, err := Hours(ctx, files)
	if err != nil {
		return time.Time{}, State{}, err
	}
	if len(hours) > 0 {
		first = hours[0]
	}
	state, err = UpdateState(ctx, st, func(s *State) {
		if !first.IsZero() && (s.FirstHour.IsZero() || first.Before(s.FirstHour)) {
			s.FirstHour = first
		}
	})
	return first, state, err
}

// Reopen rewinds NextDay to the day of received, so that the daily totals are recomputed from there.
// It stops at the days that have expired, whose totals could not be recomputed.
func Reopen(ctx context.Context, st store.Store, received time.Time) error {
	_, err := UpdateState(ctx, st, func(s *State) {
		day := received.Truncate(window.Day)
		if day.Before(s.ExpiredBefore) {
			day = s.ExpiredBefore
		}
		if day.Before(s.NextDay) {
			s.NextDay = day
		}
	})
	return err
}
