package generation

// Slice is one aggregator's share of the lanes: every Count-th, from Index. The zero value has them all.
type Slice struct {
	Index int `json:"slice,omitempty"`
	Count int `json:"slices,omitempty"`
}

// Whole reports whether the slice is the only one.
func (s Slice) Whole() bool { return s.Count <= 1 }

// Has reports whether a lane is in the slice.
func (s Slice) Has(lane int) bool { return s.Whole() || lane%s.Count == s.Index }

// MostLanes is how many of a generation's lanes the largest slice has.
func (s Slice) MostLanes(g Generation) int {
	count := max(s.Count, 1)
	return (g.Lanes + count - 1) / count
}
