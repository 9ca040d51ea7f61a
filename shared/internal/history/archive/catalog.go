package archive

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"
	"golang.org/x/sync/errgroup"

	"github.com/topk/topk/shared/internal/model/row"
	"github.com/topk/topk/shared/internal/model/schema"
)

// Hours lists the archive's hours in order.
func Hours(ctx context.Context, files Files) ([]time.Time, error) {
	folders, err := files.Folders(ctx, schema.EventsFolder)
	if err != nil {
		return nil, fmt.Errorf("list the archive: %w", err)
	}
	var hours []time.Time
	for _, folder := range folders {
		if hour, ok := schema.ParseHourFolder(folder); ok {
			hours = append(hours, hour)
		}
	}
	return hours, nil
}

// Catalog builds indexes. It caches the footers of the last index's files, which the next is likely to share.
// It is not safe for concurrent use.
type Catalog struct {
	files   Files
	hours   []time.Time
	footers map[File][]rowGroup
}

// OpenCatalog lists the archive's hours. It will not see hours that are added later.
func OpenCatalog(ctx context.Context, files Files) (*Catalog, error) {
	hours, err := Hours(ctx, files)
	return &Catalog{files: files, hours: hours}, err
}

// Index reads the footers of the files that may hold rows received in a span.
func (c *Catalog) Index(ctx context.Context, span Slice) (*Index, error) {
	files, err := c.candidates(ctx, span)
	if err != nil {
		return nil, err
	}
	footers := make([][]rowGroup, len(files))
	work, ctx := errgroup.WithContext(ctx)
	work.SetLimit(parallelRequests)
	for i, file := range files {
		footers[i] = c.footers[file]
		if footers[i] == nil {
			work.Go(func() (err error) {
				footers[i], err = readFooter(ctx, c.files, file)
				return err
			})
		}
	}
	if err := work.Wait(); err != nil {
		return nil, err
	}
	index := &Index{files: c.files, span: span}
	c.footers = make(map[File][]rowGroup, len(files))
	for i, groups := range footers {
		c.footers[files[i]] = groups
		for _, g := range groups {
			if g.overlaps(span) {
				index.groups = append(index.groups, g)
			}
		}
	}
	return index, nil
}

// candidates puts later files last, so that a late copy of rows does not change the order in which they are read.
func (c *Catalog) candidates(ctx context.Context, span Slice) ([]File, error) {
	var files []File
	for _, hour := range c.hours {
		if hour.Add(schema.EarlySlack+time.Hour).UnixMilli() <= span.From || hour.Add(-schema.LateSlack).UnixMilli() >= span.To {
			continue
		}
		listed, err := c.files.List(ctx, schema.HourFolder(hour))
		if err != nil {
			return nil, fmt.Errorf("list the archive: %w", err)
		}
		for _, file := range listed {
			// The extra hour allows for clock skew, and for an upload that is dated by its start.
			if file.Written.IsZero() || file.Written.Add(time.Hour).UnixMilli() >= span.From {
				files = append(files, file)
			}
		}
	}
	slices.SortStableFunc(files, func(a, b File) int { return a.Written.Compare(b.Written) })
	return files, nil
}

func readFooter(ctx context.Context, files Files, file File) ([]rowGroup, error) {
	var groups []rowGroup
	err := withParquet(ctx, files, file, func(parsed *parquet.File) error {
		if _, ok := parsed.Schema().Lookup(row.FieldOf(row.KeyReceived).Column); !ok {
			return fmt.Errorf("it does not have the columns of %s", schema.RawView)
		}
		for i, group := range parsed.RowGroups() {
			g := rowGroup{file: file, number: i, rows: group.NumRows(), last: math.MaxInt64 - 1}
			received, receivedErr := chunkOf(parsed, group, row.FieldOf(row.KeyReceived))
			items, itemsErr := arrayChunkOf(parsed, group, row.FieldOf(row.KeyItem))
			dedupe, dedupeErr := chunkOf(parsed, group, row.FieldOf(row.KeyDedupe))
			someDedupe, someErr := arrayChunkOf(parsed, group, row.FieldOf(row.KeyDedupe))
			if err := cmp.Or(receivedErr, itemsErr, dedupeErr, someErr); err != nil {
				return err
			}
			if received == nil {
				continue
			}
			if first, last, ok := integerBounds(parsed.Metadata().RowGroups[i].Columns[received.Column()].MetaData.Statistics); ok {
				g.first, g.last = first, min(last, g.last)
			}
			if items != nil {
				// A row of version 1 has a null there, which counts as a value too.
				g.rows = items.NumValues()
			}
			g.dedupe = dedupe != nil || someDedupe != nil
			groups = append(groups, g)
		}
		return nil
	})
	return groups, err
}

// integerBounds reads the statistics of an INT64 column. Firehose writes only the deprecated min and max,
// which parquet-go ignores. They are in signed order, so for integers they mean the same.
func integerBounds(stats format.Statistics) (least, most int64, ok bool) {
	low, high := stats.MinValue, stats.MaxValue
	if low == nil {
		low, high = stats.Min, stats.Max
	}
	if len(low) != 8 || len(high) != 8 {
		return 0, 0, false
	}
	return parquet.Int64.Value(low).Int64(), parquet.Int64.Value(high).Int64(), true
}

// Reach is when the newest archived row was received, or zero for an empty archive.
func Reach(ctx context.Context, files Files) (time.Time, error) {
	catalog, err := OpenCatalog(ctx, files)
	if err != nil || len(catalog.hours) == 0 {
		return time.Time{}, err
	}
	newest := catalog.hours[len(catalog.hours)-1]
	catalog.hours = catalog.hours[max(0, len(catalog.hours)-3):]
	index, err := catalog.Index(ctx, Slice{newest.Add(-schema.LateSlack).UnixMilli(), Forever().To})
	if err != nil {
		return time.Time{}, err
	}
	var reach time.Time
	for _, g := range index.groups {
		// No file holds rows that far past its folder, so the group has no statistics.
		if last := time.UnixMilli(g.last); last.After(reach) && last.Before(newest.Add(schema.EarlySlack+time.Hour)) {
			reach = last
		}
	}
	return cmp.Or(reach, newest).UTC(), nil
}
