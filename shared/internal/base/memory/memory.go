// Package memory sizes the process's caches and buffers from one limit. Like Go's own soft limit, that is process-wide.
package memory

import "sync/atomic"

const (
	// DefaultLimit is the limit at which everything has its full size. It gives a heap of 700 MB.
	DefaultLimit = 840 << 20
	// MinLimit leaves room for a request of the largest size beside a tick and a compaction.
	MinLimit = 256 << 20
	// programBytes is the executable's resident pages, which Go's soft limit does not count.
	programBytes = 40 << 20
	// fixedBytes of the heap do not shrink with the limit: stacks, the collector's own data, and one of each job.
	fixedBytes = 100 << 20
)

// limit is zero until it is set.
var limit atomic.Int64

// SetLimit takes the most that the process may keep resident, which should be at least MinLimit.
// It applies to what is constructed afterwards.
func SetLimit(bytes int64) { limit.Store(bytes) }

// Heap is the soft limit for Go's collector. It leaves an eighth for the allocations that outrun a collection.
func Heap() int64 {
	if bytes := limit.Load(); bytes > 0 {
		return heapWithin(bytes)
	}
	return heapWithin(DefaultLimit)
}

func heapWithin(limit int64) int64 { return (limit - programBytes) / 8 * 7 }

// Scale turns a size under DefaultLimit into the size under the limit in force, which may be larger.
func Scale(size int) int {
	return int(float64(size) * (float64(Heap()-fixedBytes) / float64(heapWithin(DefaultLimit)-fixedBytes)))
}

// Shrink is Scale for a size that gains nothing by growing. The result is from least to full.
func Shrink(full, least int) int { return min(max(Scale(full), least), full) }

// Workers is how many large jobs may run at once on some cores. Under a low limit, more cores must not mean more memory.
func Workers(cores int) int {
	if Heap() >= heapWithin(DefaultLimit) {
		return cores
	}
	return min(cores, Shrink(4, 2))
}
