package archive

import (
	"errors"
	"fmt"
	"io"

	"github.com/parquet-go/parquet-go"

	"github.com/topk/topk/shared/internal/model/row"
)

// cursor walks one column, holding one page of it.
type cursor struct {
	field *row.Field
	pages parquet.Pages
	// present has an entry for each row left in the page; the values are those of the rows that are not null.
	// In a column of arrays it has one for each element or empty row, and so has repeated.
	present  []byte
	repeated []byte
	texts    []string
	integers []int64
	// The dictionary's values, if the column has one.
	knownTexts    []string
	knownIntegers []int64
	// The slices above are cut from these.
	presentBuffer  []byte
	repeatedBuffer []byte
	textBuffer     []string
	integerBuffer  []int64
}

func (c *cursor) read(rows []row.Row) error {
	for len(rows) > 0 {
		if len(c.present) == 0 {
			if err := c.nextPage(); err != nil {
				return err
			}
		}
		n := min(len(rows), len(c.present))
		if c.field.IsText() {
			c.setTexts(rows[:n])
		} else if err := c.setIntegers(rows[:n]); err != nil {
			return err
		}
		rows = rows[n:]
		c.present = c.present[n:]
	}
	return nil
}

// setTexts and setIntegers zero the request id of a row with a value out of range, which finish then drops.
func (c *cursor) setTexts(rows []row.Row) {
	f := c.field
	used := 0
	var last string
	var request row.RequestID
	for i := range rows {
		if c.present[i] == 0 {
			continue
		}
		text := c.texts[used]
		used++
		switch {
		case f.Key == row.KeyRequest:
			if text != last {
				last = text
				request, _ = row.ParseRequestID(text) // A bad id is zero.
			}
			rows[i].Request = request
		case uint64(len(text)) > f.Max:
			rows[i].Request = row.RequestID{}
		default:
			*f.Text(&rows[i]) = text
		}
	}
	c.texts = c.texts[used:]
}

func (c *cursor) setIntegers(rows []row.Row) error {
	f := c.field
	used := 0
	for i := range rows {
		if c.present[i] == 0 {
			continue
		}
		n := c.integers[used]
		used++
		switch {
		case f.Key == row.KeyVersion && n > row.Version:
			return fmt.Errorf("%w; use a later release of topk", row.ErrNewerVersion)
		case n < 0 || f.Set != nil && uint64(n) > f.Max:
			rows[i].Request = row.RequestID{}
		case f.Set != nil:
			f.Set(&rows[i], n)
		}
	}
	c.integers = c.integers[used:]
	return nil
}

var errColumnEnded = errors.New("it has too few values")

func (c *cursor) nextPage() error {
	page, err := c.pages.ReadPage()
	if errors.Is(err, io.EOF) {
		return errColumnEnded
	}
	if err != nil {
		return err
	}
	defer parquet.Release(page)
	c.presentBuffer = append(c.presentBuffer[:0], page.DefinitionLevels()...)
	for int64(len(c.presentBuffer)) < page.NumRows() {
		c.presentBuffer = append(c.presentBuffer, 1) // A required column has no levels.
	}
	c.repeatedBuffer = append(c.repeatedBuffer[:0], page.RepetitionLevels()...)
	if c.field.IsText() {
		c.textBuffer = pageValues(c.textBuffer[:0], page, &c.knownTexts, appendTexts)
	} else {
		c.integerBuffer = pageValues(c.integerBuffer[:0], page, &c.knownIntegers, appendIntegers)
	}
	c.present = c.presentBuffer
	c.repeated = c.repeatedBuffer
	c.texts = c.textBuffer
	c.integers = c.integerBuffer
	return nil
}

func pageValues[T any](values []T, page parquet.Page, known *[]T, appendPlain func([]T, parquet.Page) []T) []T {
	dictionary := page.Dictionary()
	if dictionary == nil {
		return appendPlain(values, page)
	}
	if *known == nil {
		*known = appendPlain(nil, dictionary.Page())
	}
	data := page.Data()
	for _, i := range data.Int32() {
		values = append(values, (*known)[i])
	}
	return values
}

// appendTexts makes one copy of the page, which all its strings share.
func appendTexts(texts []string, page parquet.Page) []string {
	data := page.Data()
	bytes, offsets := data.ByteArray()
	all := string(bytes)
	for i := 1; i < len(offsets); i++ {
		texts = append(texts, all[offsets[i-1]:offsets[i]])
	}
	return texts
}

func appendIntegers(integers []int64, page parquet.Page) []int64 {
	data := page.Data()
	return append(integers, data.Int64()...)
}
