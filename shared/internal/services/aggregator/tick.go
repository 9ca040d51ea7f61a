package aggregator

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/topk/topk/shared/internal/base/metrics"
	"github.com/topk/topk/shared/internal/model/erasure"
	"github.com/topk/topk/shared/internal/model/query"
	"github.com/topk/topk/shared/internal/storage/counts"
	"github.com/topk/topk/shared/internal/storage/generation"
	"github.com/topk/topk/shared/internal/storage/lists"
	"github.com/topk/topk/shared/internal/storage/progress"
	"github.com/topk/topk/shared/settings"
)

// tick is one run of an aggregator.
type tick struct {
	*Aggregator
	boards   Boards
	exchange lists.Exchange
	live     int
	changes  generation.Changes
	save     bool
	// erasing is the unfinished erasure, or nil.
	erasing *erasure.Erasure
	// started is by this instance's clock, which may differ from the schedule's.
	started time.Time
	// at is the time that labels the tick's lists, and clock the time that their windows end at.
	at    time.Time
	clock query.Clock
	// previous is the last tick's progress. Aggregator.progress becomes this tick's, once every lane's position is known.
	previous progress.State
	written  progress.Written
	// cacheErr is the cache's first failure. The rest of the tick does not wait on it again.
	cacheErr error
}

// Boards is those that a tick publishes, with their alerts.
type Boards int

// A large exact board can take seconds, so a process that wants the others sooner gives it a second Aggregator.
const (
	AllBoards Boards = iota
	AllButExact
	// OnlyExact leaves the settings, the progress and compaction to an aggregator of the others.
	OnlyExact
)

func (b Boards) has(board settings.Board) bool {
	return b == AllBoards || (b == OnlyExact) == board.Exact
}

// Tick publishes every precomputed list of every generation, the live one first.
func (a *Aggregator) Tick(ctx context.Context) error { return a.TickBoards(ctx, AllBoards) }

// TickBoards is Tick for some of the boards.
func (a *Aggregator) TickBoards(ctx context.Context, which Boards) error {
	if which == OnlyExact && !slices.ContainsFunc(slices.Collect(maps.Values(a.Settings.Boards)), which.has) {
		return nil
	}
	return a.tick(ctx, which, generation.Slice{}, time.Time{})
}

// TickSlice does one slice's share of the tick that is scheduled for a time. Whichever slice finishes a list last
// publishes it, so a list always has every lane, and all from one tick. A whole slice needs no scheduled time.
func (a *Aggregator) TickSlice(ctx context.Context, slice generation.Slice, due time.Time) error {
	return a.tick(ctx, AllBoards, slice, due)
}

func (a *Aggregator) tick(ctx context.Context, which Boards, slice generation.Slice, due time.Time) error {
	a.ticking.Lock()
	defer a.ticking.Unlock()
	a.started = a.started || which == OnlyExact
	set, err := a.begin(ctx, slice)
	if err != nil {
		return err
	}
	erasures, err := a.Tombstones.Of(ctx, set)
	if err != nil {
		return err
	}
	t := &tick{
		Aggregator: a, boards: which, live: set.Live, erasing: erasures.Unfinished(), changes: set.Changes, previous: a.progress,
		exchange: lists.Exchange{Cache: a.Cache, Slice: slice, Tick: due.UnixMilli(), Interval: a.Interval.Milliseconds()},
	}
	// The tick is dated before its reads, or a run that hung would replace newer lists with its old ones.
	t.started = a.Now()
	if t.written, err = progress.ReadWritten(ctx, a.Store, t.started); err != nil {
		return err
	}
	live, err := t.read(ctx, set.Current())
	if which == OnlyExact && errors.Is(err, counts.ErrBehind) {
		return nil
	}
	if err != nil {
		return err
	}
	t.setClock(live)
	errs := []error{t.publish(ctx, live), t.checkAlerts(ctx, live)}
	for _, g := range set.All {
		if g.ID == set.Live {
			continue
		}
		standby, err := t.read(ctx, g)
		if err == nil {
			err = t.publish(ctx, standby)
		}
		errs = append(errs, err)
	}
	return t.finish(ctx, live, errors.Join(errs...))
}

// setClock makes slices agree without waiting for each other: they go by the schedule, and by the last tick's lag.
func (t *tick) setClock(live *view) {
	if !t.slice.Whole() {
		t.at = time.UnixMilli(t.exchange.Tick)
		t.clock = t.previous.Clock(t.at)
		t.save = t.saved.IsZero() || !t.at.Truncate(t.SaveEvery).Equal(time.UnixMilli(t.previous.Tick).Truncate(t.SaveEvery))
		return
	}
	now := t.Now()
	// Only a later tick replaces a list, so the tick's time must grow even if the clock steps back.
	t.at = time.UnixMilli(max(t.started.UnixMilli(), t.previous.Tick+1))
	t.advanceProgress(live)
	t.clock = t.progress.Clock(now)
	t.save = now.Sub(t.saved).Abs() >= t.SaveEvery
}

func (t *tick) advanceProgress(live *view) {
	t.progress = t.previous.Next(t.at, t.written, live.Cut, live.Positions)
	t.progress.Lost = live.Lost
}

// finish leaves the progress to the last slice. The heartbeat needs every slice to have succeeded.
func (t *tick) finish(ctx context.Context, live *view, err error) error {
	if t.save {
		t.saved = t.Now()
	}
	if t.boards == OnlyExact {
		return errors.Join(err, t.cacheErr)
	}
	last, failed := t.reportOutcome(ctx, err != nil)
	if !last || !t.completeView(ctx, live) {
		return errors.Join(err, t.cacheErr)
	}
	t.Metrics.Record(metrics.ConsumerLag, t.progress.Lag().Seconds())
	if t.cacheErr == nil {
		t.cacheErr = t.progress.Publish(ctx, t.Cache)
	}
	if t.save {
		err = errors.Join(err, t.progress.Save(ctx, t.Store))
	}
	if err := errors.Join(err, t.cacheErr); err != nil || failed {
		return err
	}
	age := 0.0
	if t.previous.Tick != 0 {
		age = t.Now().Sub(time.UnixMilli(t.previous.Tick)).Seconds()
	}
	t.Metrics.Record(metrics.TickAge, age)
	return nil
}
