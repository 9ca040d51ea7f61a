package cost

import (
	"math"

	"github.com/topk/topk/shared/internal/backend/store"
	"github.com/topk/topk/shared/internal/model/dimension"
)

// Assumptions about time that only a real account can confirm, in seconds. The scale benchmark's stand-ins share them.
const (
	// StreamCall and TableCall are round trips to Kinesis and DynamoDB.
	StreamCall, TableCall = 0.020, 0.008
	// CallCPU is the SDK's work for a call, and ByteCPU its work for each byte. Both are twice what BenchmarkPut measures without TLS.
	CallCPU, ByteCPU = 0.17e-3, 12e-9
	readCall         = 0.003
	// CPU-seconds for a request, and for an event at ingest and in the consumer.
	// These and those below are the slower runs of the functions, aggregator and scale benchmarks.
	requestCPU, ingestCPU, consumerCPU = 0.8e-3, 4e-6, 1.5e-6
	// An event's group takes this much more in the consumer.
	groupConsumerCPU = 5e-6
	// Each byte that a keyed series adds to the log takes this much to compact.
	keyedByteCPU = 1.6e-6
	// At ingest, a row takes this much more if it comes by rules, if it has an actor, and for each dimension.
	ruleCPU, actorIngestCPU, dimensionCPU = 1.5e-6, 1e-6, 1.2e-6
	// An actor takes this much more in the consumer.
	actorConsumerCPU = 1e-6
	// A board of actors is as slow to rank as a plain one with this many times the events.
	actorsFillFactor = 70
	// One lane of a busy board takes this much for a tick, and for a computed read.
	busyTickCPU, busyQueryCPU = 0.45, 0.033

	oneCoreMB = 1769
)

// onCPU is the wall time of some CPU work, given the share of a core that Lambda allots to the memory size.
func onCPU(cpuSeconds float64, memoryMB int) float64 {
	return cpuSeconds * oneCoreMB / float64(min(memoryMB, oneCoreMB))
}

func (m model) ingestSeconds() float64 {
	cpu := ingestCPU + m.perEvent(func(b board) float64 {
		return when(b.source != "", ruleCPU) + when(b.actors, actorIngestCPU) + float64(len(dimension.Named(b.declared())))*dimensionCPU
	})
	return StreamCall + onCPU(requestCPU+cpu*float64(m.Batch), memory.Ingest)
}

func (m model) ingestInstances() float64 { return headroom * m.requests() * m.ingestSeconds() }

func (m model) readerInstances() float64 {
	return headroom * (m.ReadsPerSecond*readCall + m.ComputedPerSecond*m.computedSeconds())
}

// secondsPerEvent is the consumer's time, for all of an event's rows.
func (t traffic) secondsPerEvent(consumerMB int) float64 {
	cpu := t.perEvent(board.consumerCPU)
	waiting := t.perEvent(func(b board) float64 { return when(b.dedupe, TableCall/store.PutWorkers) })
	return max(onCPU(cpu, consumerMB), waiting)
}

// consumerCPU is for one row.
func (b board) consumerCPU() float64 {
	cpu := consumerCPU + when(b.groups > 0, groupConsumerCPU) + when(b.dedupe, CallCPU)
	for _, c := range b.combinations {
		// Half of a group's time goes on starting its sketch, which the rows of a few values share.
		cpu += groupConsumerCPU * (1 + min(c.values/10_000, 1)) / 2
	}
	summaries := 1 + when(b.groups > 0, 1) + float64(len(b.combinations))
	return cpu + summaries*(when(b.actors, actorConsumerCPU)+when(b.amounts, consumerCPU))
}

func (m model) consumerSeconds() float64 {
	if m.EventsPerSecond == 0 {
		return 0
	}
	return 4*TableCall + m.secondsPerEvent(m.size.ConsumerMB)*m.EventsPerSecond/m.batches()
}

// busyBoards is the work of ranking every board in one lane, where a plain board with full sketches takes 1.
func (m model) busyBoards() (work float64) {
	for _, b := range m.boards {
		for _, f := range m.families(b) {
			if f.Watched() {
				// It grows with the items in a lane's windows until its sketches are full.
				rate := f.rate * max(1, when(f.Distinct(), actorsFillFactor))
				work += b.copies * min(1, math.Log1p(rate/m.lanes/10)/math.Log1p(1250))
			}
		}
	}
	return work
}

// ownLanes are those of the aggregator that has the most.
func (m model) ownLanes() float64 { return units(m.lanes, float64(m.size.Aggregators)) }

// publishSeconds is how far into a tick that one's lists are out.
func (m model) publishSeconds() float64 {
	return 10*TableCall + onCPU(m.ownLanes()*busyTickCPU*m.busyBoards(), m.size.AggregatorMB)
}

// aggregatorSeconds adds the compaction of keyed series, which follows.
func (m model) aggregatorSeconds() float64 {
	return m.publishSeconds() + onCPU(keyedByteCPU*m.log().keyedBytes*tick*m.ownLanes()/m.lanes, m.size.AggregatorMB)
}

// computedSeconds is for a query of a whole board whose buckets the reader has cached. A group's reads one lane.
func (m model) computedSeconds() float64 {
	return readCall + onCPU(m.lanes*busyQueryCPU*m.busyBoards()/m.boardCount(), m.size.ReaderMB)
}
