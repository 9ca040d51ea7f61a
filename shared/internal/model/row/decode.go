package row

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

// ErrNewerVersion marks a record that a later release wrote.
var ErrNewerVersion = errors.New("the record has a newer format")

// Decode appends the rows of a record of either version to rows. On an error it appends none.
// The rows' text shares one copy of the record, so clone what must outlive it.
//
// It reads only the layouts that this package writes, which makes it several times faster than a JSON decoder.
func Decode(rows []Row, record []byte) ([]Row, error) {
	all, _, err := DecodeShared(rows, record)
	return all, err
}

// FieldSet has a bit for each field whose key is a lower-case letter.
type FieldSet uint32

func bitOf(key byte) FieldSet { return 1 << (key - 'a') }

func (s FieldSet) Has(f *Field) bool { return s&bitOf(f.Key) != 0 }

func (s FieldSet) HasAll(keys ...byte) bool {
	return !slices.ContainsFunc(keys, func(key byte) bool { return s&bitOf(key) == 0 })
}

// DecodeShared is Decode, and also names fields that are the same in all of the record's rows.
func DecodeShared(rows []Row, record []byte) ([]Row, FieldSet, error) {
	if !utf8.Valid(record) {
		return rows, 0, errors.New("the record is not UTF-8")
	}
	d := decoder{rest: string(record)}
	layout := d.perRow
	if VersionOf(record) == Columnar {
		layout = d.columnar
		d.shared = ^(bitOf(KeyPosition) | bitOf(KeyItem))
	}
	all, err := layout(rows)
	if err != nil {
		return rows, 0, fmt.Errorf("near byte %d: %w", len(record)-len(d.rest), err)
	}
	return all, d.shared, nil
}

// VersionOf is the version of a record that Decode can read.
func VersionOf(record []byte) int {
	if bytes.HasPrefix(record, []byte(columnarStart+",")) {
		return Columnar
	}
	return PerRow
}

// CheckLimits fails for a record that ingest would not have written, and whose counts might not fit one log entry.
func CheckLimits(record []byte, rows, segmentBytes int) error {
	switch {
	case len(record) > MaxRecordBytes:
		return fmt.Errorf("%d bytes, over the limit of %d", len(record), MaxRecordBytes)
	case rows > MaxRecordRows:
		return fmt.Errorf("%d rows, over the limit of %d", rows, MaxRecordRows)
	case segmentBytes > MaxSegmentBytes:
		return fmt.Errorf("its dimensions make over the limit of %d bytes of counts", MaxSegmentBytes)
	}
	return nil
}

type decoder struct {
	rest string
	err  error
	// The request id rarely changes within a record, so the last one is cached.
	requestText string
	request     RequestID
	shared      FieldSet
}

var errSyntax = errors.New("not a row of this stream")

func (d *decoder) field(r *Row, key byte) {
	switch f := FieldOf(key); {
	case f == nil:
		d.err = fmt.Errorf("unknown key %q", key)
	case f.Text != nil:
		*f.Text(r) = d.text(int(f.Max))
	case f.Set != nil:
		f.Set(r, int64(d.number(f.Max)))
	case key == KeyRequest:
		r.Request = d.requestID()
	case key == KeyVersion:
		// A later format puts this key first, so that it is seen before anything unknown.
		switch version := d.number(math.MaxUint32); {
		case version > Version:
			d.err = ErrNewerVersion
		case version != PerRow:
			d.err = errSyntax
		}
	}
}

// skip consumes a prefix, if it is there.
func (d *decoder) skip(prefix string) (found bool) {
	d.rest, found = strings.CutPrefix(d.rest, prefix)
	return found
}

func (d *decoder) number(most uint64) uint64 {
	s := d.rest
	n := uint64(0)
	i := 0
	for ; i < len(s) && s[i]-'0' <= 9; i++ {
		n = n*10 + uint64(s[i]-'0')
	}
	if i == 0 || i > 19 || n > most {
		d.err = errors.New("a number is missing or out of range")
	}
	d.rest = s[i:]
	return n
}

func (d *decoder) text(most int) string {
	s, escaped := d.rest, false
	for i := 1; i < len(s) && s[0] == '"'; i++ {
		switch s[i] {
		case '\\':
			escaped = true
			i++
		case '"':
			d.rest = s[i+1:]
			return d.unquote(s[:i+1], escaped, most)
		}
	}
	d.err = errSyntax
	return ""
}

func (d *decoder) unquote(quoted string, escaped bool, most int) string {
	text := quoted[1 : len(quoted)-1]
	if escaped {
		var plain []byte
		plain, d.err = jsontext.AppendUnquote(nil, quoted)
		text = string(plain)
	}
	if len(text) > most {
		d.err = fmt.Errorf("a string of %d bytes is over the limit of %d", len(text), most)
	}
	return text
}

func (d *decoder) requestID() RequestID {
	if rest, same := strings.CutPrefix(d.rest, d.requestText); same && d.requestText != "" {
		d.rest = rest
		return d.request
	}
	before := d.rest
	var err error
	if d.request, err = ParseRequestID(d.text(16)); err != nil {
		d.err = err
	}
	d.requestText = before[:len(before)-len(d.rest)]
	return d.request
}

// ParseRequestID is the inverse of RequestID.String.
func ParseRequestID(text string) (RequestID, error) {
	raw, err := base64.RawURLEncoding.DecodeString(text)
	if err != nil || len(raw) != len(RequestID{}) {
		return RequestID{}, fmt.Errorf("%q is not a request id", text)
	}
	return RequestID(raw), nil
}
