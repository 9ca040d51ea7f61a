package aggregator

import (
	"context"
	"errors"
	"fmt"

	"github.com/topk/topk/shared/internal/services/alerts"
	"github.com/topk/topk/shared/internal/storage/lists"
)

// checkAlerts goes on to the other alerts when one fails. It only records firings, so no receiver can delay a tick.
func (t *tick) checkAlerts(ctx context.Context, live *view) error {
	var errs []error
	for _, name := range t.Settings.Alerts.Names() {
		if err := t.checkAlert(ctx, name, live); err != nil {
			errs = append(errs, fmt.Errorf("alert %s: %w", name, err))
		}
	}
	return errors.Join(errs...)
}

func (t *tick) checkAlert(ctx context.Context, name string, live *view) error {
	subject := alerts.Subject(t.Settings, name)
	if !t.boards.has(t.Settings.Boards[subject.Board]) {
		return nil
	}
	blocked, err := t.Blocklists.Of(ctx, subject.Board)
	if err != nil {
		return err
	}
	blocked = blocked.With(t.erasing, subject.Board)
	watched, err := t.measure(ctx, live, blocked, subject)
	if err != nil {
		return err
	}
	joined, err := t.join(ctx, live, "alert/"+name, watched)
	if err != nil {
		return err
	}
	if !joined {
		// The rate limit may have held back items of an earlier list that this slice joined.
		return t.Trigger.Check(ctx, name, lists.Result{}, blocked)
	}
	age := t.Now().Sub(t.started)
	plan := watched[0].plan
	if age > t.StaleAfter || age+t.progress.Lag() > t.StaleLag || plan.ComparesAcross(t.changes) {
		return nil
	}
	header := plan.Header(t.at.UnixMilli(), live.Extents[plan.Board], t.changes)
	return t.Trigger.Check(ctx, name, lists.Result{Header: header, List: watched[0].joined()}, blocked)
}
