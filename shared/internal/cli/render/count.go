package render

import (
	"io"
	"slices"
	"strings"

	"github.com/topk/topk/shared/client"
)

const sparksPerLine = 60

// Count writes one item's count, and its series as a sparkline.
func Count(w io.Writer, count client.Count) error {
	var p page
	p.heading(count.Answer)
	row := []string{counted(count.MinCount, count.ApproxCount, orZero(count.Estimate)), count.ItemID, title(count.Label)}
	p.table([]Column{countColumn, itemColumn, titleColumn}, [][]string{row})
	if len(count.Series) > 0 {
		p.series(count.Series)
	}
	return p.flush(w)
}

// Counts writes some items' counts, in the order in which they were named.
func Counts(w io.Writer, list client.CountList) error {
	var p page
	p.heading(list.Answer)
	var rows [][]string
	for _, item := range list.Items {
		rows = append(rows, []string{optionalRank(item.Rank), counted(item.MinCount, item.ApproxCount, orZero(item.Estimate)), item.ItemID, title(item.Label)})
	}
	p.table([]Column{rankColumn, countColumn, itemColumn, titleColumn}, rows)
	return p.flush(w)
}

func (p *page) series(points []client.Point) {
	peak := points[0]
	exact := true
	for _, point := range points {
		if point.ApproxCount > peak.ApproxCount {
			peak = point
		}
		exact = exact && point.MinCount == point.ApproxCount
	}
	p.linef("")
	for line := range slices.Chunk(points, sparksPerLine) {
		p.linef("%s  %s", moment(line[0].From), sparkline(line, peak.ApproxCount))
	}
	if peak.ApproxCount > 0 {
		p.linef("Peak: %s in the step from %s.", bounds(peak.MinCount, peak.ApproxCount), moment(peak.From))
	}
	if !exact {
		p.linef("Bars show upper bounds; --csv has both.")
	}
}

// sparkline keeps a dot for zero, so that the smallest count still shows.
func sparkline(points []client.Point, peak uint64) string {
	bars := []rune("▁▂▃▄▅▆▇█")
	var b strings.Builder
	for _, point := range points {
		if point.ApproxCount == 0 {
			b.WriteRune('·')
		} else {
			b.WriteRune(bars[int(float64(point.ApproxCount)/float64(peak)*float64(len(bars)-1))])
		}
	}
	return b.String()
}
