package web

import (
	"io/fs"
	"net/http"
	"net/http/httptest"
	"path"
	"regexp"
	"strings"
	"testing"
)

func request(method, target, etag string) *httptest.ResponseRecorder {
	r := httptest.NewRequest(method, target, nil)
	r.Header.Set("If-None-Match", etag)
	w := httptest.NewRecorder()
	if Serve(w, r) != nil {
		w.WriteHeader(http.StatusNotFound)
	}
	return w
}

// With no bundler, only this finds a module that is misnamed, left out of the binary, or no longer used.
func TestPageReachesEveryAssetAndNothingElse(t *testing.T) {
	reference := regexp.MustCompile(`(?:src=|href=|from |url\(|@import )"([^"]+)"`)
	reached := map[string]bool{"/": true}
	for queue := []string{"/"}; len(queue) > 0; queue = queue[1:] {
		file := queue[0]
		w := request(http.MethodGet, file, "")
		if w.Code != http.StatusOK || w.Header().Get("Content-Type") == "" {
			t.Fatalf("%s: status %d, type %q", file, w.Code, w.Header().Get("Content-Type"))
		}
		for _, match := range reference.FindAllStringSubmatch(w.Body.String(), -1) {
			if strings.HasPrefix(match[1], "/") || strings.Contains(match[1], ":") {
				t.Fatalf("%s refers to %s, which is not a relative path", file, match[1])
			}
			if next := path.Join(path.Dir(file), match[1]); !reached[next] {
				reached[next] = true
				queue = append(queue, next)
			}
		}
	}
	assets, err := fs.Glob(files, "assets/*")
	if err != nil || len(assets) == 0 {
		t.Fatalf("assets: %v, %v", assets, err)
	}
	for _, asset := range assets {
		if !reached["/"+asset] {
			t.Errorf("nothing loads %s", asset)
		}
	}
}

func TestPolicyAllowsOtherOriginsOnlyForImages(t *testing.T) {
	got := request(http.MethodGet, "/?board=videos", "").Header().Get("Content-Security-Policy")
	if !strings.HasPrefix(got, "default-src 'none';") {
		t.Fatalf("policy %q does not deny by default", got)
	}
	for directive := range strings.SplitSeq(got, ";") {
		if strings.TrimSpace(directive) == "img-src 'self' http: https:" {
			continue
		}
		for _, source := range strings.Fields(directive)[1:] {
			if source != "'self'" && source != "'none'" && source != "'script'" {
				t.Errorf("%s allows %s", directive, source)
			}
		}
	}
}

func TestFilesAreRevalidatedByContent(t *testing.T) {
	first := request(http.MethodGet, "/assets/main.js", "").Header()
	if got := first.Get("Cache-Control"); got != "no-cache" {
		t.Errorf("Cache-Control is %q", got)
	}
	if w := request(http.MethodGet, "/assets/main.js", first.Get("ETag")); w.Code != http.StatusNotModified {
		t.Errorf("the same file: status %d", w.Code)
	}
	if w := request(http.MethodGet, "/assets/api.js", first.Get("ETag")); w.Code != http.StatusOK {
		t.Errorf("another file: status %d", w.Code)
	}
}
