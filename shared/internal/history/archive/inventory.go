package archive

import (
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/topk/topk/shared/internal/backend/store"
	"github.com/topk/topk/shared/internal/model/schema"
	"github.com/topk/topk/shared/internal/storage/meta"
)

// parallelRequests is how many calls to S3 or to the store run at once.
const parallelRequests = 16

// manifestEntry records that the archive has held a file. The local Writer adds one as it writes the file.
// Firehose cannot, so on AWS the audit adds the files that it finds.
type manifestEntry struct {
	// Latest is an upper bound on when the file's rows were received.
	Latest time.Time `json:"latest"`
}

// Inventory is how the archive's files differ from the manifest.
type Inventory struct {
	// Missing names the files that are gone though they have not expired, in order.
	Missing []string
	// ExpiredFrom is the hour of the oldest file that has expired, or zero if none has. A file has expired
	// if it is past Access.Keep or State.ExpiredBefore, or if its folder and all older ones have been deleted while later ones remain.
	ExpiredFrom time.Time
	// Unrecorded are the files that the manifest lacks, in order.
	Unrecorded []File
}

// Err names the missing files. It is nil if there are none.
func (v Inventory) Err() error {
	if len(v.Missing) == 0 {
		return nil
	}
	which := v.Missing[0] + " is missing"
	if len(v.Missing) > 1 {
		which = fmt.Sprintf("%d files are missing, from %s to %s", len(v.Missing), v.Missing[0], v.Missing[len(v.Missing)-1])
	}
	return fmt.Errorf("the archive is short: %s; restore from a backup, or run topk audit --accept-loss", which)
}

// Inventory checks the files that may hold rows received at or after a time. A zero time checks them all.
func (a Access) Inventory(ctx context.Context, from time.Time) (Inventory, error) {
	firstHour := time.Unix(max(from.Add(-schema.EarlySlack).Unix(), 0), 0).Truncate(time.Hour)
	// A file is written before it is recorded, so reading the manifest first cannot mistake a new file for a lost one.
	recorded, err := readManifest(ctx, a.Store, firstHour)
	if err != nil {
		return Inventory{}, err
	}
	hours, err := Hours(ctx, a.Files)
	if err != nil {
		return Inventory{}, err
	}
	skipped, _ := slices.BinarySearchFunc(hours, firstHour, time.Time.Compare)
	present, err := listHours(ctx, a.Files, hours[skipped:])
	if err != nil {
		return Inventory{}, err
	}
	// Expiry is recorded before its files are deleted, so reading the state last cannot mistake an expired file for a lost one.
	stored, err := meta.Get[State](ctx, a.Store, meta.ArchiveState)
	if err != nil {
		return Inventory{}, err
	}
	expiredBefore := stored.Value.ExpiredBefore
	var v Inventory
	if from.Before(expiredBefore) {
		v.ExpiredFrom = stored.Value.FirstHour
	}
	for _, file := range present {
		if _, ok := recorded[file.Name]; !ok && !file.Hour().Before(expiredBefore) {
			v.Unrecorded = append(v.Unrecorded, file)
		}
		delete(recorded, file.Name)
	}
	for _, name := range slices.Sorted(maps.Keys(recorded)) {
		hour := File{Name: name}.Hour()
		switch {
		case recorded[name].Latest.Before(from), hour.Before(expiredBefore):
		case !a.expired(hour, hours):
			v.Missing = append(v.Missing, name)
		case v.ExpiredFrom.IsZero():
			v.ExpiredFrom = hour
		}
	}
	return v, nil
}

func (a Access) expired(hour time.Time, remaining []time.Time) bool {
	if a.Keep > 0 && a.Now().Sub(hour) >= a.Keep {
		return true
	}
	return len(remaining) > 0 && hour.Before(remaining[0])
}

// Hour is the hour of the folder that a file of events lies in.
func (f File) Hour() time.Time {
	for folder := path.Dir(f.Name); folder != "."; folder = path.Dir(folder) {
		if hour, ok := schema.ParseHourFolder(folder); ok {
			return hour
		}
	}
	return time.Time{}
}

func readManifest(ctx context.Context, st store.Store, firstHour time.Time) (map[string]manifestEntry, error) {
	entries := map[string]manifestEntry{}
	for stored, err := range meta.Scan[manifestEntry](ctx, st, meta.ArchiveFiles, schema.HourFolder(firstHour)) {
		if err != nil {
			return nil, err
		}
		entries[stored.Item.Sort] = stored.Value
	}
	return entries, nil
}

func listHours(ctx context.Context, files Files, hours []time.Time) ([]File, error) {
	listings := make([][]File, len(hours))
	work, ctx := errgroup.WithContext(ctx)
	work.SetLimit(parallelRequests)
	for i, hour := range hours {
		work.Go(func() (err error) {
			listings[i], err = files.List(ctx, schema.HourFolder(hour))
			return err
		})
	}
	if err := work.Wait(); err != nil {
		return nil, fmt.Errorf("list the archive: %w", err)
	}
	return slices.Concat(listings...), nil
}

// Record adds files to the manifest. It may be repeated.
func Record(ctx context.Context, st store.Store, files ...File) error {
	work, ctx := errgroup.WithContext(ctx)
	work.SetLimit(parallelRequests)
	for _, file := range files {
		// A local file holds only its own hour. Firehose's may hold anything up to the time of its writing.
		entry := manifestEntry{Latest: file.Hour().Add(time.Hour)}
		if file.Written.After(entry.Latest) {
			entry.Latest = file.Written
		}
		work.Go(func() error { return meta.Put(ctx, st, meta.ArchiveFiles.At(file.Name).Item(entry), store.Always()) })
	}
	return work.Wait()
}

// AcceptLoss removes the missing files from the manifest, and returns how many there were.
func (a Access) AcceptLoss(ctx context.Context) (int, error) {
	v, err := a.Inventory(ctx, time.Time{})
	if err != nil {
		return 0, err
	}
	for _, name := range v.Missing {
		if err := a.Store.Delete(ctx, meta.ArchiveFiles.At(name).Key); err != nil {
			return 0, fmt.Errorf("remove %s from the archive's manifest: %w", name, err)
		}
	}
	return len(v.Missing), nil
}
