package engine

import (
	"runtime"

	"golang.org/x/sync/errgroup"

	"github.com/topk/topk/shared/internal/base/memory"
	"github.com/topk/topk/shared/internal/storage/counts"
)

// Cores is how many lanes to compute at once. GOMAXPROCS may exceed the CPUs, to keep requests responsive.
func Cores() int { return memory.Workers(min(runtime.GOMAXPROCS(0), runtime.NumCPU())) }

// EachLane works on a lane for each core at once, and on two at least, to overlap the store's round trips.
// It skips the nil lanes of other slices.
func EachLane(lanes []*counts.Snapshot, do func(int, *counts.Snapshot) error) error {
	var work errgroup.Group
	work.SetLimit(max(Cores(), 2))
	for i, lane := range lanes {
		if lane != nil {
			work.Go(func() error { return do(i, lane) })
		}
	}
	return work.Wait()
}
