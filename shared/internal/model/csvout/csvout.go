// Package csvout writes responses as CSV that is safe to open in a spreadsheet.
package csvout

import (
	"cmp"
	"encoding/csv"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/topk/topk/shared/client"
	"github.com/topk/topk/shared/internal/model/trend"
	"github.com/topk/topk/shared/settings"
)

// Write writes a client.TopList, TrendList, Count, CountList or GroupList, with a header row.
// Labels adds their columns, even if no item has one.
func Write(w io.Writer, response any, labels bool) error {
	var t table
	switch r := response.(type) {
	case client.TopList:
		t = table{{"rank", "item_id", "approx_count", "min_count", "guaranteed"}}
		for _, it := range r.Items {
			t = append(t, []string{strconv.Itoa(it.Rank), Text(it.ItemID), count(it.ApproxCount), count(it.MinCount), strconv.FormatBool(it.Guaranteed)})
		}
		t.addEstimates(r.Answer, "estimate", func(i int) uint64 { return r.Items[i].Estimate })
		t.addComparisons(r)
		t.addLabels(labels, func(i int) *client.Label { return r.Items[i].Label })
	case client.TrendList:
		t = trendRows(r)
		t.addEstimates(r.Answer, "estimate", func(i int) uint64 { return r.Items[i].Estimate })
		t.addLabels(labels, func(i int) *client.Label { return r.Items[i].Label })
	case client.GroupList:
		t = table{{"rank", "group", "total"}}
		for _, g := range r.Groups {
			t = append(t, []string{strconv.Itoa(g.Rank), Text(g.Group), count(g.Total)})
		}
	case client.Count:
		t = countRows(r)
		t.addEstimates(r.Answer, "estimate", func(i int) uint64 {
			if len(r.Series) > 0 {
				return *r.Series[i].Estimate
			}
			return *r.Estimate
		})
		t.addLabels(labels, func(int) *client.Label { return r.Label })
	case client.CountList:
		t = table{{"rank", "item_id", "approx_count", "min_count"}}
		for _, it := range r.Items {
			t = append(t, []string{optionalRank(it.Rank), Text(it.ItemID), count(it.ApproxCount), count(it.MinCount)})
		}
		t.addEstimates(r.Answer, "estimate", func(i int) uint64 { return *r.Items[i].Estimate })
		t.addLabels(labels, func(i int) *client.Label { return r.Items[i].Label })
	default:
		return fmt.Errorf("%T has no CSV form", response)
	}
	return csv.NewWriter(w).WriteAll(t)
}

// table is a header, and then the rows.
type table [][]string

func (t table) addColumn(name string, cell func(row int) string) {
	t[0] = append(t[0], name)
	for i := range t[1:] {
		t[i+1] = append(t[i+1], cell(i))
	}
}

// addEstimates adds a column if the counts are of actors.
func (t table) addEstimates(a client.Answer, name string, estimate func(row int) uint64) {
	if a.Counts == settings.CountActors {
		t.addColumn(name, func(i int) string { return count(estimate(i)) })
	}
}

func (t table) addComparisons(list client.TopList) {
	if list.PreviousTo == nil {
		return
	}
	t.addColumn("previous_rank", func(i int) string { return optionalRank(list.Items[i].PreviousRank) })
	t.addColumn("previous_count", func(i int) string { return count(list.Items[i].PreviousCount) })
	t.addColumn("previous_min_count", func(i int) string { return count(list.Items[i].PreviousMinCount) })
	t.addEstimates(list.Answer, "previous_estimate", func(i int) uint64 { return *list.Items[i].PreviousEstimate })
}

func (t table) addLabels(wanted bool, labelOf func(row int) *client.Label) {
	if !wanted {
		return
	}
	label := func(i int) *client.Label { return cmp.Or(labelOf(i), &client.Label{}) }
	t.addColumn("title", func(i int) string { return Text(label(i).Title) })
	t.addColumn("url", func(i int) string { return Text(label(i).URL) })
	t.addColumn("image", func(i int) string { return Text(label(i).Image) })
}

func optionalRank(rank *int) string {
	if rank == nil {
		return ""
	}
	return strconv.Itoa(*rank)
}

// trendRows has a column of lifts for breakouts alone.
func trendRows(list client.TrendList) [][]string {
	rows := [][]string{{"rank", "item_id", "score", "approx_count", "min_count", "baseline_count", "lift"}}
	for _, it := range list.Items {
		rows = append(rows, []string{
			strconv.Itoa(it.Rank), Text(it.ItemID), number(it.Score), count(it.ApproxCount), count(it.MinCount), count(it.BaselineCount), number(it.Lift),
		})
	}
	if list.Method != trend.Breakout.Name {
		for i, row := range rows {
			rows[i] = row[:len(row)-1]
		}
	}
	return rows
}

func number(x float64) string { return strconv.FormatFloat(x, 'f', -1, 64) }

// countRows has a row for each point of a series, or else one for the whole span.
func countRows(c client.Count) [][]string {
	rows := [][]string{{"item_id", "from", "to", "approx_count", "min_count"}}
	if len(c.Series) == 0 {
		from := ""
		if c.From != nil {
			from = c.From.Format(time.RFC3339)
		}
		return append(rows, []string{Text(c.ItemID), from, c.To.Format(time.RFC3339), count(c.ApproxCount), count(c.MinCount)})
	}
	for i, p := range c.Series {
		to := c.To
		if i+1 < len(c.Series) {
			to = c.Series[i+1].From
		}
		rows = append(rows, []string{Text(c.ItemID), p.From.Format(time.RFC3339), to.Format(time.RFC3339), count(p.ApproxCount), count(p.MinCount)})
	}
	return rows
}

func count(n uint64) string { return strconv.FormatUint(n, 10) }

// Text puts an apostrophe before text that a spreadsheet would run as a formula. Text that starts with
// an apostrophe gets one too, so that taking one off always gives the original back.
func Text(text string) string {
	const starts = "=+-@'\t\r\n＝＋－＠"
	if strings.IndexAny(text, starts) == 0 || strings.IndexAny(strings.TrimLeftFunc(text, unicode.IsSpace), starts) == 0 {
		return "'" + text
	}
	return text
}
