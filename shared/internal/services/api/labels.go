package api

import (
	"bytes"
	"errors"
	"io"
	"net/http"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/topk/topk/shared/client"
	"github.com/topk/topk/shared/internal/base/fault"
	"github.com/topk/topk/shared/internal/model/label"
	"github.com/topk/topk/shared/internal/model/query"
	"github.com/topk/topk/shared/internal/storage/auth"
)

// maxLabels keeps a request's writes well within the gateway's timeout.
const maxLabels = 1000

type labelReceipt struct {
	Board string `json:"board"`
	// Labels is how many the request named.
	Labels int `json:"labels"`
}

func (qs queries) labels(w http.ResponseWriter, r *http.Request) error {
	q, err := qs.authorizeScope(r, query.Labels, auth.ScopeLabel)
	if err != nil {
		return err
	}
	receipt := labelReceipt{Board: q.Board, Labels: 1}
	switch {
	case r.Method == http.MethodPut:
		receipt.Labels, err = qs.putLabels(r, q)
	case q.ItemID == "":
		err = query.Invalid("item_id is required")
	default:
		err = qs.reader.Labels.Delete(r.Context(), q.Board, q.ItemID)
	}
	if err != nil {
		return err
	}
	return writeJSON(w, http.StatusOK, receipt)
}

func (qs queries) putLabels(r *http.Request, q query.Query) (int, error) {
	body, ticket, err := qs.readBody(r)
	defer ticket.Release()
	if err != nil {
		return 0, err
	}
	labels, err := parseLabels(body, q.ItemID)
	if err != nil {
		return 0, err
	}
	return len(labels), qs.reader.Labels.Set(r.Context(), q.Board, labels)
}

// parseLabels reads objects in an array, or one after another. One bad label fails them all.
func parseLabels(body []byte, defaultID string) (labels []client.ItemLabel, err error) {
	decoder := jsontext.NewDecoder(bytes.NewBuffer(body), jsontext.AllowInvalidUTF8(true))
	for err == nil {
		if kind := decoder.PeekKind(); kind == '[' || kind == ']' {
			_, err = decoder.ReadToken()
			continue
		}
		var fields label.Fields
		if err = json.UnmarshalDecode(decoder, &fields); err != nil {
			break
		}
		if len(labels) == maxLabels {
			return nil, fault.New(fault.TooLarge, "too_many_labels", "the body has over the limit of %d labels; split it into several requests", maxLabels)
		}
		parsed, err := fields.Parse(defaultID)
		if err != nil {
			return nil, fault.New(fault.Invalid, "invalid_label", "nothing was stored, because of the label at index %d: %v", len(labels), err)
		}
		labels = append(labels, parsed)
	}
	if !errors.Is(err, io.EOF) || len(body) == 0 {
		return nil, fault.New(fault.Invalid, "invalid_json",
			`nothing was stored, because the label at index %d is not a well-formed JSON object; send [{"item_id": "a", "title": "A"}], or use topk labels for other formats`, len(labels))
	}
	return labels, nil
}
