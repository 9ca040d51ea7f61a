package archive

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/topk/topk/shared/internal/model/schema"
	"github.com/topk/topk/shared/internal/model/window"
	"github.com/topk/topk/shared/sketch"
)

// ranking keeps the top K of each list. Each count is added once, in any order.
type ranking struct {
	q     schema.Query
	also  map[string]bool
	lists map[listKey]*rankedList
}

type listKey struct {
	period int64
	group  string
}

type rankedList struct {
	total, returned uint64
	best            []Count
	// floor is an item that K others are known to beat.
	floor Count
	also  []Count
}

func newRanking(q schema.Query) *ranking {
	r := &ranking{q: q, also: map[string]bool{}, lists: map[listKey]*rankedList{}}
	for _, item := range q.Also {
		r.also[item] = true
	}
	return r
}

func compareCounts(a, b Count) int {
	if a.Count != b.Count {
		return cmp.Compare(b.Count, a.Count)
	}
	return strings.Compare(a.Item, b.Item)
}

// add takes a key in the format of Scanner.Top. It never fails.
func (r *ranking) add(key string, t tally) error {
	var which listKey
	if r.q.Every != "" {
		which.period, key = cutInteger(key)
	}
	if r.q.ByGroup {
		which.group, key = cutText(key)
	}
	list := r.lists[which]
	if list == nil {
		list = &rankedList{}
		r.lists[which] = list
	}
	list.total = sketch.Sum(list.total, t.weight)
	list.returned = sketch.Sum(list.returned, t.returned)
	count := Count{key, t.weight - min(t.returned, t.weight)}
	if r.q.Actors {
		count.Count = t.actors
	}
	// An empty item is an erased one.
	if count.Count == 0 || key == "" {
		return nil
	}
	if r.also[key] {
		list.also = append(list.also, count)
	}
	if compareCounts(count, list.floor) < 0 {
		list.best = append(list.best, count)
		if len(list.best) > 2*r.q.K {
			list.trim(r.q.K)
		}
	}
	return nil
}

func (l *rankedList) trim(k int) {
	slices.SortFunc(l.best, compareCounts)
	if len(l.best) > k {
		l.floor = l.best[k]
		l.best = l.best[:k]
	}
}

func (r *ranking) finish() []List {
	var lists []List
	for which, list := range r.lists {
		list.trim(r.q.K)
		items := slices.Concat(list.best, list.also)
		slices.SortFunc(items, compareCounts)
		lists = append(lists, List{Period: which.period, Group: which.group, Total: list.total, Returned: list.returned, Items: slices.Compact(items)})
	}
	slices.SortFunc(lists, func(a, b List) int { return cmp.Or(cmp.Compare(a.Period, b.Period), strings.Compare(a.Group, b.Group)) })
	return lists
}

// periodFinder remembers the last period, which the next row is likely to share.
type periodFinder struct {
	unit     window.Period
	zone     *time.Location
	from, to int64
}

func (p *periodFinder) start(ms int64) int64 {
	if ms < p.from || ms >= p.to {
		from, to := p.unit.Around(time.UnixMilli(ms).In(p.zone))
		p.from, p.to = from.UnixMilli(), to.UnixMilli()
	}
	return p.from
}
