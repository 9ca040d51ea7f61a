// Package memo is a TTL cache in which concurrent callers share one load, and which keeps the last good value
// when a load fails.
package memo

import (
	"context"
	"fmt"
	"math"
	"sync"
	"time"

	"github.com/topk/topk/shared/internal/base/lru"
)

// loadTimeout ends a load that its callers have given up on. It is under API Gateway's 30 seconds.
const loadTimeout = 25 * time.Second

// Cache is safe for concurrent use.
type Cache[K comparable, V any] struct {
	ttl time.Duration
	// retry, if set, is how long a failure is cached.
	retry time.Duration
	now   func() time.Time
	// size is the memory that an entry holds.
	size func(K, V) int

	mu    sync.Mutex
	slots *lru.Cache[K, *slot[V]]
}

type slot[V any] struct {
	last    Result[V]
	loaded  time.Time
	loading *load[V]
}

type load[V any] struct {
	done   chan struct{}
	result Result[V]
}

// Result is the outcome of a Get. After a failed load, Err is set and Value is the last good one, if Found.
type Result[V any] struct {
	Value V
	Found bool
	Err   error
}

// OrLast accepts the last good value when a load has failed.
func (r Result[V]) OrLast() (V, error) {
	if r.Found {
		return r.Value, nil
	}
	return r.Value, r.Err
}

// New is for a key set that the settings bound: it never evicts. A value is fresh for ttl from the start of its load.
func New[K comparable, V any](ttl time.Duration, now func() time.Time) *Cache[K, V] {
	return NewBounded(math.MaxInt, func(K, V) int { return 0 }, ttl, now)
}

// NewBounded is New for keys that callers choose. It holds at most maxBytes, as size measures them.
// Size is also called with the zero value, for a key that has no value yet.
func NewBounded[K comparable, V any](maxBytes int, size func(K, V) int, ttl time.Duration, now func() time.Time) *Cache[K, V] {
	return &Cache[K, V]{ttl: ttl, now: now, size: size, slots: lru.New[K, *slot[V]](maxBytes)}
}

// RetryAfter caches every failed load for the given time, and returns c. Call it before the first Get.
// By default a failure is cached for the TTL if there is a last good value, and otherwise not at all.
func (c *Cache[K, V]) RetryAfter(retry time.Duration) *Cache[K, V] {
	c.retry = retry
	return c
}

func (c *Cache[K, V]) fresh(s *slot[V], now time.Time) bool {
	age := now.Sub(s.loaded)
	if s.last.Err != nil && c.retry > 0 {
		// While the source is down, one caller waiting on it is enough.
		return age >= 0 && age < c.retry || s.loading != nil
	}
	return s.last.Found && age >= 0 && age < c.ttl
}

// Get returns a fresh value, and loads one if need be.
func (c *Cache[K, V]) Get(ctx context.Context, key K, fetch func(ctx context.Context, last Result[V]) (V, error)) Result[V] {
	now := c.now()
	c.mu.Lock()
	s, ok := c.slots.Get(key)
	if !ok {
		s = &slot[V]{}
		c.slots.Add(key, s, c.size(key, s.last.Value))
	}
	last := s.last
	if c.fresh(s, now) {
		c.mu.Unlock()
		return last
	}
	l := s.loading
	if l == nil {
		l = &load[V]{done: make(chan struct{}), result: last}
		s.loading = l
		// The load outlives this caller, since others may be waiting for it.
		go c.run(context.WithoutCancel(ctx), key, s, l, now, fetch)
	}
	c.mu.Unlock()
	select {
	case <-l.done:
		return l.result
	case <-ctx.Done():
		last.Err = ctx.Err()
		return last
	}
}

func (c *Cache[K, V]) run(ctx context.Context, key K, s *slot[V], l *load[V], began time.Time, fetch func(context.Context, Result[V]) (V, error)) {
	ctx, cancel := context.WithTimeout(ctx, loadTimeout)
	defer func() {
		cancel()
		// No HTTP server's recovery covers this goroutine.
		if p := recover(); p != nil {
			l.result.Err = fmt.Errorf("panic: %v", p)
		}
		if l.result.Err != nil {
			began = c.now()
		}
		c.mu.Lock()
		s.last = l.result
		s.loaded = began
		s.loading = nil
		// A slot that was forgotten during the load stays forgotten.
		if held, _ := c.slots.Get(key); held == s {
			c.slots.Add(key, s, c.size(key, s.last.Value))
		}
		c.mu.Unlock()
		close(l.done)
	}()
	value, err := fetch(ctx, l.result)
	l.result.Err = err
	if err == nil {
		l.result.Value, l.result.Found = value, true
	}
}

// Expire makes the next Get of a key load again, and keeps the last good value.
func (c *Cache[K, V]) Expire(key K) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if s, found := c.slots.Get(key); found {
		s.loaded = time.Time{}
	}
}

// Forget removes a key's value.
func (c *Cache[K, V]) Forget(key K) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.slots.Remove(key)
}

// Clear forgets every key.
func (c *Cache[K, V]) Clear() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.slots.Clear()
}
