// Package emf reports metrics to CloudWatch as log lines in its embedded format, which needs no API call or route.
//
// A line for each request would cost more than serving it. So the counts that grow with traffic are
// held and summed, and the rest are written at the end of the invocation that saw them.
package emf

import (
	"encoding/json"
	"io"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/topk/topk/shared/internal/base/metrics"
)

// Every metric is in one namespace, and has the name in the settings as a dimension.
const (
	namespace      = "topk"
	stackDimension = "Name"
	boardDimension = "Board"
)

// hold is the least time between two lines that one per-request metric causes.
const hold = 10 * time.Second

// isGauge reports whether a metric is in seconds, of which the largest value matters. The others are counts.
func isGauge(name metrics.Name) bool { return metrics.Descriptions[name].Kind == metrics.Seconds }

// Recorder implements metrics.Recorder.
type Recorder struct {
	out   io.Writer
	stack string
	now   func() time.Time

	mu      sync.Mutex
	held    map[metrics.Name]float64
	since   time.Time // of the oldest measurement held
	written map[metrics.Name]time.Time
}

// New labels every metric with the stack's name.
func New(out io.Writer, stack string, now func() time.Time) *Recorder {
	return &Recorder{out: out, stack: stack, now: now, held: map[metrics.Name]float64{}, written: map[metrics.Name]time.Time{}}
}

// Record implements metrics.Recorder.
func (r *Recorder) Record(name metrics.Name, value float64) {
	if value == 0 && !isGauge(name) {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	now := r.now()
	if now.Sub(r.since) >= hold {
		r.write(now) // A line has one time, so old and new measurements do not share one.
	}
	if len(r.held) == 0 {
		r.since = now
	}
	if isGauge(name) {
		r.held[name] = max(r.held[name], value)
	} else {
		r.held[name] += value
	}
}

// FlushIfDue ends an invocation. It holds back only per-request metrics that have just been reported, so an
// alarm fires at once even if the function is then frozen for good.
func (r *Recorder) FlushIfDue() {
	r.mu.Lock()
	defer r.mu.Unlock()
	now := r.now()
	for name := range r.held {
		if !metrics.Descriptions[name].PerRequest || now.Sub(r.written[name]) >= hold {
			r.write(now)
			return
		}
	}
}

// Flush writes all that is held, before the process ends.
func (r *Recorder) Flush() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.write(r.now())
}

// Board writes a board's measurements at once, both for the stack and with the board as a second dimension.
func (r *Recorder) Board(board string, values map[metrics.Name]float64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	line := map[string]any{stackDimension: r.stack, boardDimension: board}
	var definitions []map[string]string
	for _, name := range slices.Sorted(maps.Keys(values)) {
		definitions = append(definitions, map[string]string{"Name": string(name)})
		line[string(name)] = values[name]
	}
	r.emit(line, r.now(), definitions, []string{stackDimension}, []string{stackDimension, boardDimension})
}

func (r *Recorder) write(now time.Time) {
	if len(r.held) == 0 {
		return
	}
	line := map[string]any{stackDimension: r.stack}
	var definitions []map[string]string
	for _, name := range slices.Sorted(maps.Keys(r.held)) {
		unit := "Count"
		if isGauge(name) {
			unit = "Seconds"
		}
		definitions = append(definitions, map[string]string{"Name": string(name), "Unit": unit})
		line[string(name)], r.written[name] = r.held[name], now
	}
	r.emit(line, r.since, definitions, []string{stackDimension})
	clear(r.held)
}

func (r *Recorder) emit(line map[string]any, at time.Time, definitions []map[string]string, dimensions ...[]string) {
	line["_aws"] = map[string]any{
		"Timestamp":         at.UnixMilli(),
		"CloudWatchMetrics": []map[string]any{{"Namespace": namespace, "Dimensions": dimensions, "Metrics": definitions}},
	}
	_ = json.NewEncoder(r.out).Encode(line) // If the log fails, there is nowhere to say so.
}
