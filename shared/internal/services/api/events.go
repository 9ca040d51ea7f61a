package api

import (
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/topk/topk/shared/client"
	"github.com/topk/topk/shared/internal/base/admission"
	"github.com/topk/topk/shared/internal/base/fault"
	"github.com/topk/topk/shared/internal/model/event"
	"github.com/topk/topk/shared/internal/model/query"
	"github.com/topk/topk/shared/internal/services/ingest"
	"github.com/topk/topk/shared/internal/storage/auth"
)

const (
	// MaxSentBytes is the limit of a post before it is inflated.
	MaxSentBytes = 4 << 20
	// maxListedErrors keeps a receipt within the 6 MB that a Lambda may return.
	maxListedErrors = 10_000
)

// Events turns HTTP posts into requests to ingest.
type Events struct {
	ingest *ingest.Service
	gate   *admission.Gate
}

// NewEvents does no I/O.
func NewEvents(service *ingest.Service) *Events {
	return &Events{ingest: service, gate: newEventGate()}
}

func newEventGate() *admission.Gate { return admission.NewGate(32<<20, 8, MaxSentBytes) }

func (e *Events) serve(w http.ResponseWriter, r *http.Request, guard *auth.Guard) error {
	var receipt client.Receipt
	caller, err := guard.Identify(r)
	if err == nil {
		receipt, err = e.Accept(r, caller)
	}
	switch {
	case err == nil:
		return writeJSON(w, http.StatusAccepted, newReceiptBody(receipt))
	case receipt.Rejected > 0:
		return allRejected{err, newReceiptBody(receipt)}
	}
	e.ingest.RequestFailed(r.Context(), r.URL.Query().Get("board"), publicError(err).Code)
	return err
}

// Accept is ingest's Accept for an HTTP request. It checks the parameters and the caller before it reads the body.
// The server must set a read deadline, which is what stops a slow sender.
func (e *Events) Accept(r *http.Request, caller auth.Caller) (client.Receipt, error) {
	request, err := ingestRequest(r, caller)
	if err != nil {
		return client.Receipt{}, err
	}
	body, ticket, err := e.gate.ReadBody(r, MaxSentBytes)
	defer ticket.Release()
	if errors.Is(err, admission.ErrTooLarge) {
		err = fault.New(fault.TooLarge, "body_too_large",
			"the body is over the limit of %d MB as sent; gzip it, or split it into several requests", MaxSentBytes>>20)
	}
	if err != nil {
		return client.Receipt{}, err
	}
	request.Body = body
	receipt, err := e.ingest.Accept(r.Context(), request)
	return receipt, explainMalformed(err, r.Header)
}

func ingestRequest(r *http.Request, caller auth.Caller) (ingest.Request, error) {
	request := ingest.Request{Caller: caller, IdempotencyKey: r.Header.Get("Idempotency-Key")}
	if err := request.Permit(""); err != nil {
		return request, err
	}
	values, err := url.ParseQuery(r.URL.RawQuery)
	if err != nil {
		return request, query.Invalid("the query string %s cannot be read; percent-encode its values", fault.Quote(r.URL.RawQuery))
	}
	if err := query.Only(values, "board", "source", "backfill", "idempotency", "max_errors"); err != nil {
		return request, err
	}
	request.Board = values.Get("board")
	request.Source = values.Get("source")
	if request.Board != "" && request.Source != "" {
		return request, query.Invalid("name a board or a source, not both")
	}
	if text := values.Get("backfill"); values.Has("backfill") {
		if request.Backfill, err = strconv.ParseBool(text); err != nil {
			return request, query.Invalid("backfill is %s; it must be true or false", fault.Quote(text))
		}
	}
	request.KeyByBody = values.Has("idempotency")
	if text := values.Get("idempotency"); request.KeyByBody && text != "body" {
		return request, query.Invalid("idempotency is %s; its one value is body, and a key goes in the Idempotency-Key header", fault.Quote(text))
	}
	if text := values.Get("max_errors"); values.Has("max_errors") {
		request.MaxErrors, err = strconv.Atoi(text)
		if err != nil || request.MaxErrors < 1 || request.MaxErrors > maxListedErrors {
			return request, query.Invalid("max_errors is %s; it must be from 1 to %d", fault.Quote(text), maxListedErrors)
		}
	}
	return request, request.Permit("")
}

// explainMalformed reports the format or compression that the sender named, if the body was not JSON.
// The headers are not trusted before then, because a proxy may inflate a body and leave them.
func explainMalformed(err error, h http.Header) error {
	if err == nil || publicError(err).Code != event.CodeMalformed {
		return err
	}
	encoding := strings.ToLower(h.Get("Content-Encoding"))
	if slices.Contains([]string{"br", "compress", "deflate", "lz4", "snappy", "zlib", "zstd"}, encoding) {
		return fault.New(fault.Invalid, "unsupported_encoding", "Content-Encoding %s is not supported; send the body plain or gzipped", encoding)
	}
	if strings.Contains(h.Get("Content-Type"), "msgpack") {
		return fault.New(fault.Invalid, event.CodeMalformed, "the body is MessagePack; send JSON, which in Fluent Bit is the output's setting format json")
	}
	return err
}
