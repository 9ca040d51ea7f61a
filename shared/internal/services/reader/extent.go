package reader

import (
	"context"

	"github.com/topk/topk/shared/client"
	"github.com/topk/topk/shared/internal/model/query"
)

// Extent says where in time a board's events lie.
func (r *Reader) Extent(ctx context.Context, q query.Query) (client.Extent, error) {
	extent := client.Extent{Board: q.Board}
	err := r.run(ctx, q.Subject, func(j job) error {
		for _, run := range j.plan.Extent(j.all).Runs() {
			extent.Ranges = append(extent.Ranges, client.TimeRange{From: second(run.From), To: second(run.To)})
		}
		return nil
	})
	return extent, err
}
