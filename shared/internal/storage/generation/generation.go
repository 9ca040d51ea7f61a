// Package generation records the lanes and sketch sizes that stored counts were made with.
// They come from the store and never from redeployed settings, so a changed setting cannot misread old data.
package generation

import (
	"fmt"
	"time"

	"github.com/topk/topk/shared/internal/model/series"
	"github.com/topk/topk/shared/internal/model/window"
	"github.com/topk/topk/shared/internal/storage/meta"
	"github.com/topk/topk/shared/settings"
	"github.com/topk/topk/shared/sketch"
)

// Generation is one complete set of logs and buckets.
type Generation struct {
	ID    int                `json:"id"`
	Lanes int                `json:"lanes"`
	Shape sketch.Shape       `json:"shape"`
	Tiers [window.Tiers]Tier `json:"tiers"`
	// Cut is the cutover time, in epoch milliseconds. Consumers count the rows received from then on, and replay the earlier ones.
	Cut int64 `json:"cut"`
	// Revision rises when an erasure has rewritten the counts, so that processes drop what they have cached.
	Revision int `json:"revision,omitempty"`
}

// Tier is the size limit and lifetime of one tier's buckets.
type Tier struct {
	KeepSeconds int64 `json:"keep_seconds"`
	Bytes       int   `json:"bytes"`
	Head        int   `json:"head"`
}

// From lays out a generation as the settings ask.
func From(s settings.Settings, id int) Generation {
	g := Generation{ID: id, Lanes: s.Lanes}
	g.Shape.Width, g.Shape.Depth = s.Sketch.Size()
	for i, t := range []settings.Tier{s.Tiers.Seconds, s.Tiers.Minutes, s.Tiers.Hours, s.Tiers.Days, s.Tiers.All} {
		g.Tiers[i] = Tier{KeepSeconds: int64(time.Duration(t.Keep).Seconds()), Bytes: t.BudgetKB << 10, Head: t.Head}
	}
	return g
}

// Pending names the settings that differ from the generation's, and so are not in force.
func (g Generation) Pending(s settings.Settings) []string {
	var pending []string
	want := From(s, g.ID)
	if want.Lanes != g.Lanes {
		pending = append(pending, fmt.Sprintf("lanes (%d stored, %d in the settings)", g.Lanes, want.Lanes))
	}
	if want.Shape != g.Shape {
		pending = append(pending, fmt.Sprintf("sketch (%d x %d stored, %d x %d in the settings)", g.Shape.Depth, g.Shape.Width, want.Shape.Depth, want.Shape.Width))
	}
	if want.Tiers != g.Tiers {
		pending = append(pending, "tiers")
	}
	return pending
}

// Keys names the generation's items.
func (g Generation) Keys() meta.Generation { return meta.Generation(g.ID) }

// Retention is how long each tier is kept.
func (g Generation) Retention() window.Retention {
	var r window.Retention
	for i, t := range g.Tiers {
		r[i] = t.KeepSeconds
	}
	return r
}

// Budget is the size limit of one sketch in one lane.
func (g Generation) Budget(kind series.Kind, tier window.Tier) sketch.Budget {
	return kind.Budget(sketch.Budget{Bytes: g.Tiers[tier].Bytes, Head: g.Tiers[tier].Head})
}
