package local

import (
	"context"
	"errors"
	"time"

	"github.com/topk/topk/shared/internal/history/replay"
)

// Sweep deletes what has expired, from the store and from the archive.
func (p *Pipeline) Sweep(ctx context.Context) error {
	return errors.Join(p.sweepStore(ctx), p.sweepArchive(ctx))
}

// sweepStore compacts first, and measures expiry from the last complete drain. So however long the process
// was stopped, it deletes nothing that counting or deduplication still needs.
func (p *Pipeline) sweepStore(ctx context.Context) error {
	p.draining.Lock()
	upTo := p.drained
	p.draining.Unlock()
	if err := p.Service().Aggregator.CompactAll(ctx); err != nil || upTo.IsZero() {
		return err
	}
	return p.store.Sweep(ctx, upTo)
}

// sweepArchive expires nothing more while a replay is unfinished, since that reads every file.
func (p *Pipeline) sweepArchive(ctx context.Context) error {
	job, err := replay.Load(ctx, p.store)
	if err != nil && !errors.Is(err, replay.ErrNoJob) {
		return err
	}
	replaying := err == nil && !job.Phase.Ended()
	var upTo time.Time
	if keep := p.Service().Settings.ArchiveKeep(false); keep > 0 && !replaying {
		upTo = p.now().Add(-keep)
	}
	return archiveDir(p.dir).Expire(ctx, p.store, upTo)
}
