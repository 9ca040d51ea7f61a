// Package service constructs each role of the pipeline over the storage interfaces,
// so the Lambda functions and topk serve run the same code.
package service

import (
	"cmp"
	"context"
	"log/slog"
	"time"

	"github.com/topk/topk/shared/internal/backend/cache"
	"github.com/topk/topk/shared/internal/backend/cache/memcache"
	"github.com/topk/topk/shared/internal/backend/store"
	"github.com/topk/topk/shared/internal/backend/stream"
	"github.com/topk/topk/shared/internal/base/memo"
	"github.com/topk/topk/shared/internal/base/metrics"
	"github.com/topk/topk/shared/internal/history/archive"
	"github.com/topk/topk/shared/internal/history/audit"
	"github.com/topk/topk/shared/internal/history/erase"
	"github.com/topk/topk/shared/internal/history/replay"
	"github.com/topk/topk/shared/internal/model/boards"
	"github.com/topk/topk/shared/internal/model/row"
	"github.com/topk/topk/shared/internal/services/aggregator"
	"github.com/topk/topk/shared/internal/services/alerts"
	"github.com/topk/topk/shared/internal/services/api"
	"github.com/topk/topk/shared/internal/services/consumer"
	"github.com/topk/topk/shared/internal/services/ingest"
	"github.com/topk/topk/shared/internal/services/reader"
	"github.com/topk/topk/shared/internal/storage/auth"
	"github.com/topk/topk/shared/internal/storage/blocklist"
	"github.com/topk/topk/shared/internal/storage/counts"
	"github.com/topk/topk/shared/internal/storage/generation"
	"github.com/topk/topk/shared/internal/storage/labels"
	"github.com/topk/topk/shared/internal/storage/progress"
	"github.com/topk/topk/shared/internal/storage/tombstones"
	"github.com/topk/topk/shared/settings"
)

// Config is what every role needs. Metrics, Logger and Now are optional.
type Config struct {
	Settings settings.Settings
	Timing   Timing
	Store    store.Store
	Metrics  metrics.Recorder
	Logger   *slog.Logger
	Now      func() time.Time
}

// Process constructs roles, which share its caches. No constructor does I/O.
type Process struct {
	Config
	running     settings.Settings
	generations *memo.Cache[struct{}, generation.Set]
	counts      *counts.Cache
	blocklists  *blocklist.Lists
	tombstones  *tombstones.Cache
}

// NewProcess starts with empty caches.
func NewProcess(c Config) *Process {
	c.Metrics = cmp.Or[metrics.Recorder](c.Metrics, metrics.Discard{})
	c.Logger = cmp.Or(c.Logger, slog.New(slog.DiscardHandler))
	if c.Now == nil {
		c.Now = time.Now
	}
	return &Process{
		Config:      c,
		running:     boards.Running(c.Settings),
		generations: memo.New[struct{}, generation.Set](c.Timing.MetadataTTL, c.Now),
		counts:      counts.NewCache(c.Store, c.Timing.MemoryBytes),
		blocklists:  blocklist.New(c.Store, c.Timing.MetadataTTL, c.Now),
		tombstones:  tombstones.NewCache(c.Store, c.Now),
	}
}

func (p *Process) generationSet(ctx context.Context) (generation.Set, error) {
	return p.generations.Get(ctx, struct{}{}, func(ctx context.Context, _ memo.Result[generation.Set]) (generation.Set, error) {
		return generation.Ensure(ctx, p.Store, p.running)
	}).OrLast()
}

// packing starts the FormatDelay of a store that has just been upgraded.
func (p *Process) packing(ctx context.Context) (ingest.Packing, error) {
	set, err := p.generationSet(ctx)
	if err == nil && set.ColumnarFrom == 0 {
		set, err = generation.Update(ctx, p.Store, func(set *generation.Set) error {
			set.ColumnarFrom = cmp.Or(set.ColumnarFrom, p.Now().Add(p.Timing.FormatDelay).UnixMilli())
			return nil
		})
	}
	packing := ingest.Packing{Lanes: set.Current().Lanes, Version: row.Columnar}
	if p.Now().UnixMilli() < set.ColumnarFrom {
		packing.Version = row.PerRow
	}
	return packing, err
}

// Output is where ingest writes. Backpressure and Sleep are optional, as in ingest.Config.
type Output struct {
	Stream       stream.Writer
	Backpressure func(context.Context)
	Sleep        func(context.Context, time.Duration) error
}

// NewIngest accepts events. Flush the reporter regularly, and before the process ends.
func (p *Process) NewIngest(out Output) (*ingest.Service, *progress.Reporter) {
	reporter := progress.NewReporter(p.Store, p.Timing.ReportEvery, p.Now, p.Logger)
	return ingest.New(ingest.Config{
		Boards: p.running.Boards, Packing: p.packing, Store: p.Store, Reporter: reporter, Metrics: p.Metrics, Now: p.Now,
		Stream: out.Stream, Backpressure: out.Backpressure, Sleep: out.Sleep,
	}), reporter
}

// NewConsumer counts batches from the stream.
func (p *Process) NewConsumer() *consumer.Consumer {
	return consumer.New(consumer.Config{
		Settings: p.running, Store: p.Store, Metrics: p.Metrics, Now: p.Now,
		LogTTL: p.Timing.LogTTL, UpgradeGrace: p.Timing.UpgradeGrace, WatchRefresh: p.Timing.MetadataTTL,
	})
}

func (p *Process) compactor() counts.Compactor {
	return counts.Compactor{
		Store: p.Store, Boards: p.running.Boards, Metrics: p.Metrics, Logger: p.Logger, Now: p.Now,
		MemoryBytes: p.Timing.MemoryBytes, ReaderMemoryBytes: p.Timing.ReaderMemoryBytes,
	}
}

// NewAggregator publishes lists to a cache, and compacts.
func (p *Process) NewAggregator(c cache.Cache) *aggregator.Aggregator {
	return aggregator.New(aggregator.Config{
		Settings: p.running, Declared: p.Settings, Store: p.Store, Cache: c,
		Counts: p.counts, Compactor: p.compactor(), Blocklists: p.blocklists, Tombstones: p.tombstones, Trigger: alerts.NewTrigger(p.running, p.Store, p.Now),
		Metrics: p.Metrics, Logger: p.Logger, Now: p.Now,
		Interval: p.Timing.Tick, Rollout: p.Timing.Rollout, CompactEvery: p.Timing.CompactEvery, SaveEvery: p.Timing.SaveEvery, StaleAfter: p.Timing.StaleAfter, StaleLag: p.Timing.StaleLag,
	})
}

// NewDispatcher delivers the alerts that an aggregator has fired.
func (p *Process) NewDispatcher(sender alerts.Sender) *alerts.Dispatcher {
	return alerts.NewDispatcher(alerts.Config{Alerts: p.Settings.Alerts, Sender: sender, Store: p.Store, Metrics: p.Metrics, Logger: p.Logger, Now: p.Now})
}

// NewReader answers queries.
func (p *Process) NewReader(c cache.Cache) *reader.Reader {
	t := p.Timing
	return reader.New(reader.Config{
		Settings: p.running, Store: p.Store, Cache: c,
		Counts: p.counts, Blocklists: p.blocklists, Tombstones: p.tombstones, Labels: labels.New(p.Store, t.LabelTTL, p.Now), Generation: p.generationSet,
		Metrics: p.Metrics, Logger: p.Logger, Now: p.Now,
		PublishedTTL: t.PublishedTTL, ComputedTTL: t.ComputedTTL, StaleAfter: t.StaleAfter, StaleLag: t.StaleLag, SaveEvery: t.SaveEvery,
	})
}

// NewMux has no routes yet.
func (p *Process) NewMux(guard *auth.Guard) *api.Mux {
	return api.NewMux(guard, p.Settings.CORSOrigins, p.Logger)
}

// NewAuditor audits an archive. Each of its reads uses a new process, so none sees a cached result.
func (p *Process) NewAuditor(a archive.Access, lag time.Duration) audit.Auditor {
	// A past range is never precomputed, so an empty cache serves.
	newReader := func() *reader.Reader { return NewProcess(p.Config).NewReader(memcache.New()) }
	return audit.Auditor{Access: a, Settings: p.Settings, Lag: lag, NewReader: newReader}
}

// NewReplay rebuilds the counts from an archive.
func (p *Process) NewReplay(a archive.Access, timing replay.Timing) *replay.Replay {
	return &replay.Replay{Access: a, Consumer: p.NewConsumer(), Compactor: p.compactor(), Timing: timing}
}

// NewEraser removes ids from the counts and from an archive.
func (p *Process) NewEraser(a archive.Access, timing replay.Timing) *erase.Eraser {
	return &erase.Eraser{Access: a, Compactor: p.compactor(), LogTTL: p.Timing.LogTTL, Timing: timing}
}
