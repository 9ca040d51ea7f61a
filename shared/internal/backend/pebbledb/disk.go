package pebbledb

import (
	"errors"
	"fmt"
)

// reserveBytes is the free space that counting, flushing and compacting need to process what was accepted.
const reserveBytes = 256 << 20

// ErrDiskFull is returned by CheckSpace until space is freed.
var ErrDiskFull = errors.New("the disk is nearly full")

// CheckSpace returns ErrDiskFull when new writes should be rejected. A disk that cannot be measured passes.
func (db *DB) CheckSpace() error {
	if free, err := db.FreeBytes(); err == nil && free < reserveBytes {
		return fmt.Errorf("%w: %s has %d MB free and needs %d MB; free some space", ErrDiskFull, db.dir, free>>20, reserveBytes>>20)
	}
	return nil
}

// FreeBytes is the space that this process may still use on the database's disk.
func (db *DB) FreeBytes() (uint64, error) {
	usage, err := db.files.GetDiskUsage(db.dir)
	return usage.AvailBytes, err
}
