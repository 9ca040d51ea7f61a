package erase

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/topk/topk/shared/internal/backend/store"
	"github.com/topk/topk/shared/internal/history/archive"
	"github.com/topk/topk/shared/internal/history/steps"
	"github.com/topk/topk/shared/internal/model/erasure"
	"github.com/topk/topk/shared/internal/model/row"
	"github.com/topk/topk/shared/internal/model/schema"
	"github.com/topk/topk/shared/internal/storage/counts"
	"github.com/topk/topk/shared/internal/storage/generation"
	"github.com/topk/topk/shared/internal/storage/meta"
)

// checkpointEvery bounds the work that a crash repeats.
const checkpointEvery = time.Second

// Work rewrites one worker's share of the lanes or of the archive's folders.
func (e *Eraser) Work(ctx context.Context, number int) error {
	job, err := Load(ctx, e.Store)
	if err != nil || !job.hasWorkers() {
		return err
	}
	if number < 0 || number >= job.Workers {
		return fmt.Errorf("there is no worker %d; the erasure has %d, numbered from 0", number, job.Workers)
	}
	w := &worker{Eraser: e, job: job, number: number, saved: time.Now()}
	if w.erasing, err = e.register(ctx, job); err != nil {
		return err
	}
	if w.cursor, err = job.cursor(ctx, e.Store, number); err != nil {
		return err
	}
	err = w.run(ctx)
	if err == nil || errors.Is(err, steps.ErrYield) {
		w.Done = err == nil
		err = w.checkpoint(ctx)
	}
	if err != nil && !errors.Is(err, store.ErrConflict) {
		return fmt.Errorf("erase: %w", err)
	}
	return nil
}

type worker struct {
	*Eraser
	job     Job
	number  int
	erasing *erasure.Erasure
	cursor
	saved time.Time
}

// tasks are by name, and are done in that order. Each goes on from the cursor's After.
type tasks map[string]func(context.Context) error

func (w *worker) run(ctx context.Context) error {
	list := w.lanes
	if w.job.Phase == Archive {
		list = w.folders
	}
	all, err := list(ctx)
	if err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(all)) {
		if name < w.Task {
			continue
		}
		if name > w.Task {
			w.Task = name
			w.After = store.Key{}
		}
		if err := all[name](ctx); err != nil {
			return err
		}
	}
	return nil
}

// passed records that a task is finished up to a key.
func (w *worker) passed(ctx context.Context, key store.Key) error {
	w.After = key
	if time.Since(w.saved) >= checkpointEvery {
		if err := w.checkpoint(ctx); err != nil {
			return err
		}
	}
	return steps.NearDeadline(ctx)
}

func (w *worker) checkpoint(ctx context.Context) error {
	w.saved = time.Now()
	return meta.Swap(ctx, w.Store, w.job.cursorKey(w.number), &w.cursor, &w.version)
}

func (w *worker) lanes(ctx context.Context) (tasks, error) {
	all := tasks{}
	eraser := counts.Eraser{Compactor: w.Compactor, Erasure: w.erasing, LogTTL: w.LogTTL}
	return all, w.eachGeneration(ctx, func(g generation.Generation) error {
		for lane := w.number; lane < g.Lanes; lane += w.job.Workers {
			all[fmt.Sprintf("%09d/%03d", g.ID, lane)] = func(ctx context.Context) error {
				return eraser.Erase(ctx, g, lane, w.After, func(key store.Key, changed bool) error {
					if changed {
						w.Items++
					}
					return w.passed(ctx, key)
				})
			}
		}
		return nil
	})
}

// folders are shared out by the hashes of their names, which new folders do not disturb.
func (w *worker) folders(ctx context.Context) (tasks, error) {
	all := tasks{}
	for top, erase := range map[string]func(context.Context, string) error{
		schema.EventsFolder: func(ctx context.Context, folder string) error { return w.eraseFiles(ctx, folder, w.EraseEvents) },
		schema.FailedFolder: func(ctx context.Context, folder string) error { return w.eraseFiles(ctx, folder, w.EraseFailures) },
		schema.PartsFolder: func(ctx context.Context, folder string) error {
			return w.eraseTotals(ctx, folder, schema.DailyColumns())
		},
		schema.LateFolder: func(ctx context.Context, folder string) error {
			return w.eraseTotals(ctx, folder, schema.LateColumns())
		},
	} {
		folders, err := w.Access.Files.Folders(ctx, top)
		if err != nil {
			return nil, fmt.Errorf("list the archive: %w", err)
		}
		for _, folder := range folders {
			hour, _ := schema.ParseHourFolder(folder)
			if row.Lane(folder, w.job.Workers) == w.number && hour.Before(w.job.Until.Add(schema.LateSlack)) {
				all[folder] = func(ctx context.Context) error { return erase(ctx, folder) }
			}
		}
	}
	return all, nil
}

func (w *worker) eraseFiles(ctx context.Context, folder string, erase func(context.Context, *erasure.Erasure, archive.File) (int, error)) error {
	files, err := w.Access.Files.List(ctx, folder)
	if err != nil {
		return fmt.Errorf("list the archive: %w", err)
	}
	slices.SortFunc(files, func(a, b archive.File) int { return strings.Compare(a.Name, b.Name) })
	for _, file := range files {
		if file.Name <= w.After.Sort {
			continue
		}
		rows, err := erase(ctx, w.erasing, file)
		if err != nil {
			return err
		}
		w.add(Progress{Rows: rows, Files: min(rows, 1)})
		if err := w.passed(ctx, store.Key{Sort: file.Name}); err != nil {
			return err
		}
	}
	return nil
}

func (w *worker) eraseTotals(ctx context.Context, folder string, columns []schema.Column) error {
	if w.After.Sort == folder {
		return nil
	}
	files, err := w.EraseTotals(ctx, w.erasing, folder, columns)
	if err != nil {
		return err
	}
	w.cursor.Files += files
	return w.passed(ctx, store.Key{Sort: folder})
}
