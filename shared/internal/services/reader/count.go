package reader

import (
	"context"
	"slices"

	"github.com/topk/topk/shared/client"
	"github.com/topk/topk/shared/internal/base/memo"
	"github.com/topk/topk/shared/internal/model/distinct"
	"github.com/topk/topk/shared/internal/model/query"
	"github.com/topk/topk/shared/internal/model/rank"
	"github.com/topk/topk/shared/internal/model/row"
	"github.com/topk/topk/shared/internal/services/engine"
	"github.com/topk/topk/shared/internal/storage/counts"
	"github.com/topk/topk/shared/internal/storage/lists"
	"github.com/topk/topk/shared/settings"
)

// Count returns one item's count, whether or not it is listed or blocked.
func (r *Reader) Count(ctx context.Context, q query.Query) (client.Count, error) {
	erasing, err := r.erasing(ctx, q.Subject)
	if err != nil {
		return client.Count{}, err
	}
	got := r.tallies.Get(ctx, q.Subject, func(ctx context.Context, last memo.Result[client.Count]) (c client.Count, err error) {
		err = r.run(ctx, q.Subject, func(j job) error {
			c, err = r.count(ctx, j)
			return err
		})
		return c, r.logFallback(err, last.Found)
	})
	if !got.Found || isCallerError(got.Err) {
		return client.Count{}, got.Err
	}
	c := got.Value
	c.Stale = c.Stale || got.Err != nil
	if erasing.HasItem(q.Board, q.ItemID) {
		return client.Count{Answer: c.Answer, ItemID: q.ItemID, Estimate: estimateOf(c.Answer, rank.Candidate{})}, nil
	}
	c.Label = r.labelsFor(ctx, q, &c.Answer, []string{q.ItemID})[q.ItemID]
	return c, nil
}

func (r *Reader) count(ctx context.Context, j job) (client.Count, error) {
	steps, err := j.plan.Steps(j.all)
	if err != nil {
		return client.Count{}, err
	}
	id := j.plan.ItemID
	points, err := j.plan.Count(ctx, j.lanes[row.Lane(id, len(j.lanes))], []string{id}, steps...)
	if err != nil {
		return client.Count{}, err
	}
	a, items, err := r.probe(ctx, j, []string{id})
	if err != nil {
		return client.Count{}, err
	}
	c := client.Count{Answer: a, ItemID: id, ApproxCount: items[id].Max, MinCount: items[id].Min, Estimate: estimateOf(a, items[id])}
	for _, p := range points {
		item := p.Items[0]
		c.Series = append(c.Series, client.Point{From: second(p.Span.From), ApproxCount: item.Max, MinCount: item.Min, Estimate: estimateOf(a, item)})
		if p.Estimated {
			c.Confidence = distinct.Confidence
		}
	}
	return c, nil
}

// CountEach returns some items' counts, and their ranks in the span's top list, which may be a tick older.
func (r *Reader) CountEach(ctx context.Context, q query.Query) (client.CountList, error) {
	ranked := query.Query{Subject: q.Subject, K: rank.MaxK, Exclude: q.Exclude}
	ranked.Kind = query.Top
	top, err := r.List(ctx, ranked)
	if err != nil {
		return client.CountList{}, err
	}
	erasing, err := r.erasing(ctx, q.Subject)
	if err != nil {
		return client.CountList{}, err
	}
	ids := slices.DeleteFunc(slices.Clone(q.ItemIDs), func(id string) bool { return erasing.HasItem(q.Board, id) })
	var out client.CountList
	var items map[string]rank.Candidate
	err = r.run(ctx, q.Subject, func(j job) (err error) {
		out.Answer, items, err = r.probe(ctx, j, ids)
		return err
	})
	if err != nil {
		return client.CountList{}, err
	}
	out.Stale = out.Stale || top.Stale
	ranks := make(map[string]*int, len(top.list.Items))
	for i, c := range top.list.Items {
		ranks[c.ID] = new(i + 1)
	}
	labels := r.labelsFor(ctx, q, &out.Answer, ids)
	out.Items = make([]client.ItemCount, len(q.ItemIDs))
	for i, id := range q.ItemIDs {
		item := items[id]
		out.Items[i] = client.ItemCount{Rank: ranks[id], ItemID: id, ApproxCount: item.Max, MinCount: item.Min, Estimate: estimateOf(out.Answer, item), Label: labels[id]}
	}
	return out, nil
}

// probe bounds some items in the job's span. A lane that holds none of them is read for its total alone.
func (r *Reader) probe(ctx context.Context, j job, ids []string) (client.Answer, map[string]rank.Candidate, error) {
	held := make([][]string, len(j.lanes))
	for _, id := range slices.Compact(slices.Sorted(slices.Values(ids))) {
		lane := row.Lane(id, len(j.lanes))
		held[lane] = append(held[lane], id)
	}
	found := make([]rank.List, len(j.lanes))
	err := engine.EachLane(j.lanes, func(i int, lane *counts.Snapshot) error {
		tallies, err := j.plan.Count(ctx, lane, held[i], j.plan.Span)
		if err != nil {
			return err
		}
		found[i] = tallies[0].List
		found[i].Estimated = found[i].Estimated && len(held[i]) > 0
		return nil
	})
	if err != nil {
		return client.Answer{}, nil, err
	}
	all := rank.Join(found...)
	items := make(map[string]rank.Candidate, len(all.Items))
	for _, item := range all.Items {
		items[item.ID] = item
	}
	a := NewAnswer(j.plan.Subject, r.Settings.Boards[j.plan.Board], lists.Result{Header: j.header, List: all}, j.stale)
	return a, items, r.checkGroup(ctx, j, all)
}

func estimateOf(a client.Answer, item rank.Candidate) *uint64 {
	if a.Counts != settings.CountActors {
		return nil
	}
	return &item.Estimate
}
