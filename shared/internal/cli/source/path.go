package source

import (
	"bytes"
	"strconv"
	"strings"

	"github.com/topk/topk/shared/internal/base/dotted"
)

// find returns the values at a dotted path in the current object, nulls aside.
func (j *jsonReader) find(path string) [][]byte { return dotted.Find(j.row.Text, path, j.membersNamed) }

// membersNamed takes a value that is known to be valid. It tries other spellings of a name only if its own finds nothing.
func (j *jsonReader) membersNamed(value []byte, name string) [][]byte {
	members := j.members
	switch {
	case value[0] == '[':
		return j.elementAt(value, name)
	case value[0] != '{':
		return nil
	case len(value) != len(j.row.Text):
		j.inner.Reset(bytes.NewBuffer(value), lenient...)
		members, _ = scanMembers(&j.inner, nil, 0)
	}
	found := valuesOf(value, members, func(key []byte) bool { return string(key) == name })
	if len(found) == 0 && !strings.Contains(name, ".") {
		return valuesOf(value, members, func(key []byte) bool { return sameName(string(key), name) })
	}
	return found
}

func valuesOf(object []byte, members []member, matches func(key []byte) bool) (values [][]byte) {
	for _, m := range members {
		if matches(m.key(object)) && object[m.value] != 'n' {
			values = append(values, m.text(object))
		}
	}
	return values
}

func (j *jsonReader) elementAt(array []byte, name string) [][]byte {
	index, err := strconv.ParseUint(name, 10, 31)
	j.inner.Reset(bytes.NewBuffer(array), lenient...)
	_, _ = j.inner.ReadToken() // The opening bracket.
	for ; err == nil && j.inner.PeekKind() != ']'; index-- {
		var element []byte
		element, err = j.inner.ReadValue()
		if err == nil && index == 0 && element[0] != 'n' {
			return [][]byte{element}
		}
	}
	return nil
}
