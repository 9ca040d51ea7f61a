package main

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/topk/topk/shared/client"
	"github.com/topk/topk/shared/settings"
)

const (
	churnExponent, churnChance = 0.8, 0.02
	maxEntryKB                 = 20
)

// halfPast makes a window of an hour take both minutes and an hour's bucket, as most do.
var halfPast = time.Date(2026, time.January, 15, 11, 30, 0, 0, time.UTC)

// score compares a list with the truth. Errors are relative to the true count.
type score struct{ recall, exact, over, worstOver, under float64 }

const scoreColumns = "recall\texact\tmean overcount\tworst\tmean undercount"

func (s score) String() string {
	return fmt.Sprintf("%.3f\t%.1f%%\t%.2f%%\t%.2f%%\t%.2f%%", s.recall, 100*s.exact, 100*s.over, 100*s.worstOver, 100*s.under)
}

func (b *bench) accuracy(ctx context.Context, t *table) error {
	const churnTarget = "recall 0.98, overcount under 1%"
	churnMet := func(s score) bool { return s.recall >= 0.98 && s.over < 0.01 }
	oneRow := newSimulation(halfPast, churnExponent, churnChance)
	oneRow.settings.Sketch = settings.Sketch{Width: 65536, Depth: 1}
	oneRow.restart()
	churning := newSimulation(halfPast, churnExponent, churnChance, newPeers()...)
	lines, err := os.Create(filepath.Join(b.scratch, "hour.json"))
	if err != nil {
		return err
	}
	defer os.Remove(lines.Name())
	churning.copy = bufio.NewWriter(lines)
	cases := []struct {
		name, target string
		met          func(score) bool
		*simulation
	}{
		{"Zipf 1.0", "recall 1.000, 99% exact", func(s score) bool { return s.recall == 1 && s.exact >= 0.99 }, newSimulation(halfPast, 1, 0, newPeers()...)},
		{"Zipf 0.8, churn", churnTarget, churnMet, churning},
		{"The same, tail 1 x 65,536", churnTarget, churnMet, oneRow},
	}
	if err := spread(ctx, len(cases), func(ctx context.Context, i int) error { return cases[i].run(ctx, time.Hour) }); err != nil {
		return err
	}
	if err := errors.Join(churning.copy.Flush(), lines.Close()); err != nil {
		return err
	}
	approximate, err := b.clickHouse(ctx, "top", lines.Name(), 100_000, "{}")
	if err != nil {
		return err
	}
	t.row("traffic\tmethod\t" + scoreColumns + "\ttarget")
	for _, c := range cases {
		truth := c.traffic.truth()
		ours, _, err := c.evaluate(ctx, truth, "1h")
		if err != nil {
			return err
		}
		t.row("%s\ttopk\t%v\t%s", c.name, ours, checkTarget(c.target, c.met(ours)))
		for _, p := range c.peers {
			t.row("\t%s\t%v\t", p.name(), truth.score(p.top()))
		}
		if c.simulation == churning {
			t.row("\tClickHouse approx_top_k\t%v\t", truth.score(approximate.leaders()))
		}
	}
	var names []string
	var simulations []*simulation
	for _, c := range cases {
		names = append(names, c.name)
		simulations = append(simulations, c.simulation)
	}
	entrySizes(t, names, simulations, maxEntryKB)
	return nil
}

func (*bench) week(ctx context.Context, t *table) error {
	names := []string{"Zipf 0.8", "Zipf 0.8, churn"}
	cases := []*simulation{newSimulation(halfPast, churnExponent, 0), newSimulation(halfPast, churnExponent, churnChance)}
	t.row("traffic\twindow\tcount\t" + scoreColumns + "\ttarget")
	return overAWeek(ctx, cases, func(i int, window string) error {
		upper, lower, err := cases[i].evaluate(ctx, cases[i].traffic.truth(), window)
		t.row("%s\t%s\tapprox_count\t%v\t%s", names[i], window, upper, checkTarget("recall 0.99, error under 2%", upper.recall >= 0.99 && upper.over < 0.02))
		t.row("\t\tmin_count\t%v\t", lower)
		return err
	})
}

func entrySizes(t *table, names []string, cases []*simulation, targetKB float64) {
	t.row("\n  traffic\tlog entry, mean KB\tlargest\ttarget")
	for i, c := range cases {
		sizes, sum := c.store.entryBytes, 0
		for _, size := range sizes {
			sum += size
		}
		largest := float64(slices.Max(sizes)) / 1024
		t.row("%s\t%.1f\t%.1f\t%s", names[i], float64(sum/len(sizes))/1024, largest, checkTarget(fmt.Sprintf("at most %g KB", targetKB), largest <= targetKB))
	}
}

// evaluate scores each of the bounds. It fails unless the total is exact and every listed item's bounds hold.
func (s *simulation) evaluate(ctx context.Context, t truth, window string) (upper, lower score, err error) {
	list, err := s.top(ctx, window)
	if err != nil {
		return upper, lower, err
	}
	if list.Total != s.events {
		return upper, lower, fmt.Errorf("%d events were sent and %d counted", s.events, list.Total)
	}
	// The reader chooses its 1,000 by lower bound, so these are the ones that would stay beside seven more lanes.
	slices.SortStableFunc(list.Items, func(a, b client.TopItem) int { return cmp.Compare(b.MinCount, a.MinCount) })
	var most, least []counted
	for place, item := range list.Items {
		if count := t.counts[item.ItemID]; count < item.MinCount || count > item.ApproxCount {
			return upper, lower, fmt.Errorf("%+v has a true count of %d", item, count)
		}
		if place < leaders {
			most = append(most, counted{item.ItemID, item.ApproxCount})
			least = append(least, counted{item.ItemID, item.MinCount})
		}
	}
	return t.score(most), t.score(least), nil
}

type truth struct {
	counts map[string]uint64
	// least is the count of the last leader.
	least uint64
}

func (l *laneTraffic) truth() truth {
	all := slices.Concat(l.current, l.retired)
	slices.SortFunc(all, func(a, b counted) int { return cmp.Compare(b.count, a.count) })
	t := truth{counts: map[string]uint64{}, least: all[leaders-1].count}
	for _, item := range all {
		t.counts[item.id] = item.count
	}
	return t
}

// score measures the counts' errors on the listed items that are true leaders. The others count against recall.
func (t truth) score(list []counted) (s score) {
	found := 0.0
	for _, item := range list {
		count := t.counts[item.id]
		if count < t.least {
			continue
		}
		found++
		if item.count == count {
			s.exact++
		}
		excess := float64(item.count)/float64(count) - 1
		s.over += max(excess, 0)
		s.worstOver = max(s.worstOver, excess)
		s.under += max(-excess, 0)
	}
	s.recall = found / leaders
	s.exact /= leaders
	s.over /= found
	s.under /= found
	return s
}
