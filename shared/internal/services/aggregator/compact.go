package aggregator

import (
	"context"
	"errors"
	"maps"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/topk/topk/shared/internal/services/engine"
	"github.com/topk/topk/shared/internal/storage/counts"
	"github.com/topk/topk/shared/internal/storage/generation"
)

// MaxUncompacted entries make a compaction due at once, since every tick and cold reader pays for the log's length.
const MaxUncompacted = 500

// laneState is what ticks pass to compactions. Aggregator.mu guards it.
type laneState struct {
	// waiting is since when the log has had entries past the cursor at entry number cursor.
	waiting time.Time
	cursor  uint64
	due     bool
	// watched are the leaders by board, and shared those that consumers were last given.
	watched, shared map[string][]string
}

func (a *Aggregator) lane(g generation.Generation, number int) *laneState {
	return a.lanes.Get(g, number, func() *laneState {
		return &laneState{watched: map[string][]string{}, shared: map[string][]string{}}
	})
}

// compactor knows how many lanes share the memory. The caller holds mu.
func (a *Aggregator) compactor() counts.Compactor {
	c := a.Compactor
	c.Slice = a.slice
	return c
}

// schedule marks the lanes that are due a compaction.
func (a *Aggregator) schedule(g generation.Generation, lanes []*counts.Snapshot) {
	now := a.Now()
	a.mu.Lock()
	defer a.mu.Unlock()
	for number, lane := range lanes {
		state := a.lane(g, number)
		if lane == nil {
			state.due = false
			continue
		}
		uncompacted := lane.End.Entry - lane.Cursor.Entry
		if uncompacted == 0 || state.waiting.IsZero() || state.cursor != lane.Cursor.Entry {
			state.waiting = now
			state.cursor = lane.Cursor.Entry
		}
		// The entries' own times count too, or an instance that is often replaced would never compact.
		waited := max(now.Sub(state.waiting), now.Sub(time.UnixMilli(lane.FirstHighWater)))
		overdue := uncompacted > 0 && waited >= a.CompactEvery
		state.due = overdue || uncompacted > MaxUncompacted || lane.TailBytes > a.compactor().Threshold(g)
	}
}

// Compact compacts the lanes that the last tick found due, unless another instance of the slice is doing so.
// If both made the same long merge, neither would be free to publish.
func (a *Aggregator) Compact(ctx context.Context) error {
	if !a.anyDue() {
		return nil
	}
	release, taken := a.takeLease(ctx)
	if !taken {
		return nil
	}
	defer release()
	return a.compact(ctx, func(int) bool { return false })
}

// CompactAll compacts every lane.
func (a *Aggregator) CompactAll(ctx context.Context) error {
	return a.compact(ctx, func(int) bool { return true })
}

func (a *Aggregator) anyDue() bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	for state := range a.lanes.All {
		if state.due {
			return true
		}
	}
	return false
}

func (a *Aggregator) compact(ctx context.Context, forced func(lane int) bool) error {
	set, err := generation.Ensure(ctx, a.Store, a.Settings)
	errs := []error{err}
	for _, g := range set.All {
		errs = append(errs, a.compactLanes(ctx, g, forced))
	}
	return errors.Join(errs...)
}

// compactLanes compacts those that are due or forced.
func (a *Aggregator) compactLanes(ctx context.Context, g generation.Generation, forced func(lane int) bool) error {
	a.compacting.Lock()
	defer a.compacting.Unlock()
	var lanes errgroup.Group
	lanes.SetLimit(min(engine.Cores(), 4))
	for number := range g.Lanes {
		state := a.lane(g, number)
		a.mu.Lock()
		due := state.due
		watched := maps.Clone(state.watched)
		compactor := a.compactor()
		a.mu.Unlock()
		if !due && !forced(number) {
			continue
		}
		lanes.Go(func() error {
			if err := compactor.Compact(ctx, g, number, watched); err != nil {
				return err
			}
			a.mu.Lock()
			defer a.mu.Unlock()
			state.due = false
			return nil
		})
	}
	return lanes.Wait()
}
