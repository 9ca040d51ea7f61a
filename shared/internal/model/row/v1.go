package row

import (
	"encoding/base64"
	"errors"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"
)

// Append writes the row in version 1, as a JSON object with no newline: Firehose takes a record's objects back to back.
// It leaves out defaults. Its bytes must never change, because a retry's are compared with those of its first attempt.
func (r *Row) Append(b []byte) []byte {
	b = append(b, `{"r":"`...)
	b = append(base64.RawURLEncoding.AppendEncode(b, r.Request[:]), '"')
	b = appendNumber(b, 'n', uint64(r.Position))
	b = appendNumber(b, 'a', uint64(r.Received))
	b, _ = jsontext.AppendQuote(append(b, `,"i":`...), r.Item) // Only invalid UTF-8 fails, and a Row has none.
	if r.Time != r.Received {
		b = appendNumber(b, 't', uint64(r.Time))
	}
	if r.Weight != 1 {
		b = appendNumber(b, 'w', r.Weight)
	}
	if r.Board != DefaultBoard {
		b = appendText(b, 'b', r.Board)
	}
	for i := range Attributes {
		b = appendText(b, Attributes[i].Key, *Attributes[i].Text(r))
	}
	b = appendText(b, 'p', r.Producer)
	if r.Dedupe != 0 {
		b = appendNumber(b, 'd', uint64(r.Dedupe))
	}
	if r.Returned != 0 {
		b = appendNumber(b, 'x', r.Returned)
	}
	b = appendText(appendText(b, 'm', r.Dimensions), 'c', r.Combinations)
	return append(b, '}')
}

func appendNumber(b []byte, key byte, n uint64) []byte {
	return strconv.AppendUint(append(b, ',', '"', key, '"', ':'), n, 10)
}

func appendText(b []byte, key byte, text string) []byte {
	if text == "" {
		return b
	}
	b, _ = jsontext.AppendQuote(append(b, ',', '"', key, '"', ':'), text) // Only invalid UTF-8 fails, and a Row has none.
	return b
}

func (d *decoder) perRow(rows []Row) ([]Row, error) {
	for first := true; first || d.rest != ""; first = false {
		rows = append(rows, Blank)
		if err := d.row(&rows[len(rows)-1]); err != nil {
			return nil, err
		}
	}
	return rows, nil
}

func (d *decoder) row(r *Row) error {
	var seen FieldSet
	for opener := byte('{'); d.err == nil; opener = ',' {
		s := d.rest
		if opener == ',' && s != "" && s[0] == '}' {
			d.rest = s[1:]
			if required := bitOf(KeyRequest) | bitOf(KeyItem); seen&required != required {
				return errors.New("the row lacks its id or its item")
			}
			return r.Finish()
		}
		if len(s) < 6 || s[0] != opener || s[1] != '"' || s[3] != '"' || s[4] != ':' {
			return errSyntax
		}
		d.rest = s[5:]
		seen |= bitOf(s[2])
		d.field(r, s[2])
	}
	return d.err
}
