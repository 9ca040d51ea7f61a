package sim

import (
	"encoding/binary"
	"io"
	"math"
	"net/http"
	"slices"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/topk/topk/shared/internal/services/alerts"
	"github.com/topk/topk/shared/internal/storage/firings"
	"github.com/topk/topk/shared/settings"
)

const theDispatcher part = "dispatcher"

// receiver is the webhook of every alert.
type receiver struct {
	// bodies are by message id.
	bodies map[string]string
}

func (w *world) chooseAlerts() settings.Alerts {
	const url = "http://127.0.0.1/hook"
	quiet := settings.Duration(pick(w.scheduler, time.Minute, time.Hour, 1000*time.Hour))
	return settings.Alerts{
		"busy":  {Board: exactBoard, Window: "all", Over: new(pick[uint64](w.scheduler, 0, 5, 1500)), QuietFor: quiet, Webhook: url},
		"group": {Board: plainBoard, Group: groups[len(groups)-1], Window: "15m", Over: new(uint64(6)), QuietFor: quiet, Webhook: url},
		"spike": {Board: plainBoard, Window: "1m", Breakout: true, QuietFor: quiet, Webhook: url},
	}
}

// RoundTrip fails as any other write does: before or after the receiver has the message, or with a crash.
func (p *process) RoundTrip(r *http.Request) (*http.Response, error) {
	w, id := p.world, r.Header.Get("Webhook-Id")
	body, _ := io.ReadAll(r.Body)
	err := p.call("receiver", "post "+id, true, func() error {
		if first, seen := w.bodies[id]; seen {
			w.record("a message is delivered twice", id)
			if first != string(body) {
				w.fail(3, "message %s was %s, and is now %s", id, first, body)
			}
		}
		w.bodies[id] = string(body)
		return nil
	})
	if err != nil {
		return nil, err
	}
	return &http.Response{StatusCode: http.StatusNoContent, Body: http.NoBody}, nil
}

func (w *world) dispatch() {
	w.invoke(theDispatcher, func(p *process) {
		if p.dispatcher == nil {
			p.dispatcher = p.NewDispatcher(alerts.Sender{Transport: p})
		}
		if err := p.dispatcher.Dispatch(w.ctx); !p.crashed {
			w.succeeded(p, err)
		}
	})
}

// checkAlerts ends a run. It waits out the alerts' rate limit, and then every retry.
func (w *world) checkAlerts() {
	// A request that waited for an upgrade may have only just landed, and no consumer runs while these minutes pass.
	w.drain()
	// Each aggregator may use up a period on the items that it was holding back.
	for range w.aggregators {
		w.pass(time.Minute)
		w.round(0)
		w.finishCalls()
	}
	w.pass(5 * time.Hour)
	w.dispatch()
	w.finishCalls()

	log, err := firings.Recent(w.ctx, w.store, math.MaxUint64)
	w.must(err)
	if len(log) != len(w.bodies) {
		w.fail(3, "%d alerts fired, and %d were received", len(log), len(w.bodies))
	}
	lastFired := map[string]time.Time{}
	for _, f := range slices.Backward(log) {
		w.checkFiring(f)
		for hash := range slices.Chunk(f.Hashes, 8) {
			key := f.Alert + string(hash)
			if last, fired := lastFired[key]; fired && f.At.Sub(last) < time.Duration(w.settings.Alerts[f.Alert].QuietFor) {
				w.fail(3, "alert %s fired for one item at %v and at %v", f.Alert, last, f.At)
			}
			lastFired[key] = f.At
		}
	}
	votes := w.count(w.now, w.now, func(e *event) []string { return e.itemIf(e.Board == exactBoard) })
	for item, count := range votes.byKey {
		hash := binary.LittleEndian.AppendUint64(nil, xxhash.Sum64String(item))
		if _, fired := lastFired["busy"+string(hash)]; !fired && count.must > *w.settings.Alerts["busy"].Over {
			w.fail(3, "%q has %d, and has not fired", item, count.must)
		}
	}
}

func (w *world) checkFiring(f firings.Firing) {
	w.seen["alert "+f.Alert+" fires"]++
	if f.Count() > 1 {
		w.seen["a flood is one message"]++
	}
	if f.Delivery.State != firings.Delivered || w.bodies[f.ID] == "" {
		w.fail(3, "message %s is %+v", f.ID, f.Delivery)
	}
	for _, item := range f.Items {
		truth := w.count(w.now, w.now, func(e *event) []string {
			// The all-time bucket may hold events that a fast clock has dated past the span's end.
			inSpan := item.From == nil || e.Time >= item.From.UnixMilli() && e.Time < item.To.UnixMilli()
			return e.itemIf(e.Board == f.Board && e.Item == item.ItemID && (f.Group == "" || e.Group == f.Group) && inSpan)
		})
		if item.MinCount > truth.total.may || f.Over != nil && item.MinCount <= *f.Over {
			w.fail(1, "alert %s fired for %+v, whose count is at most %d", f.Alert, item, truth.total.may)
		}
	}
}
