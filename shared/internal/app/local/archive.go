package local

import (
	"context"
	"errors"
	"path/filepath"
	"time"

	"github.com/topk/topk/shared/internal/backend/store"
	"github.com/topk/topk/shared/internal/backend/store/remotestore"
	"github.com/topk/topk/shared/internal/base/wait"
	"github.com/topk/topk/shared/internal/history/archive"
	"github.com/topk/topk/shared/internal/history/audit"
	"github.com/topk/topk/shared/internal/model/window"
	"github.com/topk/topk/shared/internal/storage/generation"
)

const (
	// auditAt is the time of day, in UTC, of the nightly audit, as on AWS.
	auditAt    = 2*time.Hour + 30*time.Minute
	auditCheck = 10 * time.Minute
)

func archiveDir(dir string) archive.Dir { return archive.Dir(filepath.Join(dir, "archive")) }

func archiveAccess(dir string, st store.Store, flush func(context.Context) error) archive.Access {
	files := archiveDir(dir)
	return archive.NewAccess(st, files, archive.Scanner{Files: files}, flush)
}

// Archive is the pipeline's archive.
func (p *Pipeline) Archive() archive.Access {
	a := archiveAccess(p.dir, p.store, p.archive.Flush)
	a.Now = p.now
	a.Purge = p.Purge
	a.Keep = p.Service().Settings.ArchiveKeep(false)
	return a
}

// ServedArchive is the archive of a folder that another process serves.
func ServedArchive(dir string, server *remotestore.Client) archive.Access {
	a := archiveAccess(dir, server, remote(server, routeFlush, "flush the archive"))
	a.Purge = remote(server, routePurge, "purge the database")
	return a
}

// recordCrash tells replay that the last server did not stop cleanly, so that replay waits for retries.
func (p *Pipeline) recordCrash(ctx context.Context) error {
	_, err := archive.UpdateState(ctx, p.store, func(m *archive.State) {
		if m.Serving {
			m.Serving = false
			m.Crashed = p.now().UTC()
		}
	})
	return err
}

func (p *Pipeline) recordServing(ctx context.Context, serving bool) error {
	_, err := archive.UpdateState(context.WithoutCancel(ctx), p.store, func(m *archive.State) { m.Serving = serving })
	return err
}

// AuditIfDue audits once a night, or at the first chance after. It logs a result that would raise an alarm on AWS.
func (p *Pipeline) AuditIfDue(ctx context.Context) error {
	last, err := audit.Last(ctx, p.store)
	due := p.now().Add(-auditAt).Truncate(window.Day).Add(auditAt)
	if err != nil || !last.At.Before(due) {
		return err
	}
	report, err := p.Service().NewAuditor(p.Archive(), audit.LocalLag).Run(ctx, audit.Span{})
	if errors.Is(err, generation.ErrErasing) {
		return nil
	}
	if err == nil && !report.OK {
		p.logger.Error("the audit failed; run topk audit to see why", "summary", report.Summary)
	}
	if err != nil && ctx.Err() == nil {
		p.monitor.auditErrors.Inc()
	}
	return err
}

// auditNightly waits first, so that a short run skips the audit and a backlog can drain.
func (p *Pipeline) auditNightly(ctx context.Context) {
	for wait.For(ctx, auditCheck) == nil {
		if err := p.AuditIfDue(ctx); err != nil && ctx.Err() == nil {
			p.logger.Error("could not audit", "error", err)
		}
	}
}
