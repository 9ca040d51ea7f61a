package reader

import (
	"cmp"
	"context"

	"github.com/topk/topk/shared/client"
	"github.com/topk/topk/shared/internal/model/query"
	"github.com/topk/topk/shared/internal/model/rank"
	"github.com/topk/topk/shared/internal/model/window"
)

// Annotate adds the labels and the comparison that a query asks for. Unlike List, its cost grows with k.
func (r *Reader) Annotate(ctx context.Context, q query.Query, l Listing) (Listing, error) {
	ids := rank.IDs(l.list.Items)
	l.labels = r.labelsFor(ctx, q, &l.Answer, ids)
	if !q.Compare {
		return l, nil
	}
	set, err := r.Generation(ctx)
	if err != nil {
		return Listing{}, err
	}
	subject := q.Previous(window.Span{From: l.header.From, To: l.header.To}, set.Current().Retention(), r.Now().Unix())
	previous, err := r.CountEach(ctx, query.Query{Subject: subject, ItemIDs: ids, Exclude: q.Exclude})
	if err != nil {
		return Listing{}, err
	}
	l.previous = &previous
	l.Stale = l.Stale || previous.Stale
	l.Confidence = cmp.Or(l.Confidence, previous.Confidence)
	l.ChangedAt = cmp.Or(l.ChangedAt, previous.ChangedAt)
	return l, nil
}

// labelsFor is nil unless the query asks for labels. If the store is down, it has the last ones read, and the answer is stale.
func (r *Reader) labelsFor(ctx context.Context, q query.Query, a *client.Answer, ids []string) map[string]*client.Label {
	if !q.Labels {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, fallbackTimeout)
	defer cancel()
	labels, err := r.Labels.Of(ctx, q.Board, ids)
	a.Stale = a.Stale || r.logFallback(err, true) != nil
	return labels
}
