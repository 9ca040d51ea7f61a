package query

import (
	"cmp"
	"errors"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/topk/topk/shared/internal/base/fault"
	"github.com/topk/topk/shared/internal/model/trend"
	"github.com/topk/topk/shared/settings"
)

// draft is a query whose parameters have been read one by one, and not yet checked against each other.
type draft struct {
	Query
	values url.Values
	board  settings.Board
	// The times are in epoch milliseconds.
	from, to, at int64
}

// has treats a parameter with an empty value as absent, as in an HTML form.
func (d *draft) has(name string) bool { return d.values.Get(name) != "" }

// Parse reads a query about a board. Its error is a *fault.Error.
func Parse(kind Kind, values url.Values, board settings.Board) (Query, error) {
	known := make([]string, 0, len(Parameters))
	for p := range kind.Parameters {
		known = append(known, p.Spelling())
	}
	if err := Only(values, known...); err != nil {
		return Query{}, err
	}
	d := &draft{values: values, board: board}
	d.Query = Query{Subject: Subject{Kind: kind, Board: settings.DefaultBoard, When: When{Duration: 3600}}, K: 10}
	if kind == Trending {
		d.Trend = trend.Defaults(board.Trending)
	}
	for p := range kind.Parameters {
		if err := d.read(p); err != nil {
			return Query{}, err
		}
	}
	if err := d.resolveWhen(); err != nil {
		return Query{}, err
	}
	switch {
	case kind == Trending:
		return d.Query, d.checkMethod()
	case kind == Count && d.ItemID == "":
		return Query{}, Invalid("item_id is required")
	case kind == Counts && slices.Contains(values["item_ids"], ""):
		return Query{}, Invalid("item_ids[%d] is empty", slices.Index(values["item_ids"], ""))
	case d.Compare && d.When.Endless():
		return Query{}, Invalid("all time has nothing before it to compare with; name a shorter span, or leave compare out")
	}
	return d.Query, nil
}

func (d *draft) read(p *Parameter) error {
	for _, text := range p.given(d.values) {
		if text == "" {
			continue
		}
		err := p.read(d, text)
		if _, describesValues := errors.AsType[mustBe](err); describesValues {
			return Invalid("%s is %s; %v", p.Name, fault.Quote(text), err)
		}
		if err != nil {
			return Invalid("%s: %v", p.Name, err)
		}
	}
	return nil
}

func (d *draft) resolveWhen() error {
	isRange := d.has("from") || d.has("to")
	switch given := d.When; {
	case isRange && (d.has("window") || d.has("period") || d.has("at")), d.has("window") && d.has("period"):
		return Invalid("name the time in one way: window (and at), from and to, or period (and at)")
	case d.has("to") && d.to <= d.from:
		return Invalid("to must be after from")
	case isRange:
		d.When = When{Form: Range, From: d.from / 1000, End: (d.to + 999) / 1000, HasEnd: d.has("to"), Zone: given.Zone}
	case d.has("period"):
		d.When = When{Form: Calendar, Period: given.Period, End: d.at / 1000, HasEnd: d.has("at"), Zone: given.Zone}
	default:
		// A sliding window needs the zone only to read at.
		d.When = When{Form: Sliding, Duration: given.Duration, End: (d.at + 999) / 1000, HasEnd: d.has("at")}
	}
	return nil
}

func (d *draft) checkMethod() error {
	method := d.Trend.Method
	for p := range Trending.Parameters {
		owner := slices.IndexFunc(trend.Methods, func(m *trend.Method) bool { return m.Takes(p.Name) })
		switch {
		case d.has(p.Name) && owner >= 0 && !method.Takes(p.Name):
			return Invalid("method=%s takes no %s; leave it out, or use method=%s", method.Name, p.Name, trend.Methods[owner].Name)
		case !d.has(p.Name) && slices.Contains(method.Required, p.Name):
			return Invalid("method=%s needs %s, as in method=%[1]s&%[2]s=%s", method.Name, p.Name, p.Examples[0])
		}
	}
	if method.HasBaseline && d.When.Endless() {
		return Invalid("all time has nothing before it to compare with; name a shorter span, or use method=decay")
	}
	return nil
}

// Invalid is the error for a parameter's bad value.
func Invalid(format string, args ...any) error {
	return fault.New(fault.Invalid, "invalid_parameter", format, args...)
}

// Only rejects a parameter that is not among the known ones, or that is given twice and does not repeat.
func Only(values url.Values, known ...string) error {
	for _, name := range slices.Sorted(maps.Keys(values)) {
		family, _, isNamed := strings.Cut(name, ".")
		if !slices.Contains(known, name) && (!isNamed || !slices.Contains(known, family+anyName)) {
			return fault.New(fault.Invalid, "unknown_parameter",
				"unknown parameter %s; this route takes %s", fault.Quote(name), cmp.Or(strings.Join(known, ", "), "none"))
		}
		if len(values[name]) > 1 && !Lookup(name).Repeats {
			return Invalid("%s is given %d times; give it once", name, len(values[name]))
		}
	}
	return nil
}

// BoardName is the board that the parameters name.
func BoardName(values url.Values) string { return cmp.Or(values.Get("board"), settings.DefaultBoard) }
