package main

import (
	"context"
	"errors"
	"time"

	"github.com/topk/topk/shared/internal/model/window"
)

// weekSlowdown is how many minutes pass for each that has traffic.
const weekSlowdown = 10

// runSparsely has full-size batches for one minute in every weekSlowdown, and ticks once in each such minute.
// Leaders are replaced in the idle minutes too.
func (s *simulation) runSparsely(ctx context.Context, duration time.Duration) error {
	s.paused = true
	for range duration / (weekSlowdown * time.Minute) {
		err := s.run(ctx, time.Minute)
		for shard := range s.waiting {
			err = errors.Join(err, s.deliver(ctx, shard))
		}
		if err := errors.Join(err, s.tick(ctx)); err != nil {
			return err
		}
		for range weekSlowdown - 1 {
			s.traffic.churn(s.churn)
			s.now = s.now.Add(time.Minute)
		}
	}
	return nil
}

// overAWeek scores each simulation after a day and after a week, with a window that reaches back to its first event.
func overAWeek(ctx context.Context, cases []*simulation, score func(i int, window string) error) error {
	for _, stage := range []struct {
		window string
		more   time.Duration
	}{{"24h", window.Day}, {"7d", 6 * window.Day}} {
		err := spread(ctx, len(cases), func(ctx context.Context, i int) error { return cases[i].runSparsely(ctx, stage.more) })
		for i := 0; i < len(cases) && err == nil; i++ {
			err = score(i, stage.window)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
