package event

import (
	"strings"

	"github.com/topk/topk/shared/internal/base/dotted"
)

// path is a place in an event that some board reads. An event may name its board last,
// so one pass gathers the values at every board's paths.
type path struct {
	name string
	// slot is where the scanner keeps the value.
	slot  int
	below map[string]*path
	// respelled is where the scanner keeps a member whose name is this one's but for case and separators. It may be nil.
	respelled *path
}

// paths holds every path by its name, with a leading dot. The empty key is the event itself.
type paths map[string]*path

// add registers a dotted name, with a link for each way in which an event may spell it.
func (ps paths) add(name string) *path {
	visited := map[string]bool{}
	dotted.Find("", name, func(parent, key string) []string {
		child := parent + "." + key
		ps.at(parent).below[key] = ps.at(child)
		if visited[child] {
			return nil
		}
		visited[child] = true
		return []string{child}
	})
	return ps.at("." + name)
}

func (ps paths) at(key string) *path {
	if ps[key] == nil {
		ps[key] = &path{name: strings.TrimPrefix(key, "."), slot: len(ps), below: map[string]*path{}}
	}
	return ps[key]
}

// addLoosely is add for a rule's field. A top-level one may also be spelled otherwise, as a table's header often is.
func (ps paths) addLoosely(name string) *path {
	p := ps.add(name)
	if !strings.Contains(name, ".") {
		loose := string(appendLoose(nil, name))
		p.respelled = ps.at(looseKey + "." + loose)
		ps.at(looseKey).below[loose] = p.respelled
	}
	return p
}

// looseKey is the parent of the respelled paths.
const looseKey = "loose"

// appendLoose makes "Unit Price", "unit_price" and "UnitPrice" the same. A leading underscore stays, as _id is not id.
func appendLoose(b []byte, name string) []byte {
	for i, c := range []byte(name) {
		switch {
		case c >= 'A' && c <= 'Z':
			b = append(b, c-'A'+'a')
		case i == 0 || c != ' ' && c != '_' && c != '-':
			b = append(b, c)
		}
	}
	return b
}
