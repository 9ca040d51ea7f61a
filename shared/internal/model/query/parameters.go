package query

import (
	"math"
	"net/url"
	"slices"
	"strings"

	"github.com/topk/topk/shared/internal/model/rank"
	"github.com/topk/topk/shared/internal/model/row"
	"github.com/topk/topk/shared/internal/model/window"
)

// Parameter is one parameter of the read routes. The server's parser and the command's flags are both built from it.
type Parameter struct {
	Name  string
	Kinds []Kind
	// Repeats means that it may be given many times.
	Repeats bool
	// Boolean means that its flag takes no value, and that a JSON body may give it as true or false.
	Boolean bool
	// Named means that it stands for a family, each written as its name, a dot and another name.
	// Its reader and its flag take that other name, "=" and the value.
	Named bool
	// Usage is the flag's help, with the name of its value in backquotes. It is empty if there is no flag.
	Usage string
	// Examples are offered by shell completion.
	Examples []string
	read     func(d *draft, text string) error
}

var (
	counting = []Kind{Top, Trending, Count, Counts, Groups}
	ofItems  = []Kind{Top, Trending, Count, Counts}
	trending = []Kind{Trending}
)

// Parameters are read in this order, so tz comes before the times, and method before the parameters whose defaults it sets.
var Parameters = []Parameter{
	{
		Name: "board", Kinds: []Kind{Top, Trending, Count, Counts, Groups, Extent, Blocklist, Labels},
		Usage: "the board's `NAME` (default \"default\")",
		read:  readBoard,
	}, {
		Name: "group", Kinds: ofItems,
		Usage: "only the group of this `NAME`",
		read:  text(row.MaxGroupBytes, func(d *draft) *string { return &d.Group }),
	}, {
		Name: "dim", Kinds: ofItems, Named: true,
		Usage: "only the events with this `NAME=VALUE` of a dimension (repeatable)",
		read:  readDimensionValue,
	}, {
		Name: "dimension", Kinds: []Kind{Groups},
		Usage: "list the values of the dimension of this `NAME`, or of a combination such as section+country",
		read:  readCombination,
	}, {
		Name: "item_id", Kinds: []Kind{Count, Blocklist, Labels},
		read: text(row.MaxItemBytes, func(d *draft) *string { return &d.ItemID }),
	}, {
		Name: "item_ids", Kinds: []Kind{Counts}, Repeats: true,
		read: readCountedID,
	}, {
		Name: "tz", Kinds: counting,
		Usage: "the `ZONE` of periods, and of times with no offset, such as Europe/Berlin (default UTC)",
		read:  readZone,
	}, {
		Name: "window", Kinds: counting, Examples: []string{"1m", "15m", "1h", "24h", "7d", window.All},
		Usage: "a sliding `DURATION` such as 90m or 30d, or all (default 1h)",
		read:  seconds(window.Parse, func(d *draft) *int64 { return &d.When.Duration }),
	}, {
		Name: "at", Kinds: counting,
		Usage: "end the window, or pick the period, at this `TIME`",
		read:  millis(func(d *draft) *int64 { return &d.at }),
	}, {
		Name: "from", Kinds: counting,
		Usage: "the first `TIME` of a range",
		read:  millis(func(d *draft) *int64 { return &d.from }),
	}, {
		Name: "to", Kinds: counting,
		Usage: "the `TIME` that ends a range, and is not in it",
		read:  millis(func(d *draft) *int64 { return &d.to }),
	}, {
		Name: "period", Kinds: counting, Examples: []string{"hour", "day", "week", "month"},
		Usage: "a calendar `UNIT`: hour, day, week or month",
		read:  readPeriod,
	}, {
		Name: "step", Kinds: []Kind{Count}, Examples: []string{"1m", "1h", "1d"},
		Usage: "draw a series with one point for each `DURATION`",
		read:  seconds(window.ParseDuration, func(d *draft) *int64 { return &d.Step }),
	}, {
		Name: "k", Kinds: []Kind{Top, Trending, Groups},
		Usage: "list `N` rows, from 1 to 1000 (default 10)",
		read:  integer(1, rank.MaxK, func(d *draft) *int { return &d.K }),
	}, {
		Name: "exclude", Kinds: []Kind{Top, Trending}, Repeats: true,
		Usage: "leave out this `ID` (repeatable)",
		read:  readExclusion,
	}, {
		Name: "compare", Kinds: []Kind{Top}, Examples: []string{"previous"},
		Usage: "add each item's rank and count in the span before, if `SPAN` is previous",
		read:  readCompare,
	}, {
		Name: "labels", Kinds: ofItems, Boolean: true,
		Usage: "add each item's label",
		read:  readLabels,
	}, {
		Name: "method", Kinds: trending, Examples: methodNames(),
		Usage: "the score's `KIND`: " + strings.Join(methodNames(), ", ") + " (default: the board's, which is ratio unless it is set)",
		read:  readMethod,
	}, {
		Name: "baseline", Kinds: trending,
		Usage: "compare with this `DURATION` before the span (default: the span's own)",
		read:  seconds(window.ParseDuration, func(d *draft) *int64 { return &d.Trend.Baseline }),
	}, {
		Name: "half_life", Kinds: trending, Examples: []string{"30m"},
		Usage: "with decay, the `DURATION` that halves a weight",
		read:  seconds(window.ParseDuration, func(d *draft) *int64 { return &d.Trend.HalfLife }),
	}, {
		Name: "smoothing", Kinds: trending,
		Usage: "add `N` to both sides of the ratio",
		read:  number(1e-6, func(d *draft) *float64 { return &d.Trend.Smoothing }),
	}, {
		Name: "floor", Kinds: trending,
		Usage: "list only items with a count of at least `N`",
		read:  integer(0, math.MaxUint64, func(d *draft) *uint64 { return &d.Trend.Floor }),
	}, {
		Name: "min_score", Kinds: trending,
		Usage: "list only items with a score above `N`",
		read:  number(0, func(d *draft) *float64 { return &d.Trend.MinScore }),
	}, {
		Name: "min_lift", Kinds: trending,
		Usage: "with breakout, list only items that have risen by over this `FACTOR` (default 1.5)",
		read:  number(1, func(d *draft) *float64 { return &d.Trend.MinLift }),
	}, {
		Name: "format", Kinds: counting,
		read: readFormat,
	},
}

// Parameters yields those that the kind takes.
func (k Kind) Parameters(yield func(*Parameter) bool) {
	for i := range Parameters {
		if slices.Contains(Parameters[i].Kinds, k) && !yield(&Parameters[i]) {
			return
		}
	}
}

// Lookup is the zero Parameter for an unknown name.
func Lookup(name string) Parameter {
	if i := slices.IndexFunc(Parameters, func(p Parameter) bool { return p.Name == name }); i >= 0 {
		return Parameters[i]
	}
	return Parameter{}
}

// Check validates one value, without regard to the other parameters.
func (p *Parameter) Check(text string) error { return p.read(new(draft), text) }

// Spelling is the parameter's name as messages and the API's description give it.
func (p *Parameter) Spelling() string {
	if p.Named {
		return p.Name + anyName
	}
	return p.Name
}

const anyName = ".NAME"

// given lists what read takes.
func (p *Parameter) given(values url.Values) (texts []string) {
	if !p.Named {
		return values[p.Name]
	}
	for key := range values {
		if name, ok := strings.CutPrefix(key, p.Name+"."); ok && values.Get(key) != "" {
			texts = append(texts, url.QueryEscape(name)+"="+values.Get(key))
		}
	}
	slices.Sort(texts)
	return texts
}
