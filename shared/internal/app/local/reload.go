package local

import (
	"context"
	"net/http"
	"time"

	"github.com/topk/topk/shared/internal/app/service"
	"github.com/topk/topk/shared/internal/services/alerts"
	"github.com/topk/topk/shared/settings"
)

// services are the roles under one version of the settings.
type services struct {
	*service.All
	// retired ends when a reload begins to replace them.
	retired context.Context
	retire  context.CancelFunc
}

func newServices(all *service.All) *services {
	s := &services{All: all}
	s.retired, s.retire = context.WithCancel(context.Background())
	return s
}

// route gives a request to the services of the moment. It keeps them, even across a reload.
func (p *Pipeline) route(w http.ResponseWriter, r *http.Request) {
	p.serving.Load().Handler.ServeHTTP(w, r)
}

// Reload replaces the settings with those that load returns, while requests go on. After an error nothing has changed.
func (p *Pipeline) Reload(ctx context.Context, load func() (settings.Settings, error)) error {
	config, err := load()
	if err == nil {
		err = alerts.LocalSender(p.logger).Check(ctx, config.Alerts)
	}
	if err != nil {
		p.monitor.reloadOK.Set(0)
		return err
	}
	p.current.Load().retire()
	p.working.Lock()
	defer p.working.Unlock()

	deps := p.deps
	deps.Settings = config
	// A request in flight writes its events under the old settings.
	deps.Timing.Rollout = responseTimeout
	next := newServices(p.Service().Successor(deps))
	p.draining.Lock()
	p.current.Store(next)
	p.draining.Unlock()

	p.firstRound(ctx)
	deps.Guard.SetOrigins(config.CORSOrigins)
	p.serving.Store(next)
	p.monitor.loaded()
	return nil
}

// firstRound runs before new services get requests, so that their first reader gets fresh lists.
func (p *Pipeline) firstRound(ctx context.Context) {
	if err := p.round(ctx); err != nil && ctx.Err() == nil {
		p.logger.Error("could not count and publish; trying again", "error", err)
	}
	// A large exact board is not waited for. Its own job goes on from here, and reports any failure.
	ctx, cancel := context.WithTimeout(ctx, minRound)
	defer cancel()
	_ = p.tickExact(ctx)
}

// betweenReloads runs a job once. A reload interrupts it and waits for it, so jobs never overlap under different settings.
func (p *Pipeline) betweenReloads(ctx context.Context, do func(context.Context) (time.Duration, error)) (time.Duration, error) {
	p.working.RLock()
	defer p.working.RUnlock()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stop := context.AfterFunc(p.current.Load().retired, cancel)
	defer stop()
	pause, err := do(ctx)
	if ctx.Err() != nil {
		return 0, nil
	}
	return pause, err
}
