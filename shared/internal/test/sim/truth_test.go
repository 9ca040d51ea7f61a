package sim

import (
	"cmp"
	"slices"
	"time"

	"github.com/topk/topk/shared/internal/model/row"
)

// truth is what was sent, and how far each event is known to have got. It never looks at what the services store.
type truth struct {
	events []*event
	rows   []*sentRow
	rowIDs map[row.ID]*sentRow
	// matched has the request id and index of each event that has a row.
	matched map[row.ID]bool
}

// event counts once at most, however often it is sent.
type event struct {
	Board  string `json:"board"`
	Item   string `json:"item_id"`
	Group  string `json:"group,omitempty"`
	ID     string `json:"event_id,omitempty"`
	Weight uint64 `json:"weight"`
	// Time is in epoch milliseconds. If none is sent, it becomes the time received.
	Time int64 `json:"timestamp,omitempty"`

	copies []*sentRow
	// From being delivered, an event may count. From the time it was consumed, it must.
	delivered          bool
	accepted, consumed time.Time
}

// sentRow is one copy of an event on the stream, with all the repeats that have its id.
type sentRow struct {
	row.Row
	event               *event
	delivered, consumed bool
}

func (w *world) written(r row.Row, of *request) *sentRow {
	if known := w.rowIDs[r.ID]; known != nil {
		w.seen["a row is on the stream twice"]++
		return known
	}
	e := w.eventOf(r, of)
	if e.Time == 0 {
		e.Time = r.Received
	}
	sent := &sentRow{Row: r, event: e}
	w.rowIDs[r.ID], w.rows, e.copies = sent, append(w.rows, sent), append(e.copies, sent)
	return sent
}

// eventOf finds the first of a request's events that a row can stand for, and that no other row of that attempt does.
func (w *world) eventOf(r row.Row, of *request) *event {
	for i, e := range of.events {
		place := row.ID{Request: r.Request, Position: uint32(i)}
		same := e.Board == r.Board && e.Item == r.Item && e.Group == r.Group && e.ID == r.EventID && e.Weight == r.Weight
		if same && cmp.Or(e.Time, r.Received) == r.Time && !w.matched[place] {
			w.matched[place] = true
			return e
		}
	}
	w.fail(3, "the stream has the row %+v, which no event of its request is left to stand for", r)
	return of.events[0]
}

func (w *world) accepted(r *request, n int) {
	if n != len(r.events) || slices.ContainsFunc(r.events, func(e *event) bool { return len(e.copies) == 0 }) {
		w.fail(3, "a request of %d events got a 202 for %d, and not all are on the stream", len(r.events), n)
	}
	for _, e := range r.events {
		if e.accepted.IsZero() {
			e.accepted = w.now
		}
	}
	if r.key != "" {
		w.answered = append(w.answered, r)
	}
}

func (w *world) delivered(rows []*sentRow) {
	for _, r := range rows {
		r.delivered, r.event.delivered = true, true
	}
}

// consumed waits for every delivered copy of an event, since any of them may own its event id.
func (w *world) consumed(rows []*sentRow) {
	for _, r := range rows {
		r.consumed = true
		pending := slices.ContainsFunc(r.event.copies, func(c *sentRow) bool { return c.delivered && !c.consumed })
		if !pending && r.event.consumed.IsZero() {
			r.event.consumed = w.now
		}
	}
}

// bounds are the least and the most that a count may be. They are equal unless events are on their way.
type bounds struct{ must, may uint64 }

// trueCounts is a plain map of one span.
type trueCounts struct {
	total bounds
	byKey map[string]bounds
}

// count adds up the events that have a key. Those consumed before consumedBy, or accepted before acceptedBy, must count.
func (w *world) count(consumedBy, acceptedBy time.Time, key func(*event) (string, bool)) trueCounts {
	c := trueCounts{byKey: map[string]bounds{}}
	before := func(t, limit time.Time) bool { return !t.IsZero() && t.Before(limit) }
	for _, e := range w.events {
		k, ok := key(e)
		if !ok {
			continue
		}
		b := c.byKey[k]
		if before(e.consumed, consumedBy) || before(e.accepted, acceptedBy) {
			b.must, c.total.must = b.must+e.Weight, c.total.must+e.Weight
		}
		if e.delivered {
			b.may, c.total.may = b.may+e.Weight, c.total.may+e.Weight
		}
		c.byKey[k] = b
	}
	return c
}
