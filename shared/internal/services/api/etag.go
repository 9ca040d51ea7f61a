package api

import (
	"cmp"
	"encoding/binary"
	"math"
	"strconv"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/topk/topk/shared/client"
	"github.com/topk/topk/shared/internal/base/frame"
)

// etag is weak, because it leaves out the times: it changes only with the list, or when it becomes stale.
func etag(response any, a client.Answer, csv bool) string {
	b := frame.AppendUints(make([]byte, 0, 512), a.Total, frame.Bit(a.Stale), frame.Bit(a.Rounded), frame.Bit(csv))
	b = frame.AppendUints(b, optional(a.Returned), math.Float64bits(a.Confidence), frame.Bit(a.ChangedAt != nil), frame.Bit(a.Counts != ""))
	switch r := response.(type) {
	case client.TopList:
		b = frame.AppendUints(b, r.UnlistedMax, frame.Bit(r.Truncated))
		for _, it := range r.Items {
			b = frame.AppendUints(frame.AppendText(b, it.ItemID), it.ApproxCount, it.MinCount, it.Estimate)
			b = appendLabel(b, it.Label)
			if was := it.Comparison; was != nil {
				b = frame.AppendUints(b, optional(was.PreviousRank), was.PreviousCount, was.PreviousMinCount)
			}
		}
	case client.TrendList:
		b = frame.AppendUints(b, r.UnlistedMax, frame.Bit(r.Truncated), frame.Bit(r.BaselineComplete))
		for _, it := range r.Items {
			b = frame.AppendUints(frame.AppendText(b, it.ItemID), it.ApproxCount, it.MinCount, it.Estimate, it.BaselineCount, math.Float64bits(it.Score))
			b = appendLabel(b, it.Label)
		}
	case client.GroupList:
		b = frame.AppendUints(b, r.UnlistedMax)
		for _, g := range r.Groups {
			b = frame.AppendUints(frame.AppendText(b, g.Group), g.Total)
		}
	case client.CountList:
		for _, it := range r.Items {
			b = appendLabel(frame.AppendUints(b, optional(it.Rank), it.ApproxCount, it.MinCount), it.Label)
		}
	case client.Count:
		b = appendLabel(frame.AppendUints(b, r.ApproxCount, r.MinCount), r.Label)
		for _, p := range r.Series {
			b = frame.AppendUints(binary.AppendVarint(b, p.From.Unix()), p.ApproxCount, p.MinCount)
		}
	}
	return `W/"` + strconv.FormatUint(xxhash.Sum64(b), 16) + `"`
}

func optional[N int | uint64](n *N) uint64 { return uint64(*cmp.Or(n, new(N))) }

func appendLabel(b []byte, l *client.Label) []byte {
	if l == nil {
		return b
	}
	return frame.AppendText(frame.AppendText(frame.AppendText(b, l.Title), l.URL), l.Image)
}

// matches is the weak comparison of If-None-Match.
func matches(headers []string, tag string) bool {
	for _, header := range headers {
		for candidate := range strings.SplitSeq(header, ",") {
			candidate = strings.TrimSpace(candidate)
			if candidate == "*" || candidate == tag || "W/"+candidate == tag {
				return true
			}
		}
	}
	return false
}
