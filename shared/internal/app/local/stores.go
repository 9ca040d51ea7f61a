package local

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/topk/topk/shared/internal/backend/pebbledb"
	"github.com/topk/topk/shared/internal/backend/store/pebblestore"
	"github.com/topk/topk/shared/internal/backend/stream/pebblestream"
	"github.com/topk/topk/shared/internal/base/wait"
	"github.com/topk/topk/shared/internal/history/archive"
)

func (p *Pipeline) openStores(ctx context.Context) error {
	if err := os.MkdirAll(p.dir, 0o700); err != nil {
		return fmt.Errorf("create the data folder: %w", err)
	}
	err := p.openDB(ctx)
	if errors.Is(err, pebbledb.ErrLocked) {
		return fmt.Errorf("%s is in use by another topk process; stop that one, or give this one another --data folder: %w", p.dir, err)
	}
	if err != nil {
		return err
	}
	p.store = pebblestore.New(p.db)
	if p.stream, err = pebblestream.Open(p.db, shards, []string{consumerReader, archive.Reader}, p.now); err != nil {
		return errors.Join(err, p.db.Close())
	}
	return nil
}

// openDB waits a moment for the lock, which an operator command or a process that is just ending may hold.
func (p *Pipeline) openDB(ctx context.Context) (err error) {
	for tries := 0; ; tries++ {
		p.db, err = pebbledb.Open(filepath.Join(p.dir, "db"))
		if !errors.Is(err, pebbledb.ErrLocked) || tries == 5 || wait.For(ctx, 100*time.Millisecond) != nil {
			return err
		}
	}
}
