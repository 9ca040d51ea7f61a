// Package event turns the body of a post into rows, and says why it leaves any event out.
package event

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/topk/topk/shared/internal/base/fault"
	"github.com/topk/topk/shared/internal/model/row"
	"github.com/topk/topk/shared/settings"
)

// DefaultListed is how many rejections a Result explains, unless the request says otherwise.
const DefaultListed = 100

// MaxOffers limits the records of a request times the boards of its source. It is more than a body holds of plain events.
const MaxOffers = 2_000_000

const (
	CodeMalformed = "malformed_body"
	byteOrderMark = "\uFEFF"
	whitespace    = " \t\r\n"
)

// Request is all that a Result depends on, besides the body and the settings.
type Request struct {
	ID row.RequestID
	// Received is in epoch milliseconds.
	Received int64
	Producer string
	// Board takes the events that name none. Empty means the default board.
	Board string
	// Source, unless it is empty, offers each record to every board of that source, whatever board it names.
	Source   string
	Backfill bool
	// ActorKey keys the hashes of actors.
	ActorKey []byte
	// Preview leaves actors unhashed. Such rows must not be stored.
	Preview bool
	// MaxListed is how many rejections to explain. Zero means DefaultListed.
	MaxListed int
	// Permit returns an error if the sender may not write to a board. It is called once for each board, and may be nil.
	Permit func(board string) error
}

// Result sums up a body.
type Result struct {
	// An event is accepted if some board counted it, else rejected if some board found fault with it, else skipped.
	Accepted, Rejected, Skipped int
	// Rows is how many were emitted. Boards splits that up, and is nil unless the request has a source or meets a rule.
	Rows   int
	Boards map[string]int
	// Listed holds the first faults, and Causes counts them all. An event may have one for each board of a source.
	Listed []Rejection
	Causes map[Cause]uint64
}

func (r *Result) events() int { return r.Accepted + r.Rejected + r.Skipped }

// Cause is a rejection's code, and the event's board. Board is empty if the event has none that its sender may use.
type Cause struct{ Board, Code string }

// Rejection says why one event was left out.
type Rejection struct {
	Index   int
	Code    string
	Message string
	// Board is set in a request with a source.
	Board string
}

// Parser reads bodies for one set of boards. It is safe for concurrent use.
type Parser struct {
	root, loose, board, events *path
	slots                      int
	boards                     map[string]*board
	sources                    map[string][]*board
	names                      []string
}

// NewParser prepares the boards' field mappings and rules. The settings must be valid.
func NewParser(boards settings.Boards) *Parser {
	ps := paths{}
	p := &Parser{
		root: ps.at(""), loose: ps.at(looseKey), board: ps.add("board"), events: ps.add("events"),
		boards: map[string]*board{}, sources: map[string][]*board{}, names: boards.Names(),
	}
	for number, name := range p.names {
		b := newBoard(ps, name, number, boards[name])
		p.boards[name] = b
		if b.Source != "" {
			p.sources[b.Source] = append(p.sources[b.Source], b)
		}
	}
	p.slots = len(ps)
	return p
}

// Parse passes each good event to emit, which must not keep the pointer. The same body and request always give
// the same rows. An error is a *fault.Error about the body as a whole, and the caller must then discard the rows already emitted.
func (p *Parser) Parse(body []byte, req Request, emit func(*row.Row)) (Result, error) {
	if bytes.HasPrefix(body, []byte{0xFF, 0xFE}) || bytes.HasPrefix(body, []byte{0xFE, 0xFF}) {
		return Result{}, fault.New(fault.Invalid, CodeMalformed, "the body is UTF-16 or UTF-32; send it as UTF-8, or use topk send")
	}
	if len(bytes.Trim(body, whitespace+byteOrderMark)) == 0 {
		return Result{}, fault.New(fault.Invalid, "empty_body", `the body is empty; send events such as {"item_id":"a"}`)
	}
	req.Board = cmp.Or(req.Board, settings.DefaultBoard)
	req.MaxListed = cmp.Or(req.MaxListed, DefaultListed)
	r := parseState{Parser: p, req: req, raw: body, emit: emit, permits: map[*board]error{}, counted: make([]int, len(p.names))}
	if err := r.findSource(); err != nil {
		return Result{}, err
	}
	r.scanner = scanner{body: string(body), values: make([]value, p.slots), top: p.root, respellings: p.loose.below}
	if err := r.all(); err != nil {
		return Result{}, r.explain(err)
	}
	r.sumBoards()
	return r.result, nil
}

// parseState is the state of one Parse.
type parseState struct {
	*Parser
	scanner
	req     Request
	raw     []byte
	emit    func(*row.Row)
	result  Result
	row     row.Row
	permits map[*board]error
	choices string
	// offered are the source's boards that the sender may write to.
	offered []*board
	// counted is the rows of each board, by its number. metRule means that some event's board has rules.
	counted []int
	metRule bool
	// faulted means that the current event has had a fault.
	faulted bool
	rules   ruleState
	actors  *actorHasher
	// texts and encoded are buffers for dimensions.
	texts   []string
	encoded []byte
	// Consecutive events tend to share their board and their time.
	lastBoard    *board
	lastTimeText string
	lastTime     int64
}

// all reads the body's top-level values: events, arrays of events and envelopes, in any mix.
func (r *parseState) all() error {
	r.start(r.raw, 0)
	for {
		err := r.checkNext()
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil && r.skipBOM():
			continue
		case err != nil:
		case r.body[r.pos] == '[':
			err = r.array()
		default:
			err = r.eventOrEnvelope()
		}
		if err != nil {
			return err
		}
	}
}

// skipBOM skips a byte-order mark, which concatenated files have in the middle too.
func (r *parseState) skipBOM() bool {
	rest, marked := strings.CutPrefix(strings.TrimLeft(r.body[r.offset():], whitespace), byteOrderMark)
	if marked {
		r.start(r.raw, len(r.raw)-len(strings.TrimLeft(rest, whitespace+byteOrderMark)))
	}
	return marked
}

// next scans an event.
func (r *parseState) next() error {
	if len(r.offered) > 0 && r.result.events() >= MaxOffers/len(r.offered) {
		return fault.New(fault.TooLarge, "body_too_large", "the body has over %d records, the limit for a source with %d boards; split it into several requests",
			MaxOffers/len(r.offered), len(r.offered))
	}
	return r.event(r.root)
}

func (r *parseState) array() error {
	if err := r.enter(); err != nil {
		return err
	}
	for r.more() {
		if err := r.next(); err != nil {
			return err
		}
		r.validate()
	}
	return nil
}

func (r *parseState) eventOrEnvelope() error {
	if err := r.next(); err != nil {
		return err
	}
	events := r.at(r.events)
	if events == nil || events.text[0] != '[' {
		r.validate()
		return nil
	}
	// A log record may have a list called events of its own. An object with an item is an event, not an envelope.
	name, readers, ok := r.readers()
	switch {
	case !ok:
	case slices.ContainsFunc(readers, r.hasItem):
		r.validate()
		return nil
	case events.repeated:
		r.rejectRepeat(r.events)
	default:
		return r.envelope(events, name)
	}
	r.tally(r.result.Rows)
	return nil
}

// readers are the boards that would read the current event, and the name of its own.
func (r *parseState) readers() (name string, boards []*board, ok bool) {
	if r.req.Source != "" {
		return "", r.offered, true
	}
	name, ok = r.boardName()
	if b := r.boards[name]; b != nil {
		boards = []*board{b}
	}
	return name, boards, ok
}

func (r *parseState) hasItem(b *board) bool {
	return slices.ContainsFunc(b.item.paths(), func(p *path) bool { return r.atLoosely(p) != nil })
}

// envelope rescans the list in {"events": [...]}. A board named beside the list is its events' default.
func (r *parseState) envelope(events *value, board string) error {
	standard := r.req.Board
	r.req.Board = board
	r.pos = events.from
	err := r.array()
	r.req.Board = standard
	return err
}
