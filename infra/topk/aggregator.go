package topk

import (
	"strconv"
	"strings"
	"time"

	"github.com/aws/aws-cdk-go/awscdk/v2/awslambda"
	"github.com/aws/jsii-runtime-go"

	"github.com/topk/topk/shared/deploy"
)

const aggregatorTimeout = 5 * time.Minute

// addAggregators gives each slice of the lanes a function of its own. One function would hand slices
// to its instances at random, and they would lose their cached buckets.
func (s *Service) addAggregators(cache *cache, tick, reader awslambda.Function) []awslambda.Function {
	var functions []awslambda.Function
	var queues []string
	for i := range max(s.settings.AWS.Aggregators, 1) {
		// The first keeps the ids that it has in a stack with one.
		suffix := ""
		if i > 0 {
			suffix = strconv.Itoa(i + 1)
		}
		fn := s.newFunction(s.Construct, "Aggregator"+suffix, functionSpec{
			binary:      "aggregator",
			description: "Compacts the logs into buckets and publishes the lists",
			memoryMB:    s.settings.AWS.MemoryMB.Aggregator,
			timeout:     aggregatorTimeout,
			cache:       cache,
		})
		s.allowTable(fn, writeTable...)
		// In an upgrade, the reader must know the formats that compaction writes.
		after(fn, reader)
		// The overlap is the least that Lambda allows. Overlapping runs are harmless, but each instance loads the buckets anew.
		queue := s.addTickQueue(tick, tickQueueSpec{id: "Ticks" + suffix, target: fn, timeout: aggregatorTimeout, overlap: 2})
		functions = append(functions, fn)
		queues = append(queues, *queue)
	}
	tick.AddEnvironment(jsii.String(deploy.EnvTickQueue), jsii.String(strings.Join(queues, " ")), nil)
	s.output(deploy.OutputAggregatorFunction, "The function that publishes the lists, or the first of several", functions[0].FunctionName())
	return functions
}
