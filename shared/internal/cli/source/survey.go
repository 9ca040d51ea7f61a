package source

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"

	"github.com/topk/topk/shared/internal/base/fault"
)

// profile is what a survey learns about a whole input. A survey is a first pass that emits no rows.
type profile struct {
	dateOrder, decimal convention
	encoding           encodingStats
	// timed means that some JSON object has a time.
	timed bool
	// numbers has an entry for each column of a table that is sent as records.
	numbers []numberColumn
	// titles holds the lines at which the title of another table starts.
	titles map[int]bool
}

func newProfile() *profile {
	return &profile{
		dateOrder: convention{flag: "--date-order", choices: [2]string{"dmy", "mdy"}},
		decimal:   convention{flag: "--decimal", choices: [2]string{"point", "comma"}},
		titles:    map[int]bool{},
	}
}

// Check surveys a whole file, and returns an error if it needs a flag or an edit. Read calls it unless the caller has.
// It does nothing for a pipe: Read surveys the first megabyte of that.
func (in *Input) Check(ctx context.Context, options Options) error {
	if err := options.Validate(); err != nil || in.Reopen == nil {
		return err
	}
	file, err := in.Reopen()
	if err != nil {
		return err
	}
	defer file.Close()
	again := *in
	again.Reader = file
	in.profile, err = survey(ctx, again, options)
	return err
}

// surveySample stands in for Check on a pipe.
func (r *reader) surveySample(ctx context.Context, sample []byte) (*profile, error) {
	in, options := r.in, r.Options
	in.Reader = bytes.NewReader(sample)
	if options.Encoding != nil || r.window.hasBOM {
		options.Encoding = encoding.Nop // The sample is already decoded.
	}
	return survey(ctx, in, options)
}

func survey(ctx context.Context, in Input, options Options) (*profile, error) {
	r := &reader{Options: options, in: in, sink: discard{}, profile: newProfile(), surveying: true}
	err := r.run(ctx)
	// No flag can fix corrupt input, so the rows before the damage are still sent. Read reports it on reaching it.
	if errors.As(err, new(corruptError)) {
		err = nil
	}
	return r.profile, cmp.Or(ctx.Err(), err, r.profile.encoding.check(), r.profile.dateOrder.check(), r.profile.decimal.check(), r.checkNumbers())
}

// corruptError is an error in an input's bytes, as opposed to an ambiguity in their meaning.
type corruptError struct{ error }

func (d corruptError) Unwrap() error { return d.error }

type discard struct{}

func (discard) Row(*Row) error { return nil }
func (discard) Warn(string)    {}
func (discard) Idle() error    { return nil }

// convention is one of two ways to write a value. A flag sets it, or it is inferred from the file's unambiguous values.
type convention struct {
	flag    string
	choices [2]string
	// evidence holds, for each choice, the first value that can be read only that way.
	evidence [2]string
	// needed means that some value depends on the choice. ambiguous is the error for the first such value with no default.
	needed    bool
	ambiguous error
}

func (c *convention) observe(choice string, line int, text string) {
	for i := range c.choices {
		if c.choices[i] == choice && c.evidence[i] == "" {
			c.evidence[i] = fmt.Sprintf("%s on line %d", fault.Quote(text), line)
		}
	}
}

// check says why the values seen so far cannot all be read.
func (c *convention) check() error {
	switch {
	case c.needed && c.evidence[0] != "" && c.evidence[1] != "":
		return fmt.Errorf("the file mixes two spellings, %s and %s; choose with %s %s or %s %s",
			c.evidence[0], c.evidence[1], c.flag, c.choices[0], c.flag, c.choices[1])
	case c.evidence == [2]string{}:
		return c.ambiguous
	}
	return nil
}

// choose returns the choice that the evidence supports. With no evidence it fails with the format ambiguous, applied
// to text, or returns "" if that format is empty, for the caller to use its default. A survey defers all errors to its end.
func (r *reader) choose(c *convention, ambiguous, text string) (string, error) {
	c.needed = true
	if ambiguous != "" && c.ambiguous == nil {
		c.ambiguous = fmt.Errorf("line %d: "+ambiguous, r.row.Line, fault.Quote(text))
	}
	switch {
	case r.surveying:
		return c.choices[0], nil
	case c.evidence[0] != "":
		return c.choices[0], c.check()
	case c.evidence[1] != "":
		return c.choices[1], nil
	case ambiguous != "":
		return "", fmt.Errorf(ambiguous, fault.Quote(text))
	}
	return "", nil
}

// surveyTime ignores a rowError, which may come from the survey's guess at the date order and would hide the row's other fields.
func (r *reader) surveyTime(text string) error {
	startsWithYearOrEpoch := len(text) > 3 && strings.Trim(text[:3], "0123456789") == ""
	if startsWithYearOrEpoch || text == r.lastTimeText {
		return nil
	}
	r.lastTimeText = text
	if _, err := r.time(text); !errors.As(err, new(*rowError)) {
		return err
	}
	return nil
}

// encodingStats distinguish another encoding from UTF-8 with a few corrupt rows. They cover only the fields that are read.
type encodingStats struct {
	// valid and invalid count the values that are not ASCII, by whether they are UTF-8.
	valid, invalid int
	first          error
	// fixed means that the encoding is declared, or that rows already sent depend on it.
	fixed bool
}

func (c *encodingStats) check() error {
	if c.fixed || c.valid > c.invalid {
		return nil
	}
	return c.first
}

// surveyEncoding adds a field's value to the encodingStats.
func (r *reader) surveyEncoding(text string) {
	valid := utf8.ValidString(text)
	if valid && utf8.RuneCountInString(text) == len(text) {
		return
	}
	c := &r.profile.encoding
	c.fixed = c.fixed || r.Encoding != nil || r.window.hasBOM || r.alreadySent()
	if valid {
		c.valid++
		return
	}
	c.invalid++
	if c.first == nil {
		c.first = fmt.Errorf("line %d: %s is not UTF-8; name the file's encoding, such as --encoding windows-1252, "+
			"or add --encoding utf-8 to reject only such rows", r.row.Line, fault.Quote(text))
	}
}
