package soak

import (
	"errors"
	"io/fs"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/topk/topk/shared/internal/backend/store/pebblestore"
)

// Amount is some items or files.
type Amount struct {
	Count int
	Bytes int64
}

// Census is what is stored, by kind. The kinds of files start with "files:", and the others are items of the database.
type Census map[string]Amount

func (c Census) add(kind string, bytes int64) {
	c[kind] = Amount{c[kind].Count + 1, c[kind].Bytes + bytes}
}

// Census counts what is stored now.
func (s *Soak) Census() (Census, error) {
	c := Census{}
	err := s.pipeline.Store().(*pebblestore.Store).Census(func(partition string, bytes int) { c.add(kindOf(partition), int64(bytes)) })
	for _, folder := range []string{"db", "archive/events", "archive/daily", "archive/.drafts"} {
		err = errors.Join(err, c.addFiles("files: "+folder, filepath.Join(s.dir, folder)))
	}
	return c, err
}

// addFiles counts folders too, since empty ones would also be a leak. The database deletes files at any time.
func (c Census) addFiles(kind, folder string) error {
	return filepath.Walk(folder, func(_ string, info fs.FileInfo, err error) error {
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		if err == nil {
			c.add(kind, info.Size())
		}
		return err
	})
}

var (
	generationPrefix = regexp.MustCompile(`^g\d+/`)
	bucketPartition  = regexp.MustCompile(`^bucket/\d+/[^/]+/[^/](\d)(/?)`)
	tierNames        = map[string]string{"0": "seconds", "1": "minutes", "2": "hours", "3": "days", "4": "all"}
)

// kindOf sorts buckets and their pages by tier. Any other kind is the first part of its partition's name.
func kindOf(partition string) string {
	name := generationPrefix.ReplaceAllString(partition, "")
	switch bucket := bucketPartition.FindStringSubmatch(name); {
	case bucket == nil:
	case bucket[2] == "":
		return "buckets: " + tierNames[bucket[1]]
	default:
		return "pages: " + tierNames[bucket[1]]
	}
	kind, _, _ := strings.Cut(name, "/")
	return kind
}
