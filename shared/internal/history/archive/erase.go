package archive

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"io"
	"maps"
	"slices"
	"time"

	"github.com/parquet-go/parquet-go"

	"github.com/topk/topk/shared/internal/backend/store"
	"github.com/topk/topk/shared/internal/model/erasure"
	"github.com/topk/topk/shared/internal/model/row"
	"github.com/topk/topk/shared/internal/storage/meta"
)

// claimLinger is how long after its expiry the store may still hold a claim.
const claimLinger = 7 * 24 * time.Hour

// EraseEvents replaces a file of events, if it has rows to erase, and returns how many. It may be repeated.
// It first deletes the claims of the event ids that it replaces, since only these rows lead to them.
func (a Access) EraseEvents(ctx context.Context, e *erasure.Erasure, file File) (erased int, err error) {
	err = a.eachRecord(ctx, file, func(record StreamRecord) error {
		claims := map[store.Key]time.Time{}
		for _, r := range record.Rows {
			before := r.EventID
			if e.Row(&r) {
				erased++
			}
			if lasts := time.Duration(r.Dedupe) * time.Second; lasts > 0 && r.EventID != before && a.Now().Sub(time.UnixMilli(r.Received)) < lasts+claimLinger {
				claims[meta.Claim(r.Board, before).Key] = time.UnixMilli(e.Until).Add(lasts)
			}
		}
		return a.deleteClaims(ctx, claims)
	})
	if err != nil || erased == 0 {
		return 0, err
	}
	return erased, a.Files.Put(ctx, file.Name, func(w io.Writer) error {
		out := newRecordWriter(w, a.Delivered)
		err := a.eachRecord(ctx, file, func(record StreamRecord) error {
			erasure.All{e}.Rows(record.Rows)
			return out.writeRecord(record)
		})
		return cmp.Or(err, out.Close())
	})
}

// deleteClaims leaves a claim that lasts until the given time, which a later row has made.
func (a Access) deleteClaims(ctx context.Context, claims map[store.Key]time.Time) error {
	if len(claims) == 0 {
		return nil
	}
	held, err := a.Store.GetMany(ctx, slices.Collect(maps.Keys(claims)))
	if err != nil {
		return err
	}
	maps.DeleteFunc(held, func(key store.Key, claim store.Item) bool { return !claim.Expires.Before(claims[key]) })
	return store.DeleteEach(ctx, a.Store, slices.Collect(maps.Keys(held)))
}

// eachRecord visits a file's valid rows, in the records that Firehose had. The rows are reused, and visit may change them.
func (a Access) eachRecord(ctx context.Context, file File, visit func(StreamRecord) error) error {
	emit := func(version int, rows []row.Row) error {
		valid := slices.DeleteFunc(finish(rows), func(r row.Row) bool { return !isValid(&r) })
		if len(valid) < len(rows) {
			// A columnar record cannot skip a position.
			version = row.PerRow
		}
		if err := cmp.Or(ctx.Err(), visit(StreamRecord{version, valid})); err != nil {
			return callerError{err}
		}
		return nil
	}
	return withParquet(ctx, a.Files, file, func(parsed *parquet.File) (err error) {
		for _, group := range parsed.RowGroups() {
			if err := walkGroup(parsed, group, func(g *groupReader, batch []row.Row) error { return g.emitRecords(batch, emit) }); err != nil {
				return err
			}
		}
		return nil
	})
}

func (g *groupReader) emitRecords(batch []row.Row, emit func(version int, rows []row.Row) error) (err error) {
	if len(g.arrays) == 0 {
		return emit(row.PerRow, batch)
	}
	for i := 0; i < len(batch) && err == nil; i++ {
		// Only version 1 has an item outside the array.
		version := row.Columnar
		if batch[i].Item != "" {
			version = row.PerRow
		}
		if g.expanded, err = expand(g.expanded[:0], batch[i], g.arrays); err == nil {
			err = emit(version, g.expanded)
		}
	}
	return err
}

// EraseFailures does the same for a file of failed conversions, and returns how many records changed.
// It drops each record that cannot be read and mentions an erased id.
func (a Access) EraseFailures(ctx context.Context, e *erasure.Erasure, file File) (erased int, err error) {
	text, err := ReadAll(ctx, a.Files, file)
	if err != nil {
		return 0, err
	}
	var kept bytes.Buffer
	for line := range bytes.Lines(text) {
		var failure Failure
		if json.Unmarshal(line, &failure) != nil {
			failure.Data = line
		}
		data, changed := e.Record(failure.Data)
		// Firehose's message may quote the record.
		if !changed && !e.MentionedIn([]byte(failure.Message)) {
			kept.Write(line)
			continue
		}
		erased++
		if data == nil {
			continue
		}
		if err := json.NewEncoder(&kept).Encode(Failure{Message: "erased", Arrived: failure.Arrived, Data: data}); err != nil {
			return 0, err
		}
	}
	switch {
	case erased == 0:
		return 0, nil
	case kept.Len() == 0:
		return erased, a.Files.Delete(ctx, file.Name)
	}
	return erased, a.Files.Put(ctx, file.Name, func(w io.Writer) error {
		_, err := kept.WriteTo(w)
		return err
	})
}
