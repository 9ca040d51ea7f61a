package aggregator

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/topk/topk/shared/internal/base/frame"
	"github.com/topk/topk/shared/internal/model/window"
	"github.com/topk/topk/shared/internal/storage/counts"
	"github.com/topk/topk/shared/internal/storage/generation"
	"github.com/topk/topk/shared/internal/storage/lists"
	"github.com/topk/topk/shared/internal/storage/meta"
)

// view is one generation at a tick.
type view struct {
	generation.Generation
	// lanes is nil for those of other slices.
	lanes []*counts.Snapshot
	// summary covers the other slices' lanes only once complete is set.
	summary
	complete bool
}

// summary is what a list's header and the progress need to know of some lanes.
type summary struct {
	Positions []counts.Position        `json:"positions"`
	Lost      uint64                   `json:"lost"`
	Extents   map[string]window.Extent `json:"extents"`
}

func (s *summary) add(other summary) {
	s.Positions = append(s.Positions, other.Positions...)
	s.Lost += other.Lost
	for board, extent := range other.Extents {
		s.Extents[board] = s.Extents[board].Join(extent)
	}
}

// read snapshots the slice's lanes. After an outage a log may be too long to hold, and is compacted first.
func (t *tick) read(ctx context.Context, g generation.Generation) (*view, error) {
	lanes, err := t.Counts.SliceSnapshots(ctx, g, t.slice)
	if errors.Is(err, counts.ErrBehind) && t.boards != OnlyExact {
		if err = t.compactLanes(ctx, g, t.slice.Has); err == nil {
			lanes, err = t.Counts.SliceSnapshots(ctx, g, t.slice)
		}
	}
	if err != nil {
		return nil, fmt.Errorf("read generation %d: %w", g.ID, err)
	}
	t.schedule(g, lanes)
	v := &view{Generation: g, lanes: lanes, summary: summary{Extents: map[string]window.Extent{}}, complete: t.slice.Whole()}
	for _, lane := range lanes {
		if lane != nil {
			v.add(summary{Positions: []counts.Position{lane.End}, Lost: lane.Cursor.Lost, Extents: lane.Extents()})
		}
	}
	if !v.complete {
		t.offer(ctx, t.unit(v, "summary"), [][]byte{meta.ShareFormat.SealJSON(v.summary)})
	}
	return v, nil
}

// unit keeps apart the shares of slices that disagree on which generation is live.
func (t *tick) unit(v *view, name string, digest ...string) lists.Unit {
	return lists.Unit{Name: fmt.Sprintf("g%d/%s", v.ID, name), Digest: fmt.Sprint(t.live, digest)}
}

func (t *tick) offer(ctx context.Context, u lists.Unit, share [][]byte) {
	if t.cacheErr == nil {
		t.cacheErr = t.exchange.Offer(ctx, u, share)
	}
}

// collect is nil unless every other slice has offered its share.
func (t *tick) collect(ctx context.Context, u lists.Unit) (shares map[int][][]byte) {
	if t.cacheErr == nil {
		shares, t.cacheErr = t.exchange.Collect(ctx, u)
	}
	return shares
}

// completeView adds the other slices' summaries, and reports whether they are all there.
func (t *tick) completeView(ctx context.Context, v *view) bool {
	if v.complete {
		return true
	}
	shares := t.collect(ctx, t.unit(v, "summary"))
	for _, share := range shares {
		var other summary
		if t.cacheErr = meta.ShareFormat.OpenJSON(slices.Concat(share...), &other); t.cacheErr != nil {
			return false
		}
		v.add(other)
	}
	v.complete = shares != nil
	if v.complete && v.ID == t.live {
		t.advanceProgress(v)
	}
	return v.complete
}

// join gives measured lists the other slices' lanes, and scores them. It reports false if some slice has yet to
// measure them, or planned them otherwise, as it may while a change of the settings rolls out.
func (t *tick) join(ctx context.Context, v *view, name string, measured []*precomputed) (bool, error) {
	if !t.slice.Whole() {
		var plans []string
		var own [][]byte
		for _, p := range measured {
			plans = append(plans, p.plan.Digest())
			own = append(own, p.share(t.slice)...)
		}
		u := t.unit(v, name, plans...)
		t.offer(ctx, u, own)
		shares := t.collect(ctx, u)
		if shares == nil || !t.completeView(ctx, v) {
			return false, nil
		}
		for index, share := range shares {
			if err := adopt(measured, generation.Slice{Index: index, Count: t.slice.Count}, share); err != nil {
				return false, fmt.Errorf("the share of slice %d: %w", index, err)
			}
		}
	}
	for _, p := range measured {
		p.pool()
	}
	return true, nil
}

// share encodes the partials of a slice's lanes.
func (p *precomputed) share(slice generation.Slice) (parts [][]byte) {
	for i := range p.lanes {
		if lane := &p.lanes[i]; slice.Has(p.firstLane + i) {
			if lane.shared == nil {
				lane.shared = lists.EncodePartial(lane.partial)
			}
			parts = append(parts, lane.shared)
		}
	}
	return parts
}

// adopt takes another slice's share, which has a part for each of its lanes in each list.
func adopt(measured []*precomputed, slice generation.Slice, share [][]byte) error {
	for _, p := range measured {
		for i := range p.lanes {
			if !slice.Has(p.firstLane + i) {
				continue
			}
			if len(share) == 0 {
				return fmt.Errorf("%w: it lacks lane %d", frame.ErrCorrupt, p.firstLane+i)
			}
			if err := p.lanes[i].adopt(share[0]); err != nil {
				return err
			}
			share = share[1:]
		}
		// Another slice may have stored the list since this one last did.
		p.unsaved = true
	}
	return nil
}

func (l *laneList) adopt(shared []byte) error {
	if bytes.Equal(shared, l.shared) {
		return nil
	}
	partial, err := lists.DecodePartial(shared)
	if err == nil {
		*l = laneList{partial: partial, shared: shared, remeasured: true}
	}
	return err
}

// reportOutcome returns whether this slice is the last to end the tick, and then whether any has failed.
func (t *tick) reportOutcome(ctx context.Context, failed bool) (last, anyFailed bool) {
	if t.slice.Whole() {
		return true, failed
	}
	// A share with any part means a failure.
	var own [][]byte
	if failed {
		own = [][]byte{meta.ShareFormat.Seal(nil)}
	}
	u := lists.Unit{Name: "outcome"}
	t.offer(ctx, u, own)
	shares := t.collect(ctx, u)
	for _, share := range shares {
		failed = failed || len(share) > 0
	}
	return shares != nil, failed
}
