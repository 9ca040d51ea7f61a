package prom

import (
	"net/http"
	"slices"
	"strings"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

// Instrument counts and times the requests to a handler that ends in an http.ServeMux with the given paths.
// Any other request has the route "other", so callers cannot add series.
func (r *Recorder) Instrument(next http.Handler, paths []string) http.Handler {
	requests := r.NewCounterVec(prometheus.CounterOpts{Name: "topk_http_requests_total", Help: "HTTP requests."}, []string{"route", "code"})
	durations := r.NewHistogramVec(prometheus.HistogramOpts{
		Name: "topk_http_request_duration_seconds", Help: "The time taken to serve an HTTP request.",
		Buckets: []float64{0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10, 30},
	}, []string{"route"})
	for _, path := range paths {
		requests.WithLabelValues(label(path), "503") // The API's only 5xx.
		durations.WithLabelValues(label(path))
	}
	// The option is evaluated after the handler, when the mux has set the pattern.
	route := promhttp.WithLabelFromRequest("route", func(request *http.Request) string {
		path := request.Pattern[strings.IndexByte(request.Pattern, ' ')+1:]
		if !slices.Contains(paths, path) {
			return "other"
		}
		return label(path)
	})
	return promhttp.InstrumentHandlerCounter(requests, promhttp.InstrumentHandlerDuration(durations, next, route), route)
}

func label(path string) string { return strings.TrimSuffix(path, "{$}") }
