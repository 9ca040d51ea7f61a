package local

import (
	"context"
	"errors"
	"time"
)

const (
	// minRound is the pace of a quiet pipeline. A busy one slows towards a round a tick, as larger
	// batches are both cheaper and more accurate.
	minRound  = 250 * time.Millisecond
	pollEvery = 50 * time.Millisecond
	// A round that logs over backfillItems is compacted before its tick, which would merge them again for each window.
	backfillItems = 150_000
)

// pacing is what one round leaves to the next.
type pacing struct {
	due time.Time
	// counting is the time spent on that since the last round.
	counting time.Duration
	// arrived is the bytes since the last round, as of the last poll.
	arrived int
}

// poll runs a round when one is due, when senders are held back, or when a burst has ended.
// In between it counts the batches that are full.
func (p *Pipeline) poll(ctx context.Context) (pause time.Duration, err error) {
	began := time.Now()
	arrived := p.backlog.bytes() + int(p.consumed.Load())
	burstEnded := arrived == p.pacing.arrived && arrived >= fullBatch()
	p.pacing.arrived = arrived
	switch {
	case !began.Before(p.pacing.due) || p.backlog.full() != nil || burstEnded:
		err = p.round(ctx)
	case p.backlog.bytes() >= shards*fullBatch():
		_, err = p.drain(ctx, func() bool { return false })
		p.pacing.counting += time.Since(began)
		return pollEvery - time.Since(began), err
	}
	return min(time.Until(p.pacing.due), pollEvery), err
}

// round counts for a tick at most, so that lists keep moving under a backlog. It then publishes.
func (p *Pipeline) round(ctx context.Context) error {
	began := time.Now()
	whole, err := p.drain(ctx, func() bool { return time.Since(began) < p.Service().Timing.Tick && ctx.Err() == nil })
	if p.Service().Consumer.TakeLogged() > backfillItems {
		err = errors.Join(err, p.Service().Aggregator.CompactAll(ctx))
	}
	p.backlog.measured(int(p.consumed.Swap(0)), p.pacing.counting+time.Since(began))
	err = errors.Join(err, p.tick(ctx))
	next := pacing{due: began}
	if whole {
		next.due = began.Add(p.interval(p.pacing.counting + time.Since(began)))
	}
	p.pacing = next
	return err
}

// exactRound always pauses, so that a board which is slow to publish leaves time for the others.
func (p *Pipeline) exactRound(ctx context.Context) (pause time.Duration, err error) {
	began := time.Now()
	err = p.tickExact(ctx)
	work := time.Since(began)
	return max(p.interval(work)-work, minRound), err
}

// interval is the time from the start of a round to the start of the next.
func (p *Pipeline) interval(work time.Duration) time.Duration {
	return min(max(minRound, 4*work), p.Service().Timing.Tick)
}
