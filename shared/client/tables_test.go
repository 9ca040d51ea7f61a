package client_test

import (
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/topk/topk/shared/client"
	"github.com/topk/topk/shared/internal/model/query"
	"github.com/topk/topk/shared/internal/model/row"
)

// filled returns a T with no zero field.
func filled[T any]() (value T) {
	fill(reflect.ValueOf(&value).Elem())
	return value
}

func fill(v reflect.Value) {
	switch {
	case v.Type() == reflect.TypeFor[time.Time]():
		v.Set(reflect.ValueOf(time.Now()))
	case v.Type() == reflect.TypeFor[client.Dimensions]():
		v.SetString("NAME=x")
	case v.Kind() == reflect.Struct:
		for _, field := range v.Fields() {
			fill(field)
		}
	case v.Kind() == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
	case v.Kind() == reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
	case v.Kind() == reflect.String:
		v.SetString("x")
	case v.Kind() == reflect.Bool:
		v.SetBool(true)
	default:
		v.SetInt(1)
	}
}

// lastRequest runs use against a server that records what it is sent.
func lastRequest(t *testing.T, use func(*client.Client)) (parameters url.Values, body []byte) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		parameters = r.URL.Query()
		body, _ = io.ReadAll(r.Body)
		w.WriteHeader(http.StatusBadRequest)
	}))
	defer server.Close()
	c, err := client.New(server.URL, client.Options{})
	if err != nil {
		t.Fatal(err)
	}
	use(c)
	return parameters, body
}

func TestTheClientCanSendEveryParameter(t *testing.T) {
	ctx, q := t.Context(), filled[client.Query]()
	ungrouped := q
	ungrouped.Group = ""
	ungrouped.Dimensions = ""
	trend := filled[client.TrendOptions]()
	trend.Compare = ""
	for kind, fetchJSON := range map[query.Kind]func(*client.Client){
		query.Top:       func(c *client.Client) { _, _ = c.Top(ctx, q, filled[client.ListOptions]()) },
		query.Trending:  func(c *client.Client) { _, _ = c.Trending(ctx, q, trend) },
		query.Counts:    func(c *client.Client) { _, _ = c.Counts(ctx, q, []string{"a"}) },
		query.Extent:    func(c *client.Client) { _, _ = c.Extent(ctx, "b") },
		query.Labels:    func(c *client.Client) { _ = c.DeleteLabel(ctx, "b", "a") },
		query.Count:     func(c *client.Client) { _, _ = c.Series(ctx, q, "a", "1h") },
		query.Groups:    func(c *client.Client) { _, _ = c.Groups(ctx, ungrouped, filled[client.GroupOptions]()) },
		query.Blocklist: func(c *client.Client) { _ = c.Block(ctx, "b", "a") },
	} {
		var want []string
		for p := range kind.Parameters {
			// Only Client.Do asks for CSV.
			if p.Name != "format" {
				want = append(want, p.Spelling())
			}
		}
		slices.Sort(want)
		sent, _ := lastRequest(t, fetchJSON)
		if got := slices.Sorted(maps.Keys(sent)); !slices.Equal(got, want) {
			t.Errorf("%s: the client sends %v, and the server takes %v", kind, got, want)
		}
	}
}

func TestTheClientCanSendEveryAttribute(t *testing.T) {
	_, body := lastRequest(t, func(c *client.Client) {
		producer := c.NewProducer(client.ProducerOptions{})
		if err := producer.Add(filled[client.Event]()); err != nil {
			t.Error(err)
		}
		_ = producer.Close(t.Context())
	})
	for _, f := range row.Attributes {
		if !strings.Contains(string(body), `"`+f.Name+`":"x"`) {
			t.Errorf("%s is not in %s", f.Name, body)
		}
	}
}
