package local

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/topk/topk/shared/internal/backend/store/remotestore"
	"github.com/topk/topk/shared/internal/services/alerts"
)

const (
	// requestTimeout is API Gateway's, so that a sender who is too slow there is too slow here.
	requestTimeout  = 30 * time.Second
	responseTimeout = 2 * requestTimeout
	shutdownTimeout = 10 * time.Second
)

// IsLoopback reports whether only this machine can reach a listener.
func IsLoopback(l net.Listener) bool {
	addr, ok := l.Addr().(*net.TCPAddr)
	return ok && addr.IP.IsLoopback()
}

// URL is where this machine reaches a listener.
func URL(l net.Listener) string {
	if addr, ok := l.Addr().(*net.TCPAddr); ok && addr.IP.IsUnspecified() {
		return fmt.Sprintf("http://127.0.0.1:%d", addr.Port)
	}
	return "http://" + l.Addr().String()
}

// Serve runs the pipeline behind a listener until the context ends, and calls ready once it answers.
// It then lets the requests in flight finish.
func (p *Pipeline) Serve(ctx context.Context, l net.Listener, ready func()) error {
	sender := alerts.LocalSender(p.logger)
	if err := sender.Check(ctx, p.Service().Settings.Alerts); err != nil {
		return err
	}
	if err := p.recordServing(ctx, true); err != nil {
		return err
	}
	control, err := remotestore.Serve(p.dir, p.store, p.controlRoutes(URL(l)))
	if err != nil {
		return err
	}
	p.firstRound(ctx)
	running, stop := context.WithCancel(context.WithoutCancel(ctx))
	stopped := make(chan error, 1)
	go func() { stopped <- p.Run(running) }()
	var dispatching sync.WaitGroup
	dispatching.Go(func() { p.dispatchAlerts(running, sender) })
	err = p.serveHTTP(ctx, l, ready)
	stop()
	dispatching.Wait()
	return errors.Join(err, control.Close(), <-stopped, p.recordServing(ctx, false))
}

func (p *Pipeline) serveHTTP(ctx context.Context, l net.Listener, ready func()) error {
	server := &http.Server{
		Handler: p.Handler(), ErrorLog: slog.NewLogLogger(p.logger.Handler(), slog.LevelWarn),
		ReadHeaderTimeout: 10 * time.Second, ReadTimeout: requestTimeout, WriteTimeout: responseTimeout, IdleTimeout: 2 * time.Minute,
	}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(l) }()
	ready()
	select {
	case err := <-failed:
		return errors.Join(err, server.Close())
	case <-ctx.Done():
	}
	p.stopping.Store(true)
	if p.shutdownDelay > 0 {
		p.logger.Info("shutting down after a delay", "delay", p.shutdownDelay.String())
		time.Sleep(p.shutdownDelay)
	}
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), shutdownTimeout)
	defer cancel()
	if server.Shutdown(grace) != nil {
		// Those requests got no 202, so their senders will repeat them.
		return server.Close()
	}
	return nil
}
