// Package erasure says what erasing an id does to rows and summaries. It removes the id, and keeps the traffic.
package erasure

import (
	"crypto/sha256"
	"encoding/binary"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/topk/topk/shared/internal/model/event"
)

// Names are the ids to erase. They are never stored.
type Names struct {
	Items, Actors []string
	Values        []Value
}

// Value is a dimension's value, or a group if Name is dimension.Group.
type Value struct{ Name, Value string }

// Len is the number of ids.
func (n Names) Len() int { return len(n.Items) + len(n.Actors) + len(n.Values) }

// Secret keys one erasure's hashes. Once it is deleted, nothing links a replacement to what it replaced.
type Secret [16]byte

// Tombstones stand for some Names in the store.
type Tombstones struct {
	// Hashes has one or two for each, of hashBytes.
	Hashes []byte `json:"hashes"`
	// Actors are as rows hold them, which is a keyed hash too. Only the rewriting of summaries needs them.
	Actors []string `json:"actors,omitempty"`
}

const hashBytes = 16

type hash [hashBytes]byte

// The kinds of hash. A value or an actor also has one of kindText, by which it is found in records that cannot be decoded.
const (
	kindItem  = 'i'
	kindValue = 'v'
	kindText  = 't'
	kindActor = 'a'
	// These give replacements, and are not stored.
	kindNewActor = 'n'
	kindEventID  = 'e'
)

// hash takes the xxhash of a text, since that is all that an alert's firing keeps of most items.
func (s Secret) hash(kind byte, sum uint64) hash {
	var b [len(s) + 1 + 8]byte
	b[copy(b[:], s[:])] = kind
	binary.LittleEndian.PutUint64(b[len(s)+1:], sum)
	digest := sha256.Sum256(b[:])
	return hash(digest[:hashBytes])
}

func (v Value) sum() uint64 { return xxhash.Sum64String(v.Name + "=" + v.Value) }

// Tombstones hashes the names. The actor key is the deployment's.
func (s Secret) Tombstones(names Names, actorKey []byte) Tombstones {
	var t Tombstones
	add := func(kind byte, sum uint64) {
		h := s.hash(kind, sum)
		t.Hashes = append(t.Hashes, h[:]...)
	}
	for _, id := range names.Items {
		add(kindItem, xxhash.Sum64String(id))
	}
	for _, v := range names.Values {
		add(kindValue, v.sum())
		add(kindText, xxhash.Sum64String(v.Value))
	}
	for _, actor := range names.Actors {
		stored := event.HashActor(actorKey, actor)
		t.Actors = append(t.Actors, stored)
		add(kindActor, xxhash.Sum64String(stored))
		add(kindText, xxhash.Sum64String(actor))
	}
	return t
}

// Split cuts the tombstones into parts of up to n hashes and n actors.
func (t Tombstones) Split(n int) []Tombstones {
	var parts []Tombstones
	for hashes := range slices.Chunk(t.Hashes, n*hashBytes) {
		// Each actor has a hash, so the last part takes the last of them.
		actors := t.Actors[:min(n, len(t.Actors))]
		t.Actors = t.Actors[len(actors):]
		parts = append(parts, Tombstones{hashes, actors})
	}
	return parts
}
