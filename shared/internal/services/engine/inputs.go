package engine

import (
	"context"
	"errors"
	"maps"
	"math"
	"slices"

	"github.com/topk/topk/shared/internal/model/query"
	"github.com/topk/topk/shared/internal/model/rank"
	"github.com/topk/topk/shared/internal/model/series"
	"github.com/topk/topk/shared/internal/model/trend"
	"github.com/topk/topk/shared/internal/model/window"
	"github.com/topk/topk/shared/internal/storage/counts"
	"github.com/topk/topk/shared/settings"
	"github.com/topk/topk/shared/sketch"
)

const (
	// maxChanged is how many items an excerpt looks up at once. For more, summing the span again is about as quick.
	maxChanged = 50_000
	// maxUnfollowed is how long an excerpt lasts unattended, in seconds. The buckets at its span's old edge outlast that.
	maxUnfollowed = 120
)

// Inputs are the counts of a plan's span in one lane. A window's top list and its
// trending list share them, and so share the work of summing them.
type Inputs struct {
	sum rank.Table
	// kept is nil unless the inputs are carried from tick to tick.
	kept *Kept
}

// Kept is what one tick leaves to the next of an exact board's span in a lane. The zero value holds nothing.
type Kept struct {
	excerpt *rank.Excerpt
	// The excerpt is of span, up to a log entry, at a time.
	span  window.Span
	entry uint64
	at    int64
}

// Resume returns the inputs of a tick, and brings what was kept up to date. Its work follows what has changed.
func (p Plan) Resume(ctx context.Context, lane *counts.Snapshot, kept *Kept) Inputs {
	if !p.board.Exact {
		return Inputs{}
	}
	// After a failure the span is summed again, which reports any that lasts.
	if kept.excerpt != nil && p.follow(ctx, lane, kept) != nil {
		kept.excerpt = nil
	}
	kept.span = p.Span
	kept.entry = lane.End.Entry
	kept.at = p.clock.Now
	return Inputs{kept: kept}
}

var errCannotFollow = errors.New("the span has changed too much")

// follow looks up each item that the log has added to, or that lies where an edge of the span has passed.
// It takes their whole counts, so naming an item twice is harmless.
func (p Plan) follow(ctx context.Context, lane *counts.Snapshot, kept *Kept) error {
	if p.clock.Now-kept.at > maxUnfollowed {
		return errCannotFollow
	}
	changed := changedIDs{}
	measures := []series.Series{p.Series()}
	if p.board.Returns {
		measures = append(measures, p.Series().With(series.Returns))
	}
	for _, of := range measures {
		added, err := lane.AddedSince(ctx, of, kept.entry)
		if err == nil {
			err = changed.add(added)
		}
		for _, edge := range [][2]int64{{kept.span.From, p.Span.From}, {kept.span.To, p.Span.To}} {
			if err == nil && edge[0] != edge[1] {
				err = changed.addSpan(ctx, lane, of, window.Span{From: slices.Min(edge[:]), To: slices.Max(edge[:])})
			}
		}
		if err != nil {
			return err
		}
	}
	if len(changed) == 0 {
		return nil
	}
	tallies, err := p.Count(ctx, lane, slices.Sorted(maps.Keys(changed)), p.Span)
	if err == nil {
		kept.excerpt.Update(tallies[0].List)
	}
	return err
}

type changedIDs map[string]bool

func (c changedIDs) add(summaries []series.Summary) error {
	for _, s := range summaries {
		if !s.Exact() || len(c)+s.Len() > maxChanged {
			return errCannotFollow
		}
		for item := range s.(*sketch.Sketch).All() {
			c[item.ID] = true
		}
	}
	return nil
}

func (c changedIDs) addSpan(ctx context.Context, lane *counts.Snapshot, of series.Series, span window.Span) error {
	buckets, ok := window.Cover(span, lane.Extent(of.Board), MaxBuckets)
	if !ok {
		return errCannotFollow
	}
	return lane.Scan(ctx, of, buckets, span.To, func(_ []window.Bucket, summaries [][]series.Summary) error {
		return c.add(slices.Concat(summaries...))
	})
}

// table is the span's counts, or as much of them as a list of n candidates needs.
func (p Plan) table(ctx context.Context, lane *counts.Snapshot, cover []window.Bucket, n int, in *Inputs) (_ rank.Table, err error) {
	floor := uint64(math.MaxUint64)
	if p.Kind == query.Trending {
		floor = p.Trend.LeastCount()
	}
	// Breakouts in amounts are found by their events, so they may have any amount.
	anyItem := p.Kind == query.Trending && p.Trend.Method.Seasonal && p.board.Weights == settings.WeightsAmounts
	if in.kept != nil && in.kept.excerpt != nil && in.kept.excerpt.Has(n, floor) && !anyItem {
		return in.kept.excerpt, nil
	}
	if in.sum != nil {
		return in.sum, nil
	}
	if in.sum, err = p.gather(ctx, lane, p.Series(), cover); err != nil {
		return nil, err
	}
	if in.kept != nil {
		in.kept.excerpt = rank.ExcerptOf(in.sum, n, min(floor, trend.Defaults(p.board.Trending).LeastCount()))
	}
	return in.sum, nil
}
