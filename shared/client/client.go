// Package client sends events to a topk deployment and queries it.
//
// A [Client] makes single requests. A [Producer] sends events in the background, in batches.
//
// Later releases may add fields to any struct here, so name the fields in a literal.
package client

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"
	"unicode"
)

const (
	defaultRetryFor = 2 * time.Minute
	// The server remembers an Idempotency-Key for an hour. A later retry could count twice.
	maxRetryFor    = 50 * time.Minute
	requestTimeout = time.Minute
	maxResponse    = 64 << 20
)

// Options adjust a Client. The zero value suits an open local server.
type Options struct {
	// Key is the API key.
	Key string
	// HTTPClient makes the requests. The default follows no redirects.
	HTTPClient *http.Client
	// RetryFor is how long a request that sends events or labels is retried: two minutes if zero, never if negative, 50 minutes at most.
	RetryFor time.Duration
	// OnRetry, if set, is told why such a request failed and how long the pause will be. Calls may be concurrent.
	OnRetry func(err error, pause time.Duration)
	// CacheBytes bounds the cache of query responses: 16 MB if zero. If it is negative, every query is a request of its own.
	CacheBytes int
}

// Client talks to one deployment. It is safe for concurrent use.
type Client struct {
	base    *url.URL
	options Options
	// cache is nil if it is turned off.
	cache *cache
}

// New checks its arguments and makes no request. baseURL is the part before /api/v1.
func New(baseURL string, options Options) (*Client, error) {
	base, err := url.Parse(baseURL)
	if err != nil || (base.Scheme != "http" && base.Scheme != "https") || base.Host == "" || base.RawQuery != "" {
		return nil, fmt.Errorf("%q is not a server's URL; write it like http://127.0.0.1:8080", baseURL)
	}
	base.Path = strings.TrimSuffix(strings.TrimRight(base.Path, "/"), "/api/v1")
	base.RawPath = ""
	options.Key = strings.TrimSpace(options.Key)
	if strings.ContainsFunc(options.Key, unicode.IsControl) {
		return nil, errors.New("the key holds a line break or another control character; give the key alone")
	}
	if options.HTTPClient == nil {
		// Following a redirect would turn a POST into a GET.
		options.HTTPClient = &http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	}
	options.RetryFor = min(cmp.Or(options.RetryFor, defaultRetryFor), maxRetryFor)
	c := &Client{base: base, options: options}
	if options.CacheBytes >= 0 {
		c.cache = newCache(cmp.Or(options.CacheBytes, defaultCacheBytes), c.fetch)
	}
	return c, nil
}

type request struct {
	method, route string
	params        url.Values
	header        http.Header
	body          []byte
	// csv means that the response will not be JSON.
	csv bool
}

type response struct {
	// notModified means that a conditional request got a 304, which has no body.
	notModified bool
	header      http.Header
	body        []byte
}

// exchange makes one attempt. With an *Error it also returns the response.
func (c *Client) exchange(ctx context.Context, r request) (response, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	target := c.base.JoinPath("api/v1", r.route)
	// A proxy may read "+" either way, and "%20" only as a space.
	target.RawQuery = strings.ReplaceAll(r.params.Encode(), "+", "%20")
	req, err := http.NewRequestWithContext(ctx, r.method, target.String(), bytes.NewReader(r.body))
	if err != nil {
		return response{}, err
	}
	if r.header != nil {
		req.Header = r.header.Clone()
	}
	if r.body != nil && req.Header.Get("Content-Type") == "" {
		req.Header.Set("Content-Type", "application/json")
	}
	if c.options.Key != "" {
		req.Header.Set("Authorization", "Bearer "+c.options.Key)
	}
	// The transport repeats a request that it can rewind, which would hide that a first copy may have arrived.
	if r.header.Get(idempotencyHeader) != "" {
		req.GetBody = nil
	}
	resp, err := c.options.HTTPClient.Do(req)
	if err != nil {
		return response{}, err
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(io.LimitReader(resp.Body, maxResponse+1))
	got := response{notModified: resp.StatusCode == http.StatusNotModified && r.header.Get("If-None-Match") != "", header: resp.Header, body: body}
	switch {
	case err != nil:
		return response{}, fmt.Errorf("read the response: %w", err)
	case len(body) > maxResponse:
		return response{}, fmt.Errorf("the response is over %d MB; check that the URL is a topk server's", maxResponse>>20)
	case resp.StatusCode/100 != 2 && !got.notModified:
		return got, newError(resp, body)
	}
	return got, nil
}
