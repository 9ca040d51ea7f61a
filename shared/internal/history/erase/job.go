package erase

import (
	"context"
	"fmt"
	"time"

	"github.com/topk/topk/shared/internal/backend/store"
	"github.com/topk/topk/shared/internal/storage/meta"
)

// Phase is how far a job has come.
type Phase string

// The phases, in order.
const (
	// Planned has done nothing, and may lack its tombstones. The next job takes its place.
	Planned Phase = "planned"
	// Hiding waits until reads hide the ids and consumers erase them.
	Hiding Phase = "hiding"
	// Counts rewrites every generation's buckets and logs.
	Counts Phase = "counts"
	// Waiting lets the consumers and the archive take in all the rows to be erased.
	Waiting Phase = "waiting"
	// Archive rewrites its files.
	Archive Phase = "archive"
	// Done stays until the next job.
	Done Phase = "done"
)

// Job is a deployment's latest erasure. It holds no id.
type Job struct {
	ID    string `json:"id"`
	Phase Phase  `json:"phase"`
	// Board is empty for all boards.
	Board string `json:"board,omitempty"`
	// Names is how many ids it erases.
	Names   int `json:"names"`
	Workers int `json:"workers"`
	// Wait, when set, replaces the deployment's own wait for the archive.
	Wait *time.Duration `json:"wait,omitempty"`
	// Hidden is when every process knows of the erasure, and ReadAt when Waiting is expected to end.
	Hidden time.Time `json:"hidden,omitzero"`
	ReadAt time.Time `json:"read_at,omitzero"`
	// Until is the end of the time received of the rows that it erases. It is set as Counts ends.
	Until time.Time `json:"until,omitzero"`
	Ended time.Time `json:"ended,omitzero"`
	// Progress is that of the finished phases.
	Progress

	version uint64
}

// Progress counts what has been rewritten. A crash may leave it short.
type Progress struct {
	// Items are buckets and log entries.
	Items int `json:"items"`
	Files int `json:"files"`
	// Rows are in the archive's files of events, duplicates included.
	Rows int `json:"rows"`
}

func (p *Progress) add(more Progress) {
	p.Items += more.Items
	p.Files += more.Files
	p.Rows += more.Rows
}

// Unfinished is false for the zero Job, and for one that never got past its plan.
func (j Job) Unfinished() bool { return j.ID != "" && j.Phase != Planned && j.Phase != Done }

// tombstonesEnd is after every process has stopped reading them.
func (j Job) tombstonesEnd() time.Time { return j.Ended.Add(TombstoneTTL + time.Minute) }

// Load returns the zero Job if there has never been one.
func Load(ctx context.Context, st store.Store) (Job, error) {
	stored, err := meta.Get[Job](ctx, st, meta.EraseJob)
	stored.Value.version = stored.Item.Version
	return stored.Value, err
}

// Watch is Load with the progress of the current phase's workers.
func Watch(ctx context.Context, st store.Store) (Job, error) {
	job, err := Load(ctx, st)
	if err != nil {
		return job, err
	}
	_, progress, err := job.workLeft(ctx, st)
	job.add(progress)
	return job, err
}

// save may return store.ErrConflict, as meta.Swap does.
func (j *Job) save(ctx context.Context, st store.Store) error {
	return meta.Swap(ctx, st, meta.EraseJob, j, &j.version)
}

// cursor is how far one worker has come in one phase.
type cursor struct {
	// Task is the lane or folder in hand, and After the last item or file of it that is finished.
	Task  string    `json:"task"`
	After store.Key `json:"after"`
	Done  bool      `json:"done,omitempty"`
	Progress

	version uint64
}

func (j Job) cursorKey(worker int) meta.Key {
	return meta.EraseWorkers(j.ID).At(fmt.Sprintf("%s/%03d", j.Phase, worker))
}

func (j Job) cursor(ctx context.Context, st store.Store, worker int) (cursor, error) {
	stored, err := meta.Get[cursor](ctx, st, j.cursorKey(worker))
	stored.Value.version = stored.Item.Version
	return stored.Value, err
}

func (j Job) hasWorkers() bool { return j.Phase == Counts || j.Phase == Archive }

// workLeft lists the phase's unfinished workers.
func (j Job) workLeft(ctx context.Context, st store.Store) (workers []int, progress Progress, err error) {
	for worker := 0; worker < j.Workers && j.hasWorkers(); worker++ {
		c, err := j.cursor(ctx, st, worker)
		if err != nil {
			return nil, progress, err
		}
		progress.add(c.Progress)
		if !c.Done {
			workers = append(workers, worker)
		}
	}
	return workers, progress, nil
}
