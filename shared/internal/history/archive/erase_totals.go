package archive

import (
	"cmp"
	"context"
	"io"

	"github.com/topk/topk/shared/internal/model/dimension"
	"github.com/topk/topk/shared/internal/model/erasure"
	"github.com/topk/topk/shared/internal/model/schema"
)

// summedFor is a key in a file's metadata. Its value is the erasure whose sums the file has been given.
const summedFor = "topk.erasure"

func (k totalKey) erased(e *erasure.Erasure) totalKey {
	if e.HasItem(k.board, k.item) {
		k.item = ""
	}
	if e.HasValue(k.board, erasure.Value{Name: dimension.Group, Value: k.group}) {
		k.group = ""
	}
	return k
}

// EraseTotals rewrites one folder of daily totals, and returns how many files changed. It may be repeated.
//
// Erased rows come to share a key, and a folder may hold a key several times, of which the greatest counts.
// So one file first gets each shared key's sum, in one atomic write. The others then only lose their erased rows.
func (a Access) EraseTotals(ctx context.Context, e *erasure.Erasure, folder string, columns []schema.Column) (changed int, err error) {
	files, err := a.Files.List(ctx, folder)
	if err != nil {
		return 0, err
	}
	erased := map[totalKey]tally{}
	var dirty []File
	summed := false
	for _, file := range files {
		found := false
		mark, err := a.eachTotal(ctx, file, func(key totalKey, t tally) error {
			if key.erased(e) != key {
				erased[key] = greater(erased[key], t)
				found = true
			}
			return nil
		})
		if err != nil {
			return 0, err
		}
		summed = summed || mark == e.ID
		if found {
			dirty = append(dirty, file)
		}
	}
	var sums map[totalKey]tally
	if len(dirty) > 0 && !summed {
		if sums, err = a.sumErased(ctx, e, files, erased); err != nil {
			return 0, err
		}
	}
	for _, file := range dirty {
		if err := a.rewriteTotals(ctx, e, file, columns, sums); err != nil {
			return 0, err
		}
		sums = nil
	}
	return len(dirty), nil
}

func greater(a, b tally) tally {
	return tally{weight: max(a.weight, b.weight), returned: max(a.returned, b.returned)}
}

// sumErased adds the erased rows to those that already have the keys that they are to get.
func (a Access) sumErased(ctx context.Context, e *erasure.Erasure, files []File, erased map[totalKey]tally) (map[totalKey]tally, error) {
	sums := map[totalKey]tally{}
	for key := range erased {
		sums[key.erased(e)] = tally{}
	}
	for _, file := range files {
		_, err := a.eachTotal(ctx, file, func(key totalKey, t tally) error {
			if held, wanted := sums[key]; wanted {
				sums[key] = greater(held, t)
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	for key, t := range erased {
		shared := key.erased(e)
		sums[shared] = sums[shared].plus(t)
	}
	return sums, nil
}

func (a Access) rewriteTotals(ctx context.Context, e *erasure.Erasure, file File, columns []schema.Column, sums map[totalKey]tally) error {
	return a.Files.Put(ctx, file.Name, func(w io.Writer) error {
		out := newTotalsWriter(w, columns)
		out.SetKeyValueMetadata(summedFor, e.ID)
		_, err := a.eachTotal(ctx, file, func(key totalKey, t tally) error {
			if _, replaced := sums[key]; replaced || key.erased(e) != key {
				return nil
			}
			return out.add(key, t)
		})
		for key, t := range sums {
			err = cmp.Or(err, out.add(key, t))
		}
		return cmp.Or(err, out.Close())
	})
}
