package main

import (
	"bufio"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/topk/topk/shared/client"
	"github.com/topk/topk/shared/internal/app/service"
	"github.com/topk/topk/shared/internal/backend/cache/memcache"
	"github.com/topk/topk/shared/internal/backend/store"
	"github.com/topk/topk/shared/internal/backend/store/memstore"
	"github.com/topk/topk/shared/internal/backend/stream"
	"github.com/topk/topk/shared/internal/backend/stream/streamtest"
	"github.com/topk/topk/shared/internal/model/query"
	"github.com/topk/topk/shared/internal/model/rank"
	"github.com/topk/topk/shared/internal/model/row"
	"github.com/topk/topk/shared/internal/model/trend"
	"github.com/topk/topk/shared/settings"
)

const (
	shardsPerLane = 2
	// batchEvery is the batch window and an invocation. So batches drift against the clock, and half straddle two buckets.
	batchEvery = 5070 * time.Millisecond
	// recordRows is one lane's share of a request.
	recordRows = requestEvents / lanes
)

// simulation runs the real consumer and aggregator as they are timed on AWS, on a fake clock, with traffic in one lane.
type simulation struct {
	settings settings.Settings
	store    *recordingStore
	service  *service.All
	traffic  *laneTraffic
	// actors is nil unless the board counts them.
	actors *actorPool
	// churn is the chance each minute that a leader is replaced.
	churn float64
	peers []peer
	// copy, if set, gets the events as JSON lines, timed from the first. It keeps any error for Flush.
	copy *bufio.Writer
	// extra, if set, gives more events for each record. They all have the same actor.
	extra           func() []string
	now             time.Time
	records, events uint64
	// paused stops the aggregator.
	paused  bool
	waiting [shardsPerLane][]stream.Delivery
	// ticks is the processor time of each tick, with any compaction. It means nothing while other work runs in this process.
	ticks []time.Duration
}

func newSimulation(start time.Time, exponent, churn float64, peers ...peer) *simulation {
	s := &simulation{
		settings: settings.Default(), store: &recordingStore{Store: memstore.New(), keys: map[store.Key]bool{}},
		traffic: newLaneTraffic(exponent), churn: churn, peers: peers, now: start,
	}
	s.settings.Lanes = lanes
	s.restart()
	return s
}

// precomputeBreakouts changes the board's method and windows, and restarts.
func (s *simulation) precomputeBreakouts(windows ...string) {
	board := s.settings.Boards[row.DefaultBoard]
	board.Windows = windows
	board.Trending.Method = trend.Breakout.Name
	s.settings.Boards[row.DefaultBoard] = board
	s.restart()
}

// restart empties every cache.
func (s *simulation) restart() {
	config := service.Config{Settings: s.settings, Timing: service.AWSTiming, Store: s.store, Now: func() time.Time { return s.now }}
	s.service = service.NewAll(service.Deps{Config: config, Cache: memcache.New()})
}

func (s *simulation) run(ctx context.Context, duration time.Duration) error {
	for range duration / sendInterval {
		if err := s.step(ctx); err != nil {
			return err
		}
	}
	return nil
}

// step takes in one request, and runs whatever is then due.
func (s *simulation) step(ctx context.Context) error {
	shard := s.traffic.random.IntN(shardsPerLane)
	s.waiting[shard] = append(s.waiting[shard], s.record())
	s.now = s.now.Add(sendInterval)
	elapsed := time.Duration(s.records) * sendInterval
	if elapsed%time.Minute == 0 {
		s.traffic.churn(s.churn)
	}
	for shard := range s.waiting {
		if elapsed%batchEvery == time.Duration(shard)*2*time.Second {
			if err := s.deliver(ctx, shard); err != nil {
				return err
			}
		}
	}
	if elapsed%service.AWSTiming.Tick == 0 && !s.paused {
		return s.tick(ctx)
	}
	return nil
}

func (s *simulation) record() stream.Delivery {
	s.records++
	r := row.Row{Received: s.now.UnixMilli(), Time: s.now.UnixMilli(), Weight: 1, Board: row.DefaultBoard}
	binary.LittleEndian.PutUint64(r.Request[:], s.traffic.random.Uint64())
	binary.LittleEndian.PutUint32(r.Request[8:], s.traffic.random.Uint32())
	rows := make([]row.Row, 0, recordRows)
	add := func(item string) {
		r.Item = item
		rows = append(rows, r)
		r.Position++
		s.events++
	}
	for range recordRows {
		if s.actors != nil {
			r.Item, r.Actor = s.actors.nextEvent(s.traffic)
			if r.Item != "" {
				add(r.Item)
			}
			continue
		}
		add(s.traffic.nextID())
		for _, p := range s.peers {
			p.add(r.Item)
		}
		if s.copy != nil {
			fmt.Fprintf(s.copy, `{"item_id":"%s","timestamp":%d}`+"\n", r.Item, int64(s.records-1)*sendInterval.Milliseconds())
		}
	}
	if s.extra != nil {
		if s.actors != nil {
			r.Actor = "bot"
		}
		for _, item := range s.extra() {
			add(item)
		}
	}
	data := row.AppendColumnar(nil, rows)
	// Kinesis's sequence numbers have 56 digits.
	return stream.Delivery{Sequence: fmt.Sprintf("4%055d", s.records), Arrived: s.now, Data: data}
}

func (s *simulation) deliver(ctx context.Context, shard int) error {
	batch := s.waiting[shard]
	s.waiting[shard] = nil
	return s.service.Consumer.Consume(ctx, streamtest.Shard(shard), batch)
}

func (s *simulation) tick(ctx context.Context) error {
	cost, err := cpuOf(func() error {
		return errors.Join(s.service.Aggregator.Tick(ctx), s.service.Aggregator.Compact(ctx))
	})
	s.ticks = append(s.ticks, cost)
	return err
}

// top counts what still waits, and reads a window's top 1,000, all of which is from the one lane.
func (s *simulation) top(ctx context.Context, window string) (client.TopList, error) {
	q, err := query.Parse(query.Top, url.Values{"window": {window}, "k": {strconv.Itoa(rank.MaxK)}}, s.settings.Boards[row.DefaultBoard])
	for shard := range s.waiting {
		err = errors.Join(err, s.deliver(ctx, shard))
	}
	if err = errors.Join(err, s.tick(ctx)); err != nil {
		return client.TopList{}, err
	}
	list, err := s.service.Reader.List(ctx, q)
	return list.Top(), err
}

// recordingStore records what is written.
type recordingStore struct {
	store.Store
	mu         sync.Mutex
	keys       map[store.Key]bool
	entryBytes []int
}

func (w *recordingStore) Put(ctx context.Context, item store.Item, when store.Condition) error {
	w.mu.Lock()
	w.keys[item.Key] = true
	if strings.Contains(item.Partition, "/log/") {
		w.entryBytes = append(w.entryBytes, item.Size())
	}
	w.mu.Unlock()
	return w.Store.Put(ctx, item, when)
}
