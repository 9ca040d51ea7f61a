package cost

import (
	"math"
	"testing"
)

func TestRetentionLimitsTheMonthsOfArchiveThatAreBilled(t *testing.T) {
	const year = priceS3GB + 2*priceS3CoolGB + 9*priceS3ColdGB
	for days, want := range map[int]float64{
		0: year, 400: year, 7: 7 * day / float64(month) * priceS3GB, 73: priceS3GB + 1.4*priceS3CoolGB,
	} {
		m := sized(Load{EventsPerSecond: 1000, Batch: 1000, ArchiveDays: days}.traffic())
		if got := m.archivePrice(); math.Abs(got-want) > 1e-9 {
			t.Errorf("%d days: got %v, want %v", days, got, want)
		}
	}
}
