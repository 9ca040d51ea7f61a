package cost

import (
	"bytes"
	"slices"
	"testing"
	"time"

	"github.com/topk/topk/shared/internal/history/archive"
	"github.com/topk/topk/shared/internal/model/row"
)

// The file is written as the stack asks Firehose to: gzip, and no dictionaries. Firehose's own writer may differ.
func TestTheModelOfTheArchive(t *testing.T) {
	r := newRig(t, Load{EventsPerSecond: 100_000, Batch: 1000})
	for range 100 {
		r.now = r.now.Add(10 * time.Millisecond)
		r.post()
	}
	var records []archive.StreamRecord
	for _, d := range slices.Concat(r.shards...) {
		rows, err := row.Decode(nil, d.Data)
		r.must(err)
		records = append(records, archive.StreamRecord{Version: row.Columnar, Rows: rows})
	}
	var file bytes.Buffer
	r.must(archive.WriteDelivered(&file, records))
	got := float64(file.Len()) / r.totals["events"]
	t.Logf("an event takes %.1f bytes, modelled as %d", got, archiveBytes)
	if archiveBytes < got || archiveBytes > 1.5*got {
		t.Error("the model is off")
	}
}
