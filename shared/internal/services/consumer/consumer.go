// Package consumer counts batches from the stream into each lane's log, exactly once.
package consumer

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/topk/topk/shared/internal/backend/store"
	"github.com/topk/topk/shared/internal/backend/stream"
	"github.com/topk/topk/shared/internal/base/metrics"
	"github.com/topk/topk/shared/internal/model/boards"
	"github.com/topk/topk/shared/internal/model/erasure"
	"github.com/topk/topk/shared/internal/model/row"
	"github.com/topk/topk/shared/internal/storage/counts"
	"github.com/topk/topk/shared/internal/storage/generation"
	"github.com/topk/topk/shared/internal/storage/tombstones"
	"github.com/topk/topk/shared/settings"
)

// Config is all that a Consumer needs.
type Config struct {
	Settings settings.Settings
	Store    store.Store
	Metrics  metrics.Recorder
	Now      func() time.Time
	// LogTTL is how long an entry stays. It must outlast any delay of the aggregator, and any repeat of a record.
	LogTTL time.Duration
	// UpgradeGrace is how long after its arrival a record in a later format is retried, in case a deploy is half finished.
	// After that it is a dead letter.
	UpgradeGrace time.Duration
	// WatchRefresh is how often the watched items are read again.
	WatchRefresh time.Duration
}

// Consumer is safe for concurrent use, and any number of them may work on the same shard at once.
type Consumer struct {
	Config
	groups     *counts.Groups
	tombstones *tombstones.Cache
	// erasing is the unfinished erasure that the last batch saw, if any.
	erasing atomic.Pointer[erasure.Erasure]
	writers generation.LaneMap[writer]
	// amounts holds the boards whose weights are amounts.
	amounts map[string]bool
	logged  atomic.Int64
}

// New does no I/O.
func New(c Config) *Consumer {
	amounts := map[string]bool{}
	for name, board := range c.Settings.Boards {
		if board.Weights == settings.WeightsAmounts {
			amounts[name] = true
		}
	}
	return &Consumer{Config: c, groups: counts.NewGroups(c.Store), tombstones: tombstones.NewCache(c.Store, c.Now), amounts: amounts}
}

// Consume counts a batch from one shard in every generation. After an error, deliver from the batch's
// first record again, with any boundaries: what was counted is skipped.
func (c *Consumer) Consume(ctx context.Context, shard string, deliveries []stream.Delivery) error {
	// Read for each batch: a row received after a generation's cut was delivered after it was registered.
	set, err := generation.Ensure(ctx, c.Store, c.Settings)
	if err != nil {
		return err
	}
	defer c.writers.Retain(set)
	erasures, err := c.tombstones.Of(ctx, set)
	if err != nil {
		return err
	}
	c.erasing.Store(erasures.Unfinished())
	for len(deliveries) > 0 {
		b, err := c.open(ctx, shard, deliveries)
		if err != nil {
			return err
		}
		// Event ids are claimed as they were sent, so that a repeat finds a claim from before an erasure.
		if err := c.claim(ctx, b, erasures); err != nil {
			return err
		}
		for _, r := range b.records {
			erasures.Rows(r.rows)
		}
		var errs []error
		for _, g := range set.All {
			errs = append(errs, c.count(ctx, g, b, g.Cut))
		}
		b.release()
		if err := errors.Join(errs...); err != nil {
			return err
		}
		deliveries = deliveries[len(b.records):]
	}
	return nil
}

// TakeLogged is how many items the entries since the last call name in the boards' own series. Exact boards are left out.
func (c *Consumer) TakeLogged() int { return int(c.logged.Swap(0)) }

func (c *Consumer) countLogged(e *counts.Entry) {
	for _, p := range e.Parts {
		if !p.Series.Keyed() && !c.board(p.Series.Board).Exact {
			c.logged.Add(int64(p.Summary.Len()))
		}
	}
}

// Rows is a record that is already decoded. Its Data is not read.
type Rows struct {
	stream.Delivery
	Rows []row.Row
}

// FeedRows is Consume for one generation, whatever its cut, and for rows whose repeats the caller has removed, those
// of dedupe boards too. The source stands in for a shard, and only its checkpoint guards the rows. So sequence
// numbers must grow, and each must always stand for the same rows.
// One record's rows must be few enough for a log entry, which those within row's limits on a record are.
func (c *Consumer) FeedRows(ctx context.Context, g generation.Generation, source string, records []Rows) error {
	b := &batch{shard: source}
	for _, r := range records {
		b.records = append(b.records, record{sequence: r.Sequence, arrived: r.Arrived.UnixMilli(), rows: r.Rows})
	}
	return c.count(ctx, g, b, 0)
}

// count appends the batch's rows received at or after the cut to the lanes they fall in.
func (c *Consumer) count(ctx context.Context, g generation.Generation, b *batch, cut int64) error {
	if len(b.records) == 0 {
		return nil
	}
	keyed, err := c.admit(ctx, g, b.keyedRows(cut))
	if err != nil {
		return err
	}
	var lanes errgroup.Group
	lanes.SetLimit(16)
	for lane, shares := range b.route(g.Lanes, cut, keyed) {
		if len(shares) > 0 {
			lanes.Go(func() error { return c.writer(g, lane).append(ctx, b.shard, shares) })
		}
	}
	if err := lanes.Wait(); err != nil {
		return fmt.Errorf("count a batch from %s: %w", b.shard, err)
	}
	return nil
}

func (c *Consumer) board(name string) settings.Board { return boards.Of(c.Settings.Boards, name) }
