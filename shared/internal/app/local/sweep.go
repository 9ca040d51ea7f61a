package local

import (
	"context"
)

// Sweep deletes what has expired. It compacts first, and measures expiry from the last complete drain. So however
// long the process was stopped, it deletes nothing that counting or deduplication still needs.
func (p *Pipeline) Sweep(ctx context.Context) error {
	p.draining.Lock()
	upTo := p.drained
	p.draining.Unlock()
	if err := p.Service().Aggregator.CompactAll(ctx); err != nil || upTo.IsZero() {
		return err
	}
	return p.store.Sweep(ctx, upTo)
}
