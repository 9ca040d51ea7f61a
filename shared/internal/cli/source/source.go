// Package source streams events out of JSON, tables, logs and plain lists. If a file is ambiguous,
// it fails with an error that names the flag to add.
package source

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/topk/topk/shared/internal/model/row"
)

// none in Options.Columns turns a field off.
const none = "none"

// Field is a part of an event.
type Field int

// The fields, in the order in which they are written.
const (
	Item Field = iota
	Time
	Weight
	// firstAttribute is followed by the rest of row.Attributes.
	firstAttribute
	// actor is the attribute of that name.
	actor      = firstAttribute + 2
	Board      = firstAttribute + Field(len(row.Attributes))
	fieldCount = Board + 1
)

// Flag is the name of the flag that names the field's column. It is empty if there is none.
func (f Field) Flag() string { return strings.TrimPrefix(fields[f].flag, "--") }

// Input is one file or pipe, compressed or not.
type Input struct {
	// Name's extension is a hint of the format.
	Name   string
	Reader io.Reader
	// Reopen starts the same bytes again, for Check. It is nil for a pipe.
	Reopen func() (io.ReadCloser, error)
	// Sent is how many rows an earlier send covered. Those can no longer be rejected or held back.
	Sent int64
	// Legacy is how many rows were sent by a release that knew no actors, dimensions or returns.
	// They must become the same events again, or the send could not resume.
	Legacy int64
	// Growing means that the file may still be written to, so a last row that has not ended is held back.
	Growing bool

	profile *profile
}

// Row is one record of the input. Its slices are valid only during the call that passes it.
type Row struct {
	// Line is where the row starts, from 1.
	Line int
	// Text is the row as it was written.
	Text []byte
	// Event is a JSON object for the API. It is nil if the row is unreadable.
	Event []byte
	// Code and Problem say why the row must not be sent. They are empty if it may be.
	Code, Problem string

	// unfinished means that the input ended before the row did.
	unfinished bool
}

// Sink receives what is read. An error from it ends the reading.
type Sink interface {
	Row(*Row) error
	// Warn tells the user how something was read.
	Warn(text string)
	// Idle is called a few times a second while a pipe keeps the reader waiting.
	Idle() error
}

// Read passes every row of the input to the sink, in order. An error means that the rest could not be read.
func Read(ctx context.Context, in Input, options Options, sink Sink) error {
	if in.profile == nil {
		if err := in.Check(ctx, options); err != nil {
			return err
		}
	}
	return (&reader{Options: options, in: in, sink: sink, profile: in.profile}).run(ctx)
}

// maxCached bounds each of the reader's caches.
const maxCached = 4096

// sampleRows is how many rows are searched for what a column holds.
const sampleRows = 20

// reader is the state of one Read.
type reader struct {
	Options
	in      Input
	sink    Sink
	window  *window
	profile *profile
	// rowsRead counts the rows passed to the sink.
	rowsRead       int64
	surveying      bool
	commaSeparated bool
	warned         map[string]bool
	row            Row
	event          []byte
	// Rows in a run tend to share their time.
	lastTimeText string
	lastTime     int64
	days         map[string]time.Time
	// lastWeight wraps around if it is negative.
	lastWeight uint64
}

func (r *reader) run(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	r.warned = map[string]bool{}
	r.days = map[string]time.Time{}
	r.window = newWindow(ctx, r.in, r.Encoding, r.sink.Idle)
	sample, err := r.window.sample()
	if err != nil {
		return err
	}
	if format := binaryFormatOf(sample); format != nil {
		return r.readBinary(ctx, format)
	}
	if r.profile == nil {
		if r.profile, err = r.surveySample(ctx, sample); err != nil {
			return err
		}
	}
	if err := r.readRows(sample); !errors.Is(err, errHeldBack) {
		return err
	}
	r.warn("line %d has not ended, and may be half written; --resume sends it once it ends, or once the file has been unchanged for an hour", r.row.Line)
	return nil
}

func (r *reader) readRows(sample []byte) error {
	shape, err := r.sniff(sample)
	switch {
	case err != nil:
		return err
	case shape.format == JSON:
		return r.readJSON()
	case shape.format == Lines:
		return r.readLines()
	case shape.format == CSV:
		return r.readDelimited(shape)
	case r.Pattern != nil:
		return r.readPattern()
	}
	return r.readAccessLog(shape.format)
}

// warn reports each format once for each input.
func (r *reader) warn(format string, args ...any) {
	if !r.warned[format] {
		r.warned[format] = true
		r.sink.Warn(fmt.Sprintf(format, args...))
	}
}

// rowError rejects one row. Any other error ends the read.
type rowError struct{ code, message string }

func (e *rowError) Error() string { return e.message }

func rowErrorf(code, format string, args ...any) error {
	return &rowError{code, fmt.Sprintf(format, args...)}
}

// begin starts the row that lies at the window's mark.
func (r *reader) begin(text []byte) {
	r.row = Row{Line: r.window.line, Text: text}
	r.event = append(r.event[:0], '{')
}

// alreadySent is true if an earlier send covered the current row.
func (r *reader) alreadySent() bool { return r.rowsRead < r.in.Sent }

func (r *reader) isLegacy() bool { return r.rowsRead < r.in.Legacy }

// errHeldBack ends the reading at a row that is left for a later send.
var errHeldBack = errors.New("held back")

// mustWait is true if the writer may not have finished the current row.
func (r *reader) mustWait() bool { return r.row.unfinished && r.in.Growing && !r.alreadySent() }

// finish passes the current row to the sink, with its event or with err.
func (r *reader) finish(err error) error {
	rejection, rejected := err.(*rowError) //nolint:errorlint // It is never wrapped, and this runs for every row.
	switch {
	case rejected:
		r.row.Code, r.row.Problem = rejection.code, rejection.message
	case err != nil:
		return fmt.Errorf("line %d: %w", r.row.Line, err)
	case r.row.Event == nil:
		r.event = append(r.event, '}')
		r.row.Event = r.event
	}
	r.rowsRead++
	return r.sink.Row(&r.row)
}
