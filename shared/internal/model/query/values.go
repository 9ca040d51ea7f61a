package query

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/topk/topk/shared/internal/model/dimension"
	"github.com/topk/topk/shared/internal/model/rank"
	"github.com/topk/topk/shared/internal/model/row"
	"github.com/topk/topk/shared/internal/model/timestamp"
	"github.com/topk/topk/shared/internal/model/trend"
	"github.com/topk/topk/shared/internal/model/window"
)

// reader stores a parameter's value in a draft, or says what is wrong with it.
type reader = func(d *draft, text string) error

// mustBe is an error that describes the valid values.
type mustBe string

func (m mustBe) Error() string { return "it must be " + string(m) }

func text(maxBytes int, field func(*draft) *string) reader {
	return func(d *draft, text string) error {
		if len(text) > maxBytes || !utf8.ValidString(text) {
			return mustBe(fmt.Sprintf("UTF-8 of at most %d bytes", maxBytes))
		}
		// A copy, or a cached subject would keep the whole query string alive.
		*field(d) = strings.Clone(text)
		return nil
	}
}

func integer[T int | uint64](least, most uint64, field func(*draft) *T) reader {
	return func(d *draft, text string) error {
		n, err := strconv.ParseUint(text, 10, 64)
		if err != nil || n < least || n > most {
			return mustBe(fmt.Sprintf("a whole number from %d to %d", least, most))
		}
		*field(d) = T(n)
		return nil
	}
}

func number(least float64, field func(*draft) *float64) reader {
	const most = 1e18
	return func(d *draft, text string) error {
		n, err := strconv.ParseFloat(text, 64)
		if err != nil || math.IsNaN(n) || n < least || n > most {
			return mustBe(fmt.Sprintf("a number from %g to %g", least, most))
		}
		*field(d) = n
		return nil
	}
}

func seconds(parse func(string) (time.Duration, error), field func(*draft) *int64) reader {
	return func(d *draft, text string) error {
		duration, err := parse(text)
		*field(d) = int64(duration.Seconds())
		return err
	}
}

// An unescaped "+" in a query string arrives as a space.
var lostPlus = regexp.MustCompile(`(:\d\d(?:\.\d+)? ?) (\d\d(?::?\d\d)?)$`)

// millis reads a time. One with no offset is in the query's zone.
func millis(field func(*draft) *int64) reader {
	const year9000 = 221845392000000
	return func(d *draft, text string) error {
		ms, err := timestamp.ParseIn(lostPlus.ReplaceAllString(text, "$1+$2"), d.When.zone())
		if err == nil && ms >= year9000 {
			return mustBe("before the year 9000")
		}
		*field(d) = ms
		return err
	}
}

// readBoard accepts any text. The caller checks that the board is declared, after authorization.
func readBoard(d *draft, text string) error {
	d.Board = strings.Clone(text)
	return nil
}

func readDimensionValue(d *draft, pair string) error {
	name, value, _ := strings.Cut(pair, "=")
	if err := dimension.CheckName(name); err != nil {
		return err
	}
	byName := d.Dimensions.Map()
	switch {
	case value == "" || len(value) > dimension.MaxValueBytes || !utf8.ValidString(value):
		return mustBe(fmt.Sprintf("a name and a value, as in section=sport. The value is UTF-8 of 1 to %d bytes", dimension.MaxValueBytes))
	case name == dimension.Group && d.Group != "":
		return errors.New("the group is given twice; give it once")
	case name == dimension.Group:
		d.Group = strings.Clone(value)
	case len(byName) == dimension.MaxNames:
		return fmt.Errorf("the dimensions are over the limit of %d", dimension.MaxNames)
	default:
		byName[name] = []string{value}
		d.Dimensions = dimension.ValuesOf(byName)
	}
	return nil
}

func readCombination(d *draft, text string) (err error) {
	d.Dimension, err = dimension.Parse(strings.Clone(text))
	return err
}

func readZone(d *draft, text string) error {
	d.When.Zone = strings.Clone(text)
	if d.When.zone() == nil {
		return mustBe("a zone's name, such as Europe/Berlin or UTC")
	}
	return nil
}

func readPeriod(d *draft, text string) (err error) {
	d.When.Period, err = window.ParsePeriod(strings.Clone(text))
	return err
}

func readExclusion(d *draft, text string) error {
	d.Exclude = append(d.Exclude, text)
	if len(d.Exclude) > MaxExclusions {
		return fmt.Errorf("the ids are over the limit of %d", MaxExclusions)
	}
	return nil
}

func readCountedID(d *draft, id string) error {
	if len(d.ItemIDs) == rank.MaxK {
		return fmt.Errorf("the ids are over the limit of %d", rank.MaxK)
	}
	d.ItemIDs = append(d.ItemIDs, "")
	return text(row.MaxItemBytes, func(d *draft) *string { return &d.ItemIDs[len(d.ItemIDs)-1] })(d, id)
}

func readCompare(d *draft, text string) error {
	if text != "previous" {
		return mustBe("previous")
	}
	d.Compare = true
	return nil
}

func readLabels(d *draft, text string) (err error) {
	if d.Labels, err = strconv.ParseBool(text); err != nil {
		return mustBe("true or false")
	}
	return nil
}

func methodNames() []string {
	var names []string
	for _, m := range trend.Methods {
		names = append(names, m.Name)
	}
	return names
}

func readMethod(d *draft, text string) error {
	method := trend.Named(text)
	if method == nil {
		return mustBe(strings.Join(methodNames(), " or "))
	}
	d.Trend = method.Defaults(d.board.Trending)
	return nil
}

func readFormat(d *draft, text string) error {
	if text != "json" && text != "csv" {
		return mustBe("json or csv")
	}
	d.CSV = text == "csv"
	return nil
}
