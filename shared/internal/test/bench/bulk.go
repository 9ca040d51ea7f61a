package main

import (
	"context"
	"fmt"
	"time"

	"github.com/topk/topk/shared/internal/model/window"
)

const year = 365 * window.Day

// bulkLoad's requests stay within the limit of 4 MB with a timestamp, a group or an event id.
var bulkLoad = eventLoad{events: serveEvents, perRequest: 50_000, exponent: 0.8}

func (w eventLoad) over(span time.Duration, shuffled bool) eventLoad {
	w.span = span
	w.shuffled = shuffled
	return w
}

func within(r, base run, times float64) string {
	ratio := float64(r.cpuPerEvent()) / float64(base.cpuPerEvent())
	return fmt.Sprintf("%.2fx; %s", ratio, checkTarget(fmt.Sprintf("%gx", times), ratio <= times))
}

func (b *bench) bulk(ctx context.Context, t *table) error {
	peer, settings, err := b.timeClickHouse(ctx, bulkLoad.bodies(), 100_000)
	if err != nil {
		return err
	}
	t.row("load\t" + runColumns + "\ttarget")
	t.row("ClickHouse, %s\t%v\t", settings, peer)
	for _, c := range []struct {
		name string
		eventLoad
		target float64
	}{
		{"timed at arrival", bulkLoad, 1},
		{"an hour, in order", bulkLoad.over(time.Hour, false), 1.5},
		{"an hour, shuffled", bulkLoad.over(time.Hour, true), 1.5},
		{"a year, in order", bulkLoad.over(year, false), 2},
		{"a year, shuffled", bulkLoad.over(year, true), 2},
	} {
		if !chosen(c.name) {
			continue
		}
		r, err := b.timeServer(ctx, c.eventLoad)
		if err != nil {
			return fmt.Errorf("%s: %w", c.name, err)
		}
		t.row("%s\t%v\t%s", c.name, r, within(r, peer, c.target))
	}
	return nil
}

// features compares loads that differ in one thing.
func (b *bench) features(ctx context.Context, t *table) error {
	plain := bulkLoad
	plain.events = 3_000_000
	with := func(w eventLoad, groups int, eventIDs bool, board string) eventLoad {
		w.groups = groups
		w.eventIDs = eventIDs
		w.board = board
		return w
	}
	const manyGroups = "max_groups: 1000000"
	t.row("load\t" + runColumns + "\ttarget")
	for _, c := range []struct {
		name, baseName string
		load, base     eventLoad
		target         float64
	}{
		{"200 groups over a year", "no groups", with(plain.over(year, false), 200, false, ""), plain.over(year, false), 3},
		{"dedupe", "the same events without", with(plain, 0, true, "dedupe: true"), with(plain, 0, true, ""), 3},
		{"1,000,000 groups", "100,000 groups", with(plain, 1_000_000, false, manyGroups), with(plain, 100_000, false, manyGroups), 2},
	} {
		if !chosen(c.name) {
			continue
		}
		base, err := b.timeServer(ctx, c.base)
		if err != nil {
			return fmt.Errorf("%s: %w", c.baseName, err)
		}
		r, err := b.timeServer(ctx, c.load)
		if err != nil {
			return fmt.Errorf("%s: %w", c.name, err)
		}
		t.row("%s\t%v\t%s", c.name, r, within(r, base, c.target))
		t.row("  %s\t%v\t", c.baseName, base)
	}
	return nil
}
