package local

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/topk/topk/shared/internal/backend/pebbledb"
	"github.com/topk/topk/shared/internal/history/archive"
)

// snapshotsFolder holds the snapshots that backups are copying. One that is left there keeps deleted files on the disk.
const snapshotsFolder = ".snapshots"

// removeSnapshots first moves them, so that a backup in progress fails rather than copying what is left of one.
func removeSnapshots(dir string) error {
	folder := filepath.Join(dir, snapshotsFolder)
	removed := folder + "-removed"
	if err := os.RemoveAll(removed); err != nil {
		return err
	}
	if err := os.Rename(folder, removed); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return os.RemoveAll(removed)
}

// snapshot stops the archive meanwhile. So each acknowledged event is in one of its files or on its stream,
// and its files have no event that its database lacks.
func (p *Pipeline) snapshot(ctx context.Context) (name string, err error) {
	err = p.archive.Pause(func() error {
		name, err = snapshot(ctx, p.dir, p.db)
		return err
	})
	return name, err
}

// snapshot makes a data folder of hard links within snapshotsFolder, and returns its name.
func snapshot(ctx context.Context, dir string, db *pebbledb.DB) (string, error) {
	parent := filepath.Join(dir, snapshotsFolder)
	if err := os.MkdirAll(parent, 0o700); err != nil {
		return "", err
	}
	to, err := os.MkdirTemp(parent, "")
	if err != nil {
		return "", err
	}
	if err = db.Checkpoint(filepath.Join(to, "db")); err == nil {
		err = linkArchive(ctx, archiveDir(dir), archiveDir(to))
	}
	if err != nil {
		return "", errors.Join(err, os.RemoveAll(to))
	}
	return filepath.Base(to), nil
}

func linkArchive(ctx context.Context, from, to archive.Dir) error {
	files, err := from.List(ctx, "")
	if err != nil {
		return err
	}
	for _, file := range files {
		link := filepath.Join(string(to), file.Name)
		if err := os.MkdirAll(filepath.Dir(link), 0o755); err != nil {
			return err
		}
		// The archive may be on another disk, where the library copies. A file that is gone has just expired.
		if err := vfs.LinkOrCopy(vfs.Default, filepath.Join(string(from), file.Name), link); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}
