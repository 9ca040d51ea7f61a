package event

import (
	"bytes"
	"errors"
	"io"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/topk/topk/shared/internal/base/fault"
)

// MaxDepth is how deep a body's objects and arrays may nest.
const MaxDepth = 64

var errTooDeep = errors.New("nested too deep")

// value is the JSON text that one event has at a path.
type value struct {
	text string
	// from is where the text starts in the body.
	from int
	// owner is the number of the event that set the value, so values need no clearing between events.
	owner int
	// repeated means that the event has another, different value at the same path.
	repeated bool
	// decoded is the value as rules see it, once one has read it.
	decoded any
}

// isScalar is true of a string or a number.
func (v *value) isScalar() bool { return v.text[0] == '"' || v.text[0] == '-' || v.text[0]-'0' <= 9 }

// scanner keeps a body's values at known paths. The decoder checks each top-level value whole, which is several times
// faster than token by token. The walk that follows therefore meets only valid JSON.
type scanner struct {
	decoder *jsontext.Decoder
	// body is the whole body, and base the offset in it at which the decoder starts.
	body string
	base int
	// pos is the walk's offset in the body, and depth the number of containers that it is in.
	pos, depth int
	values     []value
	owner      int
	// respellings take the members of top that no path names exactly. name is a buffer for looking them up.
	top         *path
	respellings map[string]*path
	name        []byte
}

// start points the decoder at the rest of the body. Bad UTF-8 and repeated keys are let through,
// because they are faults of one event and not of the body.
func (s *scanner) start(body []byte, from int) {
	s.base = from
	s.decoder = jsontext.NewDecoder(bytes.NewBuffer(body[from:]), jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
}

func (s *scanner) offset() int { return s.base + int(s.decoder.InputOffset()) }

// checkNext moves the walk to the next top-level value, if that is valid.
func (s *scanner) checkNext() error {
	raw, err := s.decoder.ReadValue()
	s.pos = s.offset() - len(raw)
	return err
}

// event walks the value at pos as an event.
func (s *scanner) event(root *path) error {
	s.owner++
	return s.value(root)
}

// at is the current event's value at a path, or nil.
func (s *scanner) at(p *path) *value {
	if p == nil || s.values[p.slot].owner != s.owner {
		return nil
	}
	return &s.values[p.slot]
}

// atLoosely is at, or else the value under another spelling of the path.
func (s *scanner) atLoosely(p *path) *value {
	if v := s.at(p); v != nil || p == nil {
		return v
	}
	return s.at(p.respelled)
}

// value walks past one value, and keeps it unless its path is nil.
func (s *scanner) value(p *path) error {
	from := s.pos
	kind := s.body[from]
	switch kind {
	case '{', '[':
		if err := s.container(p, kind); err != nil {
			return err
		}
	case '"':
		s.skipString()
	default:
		s.skipLiteral()
	}
	if p != nil && kind != 'n' {
		s.keep(p, from)
	}
	return nil
}

func (s *scanner) container(p *path, kind byte) error {
	if err := s.enter(); err != nil {
		return err
	}
	for i := 0; s.more(); i++ {
		if err := s.value(s.child(p, kind, i)); err != nil {
			return err
		}
	}
	return nil
}

func (s *scanner) enter() error {
	if s.depth == MaxDepth {
		return errTooDeep
	}
	s.depth++
	s.pos++
	return nil
}

// more moves to a container's next member, or else past its end.
func (s *scanner) more() bool {
	s.skipSeparators()
	if c := s.body[s.pos]; c != '}' && c != ']' {
		return true
	}
	s.depth--
	s.pos++
	return false
}

func (s *scanner) skipSeparators() {
	for c := s.body[s.pos]; c <= ' ' || c == ',' || c == ':'; c = s.body[s.pos] {
		s.pos++
	}
}

// skipString reports whether the string has an escape.
func (s *scanner) skipString() (escaped bool) {
	body, i := s.body, s.pos+1
	for ; body[i] != '"'; i++ {
		if body[i] == '\\' {
			escaped = true
			i++
		}
	}
	s.pos = i + 1
	return escaped
}

// skipLiteral skips a number, true, false or null. At the top level no separator need follow it.
func (s *scanner) skipLiteral() {
	if s.depth == 0 {
		s.pos = s.offset()
		return
	}
	body, i := s.body, s.pos
	for c := body[i]; c > ' ' && c != ',' && c != '}' && c != ']'; c = body[i] {
		i++
	}
	s.pos = i
}

// child walks past a member's name, and finds the path of the value that follows. An array's members go by number.
func (s *scanner) child(p *path, kind byte, index int) *path {
	known := p != nil && len(p.below) > 0
	if kind == '[' {
		if !known {
			return nil
		}
		return p.below[strconv.Itoa(index)]
	}
	from := s.pos
	escaped := s.skipString()
	name := s.body[from:s.pos]
	s.skipSeparators()
	switch {
	case !known:
		return nil
	case escaped:
		name, _ = unquote(name) // A name with bad UTF-8 matches no path.
	default:
		name = name[1 : len(name)-1]
	}
	if child := p.below[name]; child != nil || p != s.top || len(s.respellings) == 0 {
		return child
	}
	s.name = appendLoose(s.name[:0], name)
	return s.respellings[string(s.name)]
}

func (s *scanner) keep(p *path, from int) {
	text := s.body[from:s.pos]
	if v := &s.values[p.slot]; v.owner != s.owner {
		*v = value{text: text, from: from, owner: s.owner}
	} else if v.text != text {
		v.repeated = true
	}
}

// explain turns the error that ended a scan into one for the sender.
func (s *scanner) explain(err error) *fault.Error {
	if explained, ok := errors.AsType[*fault.Error](err); ok {
		return explained
	}
	syntax, isSyntax := errors.AsType[*jsontext.SyntacticError](err)
	if isSyntax && strings.Count(string(syntax.JSONPointer), "/") > MaxDepth {
		// The value is valid as far as the walk goes, since that stops at the limit.
		s.pos = len(s.body) - len(strings.TrimLeft(s.body[s.offset():], whitespace))
		err = s.value(nil)
	}
	if errors.Is(err, errTooDeep) {
		return fault.New(fault.Invalid, "too_deep", "the body nests more than %d deep at %s; flatten the events", MaxDepth, s.position(s.pos))
	}
	if errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF) {
		return fault.New(fault.Invalid, CodeMalformed, "the body ends in the middle of a JSON value, so nothing was counted; send it whole")
	}
	at := s.offset()
	if isSyntax {
		at = s.base + int(syntax.ByteOffset)
		err = syntax.Err
	}
	return fault.New(fault.Invalid, CodeMalformed,
		`the body is not JSON at %s (%v), so nothing was counted; send objects such as {"item_id":"a"}, or use topk send for other formats`, s.position(at), err)
}

func (s *scanner) position(offset int) string {
	before := s.body[:min(offset, len(s.body))]
	line, column := strings.Count(before, "\n")+1, len(before)-strings.LastIndexByte(before, '\n')
	return "line " + strconv.Itoa(line) + ", column " + strconv.Itoa(column)
}
