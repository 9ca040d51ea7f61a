package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/bits"
	"time"

	"github.com/topk/topk/shared/internal/backend/cache"
	"github.com/topk/topk/shared/internal/backend/store"
	"github.com/topk/topk/shared/internal/backend/stream"
	"github.com/topk/topk/shared/internal/backend/stream/streamtest"
	"github.com/topk/topk/shared/internal/cli/cost"
)

// limit is a rate that AWS enforces, as a token bucket that holds one second's worth.
type limit struct {
	tokens float64
	filled time.Duration
	// streak is how many seconds in a row, up to lastThrottled, have had a throttle.
	streak, lastThrottled int64
}

// throttling is what the limits of one kind have seen.
type throttling struct {
	cloud  *cloud
	rate   float64
	limits map[string]*limit
	// units are all that were admitted.
	units           float64
	calls, refusals int
	longest         int64
	longestOn       string
}

func newThrottling(c *cloud, rate float64) *throttling {
	return &throttling{cloud: c, rate: rate, limits: map[string]*limit{}}
}

// admits reports whether a key has any capacity left. What it admits may overdraw that.
func (t *throttling) admits(key string) bool {
	now := t.cloud.elapsed()
	l := t.limits[key]
	if l == nil {
		l = &limit{tokens: t.rate, filled: now, lastThrottled: -2}
		t.limits[key] = l
	}
	l.tokens = min(l.tokens+(now-l.filled).Seconds()*t.rate, t.rate)
	l.filled = now
	t.calls++
	if l.tokens > 0 {
		return true
	}
	t.refusals++
	switch second := int64(now.Seconds()); second - l.lastThrottled {
	case 0:
	case 1:
		l.streak++
	default:
		l.streak = 1
	}
	l.lastThrottled = int64(now.Seconds())
	if l.streak > t.longest {
		t.longest, t.longestOn = l.streak, key
	}
	return false
}

func (t *throttling) take(key string, units float64) {
	t.limits[key].tokens -= units
	t.units += units
}

func (t *throttling) String() string {
	if t.refusals == 0 {
		return fmt.Sprintf("none of %d", t.calls)
	}
	return fmt.Sprintf("%d of %d, for up to %d s on %s", t.refusals, t.calls, t.longest, t.longestOn)
}

// limitedTable is DynamoDB, with the limits of a partition key.
type limitedTable struct {
	items         store.Store
	writes, reads *throttling
}

// tableClient is one instance's way to the table. It retries a throttled call as dynamostore does.
type tableClient struct {
	*limitedTable
	*worker
}

var errTableThrottled = errors.New("the table throttled every attempt")

func (c tableClient) admit(limits *throttling, partition string, bytes int) error {
	const attempts = 7
	for attempt := range attempts {
		c.call(cost.TableCall, bytes)
		if limits.admits(partition) {
			return nil
		}
		c.wait(time.Duration(c.cloud.random.Int64N(int64(25 * time.Millisecond << min(attempt, 5)))))
	}
	return fmt.Errorf("%s: %w", partition, errTableThrottled)
}

// billedBytes adds the attributes' names and numbers.
func billedBytes(item store.Item) int { return item.Size() + 32 }

// write is billed for the larger of the old item and the new, even if its condition fails.
func (c tableClient) write(ctx context.Context, item store.Item, apply func() error) error {
	if err := c.admit(c.writes, item.Partition, len(item.Value)); err != nil {
		return err
	}
	old, _ := c.items.Get(ctx, item.Key) // An absent item has no size.
	c.writes.take(item.Partition, math.Ceil(float64(max(billedBytes(item), billedBytes(old)))/1024))
	return apply()
}

func (c tableClient) Put(ctx context.Context, item store.Item, when store.Condition) error {
	return c.write(ctx, item, func() error { return c.items.Put(ctx, item, when) })
}

func (c tableClient) Delete(ctx context.Context, key store.Key) error {
	return c.write(ctx, store.Item{Key: key}, func() error { return c.items.Delete(ctx, key) })
}

func (c tableClient) billRead(partition string, bytes int) {
	c.reads.take(partition, math.Ceil(float64(bytes+1)/4096))
}

func (c tableClient) Get(ctx context.Context, key store.Key) (store.Item, error) {
	if err := c.admit(c.reads, key.Partition, 0); err != nil {
		return store.Item{}, err
	}
	item, err := c.items.Get(ctx, key)
	c.billRead(key.Partition, billedBytes(item))
	c.use(cost.ByteCPU * float64(len(item.Value)))
	return item, err
}

// GetMany takes one round trip, and another for each key that is throttled.
func (c tableClient) GetMany(ctx context.Context, keys []store.Key) (map[store.Key]store.Item, error) {
	c.call(cost.TableCall, 0)
	items, err := c.items.GetMany(ctx, keys)
	for _, key := range keys {
		if !c.reads.admits(key.Partition) {
			if err := c.admit(c.reads, key.Partition, 0); err != nil {
				return nil, err
			}
		}
		c.billRead(key.Partition, billedBytes(items[key]))
		c.use(cost.ByteCPU * float64(len(items[key].Value)))
	}
	return items, err
}

func (c tableClient) Query(ctx context.Context, r store.Range) (store.Page, error) {
	if err := c.admit(c.reads, r.Partition, 0); err != nil {
		return store.Page{}, err
	}
	keysOnly := r.KeysOnly
	r.KeysOnly = false // It is billed in full.
	page, err := c.items.Query(ctx, r)
	bytes := 0
	for _, item := range page.Items {
		bytes += billedBytes(item)
	}
	c.billRead(r.Partition, bytes)
	if !keysOnly {
		c.use(cost.ByteCPU * float64(bytes))
	}
	return page, err
}

// limitedStream is Kinesis, with the write limits of a shard.
type limitedStream struct {
	bytes, records *throttling
	waiting        [][]stream.Delivery
	sequence       int
}

type streamClient struct {
	*limitedStream
	*worker
}

func (c streamClient) Put(_ context.Context, records []stream.Record) ([]stream.Result, error) {
	c.call(cost.StreamCall, stream.Bytes(records))
	results := make([]stream.Result, len(records))
	for i, r := range records {
		shard, _ := bits.Mul64(r.HashKey, uint64(len(c.waiting)))
		name := streamtest.Shard(int(shard))
		if !c.bytes.admits(name) || !c.records.admits(name) {
			results[i].Err = stream.ErrThrottled
			continue
		}
		c.bytes.take(name, float64(len(r.Data)))
		c.records.take(name, 1)
		c.sequence++
		// Kinesis's sequence numbers have 56 digits.
		results[i] = stream.Result{Shard: name, Sequence: fmt.Sprintf("4%055d", c.sequence)}
		c.waiting[shard] = append(c.waiting[shard], stream.Delivery{Sequence: results[i].Sequence, Arrived: c.cloud.now().Truncate(time.Millisecond), Data: r.Data})
	}
	return results, stream.Check(records)
}

// cacheClient gives each call a round trip to ElastiCache.
type cacheClient struct {
	values cache.Cache
	*worker
}

const cacheCall = 0.002

func (c cacheClient) Publish(ctx context.Context, key string, v cache.Value) error {
	c.wait(seconds(cacheCall))
	return c.values.Publish(ctx, key, v)
}

func (c cacheClient) Latest(ctx context.Context, key string) (cache.Value, error) {
	c.wait(seconds(cacheCall))
	return c.values.Latest(ctx, key)
}
