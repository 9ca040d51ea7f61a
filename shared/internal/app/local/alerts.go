package local

import (
	"context"
	"sync"

	"github.com/topk/topk/shared/internal/app/service"
	"github.com/topk/topk/shared/internal/base/metrics"
	"github.com/topk/topk/shared/internal/base/wait"
	"github.com/topk/topk/shared/internal/services/alerts"
)

// dispatchAlerts starts a dispatch every tick until the context ends. They overlap, so a slow receiver delays no other.
// Only a server runs it, since an operator's command may lack the environment that the webhooks refer to.
func (p *Pipeline) dispatchAlerts(ctx context.Context, sender alerts.Sender) {
	var dispatches sync.WaitGroup
	defer dispatches.Wait()
	var source *service.All
	var dispatcher *alerts.Dispatcher
	for wait.For(ctx, p.Service().Timing.Tick) == nil {
		// A reload does not interrupt a delivery. Its lease keeps the new dispatcher off the message.
		if current := p.Service(); current != source {
			source = current
			dispatcher = current.NewDispatcher(sender)
		}
		if len(source.Settings.Alerts) == 0 {
			source.Metrics.Record(metrics.AlertDelay, 0)
			continue
		}
		dispatch := dispatcher.Dispatch
		dispatches.Go(func() {
			if err := dispatch(ctx); err != nil && ctx.Err() == nil {
				p.logger.Error("could not dispatch alerts; trying again", "error", err)
			}
		})
	}
}
