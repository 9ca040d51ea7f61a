package service

import (
	"github.com/topk/topk/shared/internal/backend/cache"
	"github.com/topk/topk/shared/internal/services/aggregator"
	"github.com/topk/topk/shared/internal/services/api"
	"github.com/topk/topk/shared/internal/services/consumer"
	"github.com/topk/topk/shared/internal/services/ingest"
	"github.com/topk/topk/shared/internal/services/reader"
	"github.com/topk/topk/shared/internal/storage/auth"
	"github.com/topk/topk/shared/internal/storage/progress"
)

// Deps is what all the roles need together.
type Deps struct {
	Config
	Output
	Cache cache.Cache
	Guard *auth.Guard
	// Monitoring may be nil, and then its routes do not exist.
	Monitoring *api.Monitoring
}

// All is every role in one process.
type All struct {
	*Process
	Ingest     *ingest.Service
	Reporter   *progress.Reporter
	Consumer   *consumer.Consumer
	Aggregator *aggregator.Aggregator
	// ExactAggregator is for a process that publishes its exact boards apart from the others.
	ExactAggregator *aggregator.Aggregator
	Reader          *reader.Reader
	// Handler serves every route.
	Handler *api.Mux
}

// NewAll does no I/O.
func NewAll(d Deps) *All {
	p := NewProcess(d.Config)
	accept, reporter := p.NewIngest(d.Output)
	return p.newAll(d, accept, reporter, p.NewMux(d.Guard))
}

// Successor is the same roles under other settings. It shares what does not depend on those: the caches of
// stored data, the rejection counts and the limits on memory. It does no I/O.
func (a *All) Successor(d Deps) *All {
	p := NewProcess(d.Config)
	p.counts = a.counts
	p.blocklists = a.blocklists
	next := p.newAll(d, a.Ingest.Successor(p.running.Boards, p.packing), a.Reporter, a.Handler.Successor(d.Settings.CORSOrigins))
	next.Reader.Labels = a.Reader.Labels
	return next
}

func (p *Process) newAll(d Deps, accept *ingest.Service, reporter *progress.Reporter, mux *api.Mux) *All {
	all := &All{
		Process: p, Ingest: accept, Reporter: reporter, Handler: mux,
		Consumer: p.NewConsumer(), Aggregator: p.NewAggregator(d.Cache), ExactAggregator: p.NewAggregator(d.Cache), Reader: p.NewReader(d.Cache),
	}
	mux.AddEvents(all.Ingest)
	mux.AddReads(all.Reader, d.Timing.Caching())
	if d.Monitoring != nil {
		mux.AddMonitoring(*d.Monitoring)
	}
	return all
}
