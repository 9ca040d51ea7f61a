package sim

import (
	"context"
	"errors"
	"fmt"
	"hash/fnv"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/topk/topk/shared/internal/app/service"
	"github.com/topk/topk/shared/internal/backend/cache/memcache"
	"github.com/topk/topk/shared/internal/backend/store"
	"github.com/topk/topk/shared/internal/backend/store/memstore"
	"github.com/topk/topk/shared/internal/model/row"
	"github.com/topk/topk/shared/internal/services/alerts"
	"github.com/topk/topk/shared/internal/storage/generation"
	"github.com/topk/topk/shared/settings"
)

// part is a service, or one of their backends.
type part string

const (
	theIngest     part = "ingest"
	theConsumer   part = "consumer"
	theAggregator part = "aggregator"
	theReader     part = "reader"
	theReplay     part = "replay"
	theStore      part = "store"
	theStream     part = "stream"
	theCache      part = "cache"
)

// world is one deployment, and the truth about what was sent to it.
type world struct {
	*scheduler
	ctx      context.Context
	settings settings.Settings
	timing   service.Timing
	// untrimmed means that every sketch fits its budget.
	untrimmed bool
	// skew is the most by which a process's clock is wrong.
	skew time.Duration
	// scheduleSkew is that of the function that dates the ticks.
	scheduleSkew time.Duration
	aggregators  int
	sabotage     sabotage

	store    *memstore.Store
	expiries map[store.Key]time.Time
	cache    *memcache.Cache
	// shards are all there have been, and open those that take records, in order of hash key.
	shards, open []*shard
	sequence     int
	// upgraded means that the first release created the store.
	upgraded bool
	// columnar means that the stream has had such a record.
	columnar  bool
	processes []*process
	down      part
	// calmSince is from when nothing has gone wrong, or zero while things do.
	calmSince time.Time
	// writesWorkSince is zero after a failed write to the stream. Only the next good one tells readers that the outage is over.
	writesWorkSince time.Time

	traffic
	truth
	rebuild
	receiver
}

// process is one instance of a function. It does one thing at a time, and keeps its caches until it crashes.
type process struct {
	*service.All
	world         *world
	role          part
	name          string
	skew          time.Duration
	store         store.Store
	busy, crashed bool
	// stalls is how many more calls of this invocation may hang.
	stalls     int
	posting    *request
	dispatcher *alerts.Dispatcher
	// served has the newest list that a reader has given, by query.
	served map[string]time.Time
}

func newWorld(ctx context.Context, seed uint64, sabotage sabotage) *world {
	s := &scheduler{Rand: rand.New(rand.NewPCG(seed, 0)), seen: tally{}, history: fnv.New64a()}
	// Many runs cross an hour's edge and a day's.
	s.now = time.Date(2026, time.May, 7, pick(s, 11, 23), 50, 0, 0, time.UTC).Add(s.within(10 * time.Minute))
	w := &world{
		scheduler: s, ctx: ctx, sabotage: sabotage, store: memstore.New(), expiries: map[store.Key]time.Time{}, cache: memcache.New(),
		untrimmed: s.chance(0.2), skew: pick(s, 0, 0, 2*time.Second, 30*time.Second), timing: service.AWSTiming,
	}
	w.timing.CompactEvery, w.timing.LogTTL = pick(s, 0, 20*time.Second, time.Minute, 10*time.Minute), 3*time.Hour
	w.timing.SaveEvery, w.timing.MemoryBytes = pick(s, 20*time.Second, time.Minute), pick(s, 256<<10, 16<<20, 16<<20)
	w.settings = w.chooseSettings()
	w.bodies = map[string]string{}
	w.rowIDs, w.matched = map[row.ID]*sentRow{}, map[row.ID]bool{}
	w.scheduleSkew = w.within(2*w.skew) - w.skew
	w.chooseAggregators()
	w.chooseItems()
	if w.chance(0.5) {
		w.addLaterBoards()
	}
	if w.chance(0.6) {
		w.startUpgraded()
	}
	w.createStream()
	return w
}

func (w *world) chooseSettings() settings.Settings {
	s := settings.Default()
	s.Lanes, s.Sketch = 1+w.IntN(3), settings.Sketch{Width: pick(w.scheduler, 8, 32), Depth: 1 + w.IntN(2)}
	tier := func(keep time.Duration) settings.Tier {
		if w.untrimmed {
			return settings.Tier{Keep: settings.Duration(keep), BudgetKB: 256, Head: 1000}
		}
		return settings.Tier{Keep: settings.Duration(keep), BudgetKB: 1 + w.IntN(2), Head: 2 + w.IntN(8)}
	}
	s.Tiers = settings.Tiers{Seconds: tier(2 * time.Minute), Minutes: tier(time.Hour), Hours: tier(30 * time.Hour), Days: tier(0), All: tier(0)}
	plain, exact, dedupe := settings.NewBoard(), settings.NewBoard(), settings.NewBoard()
	plain.Windows = []string{pick(w.scheduler, "1m", "15m", "1h", "24h"), "all"}
	exact.Windows, exact.Exact = []string{"all"}, true
	dedupe.Windows, dedupe.Dedupe, dedupe.MaxGroups = []string{"all"}, true, 2
	plain.Weights = pick(w.scheduler, settings.WeightsCounts, settings.WeightsCounts, settings.WeightsAmounts)
	plain.Trending.Method = pick(w.scheduler, "ratio", "breakout")
	s.Alerts = w.chooseAlerts()
	s.Boards = settings.Boards{plainBoard: plain, exactBoard: exact, dedupeBoard: dedupe}
	w.must(s.Validate())
	return s
}

// must is for the simulation's own steps.
func (w *world) must(err error) {
	if err != nil && w.broken == nil {
		w.broken = fmt.Errorf("the simulation itself failed: %w", err)
	}
}

// succeeded takes an error that is not of the simulation's making for a failure that retries would not fix.
func (w *world) succeeded(p *process, err error) bool {
	injected := func(fault error) bool { return errors.Is(err, fault) }
	if err != nil && !slices.ContainsFunc([]error{errThrottled, errLostResponse, errDown, errCrashed}, injected) {
		w.fail(4, "%s failed with no fault to blame: %v", p.name, err)
	}
	return err == nil
}

func (w *world) start(role part) *process {
	p := &process{world: w, role: role, name: fmt.Sprintf("%s-%d", role, len(w.processes)), served: map[string]time.Time{}}
	p.skew = w.within(2*w.skew) - w.skew
	if p.skew != 0 {
		w.record("a clock is wrong", p.name+" "+p.skew.String())
	}
	p.store = w.sabotage.wrap(role, faultyStore{p})
	p.All = service.NewAll(service.Deps{
		Config: service.Config{Settings: w.settings, Timing: w.timing, Store: p.store, Now: p.clock},
		Output: service.Output{Stream: faultyStream{p}, Sleep: p.sleep}, Cache: faultyCache{p},
	})
	w.processes = append(w.processes, p)
	return p
}

func (p *process) clock() time.Time { return p.world.now.Add(p.skew) }

// invoke runs a job on an idle process of a role, or on a new one.
func (w *world) invoke(role part, job func(*process)) {
	w.later(0, func() {
		idle := w.living(role, false)
		if len(idle) == 0 || w.chance(w.faultRate) {
			idle = []*process{w.start(role)}
		}
		p := idle[0]
		if w.faultRate > 0 {
			p = pick(w.scheduler, idle...)
		}
		p.busy, p.stalls = true, 1
		go func() {
			job(p)
			if !p.crashed {
				p.busy = false
			}
		}()
	})
}

func (w *world) living(role part, busy bool) []*process {
	var found []*process
	for _, p := range w.processes {
		if p.role == role && p.busy == busy && !p.crashed {
			found = append(found, p)
		}
	}
	return found
}

// tick runs every aggregator's slice of one tick, and then checks some responses.
// Their messages arrive in any order, and under faults some are lost or late.
func (w *world) tick() {
	if w.down == theAggregator {
		w.ask(w.someQueries())
		return
	}
	due := w.now.Add(w.scheduleSkew)
	running := 0
	ended := func() {
		running--
		if running == 0 {
			w.ask(w.someQueries())
		}
	}
	w.seen[fmt.Sprintf("ticks of %d aggregators", w.aggregators)]++
	for index := range w.aggregators {
		slice := generation.Slice{Index: index, Count: w.aggregators}
		delay := w.within(200 * time.Millisecond)
		switch {
		case slice.Whole():
			delay = 0
		case w.chance(w.faultRate):
			w.record("a slice misses its tick", "")
			continue
		case w.chance(w.faultRate * 2):
			w.record("a slice is late", "")
			delay = w.within(2 * w.timing.Tick)
		}
		running++
		w.later(delay, func() { w.tickSlice(slice, due, ended) })
	}
}

func (w *world) tickSlice(slice generation.Slice, due time.Time, ended func()) {
	role := theAggregator + part(strings.Repeat("'", slice.Index))
	if len(w.living(role, true)) > 0 {
		w.record("aggregators overlap", "")
	}
	w.invoke(role, func(p *process) {
		ticked := p.Aggregator.TickSlice(w.ctx, slice, due)
		if p.crashed {
			return
		}
		w.succeeded(p, ticked)
		ended()
		if compacted := p.Aggregator.Compact(w.ctx); !p.crashed {
			w.succeeded(p, compacted)
		}
	})
}

func (w *world) chooseAggregators() { w.aggregators = pick(w.scheduler, 1, 1, 2, 3) }

// redeploy changes the number of aggregators.
func (w *world) redeploy() {
	before := w.aggregators
	w.chooseAggregators()
	if w.aggregators != before {
		w.record("the number of aggregators changes", "")
	}
}

// startUpgraded makes the store one that the first release created, so that ingest changes format during the run.
func (w *world) startUpgraded() {
	w.upgraded = true
	w.timing.FormatDelay = pick(w.scheduler, 15*time.Second, 40*time.Second, 10*time.Minute)
	_, err := generation.Ensure(w.ctx, w.store, w.settings)
	w.must(err)
	_, err = generation.Update(w.ctx, w.store, func(set *generation.Set) error {
		set.ColumnarFrom = 0
		return nil
	})
	w.must(err)
}
