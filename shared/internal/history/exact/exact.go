// Package exact answers top-K queries from the archive.
package exact

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/topk/topk/shared/client"
	"github.com/topk/topk/shared/internal/base/fault"
	"github.com/topk/topk/shared/internal/history/archive"
	"github.com/topk/topk/shared/internal/model/boards"
	"github.com/topk/topk/shared/internal/model/query"
	"github.com/topk/topk/shared/internal/model/schema"
	"github.com/topk/topk/shared/internal/model/window"
	"github.com/topk/topk/shared/internal/storage/blocklist"
	"github.com/topk/topk/shared/settings"
)

// Query is a top-K query, and how to split its result.
type Query struct {
	query.Query
	// Every, Zone and ByGroup are as in schema.Query.
	Every   window.Period
	Zone    *time.Location
	ByGroup bool
}

// Split reports whether the result may have any number of lists, and not just one.
func (q Query) Split() bool { return q.Every != "" || q.ByGroup }

// span is in epoch seconds.
func (q Query) span(now int64) (from, to int64) {
	return q.When.Exact(query.Clock{Now: now, Counted: now})
}

// Inventory checks the files that may hold the query's events. None was received before its own time.
func Inventory(ctx context.Context, a archive.Access, q Query) (archive.Inventory, error) {
	from, _ := q.span(a.Now().Unix())
	return a.Inventory(ctx, time.Unix(from, 0))
}

// Top counts the span to the second, since the archive has no buckets to round to. It hides blocked items.
func Top(ctx context.Context, a archive.Access, running settings.Settings, q Query) ([]client.TopList, error) {
	blocked, err := blocklist.New(a.Store, 0, a.Now).Read(ctx, q.Board)
	if err != nil {
		return nil, err
	}
	now := a.Now().Unix()
	from, to := q.span(now)
	_, declared := running.Boards[q.Board]
	request := schema.Query{
		Board: q.Board, Group: q.Group, From: time.Unix(from, 0).UTC(), To: time.Unix(to, 0).UTC(), Every: q.Every, Zone: q.Zone, ByGroup: q.ByGroup,
		// Hiding items here keeps them out of the SQL, whose length is limited. One more gives unlisted_max.
		K:      q.K + len(q.Exclude) + len(blocked.Since) + 1,
		Dedupe: boards.Of(running.Boards, q.Board).Dedupe,
	}
	found, err := a.Top(ctx, request)
	switch {
	case err != nil:
		return nil, err
	case len(found) == 0 && !declared:
		return nil, fmt.Errorf("there is no board %s; the boards are %s", fault.Quote(q.Board), strings.Join(running.Boards.Names(), ", "))
	case len(found) == 0 && !q.Split():
		found = []archive.List{{}}
	}
	lists := make([]client.TopList, len(found))
	for i, list := range found {
		visible := slices.DeleteFunc(list.Items, func(c archive.Count) bool { return blocked.Has(c.Item) || slices.Contains(q.Exclude, c.Item) })
		lists[i] = topList(q.answer(request, list, time.Unix(now, 0).UTC()), visible, q.K)
	}
	return lists, nil
}

// answer describes one list. It clips a period to the query's span.
func (q Query) answer(request schema.Query, list archive.List, now time.Time) client.Answer {
	a := client.Answer{
		Board: q.Board, Group: q.Group, Window: q.When.Window(), Period: string(q.When.Period),
		From: &request.From, To: request.To, Generated: now, Total: list.Total, Saturated: list.Total == math.MaxUint64,
	}
	if q.ByGroup {
		a.Group = list.Group
	}
	if q.Every != "" {
		from, to := q.Every.Around(time.UnixMilli(list.Period).In(q.Zone))
		a.Window = ""
		a.Period = string(q.Every)
		a.From = new(time.Unix(max(from.Unix(), request.From.Unix()), 0).UTC())
		a.To = time.Unix(min(to.Unix(), request.To.Unix()), 0).UTC()
	} else if q.When.Endless() {
		a.From = nil
	}
	return a
}

func topList(a client.Answer, counts []archive.Count, k int) client.TopList {
	list := client.TopList{Answer: a, Items: []client.TopItem{}}
	for i, c := range counts {
		if i == k {
			list.UnlistedMax = c.Count
			break
		}
		list.Items = append(list.Items, client.TopItem{Rank: i + 1, ItemID: c.Item, ApproxCount: c.Count, MinCount: c.Count, Guaranteed: true})
	}
	return list
}
