// Package lru is a least-recently-used cache that is bounded in bytes.
package lru

import (
	"math"
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"
)

const (
	// overhead is the cost of holding an entry, beyond its value.
	overhead = 256
	// An entry is idle when it was not among the last idleReads reads for each entry held.
	idleReads = 8
)

// Cache is safe for concurrent use.
type Cache[K comparable, V any] struct {
	mu       sync.Mutex
	entries  *simplelru.LRU[K, *entry[V]]
	bytes    int
	maxBytes int
	reads    int64
}

type entry[V any] struct {
	value V
	bytes int
	// lastRead is Cache.reads at the entry's last use.
	lastRead int64
}

// New returns an empty cache.
func New[K comparable, V any](maxBytes int) *Cache[K, V] {
	c := &Cache[K, V]{maxBytes: maxBytes}
	onEvict := func(_ K, e *entry[V]) { c.bytes -= e.bytes }
	c.entries, _ = simplelru.NewLRU(math.MaxInt, onEvict) // It fails only on a size below 1.
	return c
}

// Get returns a key's value and marks it as used.
func (c *Cache[K, V]) Get(key K) (value V, found bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.reads++
	e, found := c.entries.Get(key)
	if !found {
		return value, false
	}
	e.lastRead = c.reads
	return e.value, true
}

// Add stores a value of the given size, and evicts the least recently used entries until it fits.
// A value that is larger than the whole cache is not stored.
func (c *Cache[K, V]) Add(key K, value V, bytes int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.entries.Remove(key)
	if bytes > c.maxBytes-overhead {
		return
	}
	for !c.fits(bytes) {
		c.entries.RemoveOldest()
	}
	c.insert(key, value, bytes)
}

// Offer is Add for a value that is cheap to derive again: it evicts only idle entries.
// Under plain LRU, a cyclic scan that does not fit would evict each entry just before its next use.
func (c *Cache[K, V]) Offer(key K, value V, bytes int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.entries.Remove(key)
	for !c.fits(bytes) {
		_, oldest, found := c.entries.GetOldest()
		if !found || c.reads-oldest.lastRead < idleReads*int64(c.entries.Len()) {
			return
		}
		c.entries.RemoveOldest()
	}
	c.insert(key, value, bytes)
}

// Remove drops a key, if it is there.
func (c *Cache[K, V]) Remove(key K) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.entries.Remove(key)
}

// Clear removes every value.
func (c *Cache[K, V]) Clear() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.entries.Purge()
}

func (c *Cache[K, V]) fits(bytes int) bool { return bytes+overhead <= c.maxBytes-c.bytes }

func (c *Cache[K, V]) insert(key K, value V, bytes int) {
	c.entries.Add(key, &entry[V]{value: value, bytes: bytes + overhead, lastRead: c.reads})
	c.bytes += bytes + overhead
}
