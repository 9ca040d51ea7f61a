package pebbledb

import (
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/bloom"
	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/topk/topk/shared/internal/base/memory"
)

// Pebble counts its memtables against the cache, so the cache's size is about all the memory it holds.
const (
	memtables = 3
	// fullMemtableBytes and fullBlockBytes shrink under a memory limit.
	fullMemtableBytes = 32 << 20
	fullBlockBytes    = 32 << 20
)

func diskOptions(files vfs.FS, dir string, lock *pebble.Lock) *pebble.Options {
	log := errorLogger{dir}
	memtableBytes := memory.Shrink(fullMemtableBytes, 4<<20)
	o := &pebble.Options{
		// Left alone on a full disk, Pebble retries its flush for ever and every write hangs.
		FS:                          vfs.OnDiskFull(files, func() { log.Fatalf("the disk is full; free some space") }),
		Lock:                        lock,
		Logger:                      log,
		EventListener:               &pebble.EventListener{DataCorruption: log.corruption},
		FormatMajorVersion:          pebble.FormatTableFormatV6,
		CacheSize:                   int64(memtables*memtableBytes + memory.Shrink(fullBlockBytes, 4<<20)),
		MemTableSize:                uint64(memtableBytes),
		MemTableStopWritesThreshold: memtables,
		// Most records are dropped within a minute, so there is no hurry to sort them into levels.
		L0CompactionThreshold: 8,
		L0StopWritesThreshold: 200,
		LBaseMaxBytes:         512 << 20,
		FlushDelayDeleteRange: 30 * time.Second,
		MaxOpenFiles:          200,
	}
	// Purge needs both: a manifest names keys until it is replaced, and an excised table keeps its deleted bytes.
	o.MaxManifestFileSize = 1
	o.Experimental.EnableDeleteOnlyCompactionExcises = func() bool { return false }
	o.TargetFileSizes[0] = 8 << 20
	o.Levels[0].BlockSize = 32 << 10
	o.Levels[0].FilterPolicy = bloom.FilterPolicy(10)
	return o
}

// errorLogger is a Pebble logger that drops informational messages.
type errorLogger struct{ dir string }

func (errorLogger) Infof(string, ...any) {}

func (q errorLogger) Errorf(format string, args ...any) {
	slog.Error("database error", "folder", q.dir, "error", fmt.Sprintf(format, args...))
}

// Fatalf must not return: Pebble would then report a write as done that is not on the disk.
func (q errorLogger) Fatalf(format string, args ...any) {
	exit(fmt.Errorf("cannot continue with the database in %s: %s\nNo event was acknowledged before it was written. Start topk again once this is fixed",
		q.dir, fmt.Sprintf(format, args...)))
}

// corruption ends the process, because any later response might be missing counts.
func (q errorLogger) corruption(info pebble.DataCorruptionInfo) {
	exit(damaged(q.dir, "the table "+filepath.Base(info.Path)+" is corrupt or missing"))
}

// ReportFatal prints the error with which a database ends the process. Replace it before opening one.
var ReportFatal = func(err error) { fmt.Fprintf(os.Stderr, "topk: %v\n", err) }

func exit(err error) {
	ReportFatal(err)
	os.Exit(1)
}
