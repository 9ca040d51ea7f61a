package pebblestore

import (
	"encoding/binary"

	"github.com/topk/topk/shared/internal/backend/pebbledb"
)

// Census calls visit with the partition and the size of every item, expired or not. Visit must not call the store.
func (s *Store) Census(visit func(partition string, bytes int)) error {
	items := pebbledb.Span{Lower: []byte{pebbledb.SpaceItems}, Upper: []byte{pebbledb.SpaceItems + 1}}
	return s.db.Walk(items, func(key, value []byte) (bool, error) {
		length := binary.BigEndian.Uint16(key[1:])
		visit(string(key[3:][:length]), len(key)+len(value))
		return true, nil
	})
}
