package aggregator

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/topk/topk/shared/internal/model/query"
	"github.com/topk/topk/shared/internal/model/rank"
	"github.com/topk/topk/shared/internal/model/window"
	"github.com/topk/topk/shared/internal/storage/lists"
	"github.com/topk/topk/shared/sketch"
)

// publish goes on to the other boards when one fails.
func (t *tick) publish(ctx context.Context, v *view) error {
	var errs []error
	for _, board := range t.Settings.Boards.Names() {
		if !t.boards.has(t.Settings.Boards[board]) {
			continue
		}
		if err := t.publishBoard(ctx, v, board); err != nil {
			errs = append(errs, fmt.Errorf("board %s: %w", board, err))
		}
	}
	return errors.Join(errs...)
}

func (t *tick) publishBoard(ctx context.Context, v *view, board string) error {
	blocked, err := t.Blocklists.Of(ctx, board)
	if err != nil {
		return err
	}
	declared := t.Settings.Boards[board]
	var all, tops []*precomputed
	for _, name := range declared.Windows {
		subjects := []query.Subject{query.Precomputed(query.Top, board, declared, name)}
		if name != window.All {
			subjects = append(subjects, query.Precomputed(query.Trending, board, declared, name))
		}
		pair, err := t.measure(ctx, v, blocked, subjects...)
		if err != nil {
			return err
		}
		all = append(all, pair...)
		tops = append(tops, pair[0])
	}
	joined, err := t.join(ctx, v, "board/"+board, all)
	if err != nil {
		return err
	}
	if joined {
		for _, p := range all {
			if err := t.send(ctx, p, v, rank.MaxK+len(blocked.Since)); err != nil {
				return err
			}
		}
	}
	return t.watch(ctx, v, board, tops)
}

func (t *tick) send(ctx context.Context, p *precomputed, v *view, saveLength int) error {
	header := p.plan.Header(t.at.UnixMilli(), v.Extents[p.plan.Board], t.changes)
	header.Lag = t.progress.Lag().Milliseconds()
	header.Standby = p.generation != t.live
	if header.Standby != p.standby {
		p.standby = header.Standby
		p.unsaved = true
		p.savedAt = time.Time{}
	}
	encoded := make([][]byte, len(p.lanes))
	var total uint64
	for i := range p.lanes {
		encoded[i] = p.lanes[i].encoded
		total = sketch.Sum(total, p.lanes[i].list.Total)
	}
	if t.cacheErr == nil {
		t.cacheErr = lists.Publish(ctx, t.Cache, p.key, header, encoded)
	}
	if !t.save || !p.unsaved || t.cacheErr == nil && p.canWait(t.at, total, slowSaves*t.SaveEvery) {
		return nil
	}
	if err := lists.Save(ctx, t.Store, p.key, lists.Result{Header: header, List: p.joined().Best(saveLength)}); err != nil {
		return err
	}
	p.unsaved = false
	p.savedAt = t.at
	p.savedTotal = total
	return nil
}

// slowSaves is how many times longer the store's copy of a long window may wait while the cache is up.
const slowSaves = 10

// canWait reports whether a save may be put off: the window is a day or longer, and its total has moved by under 1%.
// Such lists would otherwise be most of the cost of saving.
func (p *precomputed) canWait(now time.Time, total uint64, limit time.Duration) bool {
	moved := max(total, p.savedTotal) - min(total, p.savedTotal)
	return p.plan.Span.Duration() >= window.Days.Duration() && moved < total/100 && now.Sub(p.savedAt).Abs() < limit
}
