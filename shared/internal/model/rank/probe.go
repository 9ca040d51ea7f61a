package rank

import (
	"github.com/topk/topk/shared/internal/model/distinct"
	"github.com/topk/topk/shared/internal/model/series"
	"github.com/topk/topk/shared/sketch"
)

// Probe finds a few items' bounds in a span, a batch of parts at a time. For sketches that is far cheaper than a Table.
type Probe struct {
	ids []string
	// sums has the totals of sketches, and gross and returned the items' bounds in them.
	sums            List
	gross, returned []sketch.Item
	// actors holds the parts of a distinct kind, since those do not add up item by item.
	actors Parts
}

// NewProbe has seen no parts yet.
func NewProbe(kind series.Kind, ids []string) *Probe {
	return &Probe{ids: ids, gross: sketch.Lookup(ids), returned: sketch.Lookup(ids), actors: Parts{Kind: kind}}
}

// Add takes in more of the span.
func (p *Probe) Add(batch ...Parts) error {
	if p.actors.Kind.Distinct() {
		err := p.actors.Shrink(false)
		p.actors.Add(batch...)
		return err
	}
	var all Parts
	all.Add(batch...)
	p.addSketches(sketches(all.Counted), p.gross, &p.sums.Total)
	p.addSketches(sketches(all.Returned), p.returned, &p.sums.Returned)
	return nil
}

func (p *Probe) addSketches(parts []*sketch.Sketch, items []sketch.Item, total *uint64) {
	if len(parts) == 0 {
		return
	}
	for _, s := range parts {
		*total = sketch.Sum(*total, s.Total())
	}
	for i, item := range sketch.Lookup(p.ids, parts...) {
		items[i].Min = sketch.Sum(items[i].Min, item.Min)
		items[i].Max = sketch.Sum(items[i].Max, item.Max)
	}
}

// Result has the items in the order of their ids, and no residual. Traffic is as in Table.
func (p *Probe) Result() (list List, traffic uint64) {
	if p.actors.Kind.Distinct() {
		table := p.actors.actors()
		list = table.Outline()
		list.Residual = 0
		list.Items = table.Lookup(p.ids)
		return list, table.Traffic()
	}
	list = p.sums
	list.Items = make([]Candidate, len(p.ids))
	for i := range list.Items {
		list.Items[i].Item = less(p.gross[i], p.returned[i])
	}
	return list, list.Total
}

// Only keeps what the parts say of some items, and their totals. That spares a probe for them most of its work.
// The ids must be sorted, with no repeats.
func (p Parts) Only(ids []string) Parts {
	if !p.Kind.Distinct() {
		return p
	}
	only := Parts{Kind: p.Kind}
	for _, s := range series.As[*distinct.Summary](p.Counted) {
		only.Counted = append(only.Counted, s.Only(ids))
	}
	return only
}
