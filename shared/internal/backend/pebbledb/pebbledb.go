// Package pebbledb opens the one Pebble database that the embedded store and stream share.
//
// They share its write-ahead log too, so whatever a crash leaves is a prefix of all their writes
// in order: once a write is synced, so is every write before it.
package pebbledb

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"
)

// The first byte of a key names its key space. Pebble checksums all that it writes.
const (
	spaceFormat   = 'f'
	spaceSyncs    = 's'
	SpaceItems    = 'i'
	SpaceExpiries = 'x'
	SpaceRecords  = 'r'
	SpaceEnds     = 'e'
	SpaceAcks     = 'a'
)

// format is the version of the keys and values in every space.
const format = "1"

// syncDelay bounds how long a write that nobody syncs can be lost to a crash.
const syncDelay = 250 * time.Millisecond

var (
	// ErrLocked means that this process or another has the database open.
	ErrLocked = errors.New("the database is locked")
	// ErrClosed is returned by any call after Close.
	ErrClosed = errors.New("the database is closed")
)

// DB is safe for concurrent use. Close waits for the calls in progress.
type DB struct {
	mu      sync.RWMutex
	pebble  *pebble.DB // nil once closed
	lock    *pebble.Lock
	files   *purgeable
	dir     string
	syncDue atomic.Bool

	// watermark is nil on a file system in memory.
	watermark *watermark
	// numbering keeps the syncs' numbers in the order of the log.
	numbering sync.Mutex
	syncs     uint64
}

// Open opens the database in dir, and creates both if need be. It returns ErrDamaged if acknowledged writes are missing.
func Open(dir string) (*DB, error) { return openDir(dir, WatermarkPath(dir)) }

func openDir(dir, watermarkPath string) (*DB, error) {
	resolved, err := makeDir(dir)
	if err != nil {
		return nil, fmt.Errorf("create the data folder: %w", err)
	}
	return open(vfs.Default, resolved, watermarkPath)
}

// makeDir returns the folder's canonical path, by which Pebble detects that this process has it open.
func makeDir(dir string) (string, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", err
	}
	dir, err := filepath.Abs(dir)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(dir)
}

// OpenOn opens the database in an existing folder of any file system, such as one that can be crashed.
func OpenOn(files vfs.FS, dir string) (*DB, error) { return open(files, dir, "") }

func open(files vfs.FS, dir, watermarkPath string) (*DB, error) {
	lock, err := lockDir(files, dir)
	if err != nil {
		return nil, err
	}
	db := &DB{lock: lock, files: &purgeable{FS: files}, dir: dir}
	if err := explain(dir, db.start(watermarkPath)); err != nil {
		if !errors.Is(err, ErrDamaged) {
			err = fmt.Errorf("open the database in %s: %w", dir, err)
		}
		return nil, errors.Join(err, db.Close())
	}
	return db, nil
}

func lockDir(files vfs.FS, dir string) (*pebble.Lock, error) {
	lock, err := pebble.LockDirectory(dir, files)
	if _, cannotCreate := errors.AsType[*fs.PathError](err); cannotCreate {
		return nil, fmt.Errorf("lock the data folder: %w", err)
	}
	if err != nil {
		return nil, fmt.Errorf("%w (%w)", ErrLocked, err)
	}
	return lock, nil
}

func (db *DB) start(watermarkPath string) (err error) {
	if watermarkPath != "" {
		if err := checkWatermark(db.dir, watermarkPath, diskOptions(db.files, db.dir, db.lock)); err != nil {
			return err
		}
	}
	if db.pebble, err = pebble.Open(db.dir, diskOptions(db.files, db.dir, db.lock)); err != nil {
		return err
	}
	if err := db.checkFormat(); err != nil || watermarkPath == "" {
		return err
	}
	if db.syncs, _, err = db.GetUint64(syncKey); err != nil {
		return err
	}
	db.watermark, err = openWatermark(watermarkPath)
	return err
}

func (db *DB) checkFormat() error {
	key := []byte{spaceFormat}
	found, err := db.Get(key, func(stored []byte) error {
		if string(stored) != format {
			return fmt.Errorf("it has format %q and this topk reads format %q; upgrade topk", stored, format)
		}
		return nil
	})
	if err != nil || found {
		return err
	}
	return db.pebble.Set(key, []byte(format), pebble.Sync)
}

// Close moves every write from the write-ahead log into checksummed tables, and frees the folder. A second call does nothing.
func (db *DB) Close() error {
	db.mu.Lock()
	defer db.mu.Unlock()
	var err error
	if db.pebble != nil {
		err = errors.Join(db.sync(db.pebble), db.pebble.Flush(), db.pebble.Close())
	}
	if db.watermark != nil {
		err = errors.Join(err, db.watermark.close())
	}
	if db.lock != nil {
		err = errors.Join(err, db.lock.Close())
	}
	db.pebble = nil
	db.lock = nil
	db.watermark = nil
	return err
}

// use keeps the database open while f runs. Pebble itself panics once closed.
func (db *DB) use(f func(*pebble.DB) error) error {
	db.mu.RLock()
	defer db.mu.RUnlock()
	if db.pebble == nil {
		return ErrClosed
	}
	return f(db.pebble)
}

// Get passes a key's value to read, which must not keep it or call the DB.
func (db *DB) Get(key []byte, read func(value []byte) error) (found bool, err error) {
	err = db.use(func(p *pebble.DB) error {
		value, closer, err := p.Get(key)
		if errors.Is(err, pebble.ErrNotFound) {
			return nil
		}
		if err != nil {
			return err
		}
		found = true
		return errors.Join(read(value), closer.Close())
	})
	return found, err
}

// GetSorted is Get for n keys in ascending order. It calls read only for those that it finds.
func (db *DB) GetSorted(n int, key func(i int) []byte, read func(i int, value []byte) error) error {
	return db.use(func(p *pebble.DB) error {
		it, err := p.NewIter(&pebble.IterOptions{UseL6Filters: true})
		if err != nil {
			return err
		}
		for i := 0; i < n && err == nil && it.Error() == nil; i++ {
			if !it.SeekPrefixGE(key(i)) {
				continue
			}
			var value []byte
			if value, err = it.ValueAndErr(); err == nil {
				err = read(i, value)
			}
		}
		return errors.Join(err, it.Close())
	})
}

// GetUint64 reads a value that is one big-endian number. It is zero for an absent key.
func (db *DB) GetUint64(key []byte) (n uint64, found bool, err error) {
	found, err = db.Get(key, func(value []byte) error {
		if len(value) != 8 {
			return fmt.Errorf("the number stored under key %x has the wrong length", key)
		}
		n = binary.BigEndian.Uint64(value)
		return nil
	})
	return n, found, err
}

// Span is the keys from Lower up to, but not including, Upper.
type Span struct {
	Lower, Upper []byte
	Descending   bool
}

// Walk passes each key and value of a span to visit, until it returns false. Visit must not keep them or call the DB.
func (db *DB) Walk(span Span, visit func(key, value []byte) (bool, error)) error {
	return db.use(func(p *pebble.DB) error {
		it, err := p.NewIter(&pebble.IterOptions{LowerBound: span.Lower, UpperBound: span.Upper})
		if err != nil {
			return err
		}
		first, next := it.First, it.Next
		if span.Descending {
			first, next = it.Last, it.Prev
		}
		for more := first(); more; more = more && next() {
			var value []byte
			if value, err = it.ValueAndErr(); err != nil {
				break
			}
			if more, err = visit(it.Key(), value); err != nil {
				break
			}
		}
		return errors.Join(err, it.Close())
	})
}

// Write applies what fill adds to a batch, all or nothing. Reads see it at once.
// It is durable after the next Sync, which comes by itself within a second.
func (db *DB) Write(sizeHint int, fill func(*pebble.Batch) error) error {
	return db.use(func(p *pebble.DB) error {
		batch := p.NewBatchWithSize(sizeHint)
		defer batch.Close()
		if err := fill(batch); err != nil {
			return err
		}
		defer db.syncSoon()
		return batch.Commit(pebble.NoSync)
	})
}

// Sync returns once every earlier Write is on the disk. Concurrent calls share one fsync.
func (db *DB) Sync() error { return db.use(db.sync) }

func (db *DB) sync(p *pebble.DB) error {
	if db.watermark == nil {
		return p.LogData(nil, pebble.Sync)
	}
	number, err := db.numberSync(p)
	if err != nil {
		return err
	}
	if err := p.LogData(nil, pebble.Sync); err != nil {
		return err
	}
	return db.watermark.raise(number)
}

func (db *DB) numberSync(p *pebble.DB) (uint64, error) {
	db.numbering.Lock()
	defer db.numbering.Unlock()
	db.syncs++
	return db.syncs, p.Set(syncKey, binary.BigEndian.AppendUint64(nil, db.syncs), pebble.NoSync)
}

func (db *DB) syncSoon() {
	if db.syncDue.Swap(true) {
		return
	}
	time.AfterFunc(syncDelay, func() {
		db.syncDue.Store(false)
		_ = db.Sync() // Close has synced, and a failed fsync ends the process.
	})
}
