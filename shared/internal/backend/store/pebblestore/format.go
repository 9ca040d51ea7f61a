package pebblestore

import (
	"encoding/binary"
	"errors"
	"time"

	"github.com/topk/topk/shared/internal/backend/pebbledb"
	"github.com/topk/topk/shared/internal/backend/store"
)

// Numbers are big-endian, and pebbledb holds the format's version.
//
//	item:   'i' len(partition):2 partition sort  ->  version:8 expires:8 value
//	expiry: 'x' expires:8 item's key             ->  nothing
//
// Expires is in epoch seconds, with the sign bit flipped so that the bytes sort by time.
const (
	headerBytes       = 16
	expiryPrefixBytes = 9
)

var errDamaged = errors.New("the stored item is too short")

func itemKey(partition, sort string) []byte {
	key := append(make([]byte, 0, 3+len(partition)+len(sort)), pebbledb.SpaceItems)
	key = binary.BigEndian.AppendUint16(key, uint16(len(partition)))
	return append(append(key, partition...), sort...)
}

func expiryKey(expires time.Time, key []byte) []byte {
	entry := append(make([]byte, 0, expiryPrefixBytes+len(key)), pebbledb.SpaceExpiries)
	return append(binary.BigEndian.AppendUint64(entry, seconds(expires)), key...)
}

func seconds(t time.Time) uint64 { return uint64(t.Unix()) ^ 1<<63 }

// encode fills value, which is sized for the header and the item's value.
func encode(value []byte, item store.Item) {
	binary.BigEndian.PutUint64(value, item.Version)
	binary.BigEndian.PutUint64(value[8:], seconds(item.Expires))
	copy(value[headerBytes:], item.Value)
}

// decode returns an item that shares value's memory.
func decode(key store.Key, value []byte) (store.Item, error) {
	if len(value) < headerBytes {
		return store.Item{}, errDamaged
	}
	return store.Item{
		Key:     key,
		Version: binary.BigEndian.Uint64(value),
		Expires: time.Unix(int64(binary.BigEndian.Uint64(value[8:])^1<<63), 0),
		Value:   value[headerBytes:],
	}, nil
}
