package local

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/topk/topk/shared/internal/backend/prom"
	"github.com/topk/topk/shared/internal/base/fault"
	"github.com/topk/topk/shared/internal/base/metrics"
	"github.com/topk/topk/shared/internal/history/archive"
	"github.com/topk/topk/shared/internal/history/audit"
)

// monitor has the services' metrics, and those that take the place of AWS's own.
type monitor struct {
	*prom.Recorder
	reloadOK, loadedAt prometheus.Gauge
	auditErrors        prometheus.Counter
}

func (p *Pipeline) newMonitor() monitor {
	r := prom.New()
	m := monitor{
		Recorder:    r,
		reloadOK:    r.NewGauge(prometheus.GaugeOpts{Name: "topk_config_last_reload_successful", Help: "0 if the last reload failed, and otherwise 1."}),
		loadedAt:    r.NewGauge(prometheus.GaugeOpts{Name: "topk_config_last_reload_success_timestamp_seconds", Help: "When the running settings were loaded."}),
		auditErrors: r.NewCounter(prometheus.CounterOpts{Name: "topk_audit_errors_total", Help: "Nightly audits that could not finish."}),
	}
	m.loaded()
	r.Probe("topk_disk_free_bytes", "Free space on the database's disk.", func() (float64, error) {
		free, err := p.db.FreeBytes()
		return float64(free), err
	})
	r.Probe("topk_backlog_bytes", "Records that this process accepted and has not yet counted.", func() (float64, error) {
		return float64(p.backlog.bytes()), nil
	})
	r.Probe("topk_archive_lag_seconds", "The age of the oldest record that is not yet in an archive file.", p.archiveLag)
	r.Audits(p.lastAudit)
	return m
}

func (m monitor) loaded() {
	m.reloadOK.Set(1)
	m.loadedAt.SetToCurrentTime()
}

func (p *Pipeline) archiveLag() (seconds float64, err error) {
	var lag time.Duration
	for _, shard := range p.stream.Shards() {
		oldest, err := p.stream.Read(archive.Reader, shard, 1)
		if err != nil {
			return 0, err
		}
		if len(oldest) > 0 {
			lag = max(lag, p.now().Sub(oldest[0].Arrived))
		}
	}
	return lag.Seconds(), nil
}

// lastAudit reads the stored report, so a result outlasts a restart, and a later topk audit replaces it.
func (p *Pipeline) lastAudit() (map[string]map[metrics.Name]float64, error) {
	report, err := audit.Last(context.Background(), p.store)
	boards := map[string]map[metrics.Name]float64{}
	for _, board := range report.Boards {
		if board.Verdict != audit.Failed {
			boards[board.Board] = board.Metrics()
		}
	}
	return boards, err
}

// ready says why the server should get no events now, if it should not.
func (p *Pipeline) ready() error {
	if p.stopping.Load() {
		return fault.New(fault.Unavailable, "shutting_down", "the server is shutting down")
	}
	if err := p.db.CheckSpace(); err != nil {
		return fault.New(fault.Unavailable, "disk_full", "the disk is nearly full, so events are rejected; free some space").Because(err)
	}
	if p.backlog.stuck() {
		return fault.New(fault.Unavailable, "backlog_full", "the backlog is full, so posts are delayed; send less, or look for the cause in the server's log")
	}
	return nil
}
