package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync/atomic"

	"github.com/spf13/cobra"

	"github.com/topk/topk/shared/internal/cli/render"
	"github.com/topk/topk/shared/internal/cli/source"
	"github.com/topk/topk/shared/internal/cli/upload"
)

// slowCheckBytes is the size from which checking a file takes long enough to mention.
const slowCheckBytes = 100 << 20

// sendInput is one argument of topk send.
type sendInput struct {
	// path is absolute, or "-".
	name, path string
	// size is -1 for a pipe.
	size      int64
	journal   *upload.Journal
	resumable bool
	source    source.Input
}

// findInputs checks every file before any is sent.
func findInputs(paths []string, rejects string) ([]*sendInput, error) {
	var inputs []*sendInput
	seen := map[string]bool{}
	for _, path := range paths {
		in := &sendInput{name: "stdin", path: path, size: -1, journal: new(upload.Journal)}
		if path != "-" {
			if err := in.find(rejects); err != nil {
				return nil, err
			}
		}
		if seen[in.path] {
			return nil, usagef("%s is named twice, and would count twice", in.name)
		}
		seen[in.path] = true
		inputs = append(inputs, in)
	}
	return inputs, nil
}

func (in *sendInput) find(rejects string) error {
	in.name = in.path
	info, err := os.Stat(in.name)
	if err != nil {
		return fmt.Errorf("cannot read %s: %w", in.name, errors.Unwrap(err))
	}
	if info.IsDir() {
		return fmt.Errorf("%s is a folder; name its files, as in %s", in.name, filepath.Join(in.name, "*.csv"))
	}
	if other, err := os.Stat(rejects); err == nil && os.SameFile(info, other) {
		return usagef("--rejects would overwrite the input %s; name another file", in.name)
	}
	if info.Mode().IsRegular() {
		in.size = info.Size()
	}
	in.path, err = filepath.Abs(in.name)
	return err
}

// prepare lets the input be read twice, unless it is a pipe.
func (in *sendInput) prepare(cmd *cobra.Command) {
	in.source = source.Input{Name: in.name}
	switch {
	case in.path == "-":
		in.source.Reopen = reopener(cmd.InOrStdin())
	case in.size >= 0:
		in.source.Reopen = func() (io.ReadCloser, error) { return in.open(cmd) }
	}
}

func (in *sendInput) open(cmd *cobra.Command) (io.ReadCloser, error) {
	if in.path == "-" {
		return io.NopCloser(cmd.InOrStdin()), nil
	}
	return os.Open(in.name)
}

// read is for a command that takes the whole input at once.
func (in *sendInput) read(cmd *cobra.Command, use func(source.Input) error) error {
	in.prepare(cmd)
	file, err := in.open(cmd)
	if err != nil {
		return err
	}
	defer file.Close()
	in.source.Reader = file
	return use(in.source)
}

// check reads the whole file, so that a missing flag is reported before any input is sent.
func (in *sendInput) check(cmd *cobra.Command, f *sendFlags, report *sendReport) error {
	in.prepare(cmd)
	if f.resume {
		in.source.Sent, in.source.Growing = in.journal.Sent(), in.journal.Growing()
		in.source.Legacy = in.journal.Legacy()
	}
	if in.size > slowCheckBytes {
		report.say("%s: checking the whole file first", in.name)
	}
	return in.source.Check(cmd.Context(), f.source)
}

// reopener reads standard input again if it is redirected from a file. It is nil for a pipe.
func reopener(stdin io.Reader) func() (io.ReadCloser, error) {
	file, ok := stdin.(*os.File)
	if !ok {
		return nil
	}
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() {
		return nil
	}
	start, err := file.Seek(0, io.SeekCurrent)
	if err != nil {
		return nil
	}
	return func() (io.ReadCloser, error) {
		return io.NopCloser(io.NewSectionReader(file, start, info.Size()-start)), nil
	}
}

func (in *sendInput) send(cmd *cobra.Command, sender *upload.Sender, read *atomic.Int64) error {
	file, err := in.open(cmd)
	if err != nil {
		return err
	}
	defer file.Close()
	input := in.source
	input.Reader = countingReader{file, read}
	if former := in.journal.FormerPath(); former != "" {
		sender.Report.Warn("this is the file that was sent as " + former)
	}
	if rows := in.journal.Rows(); rows > 0 {
		sender.Report.Warn("resuming after row " + render.Number(rows))
	}
	return sender.Send(cmd.Context(), input, in.journal)
}

type countingReader struct {
	io.Reader
	total *atomic.Int64
}

func (r countingReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	r.total.Add(int64(n))
	return n, err
}
