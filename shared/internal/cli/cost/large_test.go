//go:build integration

package cost

import (
	"testing"
	"time"
)

func TestIntegrationTheModelOfALargeLoad(t *testing.T) {
	r := newRig(t, Load{EventsPerSecond: 100_000, Batch: 1000})
	r.oneShard = true
	// This takes in one early compaction of the shard's lanes.
	hold(t, r, 18*time.Minute, r.run(18*time.Minute), append(streamUse, "write bucket", "read")...)
}
