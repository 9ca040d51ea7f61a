package consumer

import (
	"context"
	"slices"

	"github.com/topk/topk/shared/internal/model/dimension"
	"github.com/topk/topk/shared/internal/model/row"
	"github.com/topk/topk/shared/internal/storage/counts"
	"github.com/topk/topk/shared/internal/storage/generation"
)

// keyedRow is a row in its group, or in a segment of its dimensions.
type keyedRow struct {
	*row.Row
	dimension.Segment
}

func (k keyedRow) names() counts.Names {
	return counts.Names{Board: k.Board, Combination: k.Combination}
}

// keyedRows are in the batch's order.
func (b *batch) keyedRows(cut int64) (keyed []keyedRow) {
	for i := range b.records {
		if b.records[i].plain {
			continue
		}
		if keyed == nil {
			keyed = make([]keyedRow, 0, b.rows)
		}
		for r := range b.records[i].counted(cut) {
			if r.Group != "" {
				keyed = append(keyed, keyedRow{r, dimension.Segment{Key: r.Group}})
			}
			if r.Dimensions != "" {
				for segment := range r.Tagged().Segments {
					keyed = append(keyed, keyedRow{r, segment})
				}
			}
		}
	}
	return keyed
}

type namedKey struct {
	counts.Names
	key string
}

// admit drops the rows whose keys are past their board's limit.
func (c *Consumer) admit(ctx context.Context, g generation.Generation, keyed []keyedRow) ([]keyedRow, error) {
	seen := map[namedKey]bool{}
	keys := map[counts.Names][]string{}
	var lists []counts.Names
	for _, k := range keyed {
		names := k.names()
		if seen[namedKey{names, k.Key}] {
			continue
		}
		seen[namedKey{names, k.Key}] = true
		if keys[names] == nil {
			lists = append(lists, names)
		}
		keys[names] = append(keys[names], k.Key)
	}
	overLimit := map[namedKey]bool{}
	for _, names := range lists {
		left, err := c.groups.Admit(ctx, g, names, keys[names], c.board(names.Board).MaxGroups)
		if err != nil {
			return nil, err
		}
		for _, key := range left {
			overLimit[namedKey{names, key}] = true
		}
	}
	if len(overLimit) == 0 {
		return keyed, nil
	}
	return slices.DeleteFunc(keyed, func(k keyedRow) bool { return overLimit[namedKey{k.names(), k.Key}] }), nil
}
