package local

import (
	"context"
	"errors"
	"slices"

	"github.com/topk/topk/shared/internal/model/erasure"
	"github.com/topk/topk/shared/internal/storage/generation"
	"github.com/topk/topk/shared/internal/storage/meta"
	"github.com/topk/topk/shared/internal/storage/tombstones"
)

// archivedErasures gives the archive's writer the erasures whose jobs no longer wait for its files.
func (p *Pipeline) archivedErasures() func(context.Context) (erasure.All, error) {
	cache := tombstones.NewCache(p.store, p.now)
	return func(ctx context.Context) (erasure.All, error) {
		set, err := meta.Get[generation.Set](ctx, p.store, meta.Generations)
		if err != nil {
			return nil, err
		}
		all, err := cache.Of(ctx, set.Value)
		return slices.DeleteFunc(all, func(e *erasure.Erasure) bool { return !e.Archiving }), err
	}
}

// Purge leaves nothing that has been erased in the stream, the cached lists or any file of the database.
func (p *Pipeline) Purge(ctx context.Context) error {
	if err := errors.Join(p.Step(ctx), p.archive.Flush(ctx), p.Sweep(ctx), removeSnapshots(p.dir)); err != nil {
		return err
	}
	return p.db.Purge(ctx)
}
