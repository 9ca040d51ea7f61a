package cost

import (
	"math"

	"github.com/topk/topk/shared/internal/services/consumer"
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
	// An event's group takes this much more in the consumer, and in the aggregator.
	groupConsumerCPU, groupAggregatorCPU = 5e-6, 15e-6
	// One lane of a busy board takes this much for a tick, and for a computed read.
	busyTickCPU, busyQueryCPU = 0.45, 0.033

	oneCoreMB = 1769
)

// onCPU is the wall time of some CPU work, given the share of a core that Lambda allots to the memory size.
func onCPU(cpuSeconds float64, memoryMB int) float64 {
	return cpuSeconds * oneCoreMB / float64(min(memoryMB, oneCoreMB))
}

func (m model) ingestSeconds() float64 {
	return StreamCall + onCPU(requestCPU+ingestCPU*float64(m.Batch), memory.Ingest)
}

func (m model) ingestInstances() float64 { return headroom * m.requests() * m.ingestSeconds() }

func (m model) readerInstances() float64 {
	return headroom * (m.ReadsPerSecond*readCall + m.ComputedPerSecond*m.computedSeconds())
}

// secondsPerEvent is the consumer's time.
func (l Load) secondsPerEvent(consumerMB int) float64 {
	cpu, waiting := consumerCPU, 0.0
	if l.Groups > 0 {
		cpu += groupConsumerCPU
	}
	if l.Dedupe {
		cpu += CallCPU
		waiting = TableCall / consumer.ClaimWorkers
	}
	return max(onCPU(cpu, consumerMB), waiting)
}

func (m model) consumerSeconds() float64 {
	if m.EventsPerSecond == 0 {
		return 0
	}
	return 4*TableCall + m.secondsPerEvent(m.size.ConsumerMB)*m.EventsPerSecond/m.batches()
}

// fullness grows with the items in a lane's windows until its sketches are full.
func (m model) fullness() float64 {
	return min(1, math.Log1p(m.EventsPerSecond/m.boards()/m.lanes/10)/math.Log1p(1250))
}

// ownLanes are those of the aggregator that has the most.
func (m model) ownLanes() float64 { return units(m.lanes, float64(m.size.Aggregators)) }

// publishSeconds is how far into a tick that one's lists are out.
func (m model) publishSeconds() float64 {
	return 10*TableCall + onCPU(m.ownLanes()*m.boards()*busyTickCPU*m.fullness(), m.size.AggregatorMB)
}

// aggregatorSeconds adds the compaction of groups, which follows.
func (m model) aggregatorSeconds() float64 {
	if m.Groups == 0 {
		return m.publishSeconds()
	}
	return m.publishSeconds() + onCPU(groupAggregatorCPU*m.EventsPerSecond*tick*m.ownLanes()/m.lanes, m.size.AggregatorMB)
}

// computedSeconds is for a query of a whole board whose buckets the reader has cached. A group's reads one lane.
func (m model) computedSeconds() float64 {
	return readCall + onCPU(m.lanes*busyQueryCPU*m.fullness(), m.size.ReaderMB)
}
