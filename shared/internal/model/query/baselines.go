package query

import (
	"cmp"
	"time"

	"github.com/topk/topk/shared/internal/model/trend"
	"github.com/topk/topk/shared/internal/model/window"
)

const secondsPerDay = 86400

// TrendSpans resolves the times that the subject's method looks at, given its span.
func (s Subject) TrendSpans(span window.Span, r window.Retention, c Clock) trend.Spans {
	spans := trend.Spans{Span: span, End: min(span.To, c.Counted)}
	if !s.HasBaseline() {
		return spans
	}
	elapsed := max(min(span.To, c.Counted+1)-span.From, 1)
	previous := s.previous(span, r, c)
	if !s.Trend.Method.Seasonal {
		spans.Baselines = []trend.Baseline{{Span: previous, Elapsed: elapsed}}
		return spans
	}
	if span.Open && s.When.Form != Sliding && s.Trend.Baseline == 0 {
		// The span is partly over, so compare it with the same part of the one before.
		previous.To = min(previous.To, r.Outward(previous.From, previous.From+elapsed, c.Now).To)
	}
	// Calendar days keep the time of day across a change of the clocks.
	start := time.Unix(span.From, 0).In(s.When.zone()).AddDate(0, 0, -s.seasonDays(elapsed, c)).Unix()
	seasonal := r.Outward(start, start+elapsed, c.Now)
	spans.Baselines = []trend.Baseline{{Span: previous, Elapsed: elapsed}, {Span: seasonal, Elapsed: elapsed}}

	end := span.From + elapsed
	if from := r.Outward(end-elapsed/4, end, c.Now).From; end-from <= elapsed/2 {
		spans.Recent = window.Span{From: from, To: span.To, Open: span.Open}
	}
	return spans
}

// Previous is the subject for the span or period before the one that was counted.
func (s Subject) Previous(span window.Span, r window.Retention, now int64) Subject {
	before := s.previous(span, r, Clock{Now: now, Counted: min(now, span.To-1)})
	s.When = When{Form: Range, From: max(before.From, 0), End: before.To, HasEnd: true}
	return s
}

// previous is the span or period before, or the baseline that the query names.
func (s Subject) previous(span window.Span, r window.Retention, c Clock) window.Span {
	from := r.Outward(span.From-cmp.Or(s.Trend.Baseline, span.Duration()), span.From, c.Now).From
	if s.When.Form == Calendar && s.Trend.Baseline == 0 {
		start, _ := s.When.Exact(c)
		before, _ := s.When.period(start - 1)
		from = min(r.Nearest(before, start, c.Now).From, r.Outward(span.From-1, span.From, c.Now).From)
	}
	return window.Span{From: from, To: span.From}
}

// seasonDays is how far back the seasonal baseline lies: whole days for a span under a day, and otherwise whole weeks.
// It is the fewest that keep it clear of the previous span.
func (s Subject) seasonDays(elapsed int64, c Clock) int {
	from, to := s.When.Exact(c)
	duration := to - from
	switch {
	case s.When.Form == Sliding:
		duration = s.When.Duration
	case s.When.Form == Calendar && s.When.Period != window.PeriodHour:
		// A day may have 23 or 25 hours.
		duration = (duration + secondsPerDay/2) / secondsPerDay * secondsPerDay
	}
	// A short span in the distant past has been rounded to whole days.
	duration = max(duration, elapsed/secondsPerDay*secondsPerDay)
	cycle := int64(secondsPerDay)
	if duration >= secondsPerDay {
		cycle *= 7
	}
	reach := duration + cmp.Or(s.Trend.Baseline, duration)
	return int((reach + cycle - 1) / cycle * cycle / secondsPerDay)
}
