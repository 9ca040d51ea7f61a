package trend

import (
	"math"

	"github.com/topk/topk/shared/internal/model/rank"
	"github.com/topk/topk/shared/internal/model/window"
)

// Decay scores the sum of an item's lower bounds, with each bucket's halved for every half-life of its age.
// A bucket's age runs from its end, so the newest counts in full.
var Decay = Method{Name: "decay", Required: []string{"half_life"}, score: scoreByDecay}

const (
	// bucketsPerHalfLife is the resolution of the decay, where buckets that fine are kept.
	bucketsPerHalfLife = 8
	// After maxHalvings even the largest count is under 1, so older buckets are not read.
	maxHalvings = 64
)

func scoreByDecay(candidates []rank.Candidate, in Input) error {
	byID := make(map[string]*rank.Candidate, len(candidates))
	for i := range candidates {
		byID[candidates[i].ID] = &candidates[i]
	}
	span := in.Span
	span.From = max(span.From, in.RoundDown(in.End-maxHalvings*in.HalfLife))
	return in.Scan(span, in.HalfLife/bucketsPerHalfLife, nil, func(buckets []window.Bucket, batch []rank.Parts) error {
		for i, b := range buckets {
			weight := math.Exp2(-float64(max(in.End-b.End(), 0)) / float64(in.HalfLife))
			batch[i].Amounts(func(id string, amount float64) {
				if c := byID[id]; c != nil {
					c.Score += weight * amount
				}
			})
		}
		return nil
	})
}
