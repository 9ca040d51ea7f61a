package main

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/topk/topk/shared/internal/base/gzipped"
	"github.com/topk/topk/shared/internal/services/ingest"
)

var (
	limitMB     = flag.Int("limit-mb", 512, "the --memory of the limit figure")
	limitEvents = flag.Int("limit-events", 30_000_000, "the events of the limit figure's first load")
)

// limitLoad is traffic for a server under --memory.
type limitLoad struct {
	name    string
	senders int
	// days is the history that the server starts with.
	days   int64
	bodies func() (bodies [][]byte, events int)
	// commands then run on the folder, each under the same limit.
	commands []string
}

func (b *bench) limit(ctx context.Context, t *table) error {
	plain := func(events int) func() ([][]byte, int) {
		return func() ([][]byte, int) { return newZipf(0.8, billion).jsonLines(events), events }
	}
	t.row("load\tevents\tevents/s\tCPU an event\treads (told to retry)\tpeak MB\ttarget")
	for _, load := range []limitLoad{
		{name: "full speed", senders: senders, bodies: plain(*limitEvents), commands: []string{"audit", "replay"}},
		{name: "2,000 producers", senders: 2000, bodies: plain(4_000_000)},
		{name: "largest requests", senders: senders, bodies: largestBodies},
		{name: "15 days of history", senders: senders, days: historyDays, bodies: plain(2_000_000)},
	} {
		if !chosen(load.name) {
			continue
		}
		if err := b.underLimit(ctx, t, load); err != nil {
			return fmt.Errorf("%s: %w", load.name, err)
		}
	}
	return nil
}

// largestBodies are each nearly at the limit once inflated. Their ids repeat, so that gzip brings them under the limit as sent.
func largestBodies() (bodies [][]byte, events int) {
	const requests, each = senders, ingest.MaxInflatedBytes / 26 / requestEvents * requestEvents
	body := gzipped.Bytes(bytes.Join(newZipf(1.1, billion).jsonLines(each), nil))
	for range requests {
		bodies = append(bodies, body)
	}
	return bodies, requests * each
}

func memoryFlag() string { return fmt.Sprintf("--memory=%dMB", *limitMB) }

func withinLimit(u usage) string {
	return fmt.Sprintf("%d\t%s", u.peakMB, checkTarget(fmt.Sprintf("under %d MB", *limitMB), u.peakMB < *limitMB))
}

func (b *bench) underLimit(ctx context.Context, t *table, load limitLoad) error {
	dir, err := b.folderWith(ctx, load.days)
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	bodies, events := load.bodies()
	s, err := b.startServerOn(ctx, dir, memoryFlag())
	if err != nil {
		return err
	}
	defer s.kill()
	r := run{events: events}
	began := time.Now()
	reads, err := s.whileReading(ctx, func() error { return s.loadMore(ctx, bodies, load.senders, events) })
	if err != nil {
		return fmt.Errorf("%w\n%.2000s", err, s.output())
	}
	r.wall = time.Since(began)
	// An exact count has the server flush the archive. Its span is empty, so it reads nothing.
	if _, err := b.command(ctx, "exact", "--data", dir, "--from", "2100-01-01", "--to", "2100-01-02"); err != nil {
		return err
	}
	if r.usage, err = s.usage(); err != nil {
		return err
	}
	t.row("%s\t%d\t%.0f\t%d ns\t%s\t%s", load.name, events, r.rate(), r.cpuPerEvent(), reads, withinLimit(r.usage))
	s.http.CloseIdleConnections()
	if _, err := s.stop(); err != nil {
		return err
	}
	for _, name := range load.commands {
		used, err := b.command(ctx, name, "--data", dir, memoryFlag())
		if err != nil {
			return err
		}
		t.row("then topk %s\t%d\t\t%d ns\t\t%s", name, events, used.cpu/time.Duration(events), withinLimit(used))
	}
	return nil
}

// loadMore is load for a server that may have history, over any number of connections.
func (s *server) loadMore(ctx context.Context, bodies [][]byte, senders, events int) error {
	before, err := s.top(ctx, "all")
	if err != nil {
		return err
	}
	if err := s.sendOver(ctx, senders, bodies, 0); err != nil {
		return err
	}
	return s.load(ctx, nil, int(before.Total)+events)
}

// whileReading has a connection for each kind of read, until do returns. It returns how many reads there were.
func (s *server) whileReading(ctx context.Context, do func() error) (string, error) {
	var done atomic.Bool
	var reads, retried atomic.Int64
	var readers errgroup.Group
	for path, pause := range map[string]time.Duration{
		"topk?k=10&window=1h": 10 * time.Millisecond, "trending?k=1000&window=24h": 100 * time.Millisecond,
		// These are computed.
		"topk?k=1000&window=5m": time.Second, "trending?k=100&window=36h": time.Second, "topk?k=100&window=12d": time.Second,
	} {
		readers.Go(func() error {
			for ; !done.Load(); time.Sleep(pause) {
				answered, err := unlessBusy(s.call(ctx, "GET", "/api/v1/"+path, nil, &struct{}{}))
				if err != nil {
					return err
				}
				reads.Add(1)
				if !answered {
					retried.Add(1)
				}
			}
			return nil
		})
	}
	err := do()
	done.Store(true)
	err = errors.Join(err, readers.Wait())
	return fmt.Sprintf("%d (%d)", reads.Load(), retried.Load()), err
}

// command runs topk to its end, and returns the last usage that it showed, at most 10 ms before.
func (b *bench) command(ctx context.Context, args ...string) (last usage, _ error) {
	p, err := b.launch(exec.CommandContext(ctx, filepath.Join(b.programs, "topk"), args...))
	if err != nil {
		return last, err
	}
	defer p.kill()
	// A process that has ended has no VmHWM.
	for u, err := p.usage(); err == nil; u, err = p.usage() {
		last = u
		time.Sleep(10 * time.Millisecond)
	}
	if err := p.cmd.Wait(); err != nil {
		return last, fmt.Errorf("topk %s: %w\n%s", args[0], err, p.output())
	}
	return last, nil
}
