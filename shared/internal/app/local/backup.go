package local

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/topk/topk/shared/internal/app/operator"
	"github.com/topk/topk/shared/internal/backend/pebbledb"
	"github.com/topk/topk/shared/internal/backend/store/pebblestore"
	"github.com/topk/topk/shared/internal/history/archive"
)

// Backup copies a data folder, served or not, to a new or empty folder, and returns the copy's size.
// The copy has every event that was acknowledged before the call. It appears whole, or not at all.
func Backup(ctx context.Context, d *operator.Deployment, dest string) (bytes int64, err error) {
	if dest, err = checkDestination(d.Data, dest); err != nil {
		return 0, err
	}
	// An empty folder may be a mount point, so the copy grows inside it, and its database appears last.
	partial := filepath.Join(dest, partialFolder)
	if err := errors.Join(os.RemoveAll(partial), os.MkdirAll(partial, 0o700)); err != nil {
		return 0, fmt.Errorf("create the backup's folder: %w", err)
	}
	defer func() { err = errors.Join(err, os.RemoveAll(partial)) }()
	var name string
	if d.Server != nil {
		name, err = d.Server.Call(ctx, http.MethodPost, routeSnapshot)
	} else {
		name, err = snapshot(ctx, d.Data, d.DB)
	}
	if err != nil {
		return 0, fmt.Errorf("take a snapshot of %s: %w", d.Data, err)
	}
	taken := filepath.Join(d.Data, snapshotsFolder, name)
	defer func() { err = errors.Join(err, os.RemoveAll(taken)) }()
	if bytes, err = copyFolder(ctx, taken, partial); err != nil {
		return 0, fmt.Errorf("copy to %s: %w", dest, err)
	}
	// A restart or an erasure deletes snapshots, and the copy may then lack files.
	if _, err := os.Stat(filepath.Join(taken, "db")); err != nil {
		return 0, fmt.Errorf("a restart or an erasure interrupted the backup; run it again: %w", err)
	}
	if err := sealCopy(ctx, partial); err != nil {
		return 0, err
	}
	return bytes, publishCopy(partial, dest)
}

const partialFolder = ".partial"

// checkDestination returns its absolute path.
func checkDestination(data, dest string) (string, error) {
	data, dataErr := filepath.Abs(data)
	dest, destErr := filepath.Abs(dest)
	if err := errors.Join(dataErr, destErr); err != nil {
		return "", err
	}
	if strings.HasPrefix(dest+string(filepath.Separator), data+string(filepath.Separator)) {
		return "", fmt.Errorf("%s is inside the data folder; name a folder elsewhere", dest)
	}
	entries, err := os.ReadDir(dest)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", fmt.Errorf("%w; name a new or empty folder", err)
	}
	for _, entry := range entries {
		if entry.Name() != partialFolder && entry.Name() != "lost+found" {
			return "", fmt.Errorf("%s is not empty; name a new folder, since a backup never replaces anything", dest)
		}
	}
	return dest, nil
}

// copyFolder syncs each file and folder.
func copyFolder(ctx context.Context, from, to string) (bytes int64, err error) {
	entries, err := os.ReadDir(from)
	if err := cmp.Or(err, os.MkdirAll(to, 0o700)); err != nil {
		return 0, err
	}
	for _, entry := range entries {
		source, target := filepath.Join(from, entry.Name()), filepath.Join(to, entry.Name())
		var size int64
		if entry.IsDir() {
			size, err = copyFolder(ctx, source, target)
		} else {
			size, err = copyFile(source, target)
		}
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return 0, err
		}
		bytes += size
	}
	return bytes, syncFolder(to)
}

func copyFile(from, to string) (int64, error) {
	info, err := os.Stat(from)
	if err != nil {
		return 0, err
	}
	return info.Size(), vfs.Copy(vfs.Default, from, to)
}

func syncFolder(path string) error {
	folder, err := vfs.Default.OpenDir(path)
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}

// sealCopy opens the copy's database, which checks it, and records that no server has crashed on it.
func sealCopy(ctx context.Context, dir string) error {
	db, err := pebbledb.Open(filepath.Join(dir, "db"))
	if err != nil {
		return fmt.Errorf("check the copy: %w", err)
	}
	_, err = archive.UpdateState(ctx, pebblestore.New(db), func(s *archive.State) { s.Serving = false })
	return errors.Join(err, db.Close())
}

// publishCopy moves the database last. Without it, its watermark marks the folder as damaged, so no server starts on half a copy.
func publishCopy(partial, dest string) error {
	for _, name := range []string{filepath.Base(pebbledb.WatermarkPath("db")), "archive", "db"} {
		if err := os.Rename(filepath.Join(partial, name), filepath.Join(dest, name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return syncFolder(dest)
}
