package pebbledb

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/topk/topk/shared/internal/base/wait"
)

// purgeable stops Pebble from reusing old write-ahead logs during a purge, since it overwrites only their start.
type purgeable struct {
	vfs.FS
	purges atomic.Int32
}

func (p *purgeable) ReuseForWrite(old, name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	if p.purges.Load() == 0 {
		return p.FS.ReuseForWrite(old, name, category)
	}
	if err := p.Remove(old); err != nil {
		return nil, err
	}
	return p.Create(name, category)
}

// Purge returns when no file holds a key or value that was deleted or replaced before the call.
// It rewrites most of the database, while reads and writes go on.
func (db *DB) Purge(ctx context.Context) error {
	db.files.purges.Add(1)
	defer db.files.purges.Add(-1)
	err := db.use(func(p *pebble.DB) error {
		if err := touchExcised(p); err != nil {
			return err
		}
		if err := p.Compact(ctx, []byte{0}, []byte{0xff}, true); err != nil {
			return err
		}
		old, err := db.staleFiles(p)
		for err == nil && len(old) > 0 {
			old, err = db.rotate(ctx, p, old)
		}
		return err
	})
	if err != nil {
		return fmt.Errorf("purge the database in %s: %w", db.dir, err)
	}
	return nil
}

// touchExcised deletes an unused key inside each table that an earlier release excised, so that a compaction rewrites it.
func touchExcised(p *pebble.DB) error {
	levels, err := p.SSTables()
	for _, table := range slices.Concat(levels...) {
		if table.Virtual && err == nil {
			err = p.Delete(append(slices.Clone(table.Smallest.UserKey), 0, 0xff), pebble.NoSync)
		}
	}
	return err
}

// staleFiles are the logs, the manifests and the tables that are no longer live.
func (db *DB) staleFiles(p *pebble.DB) ([]string, error) {
	names, err := db.files.List(db.dir)
	if err != nil {
		return nil, err
	}
	levels, err := p.SSTables()
	live := map[string]bool{}
	for _, table := range slices.Concat(levels...) {
		live[table.BackingSSTNum.String()+".sst"] = true
	}
	return slices.DeleteFunc(names, func(name string) bool {
		return live[name] || !strings.HasSuffix(name, ".sst") && !strings.HasSuffix(name, ".log") && !strings.HasPrefix(name, "MANIFEST-")
	}), err
}

// rotate starts a new log, which also brings the next manifest closer. It returns those of the old files that are still stale.
func (db *DB) rotate(ctx context.Context, p *pebble.DB, old []string) ([]string, error) {
	if err := p.Set([]byte{spaceFormat}, []byte(format), pebble.NoSync); err != nil {
		return nil, err
	}
	if err := p.Flush(); err != nil {
		return nil, err
	}
	if err := wait.For(ctx, 5*time.Millisecond); err != nil {
		return nil, err
	}
	stale, err := db.staleFiles(p)
	return slices.DeleteFunc(old, func(name string) bool { return !slices.Contains(stale, name) }), err
}

// Checkpoint writes a consistent copy, with every write that has returned, to a new folder. Its tables are hard links.
func (db *DB) Checkpoint(dir string) error {
	return db.use(func(p *pebble.DB) error { return p.Checkpoint(dir, pebble.WithFlushedWAL()) })
}
