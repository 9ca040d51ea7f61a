package counts

import (
	"context"
	"errors"
	"iter"
	"maps"
	"slices"

	"github.com/topk/topk/shared/internal/backend/store"
	"github.com/topk/topk/shared/internal/base/frame"
	"github.com/topk/topk/shared/internal/model/dimension"
	"github.com/topk/topk/shared/internal/model/series"
	"github.com/topk/topk/shared/internal/model/window"
	"github.com/topk/topk/shared/internal/storage/generation"
	"github.com/topk/topk/shared/internal/storage/meta"
)

// Boards names, in order, every board that has counts in the generations, declared or not. It skips damaged items.
func Boards(ctx context.Context, st store.Store, generations ...generation.Generation) ([]string, error) {
	found, err := findBoards(ctx, st, generations...)
	return slices.Sorted(maps.Keys(found)), err
}

func findBoards(ctx context.Context, st store.Store, generations ...generation.Generation) (Combinations, error) {
	found := Combinations{}
	for _, g := range generations {
		for lane := range g.Lanes {
			if err := Open(st, g, lane).findBoards(ctx, found); err != nil && !errors.Is(err, frame.ErrCorrupt) {
				return nil, err
			}
		}
	}
	return found, nil
}

func (l Lane) findBoards(ctx context.Context, found Combinations) error {
	add := func(board string, combinations ...dimension.Combination) {
		all := slices.Concat(found[board], combinations, []dimension.Combination{""})
		found[board] = slices.Compact(slices.Sorted(slices.Values(all)))
	}
	cursor, err := l.Cursor(ctx)
	if err != nil {
		return err
	}
	for board := range cursor.Extents {
		add(board, cursor.Combinations[board]...)
	}
	for entry, err := range l.After(ctx, cursor.Entry, WithParts) {
		if err != nil {
			return err
		}
		for _, part := range entry.Parts {
			if s := part.Series; !slices.Contains(found[s.Board], s.Combination) {
				add(s.Board, s.Combination)
			}
		}
	}
	return nil
}

// Drop deletes a generation's counts. Each item goes before the one that names it, so an interrupted call can be repeated.
func Drop(ctx context.Context, st store.Store, g generation.Generation) error {
	found, err := findBoards(ctx, st, g)
	if err != nil {
		return err
	}
	var partitions []string
	for _, board := range slices.Sorted(maps.Keys(found)) {
		for _, c := range found[board] {
			partitions = append(partitions, g.Keys().GroupNames(board, c).Name)
			for lane := range g.Lanes {
				buckets, err := Open(st, g, lane).bucketPartitions(ctx, board, c)
				if err != nil {
					return err
				}
				partitions = append(partitions, buckets...)
			}
		}
	}
	for lane := range g.Lanes {
		partitions = append(partitions, g.Keys().Log(lane).Name, g.Keys().Cursor(lane).Partition)
	}
	return store.DeletePartitions(ctx, st, partitions...)
}

// families yields the buckets of a board's combination, with no start.
func families(board string, c dimension.Combination) iter.Seq[bucketID] {
	return func(yield func(bucketID) bool) {
		for kind := range series.Kinds {
			for tier := range window.Tier(window.Tiers) {
				if (c == "" || kind.Scope != series.Whole) && !yield(bucketID{series.Family{Board: board, Combination: c, Kind: kind}, window.Bucket{Tier: tier}}) {
					return
				}
			}
		}
	}
}

// bucketPartitions lists pages before the manifests that name them.
func (l Lane) bucketPartitions(ctx context.Context, board string, c dimension.Combination) ([]string, error) {
	var partitions []string
	for id := range families(board, c) {
		manifests := l.manifestsOf(id.Family, id.Tier).Name
		for item, err := range store.Scan(ctx, l.store, store.Range{Partition: manifests}) {
			if err != nil {
				return nil, err
			}
			partitions = append(partitions, pagePartitions(item)...)
		}
		partitions = append(partitions, manifests)
	}
	return partitions, nil
}

// pagePartitions takes a damaged manifest to have every stripe.
func pagePartitions(stored store.Item) (partitions []string) {
	stripes := maxStripes
	if m, err := decodeManifest(stored.Value); err == nil {
		stripes = mostStripes(m.segments)
	}
	for stripe := range stripes {
		partitions = append(partitions, meta.Pages(stored.Key, stripe).Name)
	}
	return partitions
}
