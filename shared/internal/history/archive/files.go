// Package archive writes and reads the Parquet files that hold every accepted event.
package archive

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"
)

// Files is a tree of files that never change once written: S3 on AWS, a folder locally.
// Names are relative to its top, with slashes. A folder's name ends in a slash, and an absent folder is empty.
type Files interface {
	// Folders lists the folders directly in a folder, in order.
	Folders(ctx context.Context, folder string) ([]string, error)
	// List lists the files at any depth in a folder, in order.
	List(ctx context.Context, folder string) ([]File, error)
	// Open gives a file's bytes. Reads end with the context.
	Open(ctx context.Context, file File) (Content, error)
	// Put makes or replaces a file, durably. No reader sees part of it.
	Put(ctx context.Context, name string, write func(io.Writer) error) error
	// Delete succeeds for an absent file too.
	Delete(ctx context.Context, name string) error
}

// File is an entry of a listing.
type File struct {
	Name string
	Size int64
	// Written is zero where it cannot be trusted, as in a folder that may have been copied.
	Written time.Time
}

// Content is an open file.
type Content interface {
	io.ReaderAt
	io.Closer
}

// ReadAll returns a small file's bytes.
func ReadAll(ctx context.Context, files Files, file File) ([]byte, error) {
	content, err := files.Open(ctx, file)
	if err != nil {
		return nil, err
	}
	text := make([]byte, file.Size)
	_, err = io.ReadFull(io.NewSectionReader(content, 0, file.Size), text)
	return text, errors.Join(err, content.Close())
}

// Dir is Files on a local folder.
type Dir string

// draftFolder holds files until they are complete. Its dot hides it from Parquet tools.
const draftFolder = ".drafts"

func (d Dir) path(name string) string { return filepath.Join(string(d), filepath.FromSlash(name)) }

func (d Dir) Folders(_ context.Context, folder string) ([]string, error) {
	entries, err := d.entries(folder)
	var folders []string
	for _, entry := range entries {
		if entry.IsDir() {
			folders = append(folders, folder+entry.Name()+"/")
		}
	}
	return folders, err
}

func (d Dir) List(ctx context.Context, folder string) ([]File, error) {
	entries, err := d.entries(folder)
	if err != nil {
		return nil, err
	}
	var files []File
	for _, entry := range entries {
		if entry.IsDir() {
			inner, err := d.List(ctx, folder+entry.Name()+"/")
			if err != nil {
				return nil, err
			}
			files = append(files, inner...)
			continue
		}
		info, err := os.Stat(d.path(folder + entry.Name()))
		if err != nil {
			return nil, err
		}
		files = append(files, File{Name: folder + entry.Name(), Size: info.Size()})
	}
	return files, nil
}

func (d Dir) entries(folder string) ([]fs.DirEntry, error) {
	entries, err := os.ReadDir(d.path(folder))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return slices.DeleteFunc(entries, func(entry fs.DirEntry) bool { return Hidden(entry.Name()) }), err
}

// Hidden reports whether Athena would skip a file of this base name.
func Hidden(base string) bool { return strings.HasPrefix(base, ".") || strings.HasPrefix(base, "_") }

func (d Dir) Open(_ context.Context, file File) (Content, error) { return os.Open(d.path(file.Name)) }

func (d Dir) Put(_ context.Context, name string, write func(io.Writer) error) error {
	draft, err := d.draft("put")
	if err != nil {
		return err
	}
	defer discard(draft)
	if err := write(draft); err != nil {
		return fmt.Errorf("write %s: %w", name, err)
	}
	return d.publish(draft, name)
}

func (d Dir) Delete(_ context.Context, name string) error {
	if err := os.Remove(d.path(name)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

func (d Dir) draft(kind string) (*os.File, error) {
	if err := os.MkdirAll(d.path(draftFolder), 0o755); err != nil {
		return nil, err
	}
	return os.CreateTemp(d.path(draftFolder), kind+"-*")
}

// discard closes and deletes a temporary file. It does nothing to one that was published.
func discard(draft *os.File) {
	_ = draft.Close()
	_ = os.Remove(draft.Name())
}

// publish renames a draft, and returns once its content and its name are durable.
func (d Dir) publish(draft *os.File, name string) error {
	path := d.path(name)
	if err := errors.Join(draft.Chmod(0o644), draft.Sync(), draft.Close(), os.MkdirAll(filepath.Dir(path), 0o755)); err != nil {
		return err
	}
	if err := os.Rename(draft.Name(), path); err != nil {
		return err
	}
	// Any folder on the way may be new, the archive's own included.
	for range strings.Count(name, "/") + 2 {
		path = filepath.Dir(path)
		if err := syncFolder(path); err != nil {
			return err
		}
	}
	return nil
}

func syncFolder(path string) error {
	if runtime.GOOS == "windows" {
		return nil // It cannot sync a folder, and NTFS journals the rename.
	}
	folder, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}
