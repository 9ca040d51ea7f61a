package upload

import (
	"io"
	"os"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/topk/topk/shared/internal/cli/source"
)

const (
	headBytes = 64 << 10
	// quietTime is how long a file must be unchanged for its writer to be taken as finished.
	quietTime = time.Hour
)

// origin identifies a journal's input by its first bytes, which survive a rename, a copy and compression.
type origin struct {
	// Destination is a hash of the URL and the board.
	Destination string `json:"destination"`
	Path        string `json:"path"`
	// HeadBytes is zero for a pipe.
	HeadBytes int    `json:"head_bytes"`
	HeadHash  uint64 `json:"head_hash"`
	// CompleteSize is the file's size when it was sent without --resume, and so taken to be complete.
	CompleteSize int64 `json:"complete_size,omitempty"`

	// The rest describe the current input. info is nil for a pipe.
	head       []byte
	info       os.FileInfo
	compressed bool
}

// readOrigin gives a pipe or an unreadable file no head. Sending reports why a file cannot be read.
func readOrigin(destination, path string) *origin {
	o := &origin{Destination: destination, Path: path}
	info, err := os.Stat(path)
	if path == "-" || err != nil || !info.Mode().IsRegular() {
		return o
	}
	file, err := os.Open(path)
	if err != nil {
		return o
	}
	defer file.Close()
	text, compressed, err := source.Inflate(file)
	if err != nil {
		return o
	}
	o.head, _ = io.ReadAll(io.LimitReader(text, headBytes))
	o.HeadBytes, o.HeadHash = len(o.head), xxhash.Sum64(o.head)
	o.info, o.compressed = info, compressed
	return o
}

// describes is true if an input starts as the journal's did.
func (j *Journal) describes(in *origin) bool {
	o := j.state.Origin
	return o != nil && o.HeadBytes > 0 && o.Destination == in.Destination &&
		o.HeadBytes <= len(in.head) && o.HeadHash == xxhash.Sum64(in.head[:o.HeadBytes])
}

// movedTo is true if in is the journal's input after a rename. If the original still exists, in merely starts with the same bytes.
func (j *Journal) movedTo(in *origin) bool {
	if !j.describes(in) {
		return false
	}
	original := readOrigin(in.Destination, j.state.Origin.Path)
	return !j.describes(original) || os.SameFile(original.info, in.info)
}

// Growing is true if the file may still be written to, so that its last line may be half there.
func (j *Journal) Growing() bool {
	o := j.origin
	return o != nil && o.info != nil && !o.compressed && o.info.Size() != o.CompleteSize && time.Since(o.info.ModTime()) < quietTime
}

// markComplete takes the file to be complete for as long as its size stays the same.
func (o *origin) markComplete() {
	if o != nil && o.info != nil {
		o.CompleteSize = o.info.Size()
	}
}

// inherit keeps what the stored journal knows of the file's completeness. The first release took every file to be complete.
func (j *Journal) inherit() {
	if stored := j.state.Origin; stored != nil {
		j.origin.CompleteSize = stored.CompleteSize
	} else if j.Unfinished() {
		j.origin.markComplete()
	}
}
