package consumer

import (
	"context"
	"slices"

	"github.com/topk/topk/shared/internal/model/dimension"
	"github.com/topk/topk/shared/internal/model/distinct"
	"github.com/topk/topk/shared/internal/model/row"
	"github.com/topk/topk/shared/internal/model/series"
	"github.com/topk/topk/shared/internal/model/window"
	"github.com/topk/topk/shared/internal/storage/counts"
	"github.com/topk/topk/shared/sketch"
)

// draft keeps the counts of an entry across attempts, since a lost race rarely changes which records are new.
type draft struct {
	shares []share
	parts  []counts.Part
}

func (d *draft) partsOf(ctx context.Context, w *writer, shares []share) ([]counts.Part, error) {
	if slices.EqualFunc(d.shares, shares, func(a, b share) bool { return a.record == b.record }) {
		return d.parts, nil
	}
	t := tally{writer: w, retention: w.generation.Retention(), now: w.consumer.Now().Unix(), series: map[series.Series]*seriesTally{}}
	for _, s := range shares {
		t.expect += len(s.whole)
	}
	for _, s := range shares {
		for _, r := range s.whole {
			t.add(r, dimension.Segment{})
		}
		for _, k := range s.keyed {
			t.add(k.Row, k.Segment)
		}
	}
	parts, err := w.trim(ctx, t.parts())
	if err == nil {
		d.shares, d.parts = shares, parts
	}
	return parts, err
}

// tally sorts rows by series and bucket. Each part is then counted on its own, in a table of the right size.
type tally struct {
	*writer
	retention window.Retention
	now       int64
	// expect is how many rows count in a board.
	expect int
	series map[series.Series]*seriesTally
	order  []*partRows
	// Neighbouring rows mostly go to the same series.
	last *seriesTally
}

type seriesTally struct {
	series.Series
	// latest is the part of the series' last row. Parts is nil until there is a second.
	latest *partRows
	parts  map[window.Bucket]*partRows
	second int64
}

type partRows struct {
	series *series.Series
	bucket window.Bucket
	// A distinct series has rows, and any other has weights. Those are copied while their row is in the processor's cache.
	rows    []*row.Row
	weights []weighted
}

type weighted struct {
	item   string
	weight uint64
}

func (t *tally) add(r *row.Row, segment dimension.Segment) {
	measure, weight := series.MeasureOf(r)
	if s := t.last; s == nil || s.Board != r.Board || s.Measure != measure || s.Key != segment.Key || s.Combination != segment.Combination {
		t.last = t.seriesOf(series.Of(r.Board, measure, segment))
	}
	s := t.last
	if second := r.Time / 1000; s.latest == nil || second != s.second {
		s.latest = t.partOf(s, t.retention.Home(second, t.now))
		s.second = second
	}
	if p := s.latest; measure == series.Actors {
		p.rows = append(p.rows, r)
	} else {
		p.weights = append(p.weights, weighted{r.Item, weight})
	}
}

func (t *tally) seriesOf(of series.Series) *seriesTally {
	s := t.series[of]
	if s == nil {
		s = &seriesTally{Series: of}
		t.series[of] = s
	}
	return s
}

func (t *tally) partOf(s *seriesTally, b window.Bucket) *partRows {
	if s.latest != nil && s.latest.bucket == b {
		return s.latest
	}
	if p := s.parts[b]; p != nil {
		return p
	}
	p := &partRows{series: &s.Series, bucket: b}
	if len(t.order) == 0 && !s.Distinct() {
		// Live traffic puts most of a batch in its first part.
		p.weights = make([]weighted, 0, t.expect)
	}
	t.order = append(t.order, p)
	if s.latest != nil {
		if s.parts == nil {
			s.parts = map[window.Bucket]*partRows{s.latest.bucket: s.latest}
		}
		s.parts[b] = p
	}
	return p
}

// parts counts the rows exactly.
func (t *tally) parts() []counts.Part {
	parts := make([]counts.Part, 0, len(t.order))
	for _, p := range t.order {
		parts = append(parts, t.count(*p.series, p))
		if p.series.Measure == series.Weights && t.consumer.amounts[p.series.Board] {
			parts = append(parts, t.count(p.series.With(series.Events), p))
		}
	}
	return parts
}

func (t *tally) count(of series.Series, p *partRows) counts.Part {
	if of.Distinct() {
		var actors distinct.Builder
		for _, r := range p.rows {
			actors.Add(r.Item, r.Actor, r.Weight)
		}
		return counts.Part{Series: of, Bucket: p.bucket, Summary: actors.Summary()}
	}
	s, _ := sketch.New(of.Shape(t.generation.Shape)) // A stored generation's shape is valid.
	s.Grow(len(p.weights))
	for _, w := range p.weights {
		if of.Measure == series.Events {
			w.weight = 1
		}
		s.Add(w.item, w.weight)
	}
	return counts.Part{Series: of, Bucket: p.bucket, Summary: s}
}
