//go:build integration

package cost

import (
	"testing"
	"time"
)

func TestIntegrationTheModelOfALargeLoad(t *testing.T) {
	r := newRig(t, Load{EventsPerSecond: 100_000, Batch: 1000})
	r.oneShard = true
	hold(t, r, 2*time.Minute, r.run(2*time.Minute), streamUse...)
}
