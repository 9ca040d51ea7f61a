package reader

import (
	"cmp"
	"context"
	"sync/atomic"

	"github.com/topk/topk/shared/client"
	"github.com/topk/topk/shared/internal/model/dimension"
	"github.com/topk/topk/shared/internal/model/erasure"
	"github.com/topk/topk/shared/internal/model/query"
	"github.com/topk/topk/shared/internal/model/rank"
	"github.com/topk/topk/shared/internal/model/trend"
	"github.com/topk/topk/shared/internal/storage/blocklist"
	"github.com/topk/topk/shared/internal/storage/lists"
)

// Listing is the result of a query that has a list. Getting one costs the same for any k.
type Listing struct {
	client.Answer
	// Version is the same for two listings only if they are cut from the same ranking. It is zero if that is not kept.
	Version uint64

	header    lists.Header
	list      rank.List
	trend     trend.Params
	dimension dimension.Combination
	// Annotate sets these. The previous span's rows are in the list's order.
	labels   map[string]*client.Label
	previous *client.CountList
}

type ranked struct {
	rank.Ranking
	hidden  hidden
	version uint64
}

var versions atomic.Uint64

// hidden is what a board's lists leave out. Equal values hide the same.
type hidden struct {
	// blocked is nil for a list of groups.
	blocked *blocklist.Set
	erasing *erasure.Erasure
}

func (h hidden) in(s query.Subject) func(id string) bool {
	if h.blocked == nil {
		return func(key string) bool {
			return h.erasing.HasSegment(s.Board, dimension.Segment{Combination: s.Dimension, Key: key})
		}
	}
	return h.blocked.With(h.erasing, s.Board).Has
}

func (l *listed) ranking(h hidden, q query.Query) *ranked {
	if len(q.Exclude) > 0 || l.transient {
		excluded := make(map[string]bool, len(q.Exclude))
		for _, id := range q.Exclude {
			excluded[id] = true
		}
		isHidden := h.in(q.Subject)
		return &ranked{Ranking: l.Rank(func(id string) bool { return excluded[id] || isHidden(id) })}
	}
	held := l.ranked.Load()
	if held == nil || held.hidden != h {
		held = &ranked{l.Rank(h.in(q.Subject)), h, versions.Add(1)}
		l.ranked.Store(held)
	}
	return held
}

// List returns a top, trending or groups list.
func (r *Reader) List(ctx context.Context, q query.Query) (Listing, error) {
	erasing, err := r.erasing(ctx, q.Subject)
	if err != nil {
		return Listing{}, err
	}
	h := hidden{erasing: erasing}
	l, stale, err := r.list(ctx, q)
	if err == nil && q.Kind != query.Groups {
		h.blocked, err = r.Blocklists.Of(ctx, q.Board)
	}
	if err != nil {
		return Listing{}, err
	}
	ranking := l.ranking(h, q)
	return Listing{
		Answer: NewAnswer(q.Subject, r.Settings.Boards[q.Board], *l.Result, stale), Version: ranking.version,
		header: l.Header, list: ranking.First(q.K), trend: q.Trend, dimension: q.Dimension,
	}, nil
}

// Gross is the total before returns are taken off it.
func (l Listing) Gross() uint64 { return l.list.Total }

// Top is the response to a query of that kind.
func (l Listing) Top() client.TopList {
	out := client.TopList{Answer: l.Answer, UnlistedMax: l.list.Residual, Truncated: l.list.Truncated, Items: make([]client.TopItem, len(l.list.Items))}
	for i, c := range l.list.Items {
		out.Items[i] = client.TopItem{
			Rank: i + 1, ItemID: c.ID, ApproxCount: c.Max, MinCount: c.Min, Estimate: c.Estimate,
			Guaranteed: c.Min >= l.list.Residual && l.Confidence == 0, Label: l.labels[c.ID],
		}
	}
	if l.previous == nil {
		return out
	}
	out.PreviousFrom = cmp.Or(l.previous.From, new(second(0)))
	out.PreviousTo = &l.previous.To
	for i, was := range l.previous.Items {
		out.Items[i].Comparison = &client.Comparison{PreviousRank: was.Rank, PreviousCount: was.ApproxCount, PreviousMinCount: was.MinCount, PreviousEstimate: was.Estimate}
	}
	return out
}

// Trending is the response to a query of that kind.
func (l Listing) Trending() client.TrendList {
	method, h := l.trend.Method, l.header
	out := client.TrendList{
		Answer: l.Answer, Method: method.Name, UnlistedMax: l.list.Residual, Truncated: l.list.Truncated,
		Items: make([]client.TrendItem, len(l.list.Items)),
	}
	if method.HasBaseline {
		out.BaselineFrom = new(second(h.BaselineFrom))
		out.BaselineTo = new(second(cmp.Or(h.BaselineTo, h.From)))
		out.BaselineComplete = h.BaselineComplete
	}
	if method.Seasonal {
		out.SeasonalFrom = new(second(h.SeasonalFrom))
		out.SeasonalTo = new(second(h.SeasonalTo))
	}
	for i, c := range l.list.Items {
		out.Items[i] = client.TrendItem{
			Rank: i + 1, ItemID: c.ID, ApproxCount: c.Max, MinCount: c.Min, Estimate: c.Estimate,
			Score: c.Score, BaselineCount: c.Baseline, Label: l.labels[c.ID],
		}
		if method.Takes("min_lift") {
			out.Items[i].Lift = l.trend.Lift(c)
		}
	}
	return out
}

// Groups is the response to a query of that kind.
func (l Listing) Groups() client.GroupList {
	out := client.GroupList{Answer: l.Answer, Dimension: string(l.dimension), UnlistedMax: l.list.Residual, Groups: make([]client.GroupTotal, len(l.list.Items))}
	for i, c := range l.list.Items {
		out.Groups[i] = client.GroupTotal{Rank: i + 1, Group: c.ID, Total: c.Min}
		if l.dimension != "" {
			out.Groups[i].Dimensions = client.Dimensions(dimension.Segment{Combination: l.dimension, Key: c.ID}.Values())
		}
	}
	return out
}
