package archive

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/topk/topk/shared/internal/backend/store"
	"github.com/topk/topk/shared/internal/backend/stream"
	"github.com/topk/topk/shared/internal/base/wait"
	"github.com/topk/topk/shared/internal/model/erasure"
	"github.com/topk/topk/shared/internal/model/row"
	"github.com/topk/topk/shared/internal/model/schema"
)

// Reader is the Writer's name among the stream's readers.
const Reader = "archive"

const (
	// A file ends at whichever comes first. The stream keeps its records until then.
	fileAge  = 5 * time.Minute
	fileRows = 4 << 20

	pollEvery  = 200 * time.Millisecond
	retryEvery = 10 * time.Second
	readBytes  = 1 << 20
	draftKind  = "stream"
)

// Source is the local stream. pebblestream implements it.
type Source interface {
	Shards() []string
	End(shard string) string
	ReadAfter(reader, shard, sequence string, maxBytes int) ([]stream.Delivery, error)
	Ack(reader, shard, sequence string) error
}

// Writer is the local equivalent of Firehose. It acknowledges a record only once a complete file holds it,
// so delivery is at least once. Readers remove the duplicates by row id.
type Writer struct {
	dir    Dir
	source Source
	store  store.Store
	log    *slog.Logger
	// Erasures, if set, gives those that the writer applies to what it reads from then on.
	Erasures func(context.Context) (erasure.All, error)

	mu      sync.Mutex
	read    map[string]string // by shard, the last record that is in a draft
	drafts  map[string]*draft // by folder
	rows    int
	started time.Time
	scratch []row.Row
}

type draft struct {
	file    *os.File
	name    string
	encoder *Encoder
}

// NewWriter does no I/O. The store holds the manifest. A folder has one Writer at a time.
func NewWriter(dir Dir, source Source, st store.Store, log *slog.Logger) *Writer {
	return &Writer{dir: dir, source: source, store: st, log: log, read: map[string]string{}, drafts: map[string]*draft{}}
}

// Run follows the stream until the context ends, and then flushes. It logs other failures and tries again.
func (w *Writer) Run(ctx context.Context) error {
	w.sweep()
	for pause := pollEvery; wait.For(ctx, pause) == nil; {
		pause = pollEvery
		if err := w.advance(ctx, false); err != nil && ctx.Err() == nil {
			w.log.Error("the archive cannot be written; its events wait on the stream", "error", err)
			pause = retryEvery
		}
	}
	return w.Flush(context.WithoutCancel(ctx))
}

// Flush returns when every record that is now on the stream is in a file.
func (w *Writer) Flush(ctx context.Context) error { return w.advance(ctx, true) }

// Pause calls do while no file is published and no record acknowledged.
func (w *Writer) Pause(do func() error) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	return do()
}

// sweep removes the drafts that a crash left behind.
func (w *Writer) sweep() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.reset()
	entries, _ := os.ReadDir(w.dir.path(draftFolder))
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), draftKind) {
			_ = os.Remove(filepath.Join(w.dir.path(draftFolder), entry.Name()))
		}
	}
}

func (w *Writer) advance(ctx context.Context, flush bool) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	err := w.drain(ctx)
	if err == nil && (flush || time.Since(w.started) >= fileAge) {
		err = w.commit(ctx)
	}
	if err != nil {
		w.reset()
		return fmt.Errorf("write the archive in %s: %w", w.dir, err)
	}
	return nil
}

// drain takes the shards in turns, so that a file's rows are close in time. It stops at the records
// that were newest when it began, or steady traffic would keep it for ever.
func (w *Writer) drain(ctx context.Context) error {
	ends := map[string]string{}
	for _, shard := range w.source.Shards() {
		ends[shard] = w.source.End(shard)
	}
	for len(ends) > 0 && ctx.Err() == nil {
		for shard, end := range ends {
			records, err := w.source.ReadAfter(Reader, shard, w.read[shard], readBytes)
			if err != nil {
				return err
			}
			if err := w.add(ctx, shard, records); err != nil {
				return err
			}
			if len(records) == 0 || stream.CompareSequences(records[len(records)-1].Sequence, end) >= 0 {
				delete(ends, shard)
			}
		}
	}
	return ctx.Err()
}

func (w *Writer) add(ctx context.Context, shard string, records []stream.Delivery) error {
	var erasures erasure.All
	if w.Erasures != nil && len(records) > 0 {
		var err error
		if erasures, err = w.Erasures(ctx); err != nil {
			return err
		}
	}
	for _, record := range records {
		if len(w.read) == 0 {
			w.started = time.Now()
		}
		if err := w.convert(shard, record, erasures); err != nil {
			return err
		}
		w.read[shard] = record.Sequence
	}
	if w.rows >= fileRows {
		return w.commit(ctx)
	}
	return nil
}

func (w *Writer) convert(shard string, record stream.Delivery, erasures erasure.All) error {
	rows, shared, cause := row.DecodeShared(w.scratch[:0], record.Data)
	w.scratch = rows
	if cause != nil {
		return w.deadLetter(shard, record, cause)
	}
	if erasures.Rows(rows) {
		shared = 0
	}
	folder := schema.HourFolder(record.Arrived)
	d := w.drafts[folder]
	if d == nil {
		file, err := w.dir.draft(draftKind)
		if err != nil {
			return err
		}
		name := folder + record.Arrived.UTC().Format("20060102T150405") + "-" + rand.Text()[:12] + ".parquet"
		d = &draft{file: file, name: name, encoder: NewEncoder(file)}
		w.drafts[folder] = d
	}
	w.rows += len(rows)
	d.encoder.recordBytes += len(record.Data)
	return d.encoder.write(rows, shared)
}

// Failure is a line of a file under schema.FailedFolder, with the names that Firehose gives its fields.
type Failure struct {
	Message string `json:"lastErrorMessage"`
	// Arrived is in epoch milliseconds.
	Arrived int64  `json:"arrivalTimestamp"`
	Data    []byte `json:"rawData"`
}

func (w *Writer) deadLetter(shard string, record stream.Delivery, cause error) error {
	name := fmt.Sprintf("%sformat-conversion-failed/%s/%s-%s.json", schema.FailedFolder, schema.Hour(record.Arrived), shard, record.Sequence)
	w.log.Warn("a record could not be archived as rows, and is kept as it came", "file", name, "error", cause)
	return w.dir.Put(context.Background(), name, func(out io.Writer) error {
		return json.NewEncoder(out).Encode(Failure{Message: cause.Error(), Arrived: record.Arrived.UnixMilli(), Data: record.Data})
	})
}

func (w *Writer) commit(ctx context.Context) error {
	for _, d := range w.drafts {
		if err := d.encoder.Close(); err != nil {
			return err
		}
		if err := w.dir.publish(d.file, d.name); err != nil {
			return err
		}
		if err := Record(ctx, w.store, File{Name: d.name}); err != nil {
			return err
		}
	}
	for shard, sequence := range w.read {
		if err := w.source.Ack(Reader, shard, sequence); err != nil {
			return err
		}
	}
	w.reset()
	return nil
}

// reset goes back to the last acknowledged records.
func (w *Writer) reset() {
	for _, d := range w.drafts {
		discard(d.file)
	}
	clear(w.drafts)
	clear(w.read)
	w.rows = 0
}
