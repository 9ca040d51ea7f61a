package local

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/topk/topk/shared/internal/backend/stream"
	"github.com/topk/topk/shared/internal/base/memory"
	"github.com/topk/topk/shared/internal/base/wait"
	"github.com/topk/topk/shared/internal/services/aggregator"
)

const (
	// batchBytes is about 70,000 short events, which take a fraction of a tick to count.
	batchBytes = 1 << 20
	sweepEvery = 10 * time.Minute
)

func fullBatch() int { return memory.Shrink(batchBytes, batchBytes/4) }

// Drain counts everything that is on the stream.
func (p *Pipeline) Drain(ctx context.Context) error {
	_, err := p.drain(ctx, func() bool { return true })
	return err
}

// drain gives each shard at least one batch, and more while keepGoing allows. It reports whether it got to the end.
func (p *Pipeline) drain(ctx context.Context, keepGoing func() bool) (bool, error) {
	p.draining.Lock()
	defer p.draining.Unlock()
	began := p.now()
	names := p.stream.Shards()
	errs := make([]error, len(names))
	left := make([]bool, len(names))
	var all sync.WaitGroup
	for i, shard := range names {
		all.Go(func() {
			end := p.stream.End(shard)
			left[i] = true
			for left[i] && errs[i] == nil {
				left[i], errs[i] = p.consume(ctx, shard, end)
				if !keepGoing() {
					return
				}
			}
		})
	}
	all.Wait()
	err := errors.Join(errs...)
	whole := err == nil && !slices.Contains(left, true)
	if whole {
		p.drained = began
	}
	return whole, err
}

// consume counts one batch, and reports whether the shard has more before end.
func (p *Pipeline) consume(ctx context.Context, shard, end string) (bool, error) {
	batch, err := p.stream.Read(consumerReader, shard, fullBatch())
	if err != nil || len(batch) == 0 {
		return false, err
	}
	if err := p.Service().Consumer.Consume(ctx, shard, batch); err != nil {
		return false, err
	}
	bytes := 0
	for _, record := range batch {
		bytes += len(record.Data)
	}
	p.backlog.add(-bytes)
	p.consumed.Add(int64(bytes))
	last := batch[len(batch)-1].Sequence
	return stream.CompareSequences(last, end) < 0, p.stream.Ack(consumerReader, shard, last)
}

// Step counts everything on the stream, publishes, and compacts the lanes that are due.
func (p *Pipeline) Step(ctx context.Context) error {
	p.working.RLock()
	defer p.working.RUnlock()
	return errors.Join(p.Drain(ctx), p.tick(ctx), p.tickExact(ctx), p.Service().Aggregator.Compact(ctx))
}

func (p *Pipeline) tick(ctx context.Context) error {
	p.Service().Reporter.Flush(ctx)
	return p.Service().Aggregator.TickBoards(ctx, aggregator.AllButExact)
}

func (p *Pipeline) tickExact(ctx context.Context) error {
	return p.Service().ExactAggregator.TickBoards(ctx, aggregator.OnlyExact)
}

// Run keeps the pipeline going until the context ends. A failure is logged and tried again.
// Then it counts and archives what is left, as far as a few seconds allow.
func (p *Pipeline) Run(ctx context.Context) error {
	var workers sync.WaitGroup
	var archiveErr error
	workers.Go(func() { archiveErr = p.archive.Run(ctx) })
	workers.Go(func() { p.auditNightly(ctx) })
	workers.Go(func() { p.repeat(ctx, "count and publish", p.poll) })
	workers.Go(func() { p.repeat(ctx, "publish the exact boards", p.exactRound) })
	workers.Go(func() {
		swept := time.Now()
		p.repeat(ctx, "compact", func(ctx context.Context) (time.Duration, error) {
			if time.Since(swept) < sweepEvery {
				return minRound, p.Service().Aggregator.Compact(ctx)
			}
			swept = time.Now()
			return minRound, p.Sweep(ctx)
		})
	})
	workers.Wait()
	return errors.Join(archiveErr, p.finish(context.WithoutCancel(ctx)))
}

// repeat logs a failure when it starts or changes, not on every try.
func (p *Pipeline) repeat(ctx context.Context, job string, do func(context.Context) (pause time.Duration, err error)) {
	last := ""
	for {
		pause, err := p.betweenReloads(ctx, do)
		if ctx.Err() != nil {
			return
		}
		switch {
		case err != nil && err.Error() != last:
			last = err.Error()
			p.logger.Error("could not "+job+"; trying again", "error", err)
		case err == nil && last != "":
			last = ""
			p.logger.Info("able to " + job + " again")
		}
		if err != nil {
			pause = p.Service().Timing.Tick
		}
		if wait.For(ctx, pause) != nil {
			return
		}
	}
}

func (p *Pipeline) finish(ctx context.Context) error {
	const timeout = 5 * time.Second
	began := time.Now()
	_, err := p.drain(ctx, func() bool { return time.Since(began) < timeout })
	if err = errors.Join(err, p.archive.Flush(ctx)); err != nil {
		return fmt.Errorf("finish counting (nothing is lost; the next start goes on from here): %w", err)
	}
	return nil
}
