package api

import (
	"bytes"
	"errors"
	"net/http"
	"net/url"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/topk/topk/shared/internal/base/admission"
	"github.com/topk/topk/shared/internal/base/fault"
	"github.com/topk/topk/shared/internal/model/query"
)

// maxQueryBytes holds the most exclusions of the longest ids, with their escapes.
const maxQueryBytes = 4 << 20

// readBody reads the body of a POST or PUT, less any byte-order mark. The caller releases the ticket, whatever the error.
func (qs queries) readBody(r *http.Request) ([]byte, admission.Ticket, error) {
	if r.Method != http.MethodPost && r.Method != http.MethodPut {
		return nil, admission.Ticket{}, nil
	}
	body, ticket, err := qs.gate.ReadBody(r, maxQueryBytes)
	if errors.Is(err, admission.ErrTooLarge) {
		err = fault.New(fault.TooLarge, "body_too_large", "the body is over the limit of 4 MB; send fewer items")
	}
	return bytes.TrimSpace(bytes.TrimPrefix(body, []byte("\ufeff"))), ticket, err
}

// parameters reads the query string, and adds the members of a JSON body.
func parameters(r *http.Request, body []byte) (url.Values, error) {
	values, err := url.ParseQuery(r.URL.RawQuery)
	if err != nil {
		return nil, fault.New(fault.Invalid, "invalid_query", "the query string is malformed (%v); percent-encode each value", err)
	}
	if len(body) == 0 {
		return values, nil
	}
	var members map[string]jsontext.Value
	if err := json.Unmarshal(body, &members); err != nil {
		return nil, fault.New(fault.Invalid, "invalid_json", `the body must be one JSON object of parameters, such as {"k": 10, "exclude": ["a"]}`)
	}
	for name, value := range members {
		if err := addMember(values, name, value); err != nil {
			return nil, err
		}
	}
	return values, nil
}

// addMember takes a number as it is written, as events do, so that long ids survive.
func addMember(values url.Values, name string, value jsontext.Value) error {
	elements := []jsontext.Value{value}
	if value.Kind() == '[' {
		elements = nil
		if err := json.Unmarshal(value, &elements); err != nil {
			return err
		}
	}
	for _, element := range elements {
		switch kind := element.Kind(); {
		case kind == 'n' && value.Kind() == '[':
			values.Add(name, "") // It keeps the later elements' positions.
		case kind == 'n':
		case kind == '0', (kind == 't' || kind == 'f') && query.Lookup(name).Boolean:
			values.Add(name, string(element))
		case kind == '"':
			text, _ := jsontext.AppendUnquote(nil, element) // The decoder has checked it.
			values.Add(name, string(text))
		default:
			return query.Invalid("%s must be a string or a number", fault.Quote(name))
		}
	}
	return nil
}
