package aggregator

import (
	"context"
	"slices"

	"github.com/topk/topk/shared/internal/model/series"
	"github.com/topk/topk/shared/internal/model/window"
	"github.com/topk/topk/shared/internal/storage/counts"
)

// watchedBytes keeps a list of long ids from crowding out the rest of a log entry.
const watchedBytes = 16 << 10

// watch names each lane's leaders, which later trims then keep exactly. Consumers are told only
// while they have to trim, so a quiet board pays nothing for it.
func (t *tick) watch(ctx context.Context, v *view, board string, tops []*precomputed) error {
	g := v.Generation
	for number, lane := range v.lanes {
		if lane == nil {
			continue
		}
		ids := leaders(tops, number, g.Budget(series.Items, window.Seconds).Head/2)
		ids = slices.DeleteFunc(ids, func(id string) bool { return id == "" || t.erasing.HasItem(board, id) })
		t.mu.Lock()
		state := t.lane(g, number)
		state.watched[board] = ids
		shared := state.shared[board]
		t.mu.Unlock()
		if !lane.Trimming(board) || slices.Equal(ids, shared) || !t.save && shared != nil {
			continue
		}
		if err := counts.Open(t.Store, g, number).Watch(ctx, board, ids); err != nil {
			return err
		}
		t.mu.Lock()
		state.shared[board] = ids
		t.mu.Unlock()
	}
	return nil
}

// leaders takes every window's first item, then every window's second, and so on.
func leaders(tops []*precomputed, lane, most int) []string {
	var ids []string
	seen := map[string]bool{}
	size := 0
	for place := 0; place < most && len(ids) < most && size < watchedBytes; place++ {
		for _, p := range tops {
			if items := p.lanes[lane].partial.Items; place < len(items) && !seen[items[place].ID] {
				id := items[place].ID
				ids = append(ids, id)
				seen[id] = true
				size += len(id)
			}
		}
	}
	return ids[:min(len(ids), most)]
}
