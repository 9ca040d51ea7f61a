// Package prom reports metrics to Prometheus. The Lambda functions must not link it.
package prom

import (
	"log/slog"
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/topk/topk/shared/internal/base/metrics"
)

// Recorder implements metrics.Recorder. Each counter and gauge exists from the start, so that its first rise is seen.
type Recorder struct {
	// Factory adds further metrics.
	promauto.Factory
	registry *prometheus.Registry
	record   map[metrics.Name]func(float64)
	lastTick prometheus.Gauge
}

// New has its own registry, with the Go runtime's and the process's metrics.
func New() *Recorder {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	r := &Recorder{Factory: promauto.With(registry), registry: registry, record: map[metrics.Name]func(float64){}}
	for name, d := range metrics.Descriptions {
		switch d.Kind {
		case metrics.Count:
			r.record[name] = r.NewCounter(prometheus.CounterOpts{Name: d.Prometheus, Help: d.Help}).Add
		case metrics.Seconds:
			r.record[name] = r.NewGauge(prometheus.GaugeOpts{Name: d.Prometheus, Help: d.Help}).Set
		}
	}
	// CloudWatch notices that ticks have stopped by their missing data, but a gauge keeps its last value.
	r.lastTick = r.NewGauge(prometheus.GaugeOpts{Name: "topk_last_tick_timestamp_seconds", Help: "When the last tick completed."})
	return r
}

// Record implements metrics.Recorder. An audit's metrics come through Audits instead.
func (r *Recorder) Record(name metrics.Name, value float64) {
	r.record[name](value)
	if name == metrics.TickAge {
		r.lastTick.SetToCurrentTime()
	}
}

// Probe adds a gauge that is read at each scrape. If that fails, the scrape lacks it.
func (r *Recorder) Probe(name, help string, read func() (float64, error)) {
	desc := prometheus.NewDesc(name, help, nil, nil)
	r.registry.MustRegister(collector(func(out chan<- prometheus.Metric) {
		if value, err := read(); err != nil {
			out <- prometheus.NewInvalidMetric(desc, err)
		} else {
			out <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value)
		}
	}))
}

// Audits adds the last audit's measurements, which are read by board at each scrape.
func (r *Recorder) Audits(read func() (map[string]map[metrics.Name]float64, error)) {
	r.registry.MustRegister(collector(func(out chan<- prometheus.Metric) {
		boards, err := read()
		if err != nil {
			out <- prometheus.NewInvalidMetric(prometheus.NewInvalidDesc(err), err)
		}
		for board, values := range boards {
			for name, value := range values {
				d := metrics.Descriptions[name]
				out <- prometheus.MustNewConstMetric(prometheus.NewDesc(d.Prometheus, d.Help, []string{"board"}, nil), prometheus.GaugeValue, value, board)
			}
		}
	}))
}

// collector describes nothing, so unlike prometheus.CollectorFunc it is not called when it is registered.
type collector func(chan<- prometheus.Metric)

func (collector) Describe(chan<- *prometheus.Desc)       {}
func (c collector) Collect(out chan<- prometheus.Metric) { c(out) }

// Handler serves a scrape. It logs a metric that cannot be read, and serves the rest.
func (r *Recorder) Handler(logger *slog.Logger) http.Handler {
	return promhttp.HandlerFor(r.registry, promhttp.HandlerOpts{
		ErrorLog: slog.NewLogLogger(logger.Handler(), slog.LevelError), ErrorHandling: promhttp.ContinueOnError,
	})
}
