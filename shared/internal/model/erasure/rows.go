package erasure

import (
	"encoding/base64"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/topk/topk/shared/internal/model/dimension"
	"github.com/topk/topk/shared/internal/model/row"
)

// Row erases a row if it was received before Until, and reports whether it changed. Doing so again changes nothing.
//
// The row keeps its weight and time. It loses an erased item, group or value, and an erased actor becomes a random one.
// Its event id is replaced if that holds an erased text, or may hold the actor. Equal event ids stay equal.
func (e *Erasure) Row(r *row.Row) bool {
	return (e.Until == 0 || r.Received < e.Until) && e.erase(r)
}

func (e *Erasure) erase(r *row.Row) (changed bool) {
	if !e.Covers(r.Board) {
		return false
	}
	inEventID := false
	drop := func(text string) {
		changed = true
		inEventID = inEventID || strings.Contains(r.EventID, text)
	}
	if e.HasItem(r.Board, r.Item) {
		drop(r.Item)
		r.Item = ""
	}
	if e.HasValue(r.Board, Value{dimension.Group, r.Group}) {
		drop(r.Group)
		r.Group = ""
	}
	if r.Dimensions != "" {
		var kept []byte
		for name, value := range dimension.Values(r.Dimensions).All {
			if e.HasValue(r.Board, Value{name, value}) {
				drop(value)
			} else {
				kept = dimension.Append(kept, name, value)
			}
		}
		r.Dimensions = string(kept)
	}
	if r.Actor != "" && e.has(kindActor, xxhash.Sum64String(r.Actor)) {
		r.Actor = e.newActor(r.Actor)
		changed = true
		inEventID = true
	}
	if inEventID && r.EventID != "" {
		h := e.secret.hash(kindEventID, xxhash.Sum64String(r.EventID))
		r.EventID = "erased-" + base64.RawURLEncoding.EncodeToString(h[:])
	}
	return changed
}

// Record erases a stream record. It returns nil for one that cannot be decoded and mentions an erased id.
func (e *Erasure) Record(data []byte) (erased []byte, changed bool) {
	rows, err := row.Decode(nil, data)
	if err != nil && e.MentionedIn(data) {
		return nil, true
	}
	if !(All{e}).Rows(rows) {
		return data, false
	}
	if row.VersionOf(data) == row.Columnar {
		return row.AppendColumnar(nil, rows), true
	}
	for i := range rows {
		erased = rows[i].Append(erased)
	}
	return erased, true
}

// All are the erasures whose tombstones still stand, oldest first. Only the last can be unfinished.
type All []*Erasure

// Unfinished is the erasure whose ids reads must hide, or nil.
func (all All) Unfinished() *Erasure {
	if len(all) == 0 || all[len(all)-1].Done() {
		return nil
	}
	return all[len(all)-1]
}

// Rows erases the rows, and reports whether any changed.
func (all All) Rows(rows []row.Row) (changed bool) {
	for _, e := range all {
		for i := range rows {
			changed = e.Row(&rows[i]) || changed
		}
	}
	return changed
}

// ClaimsVoidBefore is zero unless a row is new data whose event id an erasure replaces in earlier rows.
// The archive cannot see those as its repeats, so their claims must not hold it back either. It is then Until.
func (all All) ClaimsVoidBefore(r *row.Row) (until int64) {
	for _, e := range all {
		if e.Until == 0 || r.Received < e.Until {
			continue
		}
		if erased := *r; e.erase(&erased) && erased.EventID != r.EventID {
			until = e.Until
		}
	}
	return until
}
