package archive

import (
	"context"
	"time"

	"github.com/topk/topk/shared/internal/backend/store"
	"github.com/topk/topk/shared/internal/base/wait"
	"github.com/topk/topk/shared/internal/model/schema"
	"github.com/topk/topk/shared/internal/storage/meta"
)

// Access is one deployment's archive and store, as the audit, replay and exact queries use them.
type Access struct {
	Store  store.Store
	Files  Files
	Engine Engine
	// Keep is the age at which S3, or Dir.Expire, may delete a file. Zero means never.
	Keep time.Duration
	// Delivered means that Firehose writes the files, and so that added ones must be shaped as its are.
	Delivered bool
	// Flush returns when the archive holds all that is on the stream. Firehose has no flush, so on AWS it does nothing.
	Flush func(context.Context) error
	// Purge returns when no file of the local database holds what has been deleted or replaced. On AWS it does nothing.
	Purge func(context.Context) error
	Now   func() time.Time
	// Sleep returns early, with an error, only when the context ends.
	Sleep func(context.Context, time.Duration) error
}

// NewAccess runs on the real clock. Flush may be nil.
func NewAccess(st store.Store, files Files, engine Engine, flush func(context.Context) error) Access {
	nothing := func(context.Context) error { return nil }
	if flush == nil {
		flush = nothing
	}
	return Access{Store: st, Files: files, Engine: engine, Flush: flush, Purge: nothing, Now: time.Now, Sleep: wait.For}
}

// Top flushes the archive and runs a query. The engine may skip days of arrival by the daily totals, as far as they are complete.
func (a Access) Top(ctx context.Context, q schema.Query) ([]List, error) {
	if err := a.Flush(ctx); err != nil {
		return nil, err
	}
	state, err := meta.Get[State](ctx, a.Store, meta.ArchiveState)
	if err != nil {
		return nil, err
	}
	q.Totalled = state.Value.NextDay
	return a.Engine.Top(ctx, q)
}
