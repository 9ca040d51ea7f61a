package web_test

import (
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"
	"github.com/getkin/kin-openapi/routers/gorillamux"
	"github.com/go-json-experiment/json"

	"github.com/topk/topk/shared/internal/test/testkit/harness"
)

// described is the real pipeline, with every exchange checked against the description that it serves.
type described struct {
	*harness.Harness
	t      *testing.T
	doc    *openapi3.T
	router routers.Router
	// seen holds "operationId status" of each checked response.
	seen map[string]bool
}

// exchange is a request and the status that it must get.
type exchange struct {
	method, target, body string
	// headers come in pairs of name and value.
	headers []string
	status  int
	// wrong marks a request that the description must reject, as the server does.
	wrong bool
	// rest follows the body, for the server alone.
	rest io.Reader
}

func describe(t *testing.T, h *harness.Harness) *described {
	t.Helper()
	for _, kind := range []string{"text/html", "text/css", "text/javascript", "image/svg+xml", "application/x-ndjson"} {
		openapi3filter.RegisterBodyDecoder(kind, openapi3filter.FileBodyDecoder)
	}
	doc, err := openapi3.NewLoader().LoadFromData(h.Do(http.MethodGet, "/openapi.json", nil).Body.Bytes())
	if err == nil {
		err = doc.Validate(t.Context())
	}
	if err != nil {
		t.Fatal(err)
	}
	router, err := gorillamux.NewRouter(doc)
	if err != nil {
		t.Fatal(err)
	}
	return &described{Harness: h, t: t, doc: doc, router: router, seen: map[string]bool{}}
}

func (d *described) check(e exchange) *httptest.ResponseRecorder {
	d.t.Helper()
	name := e.method + " " + e.target
	headers := append(slices.Clone(e.headers), "Content-Type", "application/json")
	input := d.input(e, headers)
	if err := openapi3filter.ValidateRequest(d.t.Context(), input); (err != nil) != e.wrong {
		d.t.Errorf("%s: the description should reject it: %t; it says: %v", name, e.wrong, err)
	}
	var body io.Reader = strings.NewReader(e.body)
	if e.rest != nil {
		body = io.MultiReader(body, e.rest)
	}
	w := d.Do(e.method, e.target, body, headers...)
	if w.Code != e.status {
		d.t.Fatalf("%s: status %d, want %d: %s", name, w.Code, e.status, w.Body)
	}
	d.checkResponse(name, input, w)
	return w
}

func (d *described) input(e exchange, headers []string) *openapi3filter.RequestValidationInput {
	d.t.Helper()
	r := httptest.NewRequest(e.method, e.target, strings.NewReader(e.body))
	for pair := range slices.Chunk(headers, 2) {
		r.Header.Add(pair[0], pair[1])
	}
	route, inPath, err := d.router.FindRoute(r)
	if err != nil {
		d.t.Fatalf("%s %s: %v", e.method, e.target, err)
	}
	options := &openapi3filter.Options{AuthenticationFunc: openapi3filter.NoopAuthenticationFunc, SkipSettingDefaults: true}
	return &openapi3filter.RequestValidationInput{Request: r, PathParams: inPath, Route: route, Options: options}
}

func (d *described) checkResponse(name string, input *openapi3filter.RequestValidationInput, w *httptest.ResponseRecorder) {
	d.t.Helper()
	operation := input.Route.Operation
	response := operation.Responses.Status(w.Code)
	if response == nil {
		d.t.Fatalf("%s: status %d is not described", name, w.Code)
	}
	d.seen[operation.OperationID+" "+strconv.Itoa(w.Code)] = true
	validation := &openapi3filter.ResponseValidationInput{RequestValidationInput: input, Status: w.Code, Header: w.Header()}
	validation.Options = &openapi3filter.Options{ExcludeResponseBody: input.Request.URL.Query().Get("format") == "csv"}
	if err := openapi3filter.ValidateResponse(d.t.Context(), validation.SetBodyBytes(w.Body.Bytes())); err != nil {
		d.t.Errorf("%s: %v", name, err)
	}
	var value any
	if content := response.Value.Content["application/json"]; content != nil && json.Unmarshal(w.Body.Bytes(), &value) == nil {
		if extra := undescribed(content.Schema.Value, value, ""); len(extra) > 0 {
			d.t.Errorf("%s: fields that are not described: %v", name, extra)
		}
	}
}

// undescribed lists the fields that a schema does not name. The schemas allow them, so that responses can grow without breaking clients.
func undescribed(schema *openapi3.Schema, value any, path string) (extra []string) {
	switch value := value.(type) {
	case []any:
		for _, element := range value {
			extra = append(extra, undescribed(schema.Items.Value, element, path)...)
		}
	case map[string]any:
		known := properties(schema)
		for name, member := range value {
			if known[name] != nil {
				extra = append(extra, undescribed(known[name].Value, member, path+"."+name)...)
			} else if len(known) > 0 {
				extra = append(extra, path+"."+name)
			}
		}
	}
	return extra
}

func properties(schema *openapi3.Schema) openapi3.Schemas {
	all := openapi3.Schemas{}
	maps.Copy(all, schema.Properties)
	for _, part := range schema.AllOf {
		maps.Copy(all, properties(part.Value))
	}
	return all
}

// operation is one described method of one path.
type operation struct {
	*openapi3.Operation
	method, path string
}

func (d *described) operations() (all []operation) {
	for _, path := range slices.Sorted(maps.Keys(d.doc.Paths.Map())) {
		methods := d.doc.Paths.Value(path).Operations()
		for _, method := range slices.Sorted(maps.Keys(methods)) {
			all = append(all, operation{methods[method], method, path})
		}
	}
	return all
}

func (o operation) answers(status int) bool { return o.Responses.Status(status) != nil }

// plain is the least request that the operation takes, with a query to add.
func (o operation) plain(query string, status int, headers ...string) exchange {
	e := exchange{method: o.method, target: strings.Replace(o.path, "{name}", "main.js", 1) + "?" + query, status: status, headers: headers}
	if item := o.Parameters.GetByInAndName("query", "item_id"); item != nil && item.Required {
		e.target += "&item_id=a"
	}
	switch {
	case o.OperationID == "postEvents":
		e.body = `{"item_id": "a"}`
	case o.OperationID == "putLabels":
		e.body = `[{"item_id": "a", "title": "A", "url": "/a", "image": "https://example.com/a.png"}]`
	case o.RequestBody != nil:
		e.body = `{}`
	}
	return e
}
