package replay

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/topk/topk/shared/internal/backend/store"
	"github.com/topk/topk/shared/internal/history/archive"
	"github.com/topk/topk/shared/internal/history/steps"
	"github.com/topk/topk/shared/internal/model/row"
	"github.com/topk/topk/shared/internal/storage/counts"
	"github.com/topk/topk/shared/internal/storage/meta"
)

const (
	// maxUncompacted entries of each lane are about two million rows, which every tick has to hold in memory.
	maxUncompacted = 16
	// maxPause is less than the time for which a log keeps the checkpoint of an idle source.
	maxPause = 7 * 24 * time.Hour
)

// Work feeds one worker's share of the archive to the generation, until it is done or the context's deadline is near.
func (r *Replay) Work(ctx context.Context, number int) error {
	job, err := Load(ctx, r.Store)
	if errors.Is(err, ErrNoJob) || err == nil && job.Phase != Reading {
		return nil
	}
	if err != nil {
		return err
	}
	if number < 0 || number >= job.Workers {
		return fmt.Errorf("there is no worker %d; the replay has %d, numbered from 0", number, job.Workers)
	}
	w := &worker{Replay: r, job: job, number: number, free: make(chan *batch, 2)}
	if err := w.run(ctx); err != nil && !errors.Is(err, errDropped) && !errors.Is(err, store.ErrConflict) {
		return fmt.Errorf("replay into generation %d: %w", job.Generation.ID, err)
	}
	return nil
}

type worker struct {
	*Replay
	job    Job
	number int
	cursor
	// free holds batches to fill again.
	free chan *batch
}

func (w *worker) run(ctx context.Context) (err error) {
	if w.cursor, err = loadCursor(ctx, w.Store, w.job, w.number); err != nil {
		return err
	}
	if w.From < w.To && w.Now().Sub(w.Pinned) > maxPause {
		return errors.New("it has been stopped for over a week, and can no longer tell what it had fed; run topk replay drop and start again")
	}
	catalog, err := archive.OpenCatalog(ctx, w.Files)
	for err == nil && w.hour(w.job, w.number) < w.job.hours() {
		if err = w.readHour(ctx, catalog); err == nil {
			w.Hours++
			err = steps.NearDeadline(ctx)
		}
	}
	if err != nil && !errors.Is(err, steps.ErrYield) {
		return err
	}
	return w.checkpoint(ctx)
}

func (w *worker) checkpoint(ctx context.Context) error {
	return meta.Swap(ctx, w.Store, cursorKey(w.job.Generation, w.number), &w.cursor, &w.version)
}

func (w *worker) readHour(ctx context.Context, catalog *archive.Catalog) error {
	start := w.job.FirstHour.Add(time.Duration(w.hour(w.job, w.number)) * time.Hour)
	end := min(start.Add(time.Hour).UnixMilli(), w.job.Generation.Cut)
	if w.From < start.UnixMilli() {
		w.From, w.To = start.UnixMilli(), start.UnixMilli()
	}
	index, err := catalog.Index(ctx, archive.Slice{From: w.From, To: end})
	if err != nil || index.Empty() && w.From == w.To {
		return err
	}
	w.NeedsRepeats = !index.OnlyDedupe().Empty()
	if w.NeedsRepeats && !w.job.RepeatsStored {
		return steps.ErrYield
	}
	for _, slice := range index.Slices() {
		// A slice that was pinned before a stop need not end where one of these does.
		for w.From < slice.To {
			if err := w.feedNext(ctx, index, slice.To); err != nil {
				return err
			}
		}
	}
	return nil
}

// feedNext feeds the pinned slice, after pinning one that ends at the given time if there is none.
func (w *worker) feedNext(ctx context.Context, index *archive.Index, to int64) error {
	if job, err := Load(ctx, w.Store); err != nil || job.Phase != Reading || job.Generation.ID != w.job.Generation.ID {
		return cmp.Or(err, errDropped)
	}
	if w.From == w.To {
		w.To = to
		if now := w.Now().UTC(); now.After(w.Pinned) {
			w.Pinned = now
		}
		if err := w.checkpoint(ctx); err != nil {
			return err
		}
	}
	rows, err := w.feed(ctx, index, archive.Slice{From: w.From, To: w.To})
	if err != nil {
		return err
	}
	w.From = w.To
	w.Rows += rows
	return steps.NearDeadline(ctx)
}

// feed reads the next batch while the last is counted.
func (w *worker) feed(ctx context.Context, index *archive.Index, slice archive.Slice) (rows uint64, err error) {
	repeats, err := w.repeatsIn(ctx, slice)
	if err != nil {
		return 0, err
	}
	full := make(chan *batch)
	both, ctx := errgroup.WithContext(ctx)
	both.Go(func() error {
		defer close(full)
		p := packer{worker: w, slice: slice, full: full, repeats: repeats}
		if err := index.Read(ctx, slice, func(rows []row.Row) error { return p.add(ctx, rows) }); err != nil {
			return err
		}
		return p.send(ctx)
	})
	both.Go(func() error {
		for b := range full {
			if err := w.count(ctx, b); err != nil {
				return err
			}
			rows += uint64(len(b.rows))
			select {
			case w.free <- b:
			default:
			}
		}
		return nil
	})
	err = both.Wait()
	return rows, err
}

func (w *worker) count(ctx context.Context, b *batch) error {
	if err := w.voidLostClaims(ctx, b.rows); err != nil {
		return err
	}
	if err := w.compactLongLogs(ctx); err != nil {
		return err
	}
	return w.Consumer.FeedRows(ctx, w.job.Generation, "replay-"+strconv.Itoa(w.number), b.records)
}

// compactLongLogs starts at a lane of the worker's own, so that workers seldom compact the same one at once.
func (w *worker) compactLongLogs(ctx context.Context) error {
	g := w.job.Generation
	var lanes errgroup.Group
	lanes.SetLimit(2)
	for i := range g.Lanes {
		lane := (i + w.number*g.Lanes/w.job.Workers) % g.Lanes
		lanes.Go(func() error {
			if long, err := counts.Open(w.Store, g, lane).Backlogged(ctx, maxUncompacted); err != nil || !long {
				return err
			}
			return w.Compactor.Compact(ctx, g, lane, nil)
		})
	}
	return lanes.Wait()
}
