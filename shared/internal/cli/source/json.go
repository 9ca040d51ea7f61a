package source

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/topk/topk/shared/internal/model/event"
)

// Bad UTF-8 and repeated keys matter only in the fields that are read, which the server validates.
var lenient = []jsontext.Options{jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true)}

// jsonReader reads every form of the API's body: objects one after another, arrays, and {"events": [...]}.
type jsonReader struct {
	*reader
	decoder *jsontext.Decoder
	// origin is the offset at which the decoder started.
	origin int64
	// members are those of the current object.
	members []member
	// board is the JSON value that the current envelope gives its events, or nil.
	board    []byte
	meanings map[string]meaning
	// warnedOf limits the warnings about names to one for each field.
	warnedOf [fieldCount]bool
	// inner reads nested values.
	inner jsontext.Decoder
}

// member is a name and its value, as offsets in their object's text.
type member struct{ name, nameEnd, value, valueEnd int }

func (r *reader) readJSON() error {
	j := &jsonReader{reader: r, decoder: jsontext.NewDecoder(r.window, lenient...), meanings: map[string]meaning{}}
	if r.RecordsPath != "" {
		return j.readDocuments()
	}
	for {
		err := j.topLevel()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
	}
}

func (j *jsonReader) offset() int64 { return j.origin + j.decoder.InputOffset() }

// restart points the decoder at the window's mark.
func (j *jsonReader) restart() {
	j.window.pos, j.origin = j.window.mark, j.window.mark
	j.decoder.Reset(j.window, lenient...)
}

// peek releases the text that has been read, and moves the mark to the next value.
func (j *jsonReader) peek() jsontext.Kind {
	w := j.window
	w.advance(max(j.offset(), w.mark))
	kind := j.decoder.PeekKind()
	w.advance(w.pos - int64(len(bytes.TrimLeft(w.slice(w.mark, w.pos), blanks+",:"))))
	return kind
}

func (j *jsonReader) topLevel() error {
	switch j.peek() {
	case '[':
		return j.list()
	case '{':
		err := j.scan()
		if j.isEnvelope(err) {
			return j.envelope()
		}
		if err == nil {
			j.suggestRecordsPath()
			return j.finish(j.build())
		}
		return j.skipBroken(err)
	}
	// Joined files have byte-order marks between values, and lines cut from an array have commas.
	first, err := j.window.skip(blanks + ",\x1e" + byteOrderMark)
	j.restart()
	if err != nil || first == '{' || first == '[' {
		return err
	}
	return j.skipBroken(nil)
}

// scan reads the object at the mark into members, and begins a row.
func (j *jsonReader) scan() error {
	w := j.window
	var err error
	j.members, err = scanMembers(j.decoder, j.members[:0], w.mark-j.origin)
	j.begin(w.slice(w.mark, max(j.offset(), w.mark)))
	return err
}

// scanMembers reads an object that starts at the decoder's offset start. A member whose value broke off has no valueEnd.
func scanMembers(d *jsontext.Decoder, members []member, start int64) ([]member, error) {
	if _, err := d.ReadToken(); err != nil {
		return members, err
	}
	for d.PeekKind() == '"' {
		name, err := d.ReadValue()
		if err != nil {
			return members, err
		}
		m := member{nameEnd: int(d.InputOffset() - start)}
		m.name = m.nameEnd - len(name)
		value, err := d.ReadValue()
		if err != nil {
			return append(members, m), err
		}
		m.valueEnd = int(d.InputOffset() - start)
		m.value = m.valueEnd - len(value)
		members = append(members, m)
	}
	_, err := d.ReadToken()
	return members, err
}

// list reads an array of events. A syntax error ends it, since the start of the next event is then unknown.
func (j *jsonReader) list() error {
	if _, err := j.decoder.ReadToken(); err != nil {
		return j.fatal(err)
	}
	for kind := j.peek(); kind != ']'; kind = j.peek() {
		if err := j.element(kind); err != nil {
			return err
		}
	}
	_, err := j.decoder.ReadToken()
	return j.fatal(err)
}

func (j *jsonReader) element(kind jsontext.Kind) error {
	if kind == '{' {
		if err := j.scan(); err != nil {
			return j.fatal(err)
		}
		return j.finish(j.build())
	}
	value, err := j.decoder.ReadValue()
	if err != nil {
		return j.fatal(err)
	}
	j.begin(value)
	return j.finish(rowErrorf(event.CodeInvalidEvent, `an event must be a JSON object, such as {"item_id":"a"}`))
}

// fatal wraps an error that the reader cannot recover from. Nil stays nil.
func (j *jsonReader) fatal(err error) error {
	if err == nil {
		return nil
	}
	if failure := j.window.failure(); failure != nil && errors.Is(err, failure) {
		return failure
	}
	return corruptError{fmt.Errorf("line %d: %s; the rest of the list cannot be read", j.window.line, j.describe(err))}
}

// describe explains a syntax error in the value at the mark.
func (j *jsonReader) describe(err error) string {
	syntax, isSyntax := errors.AsType[*jsontext.SyntacticError](err)
	switch {
	case errors.Is(err, errTooLong):
		return fmt.Sprintf(`the object is over %d MB; if it wraps a list of records, name that list with --records`, maxRowBytes>>20)
	case errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF):
		return "the JSON is cut short"
	case isSyntax:
		w := j.window
		at := min(max(j.origin+syntax.ByteOffset, w.mark), w.end())
		if below := bytes.Count(w.slice(w.mark, at), []byte{'\n'}); below > 0 {
			return fmt.Sprintf("not JSON (on line %d, %v)", w.line+below, syntax.Err)
		}
		return fmt.Sprintf("not JSON (%v)", syntax.Err)
	}
	return `not a JSON object, such as {"item_id":"a"}`
}

// skipBroken rejects the line at the mark and any continuation lines of its object, and resumes after them.
func (j *jsonReader) skipBroken(cause error) error {
	w := j.window
	if failure := w.failure(); failure != nil && errors.Is(cause, failure) {
		return failure
	}
	problem := j.describe(cause)
	line, err := w.readLine()
	if err != nil && !errors.Is(err, errTooLong) {
		return err
	}
	j.begin(bytes.Clone(line))
	j.row.unfinished = w.endsMidLine() || errors.Is(cause, io.ErrUnexpectedEOF)
	if j.mustWait() {
		return errHeldBack
	}
	w.advance(w.pos)
	if string(bytes.TrimSpace(line)) == "{" {
		if err := j.skipRestOfObject(); err != nil {
			return err
		}
	}
	j.restart()
	return j.finish(rowErrorf(codeMalformed, "%s", problem))
}

// skipRestOfObject passes a broken object that is laid out over lines, up to the next line that starts with a brace.
func (j *jsonReader) skipRestOfObject() error {
	for w := j.window; ; w.advance(w.pos) {
		line, err := w.readLine()
		switch {
		case errors.Is(err, io.EOF) || err == nil && bytes.HasPrefix(line, []byte("{")):
			return nil
		case err != nil && !errors.Is(err, errTooLong):
			return err
		case len(j.row.Text) < maxRowBytes:
			j.row.Text = append(append(j.row.Text, '\n'), line...)
		}
	}
}
