package source

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/topk/topk/shared/internal/base/fault"
)

// documentSearch is the search of one input for Options.RecordsPath.
type documentSearch struct {
	*jsonReader
	// found counts the values at the path.
	found int
	// others are the first few paths that did not lead to it.
	others []string
}

// readDocuments reads the records at RecordsPath in each of the input's JSON documents.
func (j *jsonReader) readDocuments() error {
	s := &documentSearch{jsonReader: j}
	for documents := 0; ; documents++ {
		j.window.advance(j.offset())
		_, err := j.window.skip(blanks + ",\x1e" + byteOrderMark)
		switch {
		case errors.Is(err, io.EOF) && documents > 0 && s.found == 0:
			return fmt.Errorf("--records names %q, but the JSON has %s", j.RecordsPath, cmp.Or(quoteAll(s.others), "no names"))
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		}
		j.restart()
		line, before := j.window.line, s.found
		if err := s.descend(j.RecordsPath); err != nil {
			return err
		}
		if s.found == before {
			j.warn("the document on line %d has no %q, and is skipped, like any other that has none", line, j.RecordsPath)
		}
	}
}

// descend reads the next value, and the records at the rest of the path inside it.
func (s *documentSearch) descend(path string) error {
	kind := s.peek()
	switch {
	case path == "" && kind == 'n':
		s.found++
	case path == "" && kind == '[':
		s.found++
		return s.list()
	case path == "":
		s.found++
		return s.element(kind)
	case kind == '{':
		return s.inside('}', func(int) error { return s.member(path) })
	case kind == '[':
		return s.inside(']', func(i int) error { return s.listElement(i, path) })
	}
	return s.skipValue()
}

// inside calls read for each member or element of the next value.
func (s *documentSearch) inside(end jsontext.Kind, read func(index int) error) error {
	if _, err := s.decoder.ReadToken(); err != nil {
		return s.fatal(err)
	}
	for i := 0; s.peek() != end; i++ {
		if err := read(i); err != nil {
			return err
		}
	}
	_, err := s.decoder.ReadToken()
	return s.fatal(err)
}

func (s *documentSearch) member(path string) error {
	token, err := s.decoder.ReadToken()
	if err != nil {
		return s.fatal(err)
	}
	name := token.String()
	if rest, ok := strings.CutPrefix(path+".", name+"."); ok {
		return s.descend(strings.TrimSuffix(rest, "."))
	}
	if other := strings.TrimSuffix(s.RecordsPath, path) + name; len(s.others) <= sampleRows && !slices.Contains(s.others, other) {
		s.others = append(s.others, other)
	}
	return s.skipValue()
}

// listElement follows the path into every element of a list, unless its next step is an index.
func (s *documentSearch) listElement(index int, path string) error {
	step, rest, _ := strings.Cut(path, ".")
	wanted, err := strconv.Atoi(step)
	switch {
	case err != nil:
		return s.descend(path)
	case wanted == index:
		return s.descend(rest)
	}
	return s.skipValue()
}

// skipValue goes token by token, so that the value may be longer than a row.
func (s *documentSearch) skipValue() error {
	for depth := s.decoder.StackDepth(); ; {
		s.peek()
		if _, err := s.decoder.ReadToken(); err != nil || s.decoder.StackDepth() == depth {
			return s.fatal(err)
		}
	}
}

// suggestRecordsPath warns if the first object has no item, and is mostly a list of objects.
func (j *jsonReader) suggestRecordsPath() {
	if j.rowsRead > 0 || len(j.find(cmp.Or(j.Columns[Item], fields[Item].key))) > 0 {
		return
	}
	for _, m := range j.members {
		value := m.text(j.row.Text)
		if value[0] == '[' && bytes.TrimLeft(value[1:], blanks)[0] == '{' && 4*len(value) > 3*len(j.row.Text) {
			j.warn("line %d is read as one record; if its list %s holds the records, name that with --records", j.row.Line, fault.Quote(string(m.key(j.row.Text))))
		}
	}
}
