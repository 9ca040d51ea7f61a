package sim

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/topk/topk/shared/client"
	"github.com/topk/topk/shared/internal/base/fault"
	"github.com/topk/topk/shared/internal/model/query"
	"github.com/topk/topk/shared/settings"
)

// visibleWithin is promise 4's time from a 202 to a list.
const visibleWithin = 20 * time.Second

type probe struct {
	query.Query
	text        string
	precomputed bool
	// wantStale says that a part has been down for long enough to show.
	wantStale bool
}

func (w *world) probe(kind query.Kind, board, format string, args ...any) probe {
	text := fmt.Sprintf("board="+board+"&"+format, args...)
	values, err := url.ParseQuery(text)
	w.must(err)
	q, err := query.Parse(kind, values, w.settings.Boards[board])
	w.must(err)
	return probe{Query: q, text: string(kind) + "?" + text, precomputed: q.IsPrecomputed(w.settings.Boards[board])}
}

func (w *world) precomputedQueries() []probe {
	var all []probe
	for _, board := range w.settings.Boards.Names() {
		for _, name := range w.settings.Boards[board].Windows {
			all = append(all, w.probe(query.Top, board, "window=%s&k=1000", name))
		}
	}
	return all
}

// dimensionQueries list each combination's values, and the items of some of them.
func (w *world) dimensionQueries() []probe {
	var all []probe
	for _, board := range w.settings.Boards.Names() {
		for _, combination := range w.settings.Boards[board].Dimensions {
			all = append(all,
				w.probe(query.Groups, board, "window=all&k=1000&dimension=%s", url.QueryEscape(combination)),
				w.probe(query.Top, board, "window=all&k=1000&%s", w.segmentOf(combination)))
		}
	}
	return all
}

// someQueries are one that was published and one that has to be computed.
func (w *world) someQueries() []probe {
	board := pick(w.scheduler, w.boards...)
	k := pick(w.scheduler, 3, 1000)
	published := w.probe(query.Top, board, "window=%s&k=%d", pick(w.scheduler, w.settings.Boards[board].Windows...), k)
	when := "window=" + pick(w.scheduler, "30s", "5m", "2h", "3d", "all")
	if len(w.events) > 0 && w.chance(0.3) {
		around, duration := max(pick(w.scheduler, w.events...).Time, w.now.Add(-100*time.Hour).UnixMilli()), pick[int64](w.scheduler, 15e3, 200e3, 9000e3)
		when = fmt.Sprintf("from=%d&to=%d", around-w.Int64N(duration), around+1+w.Int64N(duration))
	}
	segment := w.someSegment(board)
	switch w.IntN(6) {
	case 0:
		return []probe{published, w.probe(query.Groups, board, "%s&k=%d&dimension=%s", when, k, url.QueryEscape(w.someCombination(board)))}
	case 1:
		return []probe{published, w.probe(query.Count, board, "%s&%s&item_id=%s", when, segment, pick(w.scheduler, w.items[:20]...))}
	case 2:
		return []probe{published, w.probe(query.Trending, board, "window=%s&%s&floor=1&min_score=0", pick(w.scheduler, "1m", "1h"), segment)}
	default:
		return []probe{published, w.probe(query.Top, board, "%s&%s&k=%d", when, segment, k)}
	}
}

// response is any query's result, as bounds on named counts.
type response struct {
	client.Answer
	rows []client.TopItem
	// unlisted bounds all other counts, if the response says so.
	unlisted *uint64
}

func (p *process) answer(q query.Query) (response, error) {
	ctx, reader := p.world.ctx, p.Reader
	switch q.Kind {
	case query.Count:
		c, err := reader.Count(ctx, q)
		item := client.TopItem{ItemID: c.ItemID, MinCount: c.MinCount, ApproxCount: c.ApproxCount, Estimate: *cmp.Or(c.Estimate, new(uint64))}
		return response{Answer: c.Answer, rows: []client.TopItem{item}}, err
	case query.Groups:
		l, err := reader.List(ctx, q)
		list := l.Groups()
		r := response{Answer: list.Answer, unlisted: &list.UnlistedMax}
		for _, g := range list.Groups {
			key := ""
			for _, name := range q.Dimension.Names() {
				key += cmp.Or(g.Dimensions.Get(name), g.Group) + "|"
			}
			r.rows = append(r.rows, client.TopItem{ItemID: key, MinCount: g.Total, ApproxCount: g.Total})
		}
		return r, err
	case query.Trending:
		l, err := reader.List(ctx, q)
		if err != nil {
			return response{}, err
		}
		list := l.Trending()
		r := response{Answer: list.Answer}
		for _, item := range list.Items {
			r.rows = append(r.rows, client.TopItem{ItemID: item.ItemID, MinCount: item.MinCount, ApproxCount: item.ApproxCount, Estimate: item.Estimate})
		}
		return r, err
	default:
		l, err := reader.List(ctx, q)
		list := l.Top()
		return response{Answer: list.Answer, rows: list.Items, unlisted: &list.UnlistedMax}, err
	}
}

func (w *world) ask(queries []probe) {
	w.invoke(theReader, func(p *process) {
		for _, q := range queries {
			asked := w.now
			r, err := p.answer(q.Query)
			if err != nil {
				w.checkError(p, q, err)
				continue
			}
			w.log("answer", p.name, q.text, r.Generated.Format(time.TimeOnly), strconv.FormatUint(r.Total, 10))
			w.checkFreshness(p, q, r, asked)
			w.checkCounts(p, q, r, asked)
		}
	})
}

func (w *world) checkError(p *process, q probe, err error) {
	f, _ := errors.AsType[*fault.Error](err)
	switch _, hadOne := p.served[q.text]; {
	case f != nil && f.Code == "group_not_counted" && q.Board == dedupeBoard:
		w.seen["a group is past the cap"]++
	case q.precomputed && hadOne:
		w.fail(5, "%s had answered %s, and now says: %v", p.name, q.text, err)
	case f != nil && f.Code == "behind" && (!q.precomputed || w.calmSince.IsZero()):
		w.seen["a log is too long for a reader"]++
	case errors.Is(err, errDown) && w.down != theStore:
		w.fail(5, "the store is up, and %s says to %s: %v", p.name, q.text, err)
	default:
		w.succeeded(p, err)
	}
}

func (w *world) checkFreshness(p *process, q probe, r response, asked time.Time) {
	age := asked.Add(p.skew).Sub(r.Generated)
	// The store's copy may predate a switch of generations, if a fast clock saved it. The reader then computes a fresh list.
	computed := w.down == theCache && w.switched && age < time.Second
	switch {
	case !r.Stale && q.wantStale && !computed:
		w.fail(5, "the %s is down, and %s does not mark %s stale", w.down, p.name, q.text)
	case !r.Stale && age > w.timing.StaleAfter+time.Second:
		w.fail(5, "%s gives a list of %v ago for %s, and does not mark it stale", p.name, age, q.text)
	case r.Stale && w.skew < w.timing.Tick && w.calmFor(q, asked) > visibleWithin+w.timing.Tick &&
		!w.writesWorkSince.IsZero() && asked.Sub(w.writesWorkSince) > visibleWithin:
		w.fail(4, "all has been well for %v, and %s still marks %s stale", w.calmFor(q, asked), p.name, q.text)
	case r.Stale:
		w.seen["a stale answer"]++
	}
	p.served[q.text] = r.Generated
}

func (w *world) calmFor(q probe, until time.Time) time.Duration {
	if w.calmSince.IsZero() {
		return 0
	}
	if !q.precomputed && w.seen["a log is too long for a reader"] > 0 {
		// Its compaction may have to wait out the lease of an aggregator that crashed.
		until = until.Add(-time.Minute)
	}
	return until.Sub(w.calmSince)
}

// keys are the names under which an event counts in a response.
func (q probe) keys(a client.Answer) func(*event) []string {
	return func(e *event) []string {
		in := e.Board == q.Board && (q.Group == "" || e.Group == q.Group) &&
			(a.From == nil || a.From.UnixMilli() <= e.Time && e.Time < a.To.UnixMilli())
		for name, value := range q.Dimensions.All {
			in = in && slices.Contains(e.counted[name], value)
		}
		if q.Kind != query.Groups || !in {
			return e.itemIf(in)
		}
		keys := []string{""}
		for _, name := range q.Dimension.Names() {
			var longer []string
			for _, key := range keys {
				for _, value := range e.counted[name] {
					longer = append(longer, key+value+"|")
				}
			}
			keys = longer
		}
		return keys
	}
}

func (w *world) checkCounts(p *process, q probe, r response, asked time.Time) {
	// A response holds all that was consumed before it was generated, by a clock that may be ahead.
	consumedBy, acceptedBy := r.Generated.Add(-p.skew), time.Time{}
	if q.precomputed {
		consumedBy = r.Generated.Add(-w.skew)
	}
	if wait := visibleWithin + 2*w.skew; w.calmFor(q, asked) > wait {
		acceptedBy = asked.Add(-wait)
		w.seen["answers held to the 20 seconds"]++
	}
	want := w.count(consumedBy, acceptedBy, q.keys(r.Answer))
	about := fmt.Sprintf("%s of %s (%v to %v, generated %v)", q.text, p.name, r.From, r.To, r.Generated)
	// Which groups are past the cap is the consumers' choice.
	whole := q.Kind != query.Groups || q.Board != dedupeBoard
	w.seen["answers"]++
	if want.total.must == want.total.may {
		w.seen["answers with one right total"]++
	}
	if r.Total > want.total.may || whole && r.Total < want.total.must {
		w.fail(3, "%s has the total %d, and the truth is %+v", about, r.Total, want.total)
	}
	board := w.settings.Boards[q.Board]
	if (r.Returned != nil) != board.Returns || board.Returns && (*r.Returned > want.returned.may || *r.Returned < want.returned.must) {
		w.fail(3, "%s has %v returned, and the truth is %+v", about, *cmp.Or(r.Returned, new(uint64)), want.returned)
	}
	if r.ChangedAt != nil {
		w.fail(1, "%s says that the board changed at %v", about, r.ChangedAt)
	}
	if r.Total > 0 {
		w.noteCoverage(q, board)
	}
	counts := want.byKey
	if board.Count == settings.CountActors && q.Kind != query.Groups {
		counts = want.actors
		w.checkEstimates(about, r)
	} else if r.Confidence != 0 {
		w.fail(1, "%s has a confidence, and counts no actors", about)
	}
	if r.Confidence != 0 {
		counts = w.allowForChance(r, counts)
	}
	for _, item := range r.rows {
		w.checkItem(about, item, counts[item.ItemID], w.untrimmed || board.Exact)
		if board.Returns && item.MinCount != item.ApproxCount {
			w.seen["a net count is inexact"]++
		}
		delete(counts, item.ItemID)
	}
	for _, id := range slices.Sorted(maps.Keys(counts)) {
		if truth := counts[id]; whole && r.unlisted != nil && truth.must > *r.unlisted {
			w.fail(1, "%s leaves out %.8s at %+v, above its unlisted_max of %d", about, id, truth, *r.unlisted)
		}
	}
}

// noteCoverage counts the kinds of response that had something to check.
func (w *world) noteCoverage(q probe, board settings.Board) {
	for what, is := range map[string]bool{
		"answers of actors":             board.Count == settings.CountActors,
		"answers with returns":          board.Returns,
		"answers of a source's board":   board.Source != "",
		"answers of a dimension":        q.Dimensions != "",
		"answers of a combination":      strings.Contains(string(q.Dimensions), "&") || q.Dimensions != "" && q.Group != "",
		"answers that list a dimension": q.Dimension != "",
	} {
		if is {
			w.seen[what]++
		}
	}
}

func (w *world) checkItem(about string, item client.TopItem, truth bounds, exact bool) {
	switch {
	case item.MinCount > truth.may || item.ApproxCount < truth.must || item.MinCount > item.ApproxCount:
		w.fail(1, "%s puts %.8s at %d to %d, and the truth is %+v", about, item.ItemID, item.MinCount, item.ApproxCount, truth)
	case item.MinCount != item.ApproxCount && exact:
		w.fail(2, "%s puts %.8s at %d to %d, though nothing had to be trimmed", about, item.ItemID, item.MinCount, item.ApproxCount)
	case item.MinCount != item.ApproxCount:
		w.seen["a count is inexact"]++
	}
}
