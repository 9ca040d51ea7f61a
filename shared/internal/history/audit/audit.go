// Package audit checks the served counts against the archive, and stores exact daily totals.
package audit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/topk/topk/shared/internal/history/archive"
	"github.com/topk/topk/shared/internal/model/query"
	"github.com/topk/topk/shared/internal/model/schema"
	"github.com/topk/topk/shared/internal/model/window"
	"github.com/topk/topk/shared/internal/services/reader"
	"github.com/topk/topk/shared/internal/storage/blocklist"
	"github.com/topk/topk/shared/internal/storage/generation"
	"github.com/topk/topk/shared/settings"
)

const (
	// listLength is the k that is audited.
	listLength = 100
	// shortLag is the longest Lag that one run waits out before it compares unequal totals again.
	shortLag = 10 * time.Second
)

// The values of Auditor.Lag. On AWS a request may be repeated for an hour, and Firehose then holds its rows for minutes.
const (
	AWSLag   = 75 * time.Minute
	LocalLag = 3 * time.Second
)

type Auditor struct {
	// Settings are the running ones.
	Settings settings.Settings
	archive.Access
	// Lag is the longest that a healthy deployment takes to both count and archive an event.
	Lag time.Duration
	// NewReader returns a reader with empty caches.
	NewReader func() *reader.Reader
}

// Span is a range of event time. A zero To means Lag ago, rounded down. A zero From means a day before To.
type Span struct {
	From time.Time `json:"from,omitzero"`
	To   time.Time `json:"to,omitzero"`
}

// Run audits every board, brings the daily totals up to date and stores the report.
// A failure of one board or day does not stop the rest, so a report may come with an error.
// During an erasure the counts and the archive differ, so it does nothing and returns generation.ErrErasing.
func (a Auditor) Run(ctx context.Context, span Span) (Report, error) {
	if err := generation.CheckNotErasing(ctx, a.Store); err != nil {
		return Report{}, err
	}
	last, err := Last(ctx, a.Store)
	if err != nil {
		return Report{}, err
	}
	if span.To.IsZero() {
		span.To = a.Now().Add(-a.Lag).Truncate(grain(a.Lag))
	}
	if span.From.IsZero() {
		span.From = span.To.Add(-window.Day).Truncate(time.Hour)
	}
	if !span.From.Before(span.To) {
		return Report{}, fmt.Errorf("the span must start before it ends, at %s", span.To.UTC().Format(time.RFC3339))
	}
	expiredBefore, err := a.ExpiredBefore(ctx)
	if err != nil {
		return Report{}, err
	}
	if span.From.Before(expiredBefore) {
		span.From = expiredBefore
	}
	if !span.From.Before(span.To) {
		return Report{}, fmt.Errorf("the events before %s have expired under archive.keep; audit a later span", expiredBefore.Format(time.DateOnly))
	}
	report := Report{At: a.Now().UTC().Truncate(time.Second), OK: true, Boards: []Board{}, DailyTotalsTo: last.DailyTotalsTo}
	var errs []error
	for _, name := range a.Settings.Boards.Names() {
		disputed := last.disputed(name)
		if disputed != nil && disputed.From.Before(expiredBefore) {
			// Its totals can no longer be compared.
			disputed = nil
		}
		board, err := a.board(ctx, name, span, disputed)
		if err != nil {
			errs = append(errs, fmt.Errorf("audit board %s: %w", name, err))
			board = Board{Board: name, Verdict: Failed, Disputed: disputed}
		}
		report.Boards = append(report.Boards, board)
		report.OK = report.OK && !board.Verdict.Alarming()
	}
	if err := generation.CheckNotErasing(ctx, a.Store); err != nil {
		return Report{}, err
	}
	report.Summary = summarize(report.Boards)
	// Store the boards' results first, in case the daily totals use up the deadline.
	if err := report.save(ctx, a.Store); err != nil {
		return report, errors.Join(append(errs, err)...)
	}
	errs = append(errs, a.updateDailyTotals(ctx, span, &report))
	return report, errors.Join(append(errs, report.save(ctx, a.Store))...)
}

// grain is what the end of a span is rounded down to. Hourly buckets are kept long, so it is an hour unless the lag is short.
func grain(lag time.Duration) time.Duration {
	if lag > shortLag {
		return time.Hour
	}
	return 10 * time.Second
}

func (a Auditor) board(ctx context.Context, name string, span Span, disputed *Totals) (Board, error) {
	b, err := a.compare(ctx, name, span)
	if err != nil {
		return b, err
	}
	b.Disputed = disputed
	if disputed != nil {
		if err := a.recheck(ctx, &b); err != nil {
			return b, err
		}
	}
	if b.Disputed != nil || b.equal() {
		return b, nil
	}
	b.Disputed = new(b.Totals)
	if a.Lag > shortLag {
		return b, nil
	}
	if err := a.Sleep(ctx, a.Lag); err != nil {
		return b, err
	}
	first := b.Disputed
	if b, err = a.compare(ctx, name, Span{first.From, first.To}); err != nil {
		return b, err
	}
	b.Disputed = first
	b.resolveDispute(b.Totals)
	return b, nil
}

// recheck compares a span again that an earlier audit found unequal.
func (a Auditor) recheck(ctx context.Context, b *Board) error {
	if a.Now().Sub(b.Disputed.Checked) < a.Lag {
		return nil
	}
	again := *b
	if !b.From.Equal(b.Disputed.From) || !b.To.Equal(b.Disputed.To) {
		var err error
		if again, err = a.compare(ctx, b.Board, Span{b.Disputed.From, b.Disputed.To}); err != nil {
			return err
		}
	}
	b.resolveDispute(again.Totals)
	return nil
}

// resolveDispute takes later totals of the disputed span. Totals only grow, so each side must now have at least what
// the other had then. That test works even while late events keep the totals from ever being equal.
func (b *Board) resolveDispute(now Totals) {
	then := b.Disputed
	switch {
	case now.equal():
		b.Disputed = nil
	case !now.From.Equal(then.From) || !now.To.Equal(then.To):
		// The buckets at its edges have expired, so the dispute starts again on coarser ones.
		b.Disputed = &now
	case !now.servedShort(*then) && !now.archiveShort(*then):
		b.Disputed = nil
	case b.Verdict != BoundsBroken:
		b.Verdict = TotalsDiffer
	}
}

func (a Auditor) compare(ctx context.Context, name string, span Span) (Board, error) {
	checked := a.Now().UTC()
	when := query.When{Form: query.Range, From: span.From.Unix(), End: span.To.Unix(), HasEnd: true}
	list, err := a.NewReader().List(ctx, query.Query{Subject: query.Subject{Kind: query.Top, Board: name, When: when}, K: listLength})
	if err != nil {
		return Board{}, err
	}
	served := list.Top()
	blocked, err := blocklist.New(a.Store, 0, a.Now).Read(ctx, name)
	if err != nil {
		return Board{}, err
	}
	// The served list says what it counted, after rounding to its buckets.
	q := schema.Query{Board: name, From: time.Unix(0, 0).UTC(), To: served.To, K: listLength + len(blocked.Since) + 1}.On(a.Settings.Boards[name])
	if served.From != nil {
		q.From = *served.From
	}
	for _, item := range served.Items {
		q.Also = append(q.Also, item.ItemID)
	}
	lists, err := a.Top(ctx, q)
	if err != nil {
		return Board{}, err
	}
	exact := append(lists, archive.List{})[0]
	totals := Totals{
		From: q.From, To: q.To, Checked: checked,
		Served: list.Gross(), Exact: exact.Total, ServedReturned: *cmp.Or(served.Returned, new(uint64)), ExactReturned: exact.Returned,
	}
	return score(served, exact, totals, blocked), nil
}
