package cost

import (
	"math"
	"time"

	"github.com/topk/topk/shared/internal/app/service"
	"github.com/topk/topk/shared/internal/model/series"
	"github.com/topk/topk/shared/internal/model/window"
	"github.com/topk/topk/shared/internal/storage/generation"
	"github.com/topk/topk/shared/settings"
)

// The traffic is taken to be Zipf 1.0 over itemCount ids, with 36 random bits in each.
const (
	itemCount = 1e9
	// batchWindow is the event source mapping's, in seconds.
	batchWindow = 5
	// Compressed sizes: an item in a sketch, a candidate in a list, a record's id, a checkpoint, an event in its group.
	itemBytes, candidateBytes, recordIDBytes, checkpointBytes, groupedBytes = 6.5, 12, 14, 20, 11
	// A lane's list reaches further into small, equal counts, which compress better.
	laneCandidateBytes = 10
	// keyBytes is a stored item's key and attribute names.
	keyBytes = 100
)

var (
	tick         = service.AWSTiming.Tick.Seconds()
	compactEvery = service.AWSTiming.CompactEvery.Seconds()
	defaults     = generation.From(settings.Default(), 1)
	cells        = float64(defaults.Shape.Width * defaults.Shape.Depth)
)

// usage is what a load uses each second. Writes and reads are in DynamoDB's units.
type usage struct {
	records, streamBytes, putUnits, firehoseBytes                    float64
	logWrites, bucketWrites, listWrites, positionWrites, claimWrites float64
	reads, ecpu                                                      float64
	// tableBytes is what is stored, not a rate.
	tableBytes float64
}

func (u usage) writes() float64 {
	return u.logWrites + u.bucketWrites + u.listWrites + u.positionWrites + u.claimWrites
}

// model is a load on a deployment that has carried it for age seconds.
type model struct {
	Load
	size               Size
	shards, lanes, age float64
}

func newModel(l Load, size Size, age float64) model {
	return model{Load: l, size: size, shards: float64(size.Shards), lanes: float64(size.Lanes), age: age}
}

func (m model) usage() usage {
	// With no traffic, a tick reads each lane's cursor and log, the write positions, the generations and the blocklists.
	aggregators := float64(m.size.Aggregators)
	u := usage{reads: (2*m.lanes + aggregators*(3+m.boards())) / tick, positionWrites: 1.0 / 60, ecpu: (3 + 11*m.boards()) / tick}
	if m.EventsPerSecond == 0 {
		return u
	}
	m.addStream(&u)
	positions := m.positions()
	u.positionWrites += positions.writes
	log := m.log()
	u.logWrites = log.entries * log.attempts * units(log.bytes, kb)
	u.bucketWrites, u.tableBytes = m.buckets(log.entries)
	u.tableBytes += log.entries * log.bytes * min(m.age, service.AWSTiming.LogTTL.Seconds())

	// The log is read by ticks, by compactions, and by the lane's other writers. A bucket is read to be written, and again after.
	u.reads += positions.reads + m.batches() + 2*log.entries*log.attempts + (1+log.writers)*log.entries*log.bytes/(4*kb) + u.bucketWrites/3
	// The windows' edges slide on to about three more stored buckets a tick.
	u.reads += 3 * m.lanes * m.boards() / tick
	m.addLists(&u)
	if m.Dedupe {
		u.claimWrites = m.EventsPerSecond
		u.tableBytes += m.EventsPerSecond * min(m.age, 7*day) * (keyBytes + 120)
	}
	return u
}

func (m model) records() float64 { return m.requests() * m.recordsPerRequest(int(m.lanes)) }

func (m model) addStream(u *usage) {
	u.records = m.records()
	u.streamBytes = m.EventsPerSecond*m.rowBytes() + u.records*recordHeaderBytes
	recordBytes := u.streamBytes / u.records
	u.putUnits = u.records * units(recordBytes, 25*kb)
	u.firehoseBytes = u.records * units(recordBytes, 5*kb) * 5 * kb
	if u.records > m.requests() {
		// The ranges' records differ in size, so rounding adds half a unit on average.
		u.firehoseBytes = u.records * (recordBytes + 2.5*kb)
	}
}

func (m model) addLists(u *usage) {
	// Several aggregators write each lane's list to the cache and read it back, before one publishes it.
	trips := min(2*float64(m.size.Aggregators)-1, 3)
	for _, span := range []float64{60, 15 * 60, hour, day, 7 * day, math.Inf(1)} {
		named := distinct(min(span, m.age) * m.EventsPerSecond / m.boards())
		u.ecpu += m.boards() * trips * min(named, 1000*m.lanes+1000) * laneCandidateBytes / kb / tick
		every := 60.0
		if span >= day && m.age > 2*hour {
			every = 600
		}
		u.listWrites += m.boards() * (units(min(named, 1000)*candidateBytes+keyBytes, kb) + 1) / every
	}
}

// rates are DynamoDB's units each second.
type rates struct{ writes, reads float64 }

// positions is the use of ingest's write positions. Each instance reads them all every ReportEvery,
// and writes those that no other has in half that time.
func (m model) positions() rates {
	every := service.AWSTiming.ReportEvery.Seconds()
	instances := max(m.ingestInstances(), 1)
	r := rates{writes: min(m.shards/every*min(instances, 2), m.records())}
	if m.shards > 1 {
		r.reads = instances / every * units(m.shards*(keyBytes+90), 4*kb)
	}
	return r
}

// distinct is the number of different ids among that many events.
func distinct(events float64) float64 {
	sure := events / math.Log(2*itemCount) // the rank up to which an id is expected once
	if sure < 0.1 {
		return events
	}
	return min(events, itemCount, sure*(math.Log1p(itemCount/sure)+0.42))
}

// sketchBytes is the size of one lane's sketch of that many events, and whether it is exact.
func (m model) sketchBytes(events float64, tier window.Tier) (float64, bool) {
	budget := defaults.Budget(series.Items, tier)
	named := distinct(events*m.lanes) / m.lanes
	if named*itemBytes <= float64(budget.Bytes) {
		return named * itemBytes, true
	}
	return trimmedBytes(tier, 2+math.Log2(1+events/cells)/2), false
}

func trimmedBytes(tier window.Tier, cellBits float64) float64 {
	budget := defaults.Budget(series.Items, tier)
	return float64(budget.Head)*(itemBytes+1) + min(cells*cellBits/8, float64(budget.Bytes)/2)
}

// TableUnits is DynamoDB's units each second, for a load that has lasted some time.
func TableUnits(l Load, age time.Duration) (writes, reads float64) {
	u := newModel(l, SizeFor(l), age.Seconds()).usage()
	return u.writes(), u.reads
}
