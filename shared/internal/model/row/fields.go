package row

import (
	"errors"
	"math"
	"slices"

	"github.com/topk/topk/shared/internal/model/dimension"
	"github.com/topk/topk/shared/settings"
)

// Row is an accepted event. Its text is valid UTF-8, and its times are epoch milliseconds.
// The fields are in order of use by the consumer, so that counting a row reads one cache line.
type Row struct {
	// Item is empty once it has been erased. The row then counts in totals, and is in no list.
	Item  string
	Board string
	// Actor is the keyed hash of the event's actor. Only a board that counts actors sets it.
	Actor string
	// Time is never after Received.
	Time     int64
	Weight   uint64
	Received int64
	ID
	Group string
	// Dimensions are as dimension.Values encodes them. Combinations are the board's, and travel with the row as Dedupe does.
	Dimensions, Combinations string
	// Returned is the size of a negative weight. Weight is then zero, so that the sums of both only rise.
	Returned uint64
	// Dedupe, in seconds, travels with the row, so the consumer, SQL and replay agree on it whatever the settings become.
	Dedupe   int64
	EventID  string
	Producer string
}

// Field describes one field of a Row. The event parser, stream records, Parquet files and SQL all work from it.
type Field struct {
	// Key is the field's key in a stream record, and Column its column in the archive. Neither may change.
	Key     byte
	Column  string
	Comment string
	// Max is the most bytes of a text, or the largest value of an integer.
	Max uint64

	// Text is set for a text field, and Get and Set for an integer. The request id and the version have neither.
	Text func(*Row) *string
	Get  func(*Row) int64
	Set  func(*Row, int64)

	// OncePerRecord marks a field that a columnar record never has an array for.
	OncePerRecord bool
	// NeverShared marks a text that always goes in an array, so that SQL can expand the record by it alone.
	NeverShared bool
	// ZeroIsNull marks an integer that the archive leaves null where it is zero.
	ZeroIsNull bool
	// Name is an attribute's name in a posted event and in a board's rules. Setting is the other name that a board may give it.
	Name    string
	Setting func(settings.Fields) string
	// Required says why a board needs the attribute, or is empty if it does not. It may be nil.
	Required func(settings.Board) string
	// OnlyIfRequired means that other boards ignore the attribute.
	OnlyIfRequired bool
}

// The keys of the fields that some code treats on their own.
const (
	KeyRequest    = 'r'
	KeyPosition   = 'n'
	KeyReceived   = 'a'
	KeyItem       = 'i'
	keyTime       = 't'
	KeyEventID    = 'e'
	KeyGroup      = 'g'
	KeyDimensions = 'm'
	KeyDedupe     = 'd'
	KeyVersion    = 'v'
)

// Attributes are the optional texts that a producer may put in an event. Add a new one at the end.
var Attributes = [...]Field{
	{
		Key: KeyGroup, Column: "group_name", Comment: "Null for an event with no group", Max: MaxGroupBytes,
		Text: func(r *Row) *string { return &r.Group },
		Name: "group", Setting: func(f settings.Fields) string { return f.Group },
	}, {
		Key: KeyEventID, Column: "event_id", Comment: "The producer's id for the event", Max: MaxEventIDBytes, NeverShared: true,
		Text: func(r *Row) *string { return &r.EventID },
		Name: "event_id", Setting: func(f settings.Fields) string { return f.EventID },
		Required: func(b settings.Board) string { return onlyIf(b.Dedupe, "to count it once") },
	}, {
		Key: 'u', Column: "actor", Comment: "On a board that counts actors, the keyed hash of the event's", Max: MaxActorBytes,
		Text: func(r *Row) *string { return &r.Actor },
		Name: "actor", Setting: func(f settings.Fields) string { return f.Actor }, OnlyIfRequired: true,
		Required: func(b settings.Board) string {
			return onlyIf(b.Count == settings.CountActors, "to count distinct actors")
		},
	},
}

func onlyIf(holds bool, text string) string {
	if holds {
		return text
	}
	return ""
}

// Fields are all the fields, in the order of the archive's columns.
// Attributes past the second come last, so that no column changes its position.
var Fields = slices.Concat([]Field{
	{
		Key: KeyRequest, Column: "request_id", Comment: "With request_index, the same in every copy of a row", OncePerRecord: true,
	}, {
		Key: KeyPosition, Column: "request_index", Comment: "Numbers the rows of a request", Max: math.MaxUint32, OncePerRecord: true,
		Get: func(r *Row) int64 { return int64(r.Position) },
		Set: func(r *Row, n int64) { r.Position = uint32(n) },
	}, {
		Key: KeyReceived, Column: "received_ms", Comment: "When the request was received, in epoch milliseconds", Max: maxTime, OncePerRecord: true,
		Get: func(r *Row) int64 { return r.Received },
		Set: func(r *Row, n int64) { r.Received = n },
	}, {
		Key: KeyItem, Column: "item_id", Comment: "The item", Max: MaxItemBytes, NeverShared: true,
		Text: func(r *Row) *string { return &r.Item },
	}, {
		Key: keyTime, Column: "event_ms", Comment: "The event's time in epoch milliseconds. Null means received_ms", Max: maxTime,
		Get: func(r *Row) int64 { return r.Time },
		Set: func(r *Row, n int64) { r.Time = n },
	}, {
		Key: 'w', Column: "weight", Comment: "Null means 1", Max: math.MaxInt64,
		Get: func(r *Row) int64 { return int64(r.Weight) },
		Set: func(r *Row, n int64) { r.Weight = uint64(n) },
	}, {
		Key: 'b', Column: "board", Comment: "Null means " + DefaultBoard, Max: 256,
		Text: func(r *Row) *string { return &r.Board },
	},
}, Attributes[:2], []Field{
	{
		Key: 'p', Column: "producer", Comment: "The name of the key that sent it", Max: 256, OncePerRecord: true,
		Text: func(r *Row) *string { return &r.Producer },
	}, {
		Key: KeyDedupe, Column: "dedupe_seconds", Comment: "On a dedupe board, how long event_id counts once", Max: math.MaxUint32, ZeroIsNull: true,
		Get: func(r *Row) int64 { return r.Dedupe },
		Set: func(r *Row, n int64) { r.Dedupe = n },
	}, {
		Key: KeyVersion, Column: "format_version", Comment: "The record's version. Null means 1", OncePerRecord: true,
	}, {
		Key: 'x', Column: "returned", Comment: "The size of a negative weight, beside a weight of 0. Null means 0", Max: math.MaxInt64, ZeroIsNull: true,
		Get: func(r *Row) int64 { return int64(r.Returned) },
		Set: func(r *Row, n int64) { r.Returned = uint64(n) },
	}, {
		Key: KeyDimensions, Column: "dimensions", Comment: "Such as country=DE&tag=a&tag=b, with %, &, + and = percent-encoded", Max: dimension.MaxValuesBytes,
		Text: func(r *Row) *string { return &r.Dimensions },
	}, {
		Key: 'c', Column: "combinations", Comment: "The dimensions that the board declared", Max: dimension.MaxCombinationsBytes,
		Text: func(r *Row) *string { return &r.Combinations },
	},
}, Attributes[2:])

// FirstReleaseFields is how many of Fields the first release had.
const FirstReleaseFields = 12

// HasLaterFields reports whether the row sets any of the others.
func (r *Row) HasLaterFields() bool {
	return slices.ContainsFunc(Fields[FirstReleaseFields:], func(f Field) bool {
		return f.Text != nil && *f.Text(r) != "" || f.Get != nil && f.Get(r) != 0
	})
}

// ArrayFields are those that a columnar record can have an array for, the item first.
var ArrayFields = func() (fields []*Field) {
	for i := range Fields {
		if !Fields[i].OncePerRecord {
			fields = append(fields, &Fields[i])
		}
	}
	return fields
}()

// maxTime is the last millisecond of the year 9999.
const maxTime = 253402300799999

var byKey = func() (fields [256]*Field) {
	for i := range Fields {
		fields[Fields[i].Key] = &Fields[i]
	}
	return fields
}()

// FieldOf is nil for an unknown key.
func FieldOf(key byte) *Field { return byKey[key] }

// IsText reports whether the field is stored as text, and not as an integer.
func (f *Field) IsText() bool { return f.Text != nil || f.Key == KeyRequest }

// ArrayKey is the key of the field's array in a columnar record.
func (f *Field) ArrayKey() string { return string(rune(f.Key)) + "s" }

// ArrayColumn is the column that Firehose stores that array in.
func (f *Field) ArrayColumn() string {
	if f.IsText() {
		return f.Column + "_list"
	}
	return f.Column + "_offsets"
}

// Blank is the row that a decoder starts from. It sets the stored fields, and then calls Finish.
var Blank = Row{Time: -1, Weight: 1, Board: DefaultBoard}

// Finish fills in a decoded row's time, and checks the row as a whole.
func (r *Row) Finish() error {
	if r.Time < 0 {
		r.Time = r.Received
	}
	switch {
	case r.Board == "" || r.Received == 0:
		return errors.New("the row lacks its board or time received")
	case r.Time > r.Received:
		return errors.New("the row's time is after its arrival")
	}
	return nil
}
