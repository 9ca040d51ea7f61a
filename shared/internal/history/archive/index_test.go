package archive

import (
	"testing"
	"time"
)

// Firehose fills several buffers at once, so their files overlap in time.
func TestSlicesDecodeOverlappingFilesAboutOnce(t *testing.T) {
	for _, c := range []struct{ buffers, fileRows int64 }{{1, 6_400_000}, {4, 1_300_000}, {4, 6_400_000}} {
		const rowsPerMillisecond = 100
		index := Index{span: Slice{0, time.Hour.Milliseconds()}}
		fill := c.buffers * c.fileRows / rowsPerMillisecond
		for first := int64(0); first+fill < index.span.To; first += fill / c.buffers {
			index.groups = append(index.groups, rowGroup{rows: c.fileRows, first: first, last: first + fill - 1})
		}
		decoded, end := 0, int64(0)
		for _, slice := range index.Slices() {
			if slice.From != end || (slice.To-slice.From)*rowsPerMillisecond > 2*maxSliceRows {
				t.Errorf("%+v: %+v follows %d", c, slice, end)
			}
			end = slice.To
			for _, g := range index.groups {
				if g.overlaps(slice) {
					decoded++
				}
			}
		}
		times := float64(decoded) / float64(len(index.groups))
		t.Logf("%+v: each file is decoded %.2f times", c, times)
		if times > 1.15 || end != index.span.To {
			t.Errorf("%+v: each file is decoded %.2f times, up to %d", c, times, end)
		}
	}
}
