package api

import (
	"maps"
	"net/http"
	"slices"

	"github.com/topk/topk/shared/client"
	"github.com/topk/topk/shared/internal/model/query"
	"github.com/topk/topk/shared/internal/storage/auth"
)

// blocklist makes the change, if any, and responds with what is hidden: the item named, or else the whole list.
func (qs queries) blocklist(w http.ResponseWriter, r *http.Request) error {
	q, err := qs.authorizeScope(r, query.Blocklist, auth.ScopeModerate)
	if err != nil {
		return err
	}
	board, id := q.Board, q.ItemID
	if id == "" && (r.Method == http.MethodPut || r.Method == http.MethodDelete) {
		return query.Invalid("item_id is required")
	}
	lists := qs.reader.Blocklists
	switch r.Method {
	case http.MethodPut:
		err = lists.Block(r.Context(), board, id)
	case http.MethodDelete:
		err = lists.Unblock(r.Context(), board, id)
	}
	if err != nil {
		return err
	}
	set, err := lists.Read(r.Context(), board)
	if err != nil {
		return err
	}
	response := client.Blocklist{Board: board}
	for _, hidden := range slices.Sorted(maps.Keys(set.Since)) {
		if id == "" || id == hidden {
			response.Items = append(response.Items, client.BlockedItem{ItemID: hidden, BlockedAt: set.Since[hidden]})
		}
	}
	return writeJSON(w, http.StatusOK, response)
}
