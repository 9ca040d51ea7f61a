package replay

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"time"

	"github.com/topk/topk/shared/internal/backend/stream"
	"github.com/topk/topk/shared/internal/history/archive"
	"github.com/topk/topk/shared/internal/model/row"
	"github.com/topk/topk/shared/internal/model/schema"
	"github.com/topk/topk/shared/internal/services/consumer"
	"github.com/topk/topk/shared/internal/storage/generation"
)

// Refed is the result of Refeed.
type Refed struct {
	// Archived is the rows of failed conversions that are now in the archive.
	Archived int `json:"archived"`
	// Counted is the rows of dead letters that are now counted, and archived.
	Counted int `json:"counted"`
	// NeedReplay is such rows that are older than the live generation. They are archived, and count after a replay.
	NeedReplay int `json:"need_replay"`
	// Unreadable lists the records that this release cannot read either.
	Unreadable []Unreadable `json:"unreadable"`
}

// Unreadable is a file of failed conversions, or a dead letter.
type Unreadable struct {
	Where  string `json:"where"`
	Reason string `json:"reason"`
}

// Refeed reprocesses Firehose's failed conversions and the consumer's dead letters. What is still
// unreadable is kept, unless discard is set. It is idempotent, even after a crash.
func (r *Replay) Refeed(ctx context.Context, discard bool) (Refed, error) {
	done := Refed{Unreadable: []Unreadable{}}
	if err := generation.CheckNotErasing(ctx, r.Store); err != nil {
		return done, err
	}
	files, err := r.Files.List(ctx, schema.FailedFolder)
	if err != nil {
		return done, err
	}
	for _, file := range files {
		if err := r.refeedFile(ctx, file, discard, &done); err != nil {
			return done, fmt.Errorf("feed %s back in: %w", file.Name, err)
		}
	}
	for record, err := range consumer.DeadLetters(ctx, r.Store) {
		if err == nil {
			err = r.refeedRecord(ctx, record, discard, &done)
		}
		if err != nil {
			return done, fmt.Errorf("feed a dead letter back in: %w", err)
		}
	}
	return done, nil
}

// refeedFile only archives: the consumer read the same records from the stream for itself.
func (r *Replay) refeedFile(ctx context.Context, file archive.File, discard bool, done *Refed) error {
	text, err := archive.ReadAll(ctx, r.Files, file)
	if err != nil {
		return err
	}
	records, unreadable := failedRecords(text)
	if err := r.archiveRecords(ctx, records); err != nil {
		return err
	}
	for _, record := range records {
		done.Archived += len(record.Rows)
	}
	if unreadable != nil {
		done.Unreadable = append(done.Unreadable, Unreadable{file.Name, unreadable.Error()})
		if !discard {
			return nil
		}
	}
	return r.Files.Delete(ctx, file.Name)
}

func decodeRecord(data []byte) (archive.StreamRecord, error) {
	rows, err := row.Decode(nil, data)
	return archive.StreamRecord{Version: row.VersionOf(data), Rows: rows}, err
}

// failedRecords returns the record of every line that it can read, and the first error.
func failedRecords(text []byte) (records []archive.StreamRecord, first error) {
	for line := range bytes.Lines(text) {
		if len(bytes.TrimSpace(line)) == 0 {
			continue
		}
		var failure struct{ RawData []byte } // Only this field of an archive.Failure is needed.
		var record archive.StreamRecord
		err := json.Unmarshal(line, &failure)
		if err == nil {
			record, err = decodeRecord(failure.RawData)
		}
		if err == nil {
			records = append(records, record)
		}
		first = cmp.Or(first, err)
	}
	return records, first
}

func (r *Replay) refeedRecord(ctx context.Context, record consumer.DeadLetter, discard bool, done *Refed) error {
	decoded, unreadable := decodeRecord(record.Data)
	if unreadable != nil {
		where := fmt.Sprintf("dead letter %s of %s, %s", record.Sequence, record.Shard, record.Arrived.Format(time.RFC3339))
		done.Unreadable = append(done.Unreadable, Unreadable{where, unreadable.Error()})
		if !discard {
			return nil
		}
		return record.Discard(ctx, r.Store)
	}
	set, err := generation.Load(ctx, r.Store)
	if err != nil {
		return err
	}
	if err := r.archiveRecords(ctx, []archive.StreamRecord{decoded}); err != nil {
		return err
	}
	// These sequence numbers are always past the source's checkpoint, so a rerun is deduplicated by record id instead.
	now := r.Now()
	var deliveries []stream.Delivery
	for i, packed := range withinLimits(record.Data, decoded.Rows) {
		sequence := fmt.Sprintf("%d%012d", now.UnixMilli(), done.Counted+done.NeedReplay+i)
		deliveries = append(deliveries, stream.Delivery{Sequence: sequence, Arrived: now, Data: packed.Data})
	}
	if err := r.Consumer.Consume(ctx, "refeed", deliveries); err != nil {
		return err
	}
	for _, each := range decoded.Rows {
		if each.Received < set.Current().Cut {
			done.NeedReplay++
		} else {
			done.Counted++
		}
	}
	return record.Discard(ctx, r.Store)
}

// withinLimits splits a record only if it must, since consumers detect a duplicate of the whole. Rows keep their ids.
func withinLimits(data []byte, rows []row.Row) []row.Packed {
	if row.CheckLimits(data, len(rows), row.SegmentBytes(rows)) == nil {
		return []row.Packed{{Data: data}}
	}
	packer := row.NewPacker(row.PerRow, 1)
	for i := range rows {
		packer.Add(&rows[i])
	}
	return packer.Records()
}

// archiveRecords writes records under the hours in which they were received, and reopens those days' totals.
func (r *Replay) archiveRecords(ctx context.Context, records []archive.StreamRecord) error {
	byHour := map[time.Time][]archive.StreamRecord{}
	for _, record := range records {
		hour := time.UnixMilli(record.Rows[0].Received).UTC().Truncate(time.Hour)
		byHour[hour] = append(byHour[hour], record)
	}
	for hour, records := range byHour {
		sum := sha256.New()
		for _, record := range records {
			for _, each := range record.Rows {
				sum.Write(each.Append(nil))
			}
		}
		name := fmt.Sprintf("%srefed-%.16x.parquet", schema.HourFolder(hour), sum.Sum(nil))
		if err := r.Files.Put(ctx, name, func(w io.Writer) error { return archive.WriteRecords(w, r.Delivered, records) }); err != nil {
			return err
		}
		if err := archive.Reopen(ctx, r.Store, hour); err != nil {
			return err
		}
	}
	return nil
}
