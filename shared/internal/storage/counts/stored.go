package counts

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/topk/topk/shared/internal/backend/store"
	"github.com/topk/topk/shared/internal/model/series"
	"github.com/topk/topk/shared/internal/model/window"
)

// cachedManifest is the cache's key for a *manifest.
type cachedManifest struct {
	lane  *follower
	epoch int
	id    bucketID
}

// cachedSummaries is the cache's key for a series' decoded summaries in one bucket.
// It needs no invalidation, since a bucket at one entry is immutable.
type cachedSummaries struct {
	lane      *follower
	id        bucketID
	lastEntry uint64
	key       string
}

// storedBucket is one series' summaries in a stored bucket. The zero value is an absent bucket.
type storedBucket struct {
	lastEntry uint64
	summaries []series.Summary
}

// stored reads the buckets with two round trips at most, the manifests and then the pages, unless a compaction interferes.
func (s *Snapshot) stored(ctx context.Context, of series.Series, buckets []window.Bucket) ([]storedBucket, error) {
	for rereads := 0; ; rereads++ {
		stored, err := s.tryStored(ctx, of, buckets)
		if !errors.Is(err, errPageGone) || rereads == maxRereads {
			return stored, err
		}
		for _, b := range buckets {
			s.lane.cache.Remove(cachedManifest{s.lane, s.tail.epoch, bucketID{of.Family, b}})
		}
	}
}

func (s *Snapshot) tryStored(ctx context.Context, of series.Series, buckets []window.Bucket) ([]storedBucket, error) {
	manifests, err := s.manifests(ctx, of, buckets)
	if err != nil {
		return nil, err
	}
	keyOf := func(i int) cachedSummaries {
		return cachedSummaries{s.lane, bucketID{of.Family, buckets[i]}, manifests[i].lastEntry, of.Key}
	}
	out := make([]storedBucket, len(buckets))
	uncached := map[int][]store.Key{}
	for i, m := range manifests {
		if m == nil || m.lastEntry == 0 {
			continue
		}
		out[i].lastEntry = m.lastEntry
		if summaries, ok := s.lane.cache.Get(keyOf(i)); ok {
			out[i].summaries = summaries.([]series.Summary)
			continue
		}
		pageKeys := m.pagesOf(s.lane.manifestKey(keyOf(i).id), of.Key)
		if s.only == nil || !hasDigests(of.Kind) || len(pageKeys) == 0 {
			uncached[i] = pageKeys
		} else if out[i].summaries, err = s.lookUp(ctx, of.Kind, m.inline, pageKeys); err != nil {
			return nil, fmt.Errorf("read %s: %w", s.lane.manifestKey(keyOf(i).id), err)
		}
	}
	pages, err := s.pages(ctx, uncached, of.Keyed())
	if err != nil {
		return nil, err
	}
	for i, pageKeys := range uncached {
		if out[i].summaries, err = s.decode(keyOf(i), manifests[i].inline, pageKeys, pages); err != nil {
			return nil, fmt.Errorf("read %s: %w", s.lane.manifestKey(keyOf(i).id), err)
		}
	}
	return out, nil
}

// decode returns a slice with no spare capacity, so that appending to it leaves the cached one alone.
func (s *Snapshot) decode(key cachedSummaries, inline page, pageKeys []store.Key, pages map[store.Key]page) ([]series.Summary, error) {
	all, err := inline.summaries(key.id.Kind, key.key)
	if err != nil {
		return nil, err
	}
	for _, pageKey := range pageKeys {
		summaries, err := pages[pageKey].summaries(key.id.Kind, key.key)
		if err != nil {
			return nil, err
		}
		if hasDigests(key.id.Kind) {
			// It costs little now, and the next tick's search would decode the page again.
			s.ensureDigest(pageKey, summaries)
		}
		all = append(all, summaries...)
	}
	all = slices.Clip(all)
	bytes := 0
	for _, one := range all {
		bytes += one.MemoryBytes()
	}
	// Only the pages of keyed series are cached. Other paged summaries would have to come from the store again.
	if len(pageKeys) > 0 && !key.id.Keyed() {
		s.lane.cache.Add(key, all, bytes)
	} else {
		s.lane.cache.Offer(key, all, bytes)
	}
	return all, nil
}

// manifests gives nil for a bucket that cannot be stored yet.
func (s *Snapshot) manifests(ctx context.Context, of series.Series, buckets []window.Bucket) ([]*manifest, error) {
	manifests := make([]*manifest, len(buckets))
	var missing []bucketID
	var indexes []int
	for i, b := range buckets {
		if !s.mayBeStored(of, b) {
			continue
		}
		id := bucketID{of.Family, b}
		if m, ok := s.lane.cache.Get(cachedManifest{s.lane, s.tail.epoch, id}); ok {
			manifests[i] = m.(*manifest)
			continue
		}
		missing = append(missing, id)
		indexes = append(indexes, i)
	}
	read, err := s.lane.readManifests(ctx, missing...)
	if err != nil {
		return nil, err
	}

	s.lane.mu.Lock()
	defer s.lane.mu.Unlock()
	for n, m := range read {
		manifests[indexes[n]] = m
		// If the cursor has moved meanwhile, this manifest may be too old for later snapshots.
		if s.lane.tail == s.tail {
			s.lane.cache.Add(cachedManifest{s.lane, s.tail.epoch, missing[n]}, m, m.memoryBytes())
		}
	}
	return manifests, nil
}

// pages caches the pages that it reads if several series share them.
func (s *Snapshot) pages(ctx context.Context, wanted map[int][]store.Key, shared bool) (map[store.Key]page, error) {
	pages := map[store.Key]page{}
	var missing []store.Key
	for _, keys := range wanted {
		for _, key := range keys {
			if p, ok := s.lane.cache.Get(key); ok {
				pages[key] = p.(page)
			} else {
				missing = append(missing, key)
			}
		}
	}
	read, err := s.lane.readPages(ctx, missing...)
	for n, p := range read {
		pages[missing[n]] = p
		if shared {
			s.lane.cache.Add(missing[n], p, p.memoryBytes())
		}
	}
	return pages, err
}
