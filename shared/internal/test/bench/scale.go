package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"net/url"
	"runtime"
	"runtime/debug"
	"slices"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"github.com/topk/topk/shared/client"
	"github.com/topk/topk/shared/internal/app/service"
	"github.com/topk/topk/shared/internal/base/fault"
	"github.com/topk/topk/shared/internal/cli/cost"
	"github.com/topk/topk/shared/internal/model/query"
	"github.com/topk/topk/shared/internal/model/row"
	"github.com/topk/topk/shared/internal/services/ingest"
	"github.com/topk/topk/shared/internal/storage/auth"
)

var scaleFor = flag.Duration("scale-for", 6*time.Minute, "how long the scale figures' load lasts, on the fake clock")

const (
	// warmUp lets the first ticks load their buckets before the load starts.
	warmUp = 30 * time.Second
	// probeWeight puts a probe at the top of its list.
	probeWeight = 1_000_000_000
	pollEvery   = 250 * time.Millisecond
	// allGroupsFor is when an event starts to keep its group only if that is in the first lane.
	// One machine cannot hold every lane's groups for longer.
	allGroupsFor = 90 * time.Second
)

func (b *bench) million(ctx context.Context, t *table) error {
	return b.scale(ctx, t, cost.Load{EventsPerSecond: 1_000_000, Batch: requestEvents, Boards: 1})
}

func (b *bench) groups(ctx context.Context, t *table) error {
	return b.scale(ctx, t, cost.Load{EventsPerSecond: 100_000, Batch: requestEvents, Boards: 4, Groups: 10_000})
}

// scale runs a load through a stack with 15 days of its boards' buckets.
func (b *bench) scale(ctx context.Context, t *table, load cost.Load) error {
	history, err := withHistory(ctx, halfPast, historyDays)
	if err != nil {
		return err
	}
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	// This one heap holds every function's.
	defer debug.SetGCPercent(debug.SetGCPercent(50))
	synctest.Test(b.test, func(bubble *testing.T) {
		r := &scaleRun{stack: newStack(load, history.now.Add(time.Second)), ids: newZipf(1, billion), probes: map[string]time.Duration{}}
		if err = r.seed(bubble.Context(), history); err == nil {
			err = r.run(bubble.Context(), ctx.Err)
		}
		if err == nil {
			r.report(t)
		}
	})
	return err
}

// scaleRun is the producers and readers of a stack, and what they saw.
type scaleRun struct {
	*stack
	ids      *zipf
	requests int
	// accepted is the weight of all acknowledged events.
	accepted uint64
	// probes holds when each was acknowledged, until it is seen.
	probes  map[string]time.Duration
	visible []time.Duration

	reads, computed, stale, behind int
	// unsampled is what was used while every event had its group.
	unsampled *consumption
}

// consumption is what a span of the load used.
type consumption struct {
	span                                  time.Duration
	events, writeUnits, readUnits         float64
	ingestCPU, consumerCPU, aggregatorCPU float64
}

func (r *scaleRun) consumption() *consumption {
	c := &consumption{
		span: r.elapsed() - warmUp, events: float64(r.requests * r.load.Batch), writeUnits: r.table.writes.units, readUnits: r.table.reads.units,
		ingestCPU: r.ingest.cpuSeconds(), consumerCPU: r.consumer.cpuSeconds(),
	}
	for _, function := range r.aggregators {
		c.aggregatorCPU += function.cpuSeconds()
	}
	return c
}

func (r *scaleRun) run(ctx context.Context, interrupted func() error) error {
	r.start(ctx)
	r.sleep(warmUp, nil)
	before := r.total(ctx)
	r.forgetWarmUp()
	r.every(pollEvery, func() { r.poll(ctx) })
	r.every(5*time.Second, func() { r.compute(ctx) })

	interval := seconds(float64(r.load.Batch) / r.load.EventsPerSecond)
	for next := warmUp; next < warmUp+*scaleFor && interrupted() == nil; next += time.Duration(r.random.ExpFloat64() * float64(interval)) {
		r.sleep(next-r.elapsed(), nil)
		if r.load.Groups > 0 && r.unsampled == nil && next > warmUp+allGroupsFor {
			r.unsampled = r.consumption()
		}
		r.work.Go(func() { r.post(ctx) })
	}
	r.unsampled = cmp.Or(r.unsampled, r.consumption())
	r.sleep(time.Minute, nil)
	counted := r.total(ctx) - before
	r.stopped = true
	r.work.Wait()
	if counted != r.accepted || len(r.probes) > 0 {
		return fmt.Errorf("a weight of %d was accepted and %d counted, and %d probes were never seen; errors: %v", r.accepted, counted, len(r.probes), r.failures)
	}
	return interrupted()
}

func (r *scaleRun) forgetWarmUp() {
	r.listTimes = nil
	r.table.reads.units = 0
	for _, function := range r.aggregators {
		function.durations = nil
	}
}

// post sends one request. About once a second, its last event is a probe.
func (r *scaleRun) post(ctx context.Context) {
	r.requests++
	board, probe := boardName(r.requests%r.load.Boards), ""
	weight := uint64(r.load.Batch)
	body := make([]byte, 0, 80*r.load.Batch)
	now := r.now().UnixMilli()
	for range r.load.Batch {
		body = append(appendID(append(body, `{"item_id":"v_`...), r.ids.next()), `","timestamp":`...)
		body = strconv.AppendInt(body, now-1-r.random.Int64N(1000), 10)
		if group := r.someGroup(); group != "" {
			body = append(append(append(body, `,"group":"`...), group...), '"')
		}
		body = append(body, '}')
	}
	if r.requests%(int(r.load.EventsPerSecond)/r.load.Batch+1) == 0 {
		probe = fmt.Sprint("probe-", r.requests)
		body = fmt.Appendf(body, `{"item_id":%q,"weight":%d}`, probe, probeWeight)
		weight += probeWeight
	}
	err := r.ingest.invoke(len(body), func(i *worker) error {
		_, err := i.Ingest.Accept(ctx, ingest.Request{Caller: auth.Trusted("web"), Board: board, Body: body})
		return err
	})
	r.check(err)
	if err != nil {
		return
	}
	r.accepted += weight
	if probe != "" {
		r.probes[probe] = r.elapsed()
	}
}

// someGroup is empty if the load has none, or if the one drawn is not sampled.
func (r *scaleRun) someGroup() string {
	if r.load.Groups == 0 {
		return ""
	}
	group := "shop-" + strconv.Itoa(10_000+r.random.IntN(r.load.Groups))
	if r.unsampled != nil && row.Lane(group, r.size.Lanes) != 0 {
		return ""
	}
	return group
}

func (r *scaleRun) top(ctx context.Context, board int, values url.Values) (list client.TopList) {
	values.Set("board", boardName(board))
	err := r.reader.invoke(0, func(i *worker) error {
		q, err := query.Parse(query.Top, values, r.settings.Boards[boardName(board)])
		if err != nil {
			return err
		}
		listing, err := i.Reader.List(ctx, q)
		list = listing.Top()
		return err
	})
	if f, ok := errors.AsType[*fault.Error](err); ok && f.Code == "behind" {
		r.behind++
		return list
	}
	r.check(err)
	if list.Stale {
		r.stale++
	}
	return list
}

func (r *scaleRun) total(ctx context.Context) (sum uint64) {
	for board := range r.load.Boards {
		sum += r.top(ctx, board, url.Values{"window": {"all"}}).Total
	}
	return sum
}

func (r *scaleRun) poll(ctx context.Context) {
	for board := range r.load.Boards {
		r.reads++
		for _, item := range r.top(ctx, board, url.Values{"window": {"1m"}, "k": {"100"}}).Items {
			if accepted, waiting := r.probes[item.ItemID]; waiting {
				r.visible = append(r.visible, r.elapsed()-accepted)
				delete(r.probes, item.ItemID)
			}
		}
	}
}

// compute asks what is not precomputed, and so has the reader follow every lane's log. No two queries are alike,
// so a reader that is behind has no earlier result to fall back on.
func (r *scaleRun) compute(ctx context.Context) {
	r.computed++
	values := url.Values{"window": {fmt.Sprint(120+r.computed, "s")}}
	for r.load.Groups > 0 && values.Get("group") == "" {
		values.Set("group", r.someGroup())
	}
	r.top(ctx, r.computed%r.load.Boards, values)
}

func (r *scaleRun) report(t *table) {
	const visibleTarget, throttleTarget = 20 * time.Second, 5
	tick := service.AWSTiming.Tick
	var busiest, longest time.Duration
	for _, function := range r.aggregators {
		// The last minute had no load.
		loaded := function.durations[:min(int(*scaleFor/tick), len(function.durations))]
		busiest = max(busiest, mean(loaded))
		longest = max(longest, slices.Max(loaded))
	}
	events := float64(r.requests * r.load.Batch)
	throttled := max(r.stream.bytes.longest, r.stream.records.longest, r.table.writes.longest, r.table.reads.longest)
	worst := quantile(r.visible, 1)
	t.row("settings\t%+v", r.size)
	t.row("load\t%.0f million events in %v, on %d ingest instances; %d reads, and %d computed", events/1e6, *scaleFor, len(r.ingest.all), r.reads, r.computed)
	t.row("throttled records\t%v", r.stream.bytes)
	t.row("throttled table writes\t%v", r.table.writes)
	t.row("throttled table reads\t%v\t%s", r.table.reads, checkTarget("none for over 5 s", throttled <= throttleTarget))
	t.row("failed calls\t%v\t%s", r.failures, checkTarget("none", len(r.failures) == 0))
	t.row("reads behind, and stale\t%d, %d\t%s", r.behind, r.stale, checkTarget("none", r.behind+r.stale == 0))
	t.row("the busiest aggregator's tick\tmean %.1f s, worst %.1f s; lists out in %.1f s at worst\t%s",
		busiest.Seconds(), longest.Seconds(), quantile(r.listTimes, 1).Seconds(), checkTarget("mean under half", busiest < tick/2))
	t.row("202 to visible\tmedian %.1f s, worst %.1f s of %d probes\t%s", quantile(r.visible, 0.5).Seconds(), worst.Seconds(), len(r.visible),
		checkTarget("20 s", worst <= visibleTarget))
	c := r.unsampled
	t.row("CPU-µs an event\tingest %.2f, consumer %.2f, aggregators %.2f", c.ingestCPU/c.events*1e6, c.consumerCPU/c.events*1e6, c.aggregatorCPU/c.events*1e6)
	writes, reads := cost.TableUnits(r.load, c.span)
	t.row("table units a second\t%.0f written and %.0f read in %.0f s; modelled at this age, %.0f and %.0f",
		c.writeUnits/c.span.Seconds(), c.readUnits/c.span.Seconds(), c.span.Seconds(), writes, reads)
}
