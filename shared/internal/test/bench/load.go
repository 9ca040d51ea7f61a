package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"time"
)

// eventLoad is events for the default board of a new server.
type eventLoad struct {
	events, perRequest int
	exponent           float64
	// span is how far back the timestamps reach. With none, events are timed at arrival.
	span     time.Duration
	shuffled bool
	// groups are drawn uniformly.
	groups   int
	eventIDs bool
	// board is the board's settings, in YAML's flow style.
	board string
}

func (w eventLoad) bodies() [][]byte {
	z := newZipf(w.exponent, billion)
	start := time.Now().Add(-w.span).UnixMilli()
	bodies := make([][]byte, w.events/w.perRequest)
	for n := range w.events {
		b := append(appendID(append(bodies[n/w.perRequest], `{"item_id":"`...), z.next()), '"')
		if w.span > 0 {
			share := float64(n) / float64(w.events)
			if w.shuffled {
				share = z.random.Float64()
			}
			b = strconv.AppendInt(append(b, `,"timestamp":`...), start+int64(share*float64(w.span.Milliseconds())), 10)
		}
		if w.groups > 0 {
			b = fmt.Appendf(b, `,"group":"g%d"`, z.random.IntN(w.groups))
		}
		if w.eventIDs {
			b = append(appendID(append(b, `,"event_id":"`...), uint64(n)), '"')
		}
		bodies[n/w.perRequest] = append(b, "}\n"...)
	}
	return bodies
}

func (b *bench) startServerWith(ctx context.Context, dir, settingsYAML string) (*server, error) {
	config := filepath.Join(b.scratch, "topk.yaml")
	if err := os.WriteFile(config, []byte(settingsYAML), 0o600); err != nil {
		return nil, err
	}
	return b.startServerOn(ctx, dir, "--config", config)
}

// timeServer stops the clock only when the server has exited, since that is when its last Parquet file is whole.
func (b *bench) timeServer(ctx context.Context, w eventLoad) (r run, err error) {
	bodies := w.bodies()
	s, err := b.startServerWith(ctx, "data", "boards: {default: {"+w.board+"}}")
	if err != nil {
		return r, err
	}
	defer s.kill()
	s.parameters = "backfill=true"
	began := time.Now()
	if err := s.load(ctx, bodies, w.events); err != nil {
		return r, err
	}
	if r.usage, err = s.usage(); err != nil {
		return r, err
	}
	s.http.CloseIdleConnections()
	r.cpu, err = s.stop()
	r.events = w.events
	r.wall = time.Since(began)
	return r, err
}
