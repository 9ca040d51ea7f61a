package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"runtime"
	"slices"
	"time"

	"github.com/topk/topk/shared/internal/base/memory"
	"github.com/topk/topk/shared/internal/test/soak"
)

// soak runs under the least memory, so that the caches fill within the month.
func (b *bench) soak(ctx context.Context, t *table) (err error) {
	const daysEach, samples = 5, 6
	memory.SetLimit(memory.MinLimit)
	defer memory.SetLimit(memory.DefaultLimit)
	dir, err := os.MkdirTemp(b.scratch, "soak")
	if err != nil {
		return err
	}
	s, err := soak.Open(ctx, dir, soak.Load{Every: time.Hour, Events: 4000})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.Close()) }()
	var censuses []soak.Census
	days, heaps, goroutines := "day", "live heap, MB", "goroutines"
	for sample := range samples {
		if err := s.Run(ctx, daysEach); err != nil {
			return err
		}
		census, err := s.Census()
		if err != nil {
			return err
		}
		censuses = append(censuses, census)
		days += fmt.Sprintf("\t%d", (sample+1)*daysEach)
		heaps += fmt.Sprintf("\t%.1f", float64(liveHeap())/(1<<20))
		goroutines += fmt.Sprintf("\t%d", runtime.NumGoroutine())
	}
	t.row("%s", days)
	t.row("%s", heaps)
	t.row("%s", goroutines)
	for _, kind := range slices.Sorted(maps.Keys(censuses[samples-1])) {
		cells := kind
		for _, census := range censuses {
			cells += fmt.Sprintf("\t%d, %.1f MB", census[kind].Count, float64(census[kind].Bytes)/(1<<20))
		}
		t.row("%s", cells)
	}
	return nil
}

// liveHeap collects twice, which also empties the pools.
func liveHeap() uint64 {
	runtime.GC()
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return stats.HeapAlloc
}
