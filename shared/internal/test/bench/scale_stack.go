package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/topk/topk/shared/internal/app/service"
	"github.com/topk/topk/shared/internal/backend/cache"
	"github.com/topk/topk/shared/internal/backend/cache/memcache"
	"github.com/topk/topk/shared/internal/backend/store"
	"github.com/topk/topk/shared/internal/backend/store/memstore"
	"github.com/topk/topk/shared/internal/backend/stream"
	"github.com/topk/topk/shared/internal/backend/stream/streamtest"
	"github.com/topk/topk/shared/internal/cli/cost"
	"github.com/topk/topk/shared/internal/model/row"
	"github.com/topk/topk/shared/internal/model/window"
	"github.com/topk/topk/shared/internal/storage/counts"
	"github.com/topk/topk/shared/internal/storage/generation"
	"github.com/topk/topk/shared/settings"
)

const (
	// batchWindow is the event source mapping's. It starts again when an invocation ends.
	batchWindow = 5 * time.Second
	// maxBatchBytes fit Lambda's payload in base64.
	maxBatchBytes = 4_400_000
	// tickOverlap is the concurrency of an aggregator's queue.
	tickOverlap = 2
)

// stack is the real services as Lambda would run them, at the settings that topk cost gives for a load.
type stack struct {
	*cloud
	load     cost.Load
	size     cost.Size
	settings settings.Settings
	table    *limitedTable
	stream   *limitedStream
	cache    cache.Cache

	ingest, consumer, reader *pool
	aggregators              []*pool

	work    sync.WaitGroup
	stopped bool
	// failures counts errors by their text.
	failures map[string]int
	// listTimes are how long each slice took to publish, before it compacted.
	listTimes []time.Duration
}

func boardName(n int) string { return fmt.Sprint("board", n) }

func newStack(load cost.Load, base time.Time) *stack {
	s := &stack{cloud: newCloud(base), load: load, size: cost.SizeFor(load), settings: settings.Default(), cache: memcache.New(), failures: map[string]int{}}
	s.settings.Lanes = s.size.Lanes
	s.settings.Boards = settings.Boards{}
	for n := range load.Boards {
		s.settings.Boards[boardName(n)] = settings.NewBoard()
	}
	s.table = &limitedTable{items: memstore.New(), writes: newThrottling(s.cloud, 1000), reads: newThrottling(s.cloud, 3000)}
	s.stream = &limitedStream{bytes: newThrottling(s.cloud, 1<<20), records: newThrottling(s.cloud, 1000), waiting: make([][]stream.Delivery, s.size.Shards)}
	s.ingest = s.newPool(s.settings.AWS.MemoryMB.Ingest)
	s.consumer = s.newPool(s.size.ConsumerMB)
	s.reader = s.newPool(s.size.ReaderMB)
	for range s.size.Aggregators {
		s.aggregators = append(s.aggregators, s.newPool(s.size.AggregatorMB))
	}
	return s
}

func (s *stack) newPool(memoryMB int) *pool {
	timing := service.AWSTiming.WithMemory(memoryMB, s.size.ReaderMB)
	return &pool{cloud: s.cloud, memoryMB: memoryMB, start: func(i *worker) *service.All {
		sleep := func(_ context.Context, d time.Duration) error {
			i.wait(d)
			return nil
		}
		return service.NewAll(service.Deps{
			Config: service.Config{Settings: s.settings, Timing: timing, Store: tableClient{s.table, i}, Now: s.now},
			Output: service.Output{Stream: streamClient{s.stream, i}, Sleep: sleep}, Cache: cacheClient{s.cache, i},
		})
	}}
}

func (s *stack) check(err error) {
	if err != nil {
		s.failures[fmt.Sprintf("%.150s", err)]++
	}
}

// every runs do at an interval, each time on a goroutine of its own, until the stack is stopped.
func (s *stack) every(interval time.Duration, do func()) {
	s.work.Go(func() {
		for next := s.elapsed(); !s.stopped; next += interval {
			s.sleep(next-s.elapsed(), nil)
			s.work.Go(do)
		}
	})
}

// start runs the event source mapping and the ticks.
func (s *stack) start(ctx context.Context) {
	for shard := range s.stream.waiting {
		s.work.Go(func() {
			s.sleep(time.Duration(s.random.Int64N(int64(batchWindow))), nil)
			for !s.stopped {
				s.consume(ctx, shard)
			}
		})
	}
	for index := range s.aggregators {
		s.every(service.AWSTiming.Tick, func() { s.tick(ctx, index) })
	}
}

func (s *stack) consume(ctx context.Context, shard int) {
	batch := func() (deliveries []stream.Delivery, bytes int) {
		for _, d := range s.stream.waiting[shard] {
			if bytes+len(d.Data) > maxBatchBytes {
				break
			}
			deliveries = append(deliveries, d)
			bytes += len(d.Data)
		}
		return deliveries, bytes
	}
	if deliveries, _ := batch(); len(deliveries) == len(s.stream.waiting[shard]) {
		s.sleep(batchWindow, nil)
	}
	deliveries, bytes := batch()
	if len(deliveries) == 0 {
		return
	}
	err := s.consumer.invoke(bytes, func(i *worker) error { return i.Consumer.Consume(ctx, streamtest.Shard(shard), deliveries) })
	s.check(err)
	if err == nil {
		s.stream.waiting[shard] = slices.Clone(s.stream.waiting[shard][len(deliveries):])
	}
}

// tick waits while the function is at its concurrency, and is dropped once the next has overtaken it.
func (s *stack) tick(ctx context.Context, index int) {
	function, interval := s.aggregators[index], service.AWSTiming.Tick
	due := s.base.Add(s.elapsed().Truncate(interval))
	for function.busy() == tickOverlap {
		s.sleep(100*time.Millisecond, nil)
		if s.now().Sub(due) > interval {
			s.check(errors.New("a tick was dropped"))
			return
		}
	}
	s.check(function.invoke(0, func(i *worker) error {
		err := i.Aggregator.TickSlice(ctx, generation.Slice{Index: index, Count: len(s.aggregators)}, due)
		s.listTimes = append(s.listTimes, s.now().Sub(due))
		return errors.Join(err, i.Aggregator.Compact(ctx))
	}))
}

// seed gives every lane of every board the buckets of a simulated lane's history.
func (s *stack) seed(ctx context.Context, from *simulation) error {
	set, err := generation.Ensure(ctx, s.table.items, s.settings)
	if err != nil {
		return err
	}
	items, err := from.store.GetMany(ctx, slices.Collect(maps.Keys(from.store.keys)))
	if err != nil {
		return err
	}
	original, err := counts.Open(from.store, set.Current(), 0).Cursor(ctx)
	if err != nil {
		return err
	}
	cursor := counts.Cursor{Position: counts.Position{Entry: original.Entry}, Extents: map[string]window.Extent{}}
	var errs []error
	for lane := range s.size.Lanes {
		for board := range s.settings.Boards {
			cursor.Extents[board] = original.Extents[row.DefaultBoard]
			for _, item := range items {
				if tier, isBucket := strings.CutPrefix(item.Partition, "g1/bucket/0/"+row.DefaultBoard); isBucket {
					item.Partition = fmt.Sprintf("g1/bucket/%d/%s%s", lane, board, tier)
					errs = append(errs, s.table.items.Put(ctx, item, store.Always()))
				}
			}
		}
		errs = append(errs, counts.Open(s.table.items, set.Current(), lane).Advance(ctx, cursor))
	}
	return errors.Join(errs...)
}
