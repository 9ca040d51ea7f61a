// Package row is the form of an accepted event on the stream, and the packing of rows into records.
package row

import (
	"encoding/base64"
	"math/bits"

	"github.com/cespare/xxhash/v2"
)

// Limits of an event's text, in bytes.
const (
	MaxItemBytes    = 1024
	MaxGroupBytes   = 256
	MaxEventIDBytes = 256
)

// The versions of a record. This release reads and writes both.
const (
	// PerRow is a JSON object for each row.
	PerRow = 1
	// Columnar is one JSON object, with an array for each field that varies.
	Columnar = 2
	// Version is the newest.
	Version = Columnar
)

// Limits of a record. Within them, its counts always fit one log entry.
const (
	MaxRecordRows  = 2000
	MaxRecordBytes = 64 << 10
)

// DefaultBoard is the board of a row that names none.
const DefaultBoard = "default"

// RequestID is random, and shared by the rows of a request and of its retries.
type RequestID [12]byte

func (r RequestID) String() string { return base64.RawURLEncoding.EncodeToString(r[:]) }

// ID tells a repeat of a row from a new one. A record is identified by its first row's id.
type ID struct {
	Request RequestID
	// Position is unique within the request. A columnar record's rows have consecutive ones.
	Position uint32
}

// Lane maps an item or a group to one of a generation's lanes. Lanes are equal slices of the hash space, in order.
func Lane(text string, lanes int) int {
	lane, _ := bits.Mul64(xxhash.Sum64String(text), uint64(lanes))
	return int(lane)
}
