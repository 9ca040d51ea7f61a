package client

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"unicode/utf8"
)

// Gateways refuse request lines not much longer than this.
const longestQuery = 4000

// Top lists the most frequent items.
func (c *Client) Top(ctx context.Context, q Query, options ListOptions) (TopList, error) {
	return fetchJSON[TopList](ctx, c, http.MethodGet, "topk", options.addTo(q.values()))
}

// Trending lists the rising items.
func (c *Client) Trending(ctx context.Context, q Query, options TrendOptions) (TrendList, error) {
	return fetchJSON[TrendList](ctx, c, http.MethodGet, "trending", options.addTo(q.values()))
}

// Count bounds the count of any item, listed or not.
func (c *Client) Count(ctx context.Context, q Query, itemID string) (Count, error) {
	return c.Series(ctx, q, itemID, "")
}

// Series is Count with a point for each step, a duration such as "1h".
func (c *Client) Series(ctx context.Context, q Query, itemID, step string) (Count, error) {
	params := q.values()
	params.Set("item_id", itemID)
	set(params, "step", step)
	return fetchJSON[Count](ctx, c, http.MethodGet, "count", params)
}

// Counts bounds the counts of up to 1,000 items, and gives their ranks.
func (c *Client) Counts(ctx context.Context, q Query, itemIDs []string) (CountList, error) {
	params := q.values()
	params["item_ids"] = itemIDs
	return fetchJSON[CountList](ctx, c, http.MethodGet, "counts", params)
}

// Extent says where in time a board's events lie. An empty board is the default one.
func (c *Client) Extent(ctx context.Context, board string) (Extent, error) {
	return fetchJSON[Extent](ctx, c, http.MethodGet, "extent", Query{Board: board}.values())
}

// Groups lists a board's largest groups. The query must not name a Group or Dimensions.
func (c *Client) Groups(ctx context.Context, q Query, options GroupOptions) (GroupList, error) {
	q.Labels = false
	params := ListOptions{K: options.K}.addTo(q.values())
	set(params, "dimension", options.Dimension)
	return fetchJSON[GroupList](ctx, c, http.MethodGet, "groups", params)
}

// Status describes the deployment's boards and health.
func (c *Client) Status(ctx context.Context) (Status, error) {
	return fetchJSON[Status](ctx, c, http.MethodGet, "status", nil)
}

// Blocklist lists a board's hidden items. An empty board is the default one.
func (c *Client) Blocklist(ctx context.Context, board string) (Blocklist, error) {
	return fetchJSON[Blocklist](ctx, c, http.MethodGet, "blocklist", Query{Board: board}.values())
}

// Block hides an item from every list of a board. The item is still counted.
func (c *Client) Block(ctx context.Context, board, itemID string) error {
	return c.change(ctx, http.MethodPut, "blocklist", board, itemID)
}

// Unblock shows an item again.
func (c *Client) Unblock(ctx context.Context, board, itemID string) error {
	return c.change(ctx, http.MethodDelete, "blocklist", board, itemID)
}

func (c *Client) change(ctx context.Context, method, route, board, itemID string) error {
	params := Query{Board: board}.values()
	params.Set("item_id", itemID)
	_, err := c.Do(ctx, method, route, params)
	return err
}

// cachedRoutes are those whose responses have a max-age and an ETag.
var cachedRoutes = []string{"topk", "trending", "count", "counts", "groups"}

// Do calls a route under /api/v1, such as "topk", with no retry, and returns the response as it was sent or cached.
// It is for format=csv and for proxying responses. A query with too many ids for a URL is sent as a POST.
func (c *Client) Do(ctx context.Context, method, route string, params url.Values) ([]byte, error) {
	r := request{method: method, route: route, params: params}
	if method == http.MethodGet && (params.Has("exclude") || params.Has("item_ids")) && len(params.Encode()) > longestQuery {
		body, err := queryBody(params)
		if err != nil {
			return nil, err
		}
		r = request{method: http.MethodPost, route: route, body: body}
	}
	r.csv = params.Get("format") == "csv"
	if c.cache != nil && method == http.MethodGet && slices.Contains(cachedRoutes, route) {
		return c.cache.get(ctx, route+"?"+params.Encode(), r)
	}
	if c.cache != nil && (method == http.MethodPut || method == http.MethodDelete) {
		defer c.cache.invalidate()
	}
	got, err := c.fetch(ctx, r)
	return got.body, err
}

// fetch is exchange for a response that must be JSON, or CSV if that was asked for.
func (c *Client) fetch(ctx context.Context, r request) (response, error) {
	got, err := c.exchange(ctx, r)
	if err != nil {
		return response{}, err
	}
	if !got.notModified && !r.csv && !json.Valid(got.body) {
		return response{}, foreignResponse(got.body)
	}
	return got, nil
}

func queryBody(params url.Values) ([]byte, error) {
	object := map[string]any{}
	for name, values := range params {
		for _, value := range values {
			if !utf8.ValidString(value) {
				return nil, errors.New(name + " is not valid UTF-8")
			}
		}
		switch name {
		case "exclude", "item_ids":
			object[name] = values
		case "labels":
			object[name] = params.Get(name) == "true"
		case "k", "smoothing", "floor", "min_score", "min_lift":
			object[name] = json.Number(params.Get(name))
		default:
			object[name] = params.Get(name)
			if len(values) > 1 {
				object[name] = values // The server refuses it, as it would in a URL.
			}
		}
	}
	return json.Marshal(object)
}

func fetchJSON[Response any](ctx context.Context, c *Client, method, route string, params url.Values) (Response, error) {
	var decoded Response
	body, err := c.Do(ctx, method, route, params)
	if err == nil && json.Unmarshal(body, &decoded) != nil {
		err = foreignResponse(body)
	}
	return decoded, err
}
