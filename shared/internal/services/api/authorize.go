package api

import (
	"net/http"
	"net/url"
	"strings"

	"github.com/topk/topk/shared/internal/base/fault"
	"github.com/topk/topk/shared/internal/model/boards"
	"github.com/topk/topk/shared/internal/model/query"
	"github.com/topk/topk/shared/internal/storage/auth"
	"github.com/topk/topk/shared/settings"
)

// identify finds the caller, and charges the request to its rate limit.
func (qs queries) identify(r *http.Request) (auth.Caller, error) {
	caller, err := qs.guard.Identify(r)
	if err != nil {
		return nil, err
	}
	return caller, caller.SpendRequest(r.Context())
}

// authorize parses a query that the caller may make. A caller who may not learns nothing, not even which boards exist.
// Anyone may read a public board's public lists, and see what is wrong with a malformed query about that board.
func (qs queries) authorize(kind query.Kind, caller auth.Caller, values url.Values) (q query.Query, public bool, err error) {
	name := query.BoardName(values)
	board, declared := qs.reader.Settings.Boards[name]
	q, parseErr := query.Parse(kind, values, board)
	denied := caller.Permit(auth.ScopeRead, name)
	switch {
	case board.Public && (parseErr != nil || q.IsPublic(board)):
		q.Visitor = denied != nil
		return q, true, parseErr
	case denied != nil:
		return q, false, denied
	case !declared:
		return q, false, unknownBoard(name, qs.reader.Settings.Boards, caller, auth.ScopeRead)
	case parseErr != nil:
		return q, false, parseErr
	}
	return q, false, q.CheckDimensions(board)
}

// authorizeScope parses the query string of a route that is never public, and needs a scope on one board.
func (qs queries) authorizeScope(r *http.Request, kind query.Kind, scope auth.Scope) (query.Query, error) {
	caller, err := qs.identify(r)
	if err != nil {
		return query.Query{}, err
	}
	values, err := parameters(r, nil)
	if err != nil {
		return query.Query{}, err
	}
	name := query.BoardName(values)
	if err := caller.Permit(scope, name); err != nil {
		return query.Query{}, err
	}
	board, declared := qs.reader.Settings.Boards[name]
	if !declared {
		return query.Query{}, unknownBoard(name, qs.reader.Settings.Boards, caller, scope)
	}
	return query.Parse(kind, values, board)
}

func unknownBoard(name string, declared settings.Boards, caller auth.Caller, scope auth.Scope) error {
	var known []string
	for _, other := range declared.Names() {
		if !boards.IsInternal(other) && caller.Permit(scope, other) == nil {
			known = append(known, other)
		}
	}
	return fault.New(fault.Invalid, "unknown_board", "there is no board %s; declare it in the settings, or name one of: %s", fault.Quote(name), strings.Join(known, ", "))
}
