package main

import (
	"context"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/topk/topk/shared/internal/model/window"
)

// trickled is what a server did with a little traffic on top of much.
type trickled struct {
	cpuPerRound   time.Duration
	median, worst time.Duration
	peakMB        int
}

func (r trickled) String() string {
	return fmt.Sprintf("%.0f ms\t%.2f s\t%.2f s\t%d", milliseconds(r.cpuPerRound), r.median.Seconds(), r.worst.Seconds(), r.peakMB)
}

const trickleColumns = "CPU a second\tvisible, median\tworst\tpeak MB"

// trickle posts a body every second, and times a probe of the server's board beside each.
// Its 70 s include a compaction, and a move of every window's edge but the week's.
func (s *server) trickle(ctx context.Context, body func(round int) []byte) (r trickled, err error) {
	const rounds = 70
	before, err := s.usage()
	if err != nil {
		return r, err
	}
	waits := make([]time.Duration, rounds)
	began := time.Now()
	err = spread(ctx, rounds, func(ctx context.Context, round int) (err error) {
		time.Sleep(time.Until(began.Add(time.Duration(round) * time.Second)))
		if err = s.post(ctx, body(round)); err == nil {
			waits[round], err = probe(ctx, s, uint64(round+1)*billion)
		}
		return err
	})
	if err != nil {
		return r, err
	}
	after, err := s.usage()
	return trickled{(after.cpu - before.cpu) / rounds, quantile(waits, 0.5), quantile(waits, 1), after.peakMB}, err
}

func (b *bench) exactBoard(ctx context.Context, t *table) error {
	t.row("ids\t" + trickleColumns + "\trestart to /healthz\tthen another board\ttarget")
	var base trickled
	for _, ids := range []int{200_000, 5_000_000} {
		if !chosen(fmt.Sprint(ids, " ids")) {
			continue
		}
		r, restart, err := b.exactBoardOf(ctx, ids)
		if err != nil {
			return err
		}
		target := ""
		if base == (trickled{}) {
			base = r
		} else {
			ratio := float64(r.cpuPerRound) / float64(base.cpuPerRound)
			target = fmt.Sprintf("%.2fx; %s", ratio, checkTarget("3x, and 2 s", ratio <= 3 && r.worst <= 2*time.Second))
		}
		t.row("%d\t%v\t%s\t%s", ids, r, restart, target)
	}
	return nil
}

// exactBoardOf sends each id once, with a weight that falls with its rank, in the half hour before last.
// Each round then adds to three old ids and two new ones.
func (b *bench) exactBoardOf(ctx context.Context, ids int) (r trickled, restart string, err error) {
	const config = "boards: {default: {exact: true}, other: {}}"
	bodies := make([][]byte, ids/bulkLoad.perRequest)
	start := time.Now().Add(-50 * time.Minute).UnixMilli()
	total := 0
	for n := range ids {
		weight := 1 + 10_000/(n+1)
		total += weight
		body := &bodies[n/bulkLoad.perRequest]
		*body = fmt.Appendf(*body, `{"item_id":"%s","weight":%d,"timestamp":%d}`, appendID(nil, uint64(n)), weight, start+int64(n)*1_800_000/int64(ids))
	}
	dir, err := b.loadedFolder(ctx, config, bodies, total)
	if err != nil {
		return r, "", err
	}
	defer os.RemoveAll(dir)
	began := time.Now()
	s, err := b.startServerWith(ctx, dir, config)
	if err != nil {
		return r, "", err
	}
	defer s.kill()
	healthy := time.Since(began)
	s.board = "other"
	s.parameters = "board=other"
	wait, err := probe(ctx, s, 1)
	if err == nil {
		err = s.settle(ctx)
	}
	if err != nil {
		return r, "", err
	}
	random := newZipf(0.8, ids)
	rounds := make([][]byte, 100)
	for round := range rounds {
		for _, n := range []int{int(random.next()), int(random.next()), random.random.IntN(ids), ids + 2*round, ids + 2*round + 1} {
			rounds[round] = fmt.Appendf(rounds[round], `{"board":"default","item_id":"%s"}`, appendID(nil, uint64(n)))
		}
	}
	r, err = s.trickle(ctx, func(round int) []byte { return rounds[round] })
	return r, fmt.Sprintf("%.2f s\t%.2f s", healthy.Seconds(), wait.Seconds()), err
}

// loadedFolder is that of a server which has counted the bodies and stopped. Total is the default board's.
func (b *bench) loadedFolder(ctx context.Context, config string, bodies [][]byte, total int) (string, error) {
	dir, err := os.MkdirTemp(b.scratch, "data")
	if err != nil {
		return "", err
	}
	s, err := b.startServerWith(ctx, dir, config)
	if err != nil {
		return "", err
	}
	defer s.kill()
	s.parameters = "backfill=true"
	if err := s.load(ctx, bodies, total); err != nil {
		return "", err
	}
	s.http.CloseIdleConnections()
	_, err = s.stop()
	return dir, err
}

// settle waits until the server has used under half a core for a second.
func (s *server) settle(ctx context.Context) error {
	return await(ctx, "the server to settle", func() (bool, error) {
		before, err := s.usage()
		if err != nil {
			return false, err
		}
		time.Sleep(time.Second)
		after, err := s.usage()
		return after.cpu-before.cpu < time.Second/2, err
	})
}

// manyBoards gives each board six days of two events a minute, over 300 ids.
func (b *bench) manyBoards(ctx context.Context, t *table) error {
	t.row("boards\tchanged each second\t" + trickleColumns + "\ttarget")
	const boards = 200
	const events, every = int(6 * window.Day / (30 * time.Second)), 30_000
	z := newZipf(1, 300)
	names := []string{"default"}
	for len(names) < boards {
		names = append(names, fmt.Sprint("b", len(names)))
	}
	toEach := func(body []byte, names []string, at int64) []byte {
		for _, name := range names {
			body = fmt.Appendf(body, `{"board":%q,"item_id":"%s","timestamp":%d}`, name, appendID(nil, z.next()), at)
		}
		return body
	}
	bodies := make([][]byte, events/120)
	now := time.Now().UnixMilli()
	for n := range events {
		bodies[n/120] = toEach(bodies[n/120], names, now-int64(events-n)*every)
	}
	config := "boards: {" + strings.Join(names, ": {}, ") + ": {}}"
	dir, err := b.loadedFolder(ctx, config, bodies, events)
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	s, err := b.startServerWith(ctx, dir, config)
	if err != nil {
		return err
	}
	defer s.kill()
	if err := s.settle(ctx); err != nil {
		return err
	}
	for i, changed := range []int{1, boards} {
		s.board = names[1+i]
		s.parameters = "board=" + s.board
		rounds := make([][]byte, 100)
		for round := range rounds {
			rounds[round] = toEach(nil, names[:changed], time.Now().UnixMilli()+int64(round)*1000)
		}
		r, err := s.trickle(ctx, func(round int) []byte { return rounds[round] })
		if err != nil {
			return err
		}
		t.row("%d\t%d\t%v\t%s", boards, changed, r, checkTarget("500 ms, and 2 s", r.cpuPerRound < time.Second/2 && r.worst <= 2*time.Second))
	}
	return nil
}
