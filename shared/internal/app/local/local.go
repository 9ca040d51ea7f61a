// Package local runs the whole pipeline in one process, on embedded stores.
package local

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/topk/topk/shared/internal/app/service"
	"github.com/topk/topk/shared/internal/backend/cache/memcache"
	"github.com/topk/topk/shared/internal/backend/pebbledb"
	"github.com/topk/topk/shared/internal/backend/store"
	"github.com/topk/topk/shared/internal/backend/store/pebblestore"
	"github.com/topk/topk/shared/internal/backend/stream/pebblestream"
	"github.com/topk/topk/shared/internal/history/archive"
	"github.com/topk/topk/shared/internal/services/api"
	"github.com/topk/topk/shared/internal/storage/auth"
	"github.com/topk/topk/shared/settings"
)

const (
	// shards is part of the data folder's format. With the default lanes, each shard feeds one.
	shards         = 4
	consumerReader = "consumer"
)

// Options say what to run. Only Dir and Settings are needed.
type Options struct {
	Dir      string
	Settings settings.Settings
	// Exposed means that the handler can be reached from other machines, so it always needs keys.
	Exposed bool
	// ShutdownDelay is how long Serve goes on answering after its context ends, while it reports that it is not ready.
	ShutdownDelay time.Duration
	Logger        *slog.Logger
	Now           func() time.Time
	// Adjust may change the services' dependencies, to wrap an adapter or to change the timing.
	Adjust func(*service.Deps)
}

// Pipeline is an open data folder and the services on it.
type Pipeline struct {
	dir     string
	logger  *slog.Logger
	now     func() time.Time
	db      *pebbledb.DB
	store   *pebblestore.Store
	stream  *pebblestream.Stream
	archive *archive.Writer
	backlog *backpressure

	deps service.Deps
	// current is what the jobs use. After a reload, requests follow once it has published its lists.
	current, serving atomic.Pointer[services]
	// working is held for reading by each job, and for writing by a reload.
	working sync.RWMutex
	handler http.Handler

	monitor monitor
	// stopping is set once Serve has been told to end.
	stopping      atomic.Bool
	shutdownDelay time.Duration

	draining sync.Mutex
	// drained is the last time at which everything then on the stream has since been counted.
	drained time.Time
	// consumed is the bytes counted since the last round.
	consumed atomic.Int64
	// pacing belongs to the job that runs the rounds, or to a reload.
	pacing pacing
}

// Open takes the data folder for this process alone, creating it if need be. Nothing runs until Run or Step.
func Open(ctx context.Context, o Options) (*Pipeline, error) {
	p := &Pipeline{dir: o.Dir, logger: cmp.Or(o.Logger, slog.New(slog.DiscardHandler)), now: o.Now, shutdownDelay: o.ShutdownDelay}
	if p.now == nil {
		p.now = time.Now
	}
	if err := p.openStores(ctx); err != nil {
		return nil, err
	}
	if err := errors.Join(p.recordCrash(ctx), removeSnapshots(p.dir)); err != nil {
		return nil, errors.Join(err, p.Close())
	}
	p.backlog = &backpressure{Writer: p.stream}
	p.monitor = p.newMonitor()
	p.deps = service.Deps{
		Config: service.Config{
			Settings: o.Settings, Timing: service.LocalTiming.WithinMemoryLimit(), Store: p.store, Metrics: p.monitor.Recorder, Logger: p.logger, Now: p.now,
		},
		Output: service.Output{Stream: p.backlog, Backpressure: p.backlog.wait},
		Cache:  memcache.New(),
		Guard:  auth.NewGuard(p.store, auth.Options{OpenOnLoopback: !o.Exposed, Origins: o.Settings.CORSOrigins, Now: p.now, Logger: p.logger}),

		Monitoring: &api.Monitoring{Metrics: p.monitor.Handler(p.logger), Ready: p.ready},
	}
	if o.Adjust != nil {
		o.Adjust(&p.deps)
	}
	p.current.Store(newServices(service.NewAll(p.deps)))
	p.serving.Store(p.current.Load())
	p.handler = p.monitor.Instrument(http.HandlerFunc(p.route), p.Service().Handler.Paths())
	p.archive = archive.NewWriter(archiveDir(p.dir), p.stream, p.store, p.logger)
	p.archive.Erasures = p.archivedErasures()
	return p, nil
}

// Handler serves every route.
func (p *Pipeline) Handler() http.Handler { return p.handler }

// Service is the services under the current settings. A reload replaces them.
func (p *Pipeline) Service() *service.All { return p.current.Load().All }

// Store is the pipeline's table.
func (p *Pipeline) Store() store.Store { return p.store }

// Close releases the folder. Run must have returned. What is accepted and not yet counted stays on the stream.
func (p *Pipeline) Close() error { return p.db.Close() }
