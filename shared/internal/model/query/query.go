// Package query parses the parameters of a read, and resolves the span of time that it asks about.
package query

import (
	"cmp"
	"slices"
	"strings"
	"unsafe"

	"github.com/topk/topk/shared/internal/base/fault"
	"github.com/topk/topk/shared/internal/model/dimension"
	"github.com/topk/topk/shared/internal/model/series"
	"github.com/topk/topk/shared/internal/model/trend"
	"github.com/topk/topk/shared/internal/model/window"
	"github.com/topk/topk/shared/settings"
)

// MaxExclusions caps the exclude parameter.
const MaxExclusions = 1000

// Kind is what is asked. It is also the last part of the route.
type Kind string

// The kinds of query.
const (
	Top      Kind = "topk"
	Trending Kind = "trending"
	Count    Kind = "count"
	Counts   Kind = "counts"
	Groups   Kind = "groups"
	// These read no counts.
	Extent    Kind = "extent"
	Blocklist Kind = "blocklist"
	Labels    Kind = "labels"
	Status    Kind = "status"
)

// Subject is all of a query that its counts depend on. Queries with equal subjects share one computation.
type Subject struct {
	Kind         Kind
	Board, Group string
	// Dimensions narrow the query to one value of each. Dimension is the one whose values a query of Groups lists.
	Dimensions dimension.Values
	Dimension  dimension.Combination
	When       When
	// Trend is set for Trending.
	Trend trend.Params
	// ItemID and Step are for Count. Step is in seconds, and zero when not given.
	ItemID string
	Step   int64
}

// Query is a subject, and how to present the result.
type Query struct {
	Subject
	K       int
	Exclude []string
	// ItemIDs are for Counts.
	ItemIDs []string
	// Compare adds each row's place in the previous span, and Labels its label.
	Compare, Labels bool
	CSV             bool
	// Visitor means that the caller may read only what is public, and so gets a limited share of the work.
	Visitor bool
}

// Segment is the part of the board that the subject is about. For Groups it has no key.
func (s Subject) Segment() dimension.Segment {
	if s.Kind == Groups {
		return dimension.Segment{Combination: s.Dimension}
	}
	return dimension.Select(s.Group, s.Dimensions)
}

// Series is the one that the subject reads.
func (s Subject) Series(board settings.Board) series.Series {
	of := series.Of(s.Board, series.Ranked(board), s.Segment())
	if s.Kind == Groups {
		of.Combination = s.Dimension
		return of.Totals()
	}
	return of
}

// CheckDimensions fails unless the board counts the subject's combination.
func (s Subject) CheckDimensions(board settings.Board) error {
	c := s.Segment().Combination
	if c == "" || slices.Contains(dimension.ParseAll(board.Dimensions), c) {
		return nil
	}
	return fault.New(fault.Invalid, "unknown_dimension", "board %s does not count by %s; add that to the setting boards.%[1]s.dimensions, which has: %[3]s",
		s.Board, c, cmp.Or(strings.Join(board.Dimensions, ", "), "none"))
}

// IsPublic reports whether anyone may make the query: it is for a precomputed list of a public board,
// perhaps narrowed by some of its public dimensions.
func (q Query) IsPublic(board settings.Board) bool {
	s := q.Subject
	segment := s.Segment()
	s.Group = ""
	s.Dimensions = ""
	return board.Public && !q.Compare && s.IsPrecomputed(board) &&
		(segment.Key == "" || slices.Contains(dimension.ParseAll(board.PublicDimensions), segment.Combination))
}

// HasBaseline reports whether the subject compares its span with an earlier one.
func (s Subject) HasBaseline() bool { return s.Kind == Trending && s.Trend.Method.HasBaseline }

// MemoryBytes is about how much memory the subject holds.
func (s Subject) MemoryBytes() int {
	return int(unsafe.Sizeof(s)) + len(s.Group) + len(s.Dimensions) + len(s.ItemID)
}

// Precomputed is the subject that the aggregator publishes for one of a board's windows.
func Precomputed(kind Kind, name string, board settings.Board, windowName string) Subject {
	duration, _ := window.Parse(windowName) // The settings are valid.
	s := Subject{Kind: kind, Board: name, When: When{Form: Sliding, Duration: int64(duration.Seconds())}}
	if kind == Trending {
		s.Trend = trend.Defaults(board.Trending)
	}
	return s
}

// IsPrecomputed reports whether the aggregator publishes this subject.
func (s Subject) IsPrecomputed(board settings.Board) bool {
	published := s.Kind == Top || s.Kind == Trending && !s.When.Endless()
	name := s.When.Window()
	return published && slices.Contains(board.Windows, name) && s == Precomputed(s.Kind, s.Board, board, name)
}
