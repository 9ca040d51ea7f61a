package render

import (
	"cmp"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/topk/topk/shared/client"
	"github.com/topk/topk/shared/internal/model/trend"
)

var (
	rankColumn  = Column{Title: "RANK", Right: true}
	countColumn = Column{Title: "COUNT", Right: true}
	itemColumn  = Column{Title: "ITEM"}
	titleColumn = Column{Title: "TITLE", Optional: true}
)

// title is a label's, or else its link.
func title(l *client.Label) string {
	if l == nil {
		return ""
	}
	return cmp.Or(l.Title, l.URL, l.Image)
}

func optionalRank(rank *int) string {
	if rank == nil {
		return "-"
	}
	return strconv.Itoa(*rank)
}

func orZero(n *uint64) uint64 { return *cmp.Or(n, new(uint64)) }

func Top(w io.Writer, list client.TopList) error {
	var p page
	p.heading(list.Answer)
	columns := []Column{rankColumn, countColumn}
	if list.PreviousTo != nil {
		columns = append(columns, Column{Title: "WAS", Right: true}, Column{Title: "PREVIOUS", Right: true})
		p.linef("Previous: %s", span(list.PreviousFrom, *list.PreviousTo))
	}
	var rows [][]string
	unsure := false
	for _, item := range list.Items {
		rank := strconv.Itoa(item.Rank)
		if !item.Guaranteed && list.Confidence == 0 {
			rank = "?" + rank
			unsure = true
		}
		row := []string{rank, counted(item.MinCount, item.ApproxCount, item.Estimate)}
		if was := item.Comparison; was != nil {
			row = append(row, optionalRank(was.PreviousRank), counted(was.PreviousMinCount, was.PreviousCount, orZero(was.PreviousEstimate)))
		}
		rows = append(rows, append(row, item.ItemID, title(item.Label)))
	}
	p.list(list.Answer, append(columns, itemColumn, titleColumn), rows, "No items to list.")
	if list.UnlistedMax > 0 {
		p.linef("\nNo unlisted item has more than %s.", Number(list.UnlistedMax))
	}
	if unsure {
		p.linef("? marks an item that an unlisted one could outrank.")
	}
	p.truncated(list.Truncated)
	return p.flush(w)
}

func Trending(w io.Writer, list client.TrendList) error {
	if list.Method == trend.Breakout.Name {
		return breakouts(w, list)
	}
	var p page
	p.heading(list.Answer)
	columns := []Column{rankColumn, {Title: "SCORE", Right: true}, countColumn}
	if list.BaselineTo != nil {
		columns = append(columns, Column{Title: "BASELINE", Right: true})
		p.linef("Baseline: %s", span(list.BaselineFrom, *list.BaselineTo))
		if !list.BaselineComplete {
			p.linef("The board has no history at the start of its baseline, so scores run high.")
		}
	}
	var rows [][]string
	for _, item := range list.Items {
		row := []string{strconv.Itoa(item.Rank), strconv.FormatFloat(item.Score, 'f', 2, 64), counted(item.MinCount, item.ApproxCount, item.Estimate)}
		if list.BaselineTo != nil {
			row = append(row, Number(item.BaselineCount))
		}
		rows = append(rows, append(row, item.ItemID, title(item.Label)))
	}
	p.list(list.Answer, append(columns, itemColumn, titleColumn), rows, "Nothing is trending. Lower --floor or --min-score to see more.")
	p.truncated(list.Truncated)
	return p.flush(w)
}

func breakouts(w io.Writer, list client.TrendList) error {
	var p page
	p.heading(list.Answer)
	if list.BaselineTo != nil && list.SeasonalTo != nil {
		p.linef("Baselines: %s, and %s", span(list.BaselineFrom, *list.BaselineTo), span(list.SeasonalFrom, *list.SeasonalTo))
	}
	var rows [][]string
	for _, item := range list.Items {
		rows = append(rows, []string{
			strconv.Itoa(item.Rank), fmt.Sprintf("%.1f", item.Score), fmt.Sprintf("%.1fx", item.Lift),
			counted(item.MinCount, item.ApproxCount, item.Estimate), Number(item.BaselineCount), item.ItemID, title(item.Label),
		})
	}
	ifEmpty := "Nothing is breaking out. To see the nearest risers, add --min-score 0 --min-lift 1."
	if !list.BaselineComplete {
		ifEmpty = "Nothing is breaking out. A breakout needs earlier events to compare with, and the board is too new; try a shorter --window."
	}
	columns := []Column{rankColumn, {Title: "SCORE", Right: true}, {Title: "LIFT", Right: true}, countColumn, {Title: "EXPECTED", Right: true}, itemColumn, titleColumn}
	p.list(list.Answer, columns, rows, ifEmpty)
	p.truncated(list.Truncated)
	return p.flush(w)
}

func Groups(w io.Writer, list client.GroupList) error {
	var p page
	p.heading(list.Answer)
	var rows [][]string
	for _, group := range list.Groups {
		rows = append(rows, []string{strconv.Itoa(group.Rank), Number(group.Total), group.Group})
	}
	name := Text(cmp.Or(list.Dimension, "group"))
	p.list(list.Answer, []Column{rankColumn, {Title: "TOTAL", Right: true}, {Title: strings.ToUpper(name)}}, rows, "No event in this span has a "+name+".")
	if list.UnlistedMax > 0 {
		p.linef("\nNo unlisted %s has more than %s.", name, Number(list.UnlistedMax))
	}
	return p.flush(w)
}

func Blocklist(w io.Writer, list client.Blocklist) error {
	var p page
	p.linef("Board %s: %s blocked", Text(list.Board), Number(len(list.Items)))
	var rows [][]string
	for _, item := range list.Items {
		rows = append(rows, []string{moment(item.BlockedAt), item.ItemID})
	}
	if len(rows) > 0 {
		p.table([]Column{{Title: "SINCE"}, itemColumn}, rows)
	}
	return p.flush(w)
}

func (p *page) list(a client.Answer, columns []Column, rows [][]string, ifEmpty string) {
	switch {
	case len(rows) > 0:
		p.table(columns, rows)
	case a.Total > 0 || a.Returned != nil && *a.Returned > 0:
		p.linef("\n%s", ifEmpty)
	case a.From == nil:
		p.linef("\nNo events yet.")
	default:
		p.linef("\nNo events in this span. For older ones, try --window all.")
	}
}

func (p *page) truncated(truncated bool) {
	if truncated {
		p.linef("The list ran out of candidates; other items may exist.")
	}
}
