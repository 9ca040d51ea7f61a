package aggregator

import (
	"context"
	"time"

	"github.com/topk/topk/shared/internal/backend/cache"
	"github.com/topk/topk/shared/internal/storage/meta"
)

// leaseTicks is how long a lease outlives an instance that crashed.
const leaseTicks = 6

// takeLease reports false while another instance holds the slice's lease on compaction.
// The lease only saves work, since overlapping compactions are safe. So a failure of the cache counts as taking it.
func (a *Aggregator) takeLease(ctx context.Context) (release func(), taken bool) {
	a.mu.Lock()
	key := meta.LeaseInCache(a.slice.Count, a.slice.Index)
	a.mu.Unlock()
	now := a.Now()
	last, err := a.Cache.Latest(ctx, key)
	// A held lease has a second part.
	if err == nil && len(last.Parts) > 1 && now.Sub(time.UnixMilli(last.Tick)).Abs() < leaseTicks*a.Interval {
		return nil, false
	}
	since := max(now.UnixMilli(), last.Tick+1)
	part := meta.ShareFormat.Seal(nil)
	_ = a.Cache.Publish(ctx, key, cache.Value{Tick: since, Parts: [][]byte{part, part}})
	return func() { _ = a.Cache.Publish(ctx, key, cache.Value{Tick: since + 1, Parts: [][]byte{part}}) }, true
}
