package row

import (
	"encoding/base64"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

const columnarStart = `{"v":2`

// Columns is a record's rows as version 2 lays them out, on the stream and in Firehose's files.
type Columns struct {
	// Shared holds the first row's id, the least value of each integer, and each text that has no array.
	Shared Row
	// Arrays are the item, and then the fields that vary. An integer's array holds offsets from Shared.
	Arrays []*Field
}

// ColumnsOf takes one or more rows of a request, with consecutive positions.
func ColumnsOf(rows []Row) Columns { return columnsOf(rows, 0) }

// columnsOf does not read the shared fields past the first row.
func columnsOf(rows []Row, shared FieldSet) Columns {
	c := Columns{Shared: rows[0]}
	for _, f := range ArrayFields {
		read := rows
		if shared.Has(f) {
			read = rows[:1]
		}
		if c.narrow(f, read) {
			c.Arrays = append(c.Arrays, f)
		}
	}
	return c
}

// narrow makes a field of Shared hold for all the rows, and reports whether that takes an array.
func (c *Columns) narrow(f *Field, rows []Row) bool {
	if f.Text != nil {
		shared := f.Text(&c.Shared)
		for i := range rows {
			if text := *f.Text(&rows[i]); text != *shared || f.NeverShared && text != "" || f.Key == KeyItem {
				*shared = ""
				return true
			}
		}
		return false
	}
	least, most := int64(math.MaxInt64), int64(math.MinInt64)
	for i := range rows {
		n := f.Get(&rows[i])
		least = min(least, n)
		most = max(most, n)
	}
	f.Set(&c.Shared, least)
	return least != most
}

// AppendColumnar writes rows as one record of version 2. They must be as ColumnsOf takes them.
// It leaves out defaults, except the time, by which queries skip files.
func AppendColumnar(b []byte, rows []Row) []byte { return ColumnsOf(rows).append(b, rows) }

func (c Columns) append(b []byte, rows []Row) []byte {
	b = append(b, columnarStart+`,"r":"`...)
	b = append(base64.RawURLEncoding.AppendEncode(b, c.Shared.Request[:]), '"')
	for i := range Fields {
		switch f := &Fields[i]; {
		case f.Text != nil && *f.Text(&c.Shared) != *f.Text(&Blank):
			b = appendText(b, f.Key, *f.Text(&c.Shared))
		case f.Get != nil && (f.Get(&c.Shared) != f.Get(&Blank) || f.Key == KeyPosition):
			b = appendNumber(b, f.Key, uint64(f.Get(&c.Shared)))
		}
	}
	for _, f := range c.Arrays {
		b = appendArray(b, f, &c.Shared, rows)
	}
	return append(b, '}')
}

func appendArray(b []byte, f *Field, shared *Row, rows []Row) []byte {
	b = append(b, `,"`+f.ArrayKey()+`":[`...)
	for i := range rows {
		if f.Text != nil {
			b, _ = jsontext.AppendQuote(b, *f.Text(&rows[i])) // Only invalid UTF-8 fails, and a Row has none.
		} else {
			b = strconv.AppendInt(b, f.Get(&rows[i])-f.Get(shared), 10)
		}
		b = append(b, ',')
	}
	b[len(b)-1] = ']'
	return b
}

// columnar reads the shared values, then the items, and then the other arrays.
func (d *decoder) columnar(rows []Row) ([]Row, error) {
	shared := Blank
	before := len(rows)
	d.skip(columnarStart)
	for d.err == nil && d.rest != "}" {
		switch f, isArray := d.key(); {
		case f == nil:
		case !isArray && len(rows) == before && f.Key != KeyVersion:
			d.field(&shared, f.Key)
		case isArray && len(rows) == before && f.Key == KeyItem:
			rows = d.items(rows, &shared)
		case isArray && len(rows) > before && f.Key != KeyItem:
			d.array(f, rows[before:])
			d.shared &^= bitOf(f.Key)
		default:
			d.err = errSyntax
		}
	}
	if d.err == nil && (len(rows) == before || d.requestText == "") {
		return nil, errors.New("the record lacks its id or its items")
	}
	for i := before; i < len(rows) && d.err == nil; i++ {
		d.err = rows[i].Finish()
	}
	return rows, d.err
}

// key takes an unknown key for a later release's, so that adding a field needs no new version.
func (d *decoder) key() (f *Field, isArray bool) {
	length := 0
	if d.skip(`,"`) {
		length = strings.Index(d.rest, `":`)
	}
	if length < 1 {
		d.err = errSyntax
		return nil, false
	}
	key := d.rest[:length]
	d.rest = d.rest[length+2:]
	f = FieldOf(key[0])
	if f == nil || length > 1 && (f.OncePerRecord || key != f.ArrayKey()) {
		d.err = fmt.Errorf("%w: it has the key %.20q", ErrNewerVersion, key)
		return nil, false
	}
	return f, length > 1
}

// items appends a row for each item.
func (d *decoder) items(rows []Row, shared *Row) []Row {
	if shared.Time < 0 {
		shared.Time = shared.Received
	}
	for opener := "["; d.err == nil && d.skip(opener); opener = "," {
		if shared.Position >= math.MaxInt32 {
			d.err = errors.New("a position is out of range")
		}
		rows = append(rows, *shared)
		rows[len(rows)-1].Item = d.text(MaxItemBytes)
		shared.Position++
	}
	d.endArray()
	return rows
}

func (d *decoder) array(f *Field, rows []Row) {
	opener := "["
	for i := 0; i < len(rows) && d.err == nil; i++ {
		switch r := &rows[i]; {
		case !d.skip(opener):
			d.err = fmt.Errorf("the array %s is shorter than that of the items", f.ArrayKey())
		case f.Text != nil:
			*f.Text(r) = d.text(int(f.Max))
		default:
			f.Set(r, f.Get(r)+int64(d.number(f.Max-uint64(f.Get(r)))))
		}
		opener = ","
	}
	d.endArray()
}

func (d *decoder) endArray() {
	if d.err == nil && !d.skip("]") {
		d.err = errSyntax
	}
}
