package aggregator

import (
	"bytes"
	"context"
	"slices"
	"time"

	"github.com/topk/topk/shared/internal/backend/store"
	"github.com/topk/topk/shared/internal/model/query"
	"github.com/topk/topk/shared/internal/model/rank"
	"github.com/topk/topk/shared/internal/model/trend"
	"github.com/topk/topk/shared/internal/services/engine"
	"github.com/topk/topk/shared/internal/storage/blocklist"
	"github.com/topk/topk/shared/internal/storage/counts"
	"github.com/topk/topk/shared/internal/storage/lists"
)

// listKey names a list that ticks keep up to date.
type listKey struct {
	generation int
	query.Subject
}

// precomputed is a published list, or one that an alert watches. A lane's part is computed again only when its inputs have changed.
type precomputed struct {
	generation, revision int
	key                  store.Key
	plan                 engine.Plan
	// lanes are those that hold the series, from firstLane on. Each keeps up to length candidates.
	lanes []laneList
	// kept has an element for each of those. A group of lists uses its first one's.
	kept              []engine.Kept
	firstLane, length int
	// unsaved means that the store's copy differs, or was stored before this process began.
	unsaved    bool
	savedAt    time.Time
	savedTotal uint64
	standby    bool
}

type laneList struct {
	stamp     engine.Stamp
	signature engine.Signature
	length    int
	partial   trend.Partial
	// shared is partial as slices exchange it, or nil.
	shared []byte
	// remeasured means that list and encoded are older than partial.
	remeasured bool
	list       rank.List
	encoded    []byte
}

// measure brings the slice's lanes of some lists up to date. The subjects must have the same series and window, so that they can share inputs.
func (t *tick) measure(ctx context.Context, v *view, blocked *blocklist.Set, subjects ...query.Subject) ([]*precomputed, error) {
	group := make([]*precomputed, len(subjects))
	var lanes []*counts.Snapshot
	for i, subject := range subjects {
		board := t.Settings.Boards[subject.Board]
		plan := engine.NewPlan(subject, board, v.Generation, t.clock)
		lanes = plan.Lanes(v.lanes)
		key := listKey{v.ID, subject}
		if t.lists[key] == nil {
			t.lists[key] = &precomputed{
				generation: v.ID, revision: v.Revision, key: lists.Key(v.Generation, subject, board),
				lanes: make([]laneList, len(lanes)), kept: make([]engine.Kept, len(lanes)), firstLane: plan.FirstLane(v.Lanes),
			}
		}
		group[i] = t.lists[key]
		group[i].plan = plan
		// One lane may hold the whole list. Exclusions fall evenly on the lanes; blocked items might not.
		group[i].length = rank.MaxK + (query.MaxExclusions+v.Lanes-1)/v.Lanes + len(blocked.Since)
	}
	return group, engine.EachLane(lanes, func(i int, lane *counts.Snapshot) error { return measureLane(ctx, group, i, lane) })
}

func measureLane(ctx context.Context, group []*precomputed, i int, lane *counts.Snapshot) error {
	inputs := group[0].plan.Resume(ctx, lane, &group[0].kept[i])
	for _, p := range group {
		cached := &p.lanes[i]
		stamp := p.plan.Stamp(lane)
		if cached.stamp == stamp && cached.length == p.length {
			continue
		}
		signature, err := p.plan.Signature(lane)
		if err != nil {
			return err
		}
		if cached.signature == signature && cached.length == p.length {
			cached.stamp = stamp
			continue
		}
		partial, err := p.plan.Measure(ctx, lane, p.length, &inputs)
		if err != nil {
			return err
		}
		*cached = laneList{stamp: stamp, signature: signature, length: p.length, partial: partial, remeasured: true, encoded: cached.encoded}
	}
	return nil
}

// pool scores and encodes the lanes whose lists may have changed.
func (p *precomputed) pool() {
	if !slices.ContainsFunc(p.lanes, func(lane laneList) bool { return lane.remeasured }) {
		return
	}
	partials := make([]trend.Partial, len(p.lanes))
	for i, lane := range p.lanes {
		partials[i] = lane.partial
	}
	for i, list := range p.plan.Trend.Pool(partials, p.length) {
		lane := &p.lanes[i]
		if !lane.remeasured && !p.plan.Trend.Pooled() {
			continue
		}
		encoded := lists.EncodeLane(list)
		p.unsaved = p.unsaved || !bytes.Equal(encoded, lane.encoded)
		lane.list = list
		lane.encoded = encoded
		lane.remeasured = false
	}
}

// joined is the list of all the lanes.
func (p *precomputed) joined() rank.List {
	parts := make([]rank.List, len(p.lanes))
	for i, lane := range p.lanes {
		parts[i] = lane.list
	}
	return rank.Join(parts...)
}
