// Package web serves the dashboard, the <topk-list> script and the API's description from files embedded in the binary.
package web

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"embed"
	"fmt"
	"net/http"
	"path"
	"strings"
	"time"

	"github.com/topk/topk/shared/internal/base/fault"
)

//go:embed index.html openapi.json topk-list.js assets
var files embed.FS

// policy lets the page reach only its own origin, except for the images of labels, and makes the browser reject any string as markup.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' http: https:; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"

// contentTypes replaces package mime, whose results depend on the host's tables.
var contentTypes = map[string]string{
	".css":  "text/css; charset=utf-8",
	".html": "text/html; charset=utf-8",
	".js":   "text/javascript; charset=utf-8",
	".json": "application/json",
	".svg":  "image/svg+xml",
}

// Serve answers a GET of /, /assets/*, /openapi.json or /topk-list.js. None needs a key, since none holds data.
func Serve(w http.ResponseWriter, r *http.Request) error {
	name := cmp.Or(strings.TrimPrefix(r.URL.Path, "/"), "index.html")
	body, err := files.ReadFile(name)
	if err != nil {
		return fault.New(fault.NotFound, "not_found", "there is no file %s; the dashboard is at /", fault.Quote(r.URL.Path))
	}
	send(w, r, name, body)
	return nil
}

// send has browsers revalidate the dashboard, so that a deploy never leaves them a mix of old and new modules.
func send(w http.ResponseWriter, r *http.Request, name string, body []byte) {
	sum := sha256.Sum256(body)
	header := w.Header()
	header.Set("Content-Type", contentTypes[path.Ext(name)])
	header.Set("Content-Security-Policy", policy)
	header.Set("Referrer-Policy", "no-referrer")
	header.Set("Cache-Control", "no-cache")
	if name == "topk-list.js" {
		// Every view of another site's pages loads this one. An integrity attribute needs CORS.
		header.Set("Cache-Control", "public, max-age=3600")
		header.Set("Access-Control-Allow-Origin", "*")
	}
	header.Set("ETag", fmt.Sprintf(`"%x"`, sum[:12]))
	http.ServeContent(w, r, name, time.Time{}, bytes.NewReader(body))
}
