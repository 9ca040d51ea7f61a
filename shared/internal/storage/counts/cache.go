package counts

import (
	"context"
	"errors"

	"golang.org/x/sync/errgroup"

	"github.com/topk/topk/shared/internal/backend/store"
	"github.com/topk/topk/shared/internal/base/lru"
	"github.com/topk/topk/shared/internal/storage/generation"
)

// ErrBehind means that a lane's uncompacted log is too long to hold in memory. A compaction fixes that.
var ErrBehind = errors.New("the aggregator has not compacted this lane's log")

// Cache takes snapshots, and keeps what they read in memory. It is safe for concurrent use.
type Cache struct {
	store       store.Store
	buckets     *lru.Cache[any, any]
	digests     *lru.Cache[store.Key, digest]
	memoryBytes int
	followers   generation.LaneMap[follower]
}

// NewCache holds up to memoryBytes of buckets, and as much again of the lanes' logs.
// Exact boards may add a quarter, for the digests of their pages. It does no I/O.
func NewCache(st store.Store, memoryBytes int) *Cache {
	return &Cache{store: st, buckets: lru.New[any, any](memoryBytes), digests: lru.New[store.Key, digest](memoryBytes / 4), memoryBytes: memoryBytes}
}

// Snapshots reads what is new in each of a generation's lanes. It may return ErrBehind.
func (c *Cache) Snapshots(ctx context.Context, g generation.Generation) ([]*Snapshot, error) {
	return c.SliceSnapshots(ctx, g, generation.Slice{})
}

// SliceSnapshots gives nil for the lanes of other slices, and releases their logs.
func (c *Cache) SliceSnapshots(ctx context.Context, g generation.Generation, slice generation.Slice) ([]*Snapshot, error) {
	snapshots := make([]*Snapshot, g.Lanes)
	var lanes errgroup.Group
	lanes.SetLimit(16)
	for lane := range snapshots {
		if !slice.Has(lane) {
			c.followers.Delete(g, lane)
			continue
		}
		f := c.followers.Get(g, lane, func() *follower { return &follower{Lane: Open(c.store, g, lane), cache: c.buckets, digests: c.digests} })
		lanes.Go(func() (err error) {
			snapshots[lane], err = f.refresh(ctx, c.memoryBytes/slice.MostLanes(g))
			return err
		})
	}
	return snapshots, lanes.Wait()
}

// Retain releases the generations that are not in the set.
func (c *Cache) Retain(set generation.Set) { c.followers.Retain(set) }
