package erasure

import (
	"encoding/base64"
	"regexp"
	"slices"

	"github.com/cespare/xxhash/v2"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/topk/topk/shared/internal/model/dimension"
	"github.com/topk/topk/shared/internal/model/distinct"
)

// State is how far an erasure has come. Every process reads it with the generations. Times are epoch milliseconds.
type State struct {
	ID string `json:"id"`
	// Board is empty for all boards.
	Board string `json:"board,omitempty"`
	// Until is zero while the counts are being rewritten. Rows received from then on are new data, and are not erased.
	Until int64 `json:"until,omitempty"`
	// Archiving means that the archive has been flushed past Until, so the local writer erases any late copy itself.
	Archiving bool `json:"archiving,omitempty"`
	// Expires is zero until the erasure is done. Its tombstones then stay until this time, for retried requests.
	Expires int64 `json:"expires,omitempty"`
}

// Done reports whether everything has been rewritten.
func (s State) Done() bool { return s.Expires != 0 }

// Erasure matches ids against tombstones. It is immutable, and a nil one matches nothing.
type Erasure struct {
	State
	*matcher
}

type matcher struct {
	secret       Secret
	hashes       map[hash]struct{}
	replacements []distinct.Replacement
}

// New takes all the parts of an erasure's tombstones.
func New(state State, secret Secret, parts ...Tombstones) *Erasure {
	m := &matcher{secret: secret, hashes: map[hash]struct{}{}}
	for _, part := range parts {
		for i := 0; i+hashBytes <= len(part.Hashes); i += hashBytes {
			m.hashes[hash(part.Hashes[i:])] = struct{}{}
		}
		for _, actor := range part.Actors {
			m.replacements = append(m.replacements, distinct.NewReplacement(actor, m.newActor(actor)))
		}
	}
	return &Erasure{state, m}
}

// newActor has the form of any stored actor.
func (m *matcher) newActor(old string) string {
	h := m.secret.hash(kindNewActor, xxhash.Sum64String(old))
	return base64.RawURLEncoding.EncodeToString(h[:8])
}

// At is the same erasure in a later state.
func (e *Erasure) At(state State) *Erasure { return &Erasure{state, e.matcher} }

// Includes reports whether the erasure covers all of the names on a board, or on all boards if that is empty.
func (e *Erasure) Includes(board string, names Names, actorKey []byte) bool {
	for h := range slices.Chunk(e.secret.Tombstones(names, actorKey).Hashes, hashBytes) {
		if _, found := e.hashes[hash(h)]; !found {
			return false
		}
	}
	return e.Covers(board)
}

// Covers reports whether the erasure applies to a board.
func (e *Erasure) Covers(board string) bool { return e != nil && (e.Board == "" || e.Board == board) }

func (m *matcher) has(kind byte, sum uint64) bool {
	_, found := m.hashes[m.secret.hash(kind, sum)]
	return found
}

// HasItem reports whether an item is erased.
func (e *Erasure) HasItem(board, id string) bool {
	return e.Covers(board) && e.has(kindItem, xxhash.Sum64String(id))
}

// HasItemSum is HasItem for the xxhash of an id.
func (e *Erasure) HasItemSum(board string, sum uint64) bool {
	return e.Covers(board) && e.has(kindItem, sum)
}

// HasValue reports whether a group or a dimension's value is erased.
func (e *Erasure) HasValue(board string, v Value) bool {
	return e.Covers(board) && v.Value != "" && e.has(kindValue, v.sum())
}

// HasSegment reports whether any of a segment's values is erased.
func (e *Erasure) HasSegment(board string, s dimension.Segment) bool {
	if !e.Covers(board) || s.Combination == "" {
		return e.HasValue(board, Value{dimension.Group, s.Key})
	}
	for name, value := range s.Values().All {
		if e.HasValue(board, Value{name, value}) {
			return true
		}
	}
	return false
}

var (
	jsonString = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)
	word       = regexp.MustCompile(`[^\s",;=&{}\[\]]+`)
)

// MentionedIn reports whether data of no known format has an erased id: as all of it, as a JSON string or as a word.
func (e *Erasure) MentionedIn(data []byte) bool {
	texts := append(word.FindAll(data, -1), data)
	for _, quoted := range jsonString.FindAll(data, -1) {
		text, _ := jsontext.AppendUnquote(nil, quoted) // A malformed string matches nothing.
		texts = append(texts, text)
	}
	return slices.ContainsFunc(texts, func(text []byte) bool {
		sum := xxhash.Sum64(text)
		return e.has(kindItem, sum) || e.has(kindText, sum) || e.has(kindActor, sum)
	})
}
