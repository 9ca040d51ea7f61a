package main

import (
	"context"
	"fmt"
	"time"
)

const serveEvents = 5_000_000

// run is what a server took for some events.
type run struct {
	events int
	wall   time.Duration
	usage
}

func (r run) rate() float64 { return float64(r.events) / r.wall.Seconds() }

func (r run) cpuPerEvent() time.Duration { return r.cpu / time.Duration(r.events) }

const runColumns = "events/s\tCPU an event\tpeak MB"

func (r run) String() string {
	return fmt.Sprintf("%.0f\t%d ns\t%d", r.rate(), r.cpuPerEvent(), r.peakMB)
}

func (b *bench) serve(ctx context.Context, t *table) error {
	t.row("Zipf\tserver\t" + runColumns + "\ttarget")
	for _, c := range []struct{ exponent, target float64 }{{0.8, 6}, {1.1, 1.2}} {
		w := eventLoad{events: serveEvents, perRequest: requestEvents, exponent: c.exponent}
		ours, err := b.timeServer(ctx, w)
		if err != nil {
			return err
		}
		peer, err := b.timePeer(ctx, c.exponent)
		if err != nil {
			return err
		}
		// Small inserts are slow enough for a tenth of the events to show their cost.
		w.events /= 10
		inserts, settings, err := b.timeClickHouse(ctx, w.bodies(), requestEvents)
		if err != nil {
			return err
		}
		ratio := ours.rate() / peer.rate()
		t.row("%.1f\ttopk\t%v\t", c.exponent, ours)
		t.row("\tZINCRBY\t%v\ttopk is %.2fx as fast; %s", peer, ratio, checkTarget(fmt.Sprintf("%gx", c.target), ratio >= c.target))
		t.row("\tClickHouse, %s\t%v\t%s", settings, inserts, checkTarget("topk ahead", ours.cpuPerEvent() < inserts.cpuPerEvent()))
	}
	return nil
}

func (b *bench) timePeer(ctx context.Context, exponent float64) (r run, err error) {
	pipelines := newZipf(exponent, billion).increments(serveEvents)
	v, err := b.startPeer(ctx)
	if err != nil {
		return r, err
	}
	defer v.kill()
	began := time.Now()
	if err := v.send(ctx, pipelines, 0); err != nil {
		return r, err
	}
	r.events = serveEvents
	r.wall = time.Since(began)
	r.usage, err = v.usage()
	return r, err
}

func (b *bench) memory(ctx context.Context, t *table) error {
	t.row("possible ids\tevents\t" + runColumns + "\ttarget")
	if err := b.grow(ctx, t, billion/10, 10_000_000); err != nil {
		return err
	}
	return b.grow(ctx, t, billion, 3_000_000, 10_000_000, 30_000_000, 100_000_000)
}

// grow loads one server at full speed with Zipf 0.8, and reports it at each of the totals.
func (b *bench) grow(ctx context.Context, t *table, ids int, totals ...int) error {
	bodies := newZipf(0.8, ids).jsonLines(totals[len(totals)-1])
	s, err := b.startServer(ctx)
	if err != nil {
		return err
	}
	defer s.kill()
	var r, tenth run
	began := time.Now()
	for _, total := range totals {
		if err := s.load(ctx, bodies[r.events/requestEvents:total/requestEvents], total); err != nil {
			return err
		}
		r.events = total
		r.wall = time.Since(began)
		if r.usage, err = s.usage(); err != nil {
			return err
		}
		target := checkTarget("under 1 GB", r.peakMB < 1000)
		switch total {
		case 10_000_000:
			tenth = r
		case 100_000_000:
			target += "; beside 10 million, " + within(r, tenth, 1.1)
		}
		t.row("%d\t%d\t%v\t%s", ids, r.events, r, target)
	}
	return nil
}
