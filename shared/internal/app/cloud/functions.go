package cloud

import (
	"cmp"
	"context"
	"time"

	"github.com/aws/aws-lambda-go/lambda"

	"github.com/topk/topk/shared/deploy"
	"github.com/topk/topk/shared/internal/app/service"
	"github.com/topk/topk/shared/internal/backend/cache"
	"github.com/topk/topk/shared/internal/backend/cache/valkeycache"
	"github.com/topk/topk/shared/internal/backend/stream/kinesisstream"
	"github.com/topk/topk/shared/internal/services/api"
	"github.com/topk/topk/shared/internal/services/ingest"
	"github.com/topk/topk/shared/internal/storage/auth"
)

// Ingest serves the events route.
func Ingest(env *Env) (lambda.Handler, error) {
	p, events, err := env.withIngest()
	if err != nil {
		return nil, err
	}
	mux := newMux(p)
	mux.AddEvents(events)
	return gateway(mux), nil
}

// Consumer counts the stream's batches.
func Consumer(env *Env) (lambda.Handler, error) {
	p, err := env.process()
	if err != nil {
		return nil, err
	}
	return shardBatches(p.NewConsumer().Consume), nil
}

// Aggregator publishes lists and compacts, on the messages that Tick queues.
func Aggregator(env *Env) (lambda.Handler, error) {
	p, cache, err := env.withCache()
	if err != nil {
		return nil, err
	}
	aggregator := p.NewAggregator(cache)
	return onTicks(env, func(ctx context.Context, m tickMessage) error {
		// Returning this error would make Lambda poll the queue less often, and so starve compaction during
		// an outage of the cache. A failed tick reports no TickAge, which raises that alarm.
		if err := aggregator.TickSlice(ctx, m.Slice, time.UnixMilli(m.Due)); err != nil {
			env.Logger.Error("could not publish the lists", "error", err)
		}
		return aggregator.Compact(ctx)
	}), nil
}

// Reader serves every route but events.
func Reader(env *Env) (lambda.Handler, error) {
	p, cache, err := env.withCache()
	if err != nil {
		return nil, err
	}
	mux := newMux(p)
	mux.AddReads(p.NewReader(cache), p.Timing.Caching())
	return gateway(mux), nil
}

func newMux(p *service.Process) *api.Mux {
	return p.NewMux(auth.NewGuard(p.Store, auth.Options{Now: p.Now}))
}

func (e *Env) withIngest() (*service.Process, *ingest.Service, error) {
	p, err := e.process()
	name, noName := requiredEnv(deploy.EnvStream)
	if err := cmp.Or(err, noName); err != nil {
		return nil, nil, err
	}
	events, reporter := p.NewIngest(service.Output{Stream: kinesisstream.New(e.AWS, name)})
	e.onClose = append(e.onClose, reporter.Flush)
	return p, events, nil
}

func (e *Env) withCache() (*service.Process, cache.Cache, error) {
	p, err := e.process()
	address, noAddress := requiredEnv(deploy.EnvCacheAddress)
	name, noName := requiredEnv(deploy.EnvCacheName)
	user, noUser := requiredEnv(deploy.EnvCacheUser)
	if err := cmp.Or(err, noAddress, noName, noUser); err != nil {
		return nil, nil, err
	}
	c := valkeycache.Open(valkeycache.Options{Address: address, User: user, Password: valkeycache.IAMPassword(e.AWS, name, user, e.Now)})
	e.onClose = append(e.onClose, func(context.Context) { c.Close() })
	return p, c, nil
}
