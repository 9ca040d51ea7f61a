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
	loads := featureLoads(t, 100_000, 1000)
	loads["plain"] = Load{EventsPerSecond: 100_000, Batch: 1000}
	for name, load := range loads {
		got, want := archivedBytes(t, load), load.traffic().perEvent(board.archivedBytes)
		t.Logf("%s: an event takes %.1f bytes, modelled as %.1f", name, got, want)
		if want < got || want > 1.5*got {
			t.Errorf("the model is off on %s", name)
		}
	}
}

func archivedBytes(t *testing.T, load Load) float64 {
	const requests = 40
	r := newRig(t, load)
	for range requests {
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
	r.must(archive.WriteRecords(&file, true, records))
	return float64(file.Len()) / float64(requests*load.Batch)
}
