package engine

import (
	"context"

	"github.com/topk/topk/shared/internal/model/query"
	"github.com/topk/topk/shared/internal/model/rank"
	"github.com/topk/topk/shared/internal/model/series"
	"github.com/topk/topk/shared/internal/model/trend"
	"github.com/topk/topk/shared/internal/model/window"
	"github.com/topk/topk/shared/internal/storage/counts"
	"github.com/topk/topk/shared/settings"
)

// Measure does one lane's share of a list of up to n candidates. It fills inputs if they are empty.
// Another plan's inputs may be reused only if it has the same series and span.
func (p Plan) Measure(ctx context.Context, lane *counts.Snapshot, n int, inputs *Inputs) (trend.Partial, error) {
	covers, err := p.covers(lane)
	if err != nil {
		return trend.Partial{}, err
	}
	sum, err := p.table(ctx, lane, covers[0], n, inputs)
	if err != nil {
		return trend.Partial{}, err
	}
	if p.Kind != query.Trending {
		return trend.Partial{List: sum.Top(n).Detached()}, nil
	}
	in := trend.Input{
		Params: p.Trend, Spans: p.spans, Counts: p.trendCounts(ctx, lane, p.Series(), sum),
		RoundDown: func(time int64) int64 { return p.retention.Outward(time, time, p.clock.Now).From },
	}
	if p.board.Weights == settings.WeightsAmounts {
		in.Events = func() (trend.Counts, error) {
			events, err := p.gather(ctx, lane, p.Series().With(series.Events), covers[0])
			return p.trendCounts(ctx, lane, p.Series().With(series.Events), events), err
		}
	}
	return trend.Measure(in, n)
}

// List returns the best n candidates of all the lanes that hold the plan's series.
func (p Plan) List(ctx context.Context, lanes []*counts.Snapshot, n int) (rank.List, error) {
	partials := make([]trend.Partial, len(lanes))
	err := EachLane(lanes, func(i int, lane *counts.Snapshot) (err error) {
		partials[i], err = p.Measure(ctx, lane, n, &Inputs{})
		return err
	})
	if err != nil {
		return rank.List{}, err
	}
	return rank.Join(p.Trend.Pool(partials, n)...).Best(n).Detached(), nil
}

// scan reads a series in some buckets, with its returns if it has any.
func (p Plan) scan(ctx context.Context, lane *counts.Snapshot, of series.Series, buckets []window.Bucket, end int64, visit func([]window.Bucket, []rank.Parts) error) error {
	return lane.Scan(ctx, of, buckets, end, func(some []window.Bucket, counted [][]series.Summary) error {
		batch := make([]rank.Parts, len(some))
		for i := range batch {
			batch[i] = rank.Parts{Kind: of.Kind, Counted: counted[i]}
		}
		if !p.board.Returns || of.Measure != series.Weights {
			return visit(some, batch)
		}
		// Those buckets are one batch.
		return lane.Scan(ctx, of.With(series.Returns), some, end, func(_ []window.Bucket, returned [][]series.Summary) error {
			for i := range batch {
				batch[i].Returned = returned[i]
			}
			return visit(some, batch)
		})
	})
}

// gather bounds memory by summing all batches but the last into one part.
func (p Plan) gather(ctx context.Context, lane *counts.Snapshot, of series.Series, buckets []window.Bucket) (rank.Table, error) {
	parts := rank.Parts{Kind: of.Kind}
	err := p.scan(ctx, lane, of, buckets, p.Span.To, func(_ []window.Bucket, batch []rank.Parts) error {
		err := parts.Shrink(p.board.Exact)
		parts.Add(batch...)
		return err
	})
	if err != nil {
		return nil, err
	}
	return parts.Table()
}

func (p Plan) trendCounts(ctx context.Context, lane *counts.Snapshot, of series.Series, sum rank.Table) trend.Counts {
	scan := func(span window.Span, grain int64, only []string, visit func([]window.Bucket, []rank.Parts) error) error {
		buckets, ok := p.retention.FineCover(span, lane.Extent(p.Board), MaxBuckets, grain, p.clock.Now)
		if !ok {
			return tooManyBuckets("name a shorter span")
		}
		if only != nil {
			return p.scan(ctx, lane.Only(only), of, buckets, span.To, visit)
		}
		return p.scan(ctx, lane, of, buckets, span.To, visit)
	}
	return trend.Counts{Kind: of.Kind, Sum: sum, Scan: scan}
}
