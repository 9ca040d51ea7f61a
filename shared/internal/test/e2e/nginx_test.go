//go:build integration

package e2e

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"

	"github.com/topk/topk/shared/internal/test/testkit/terminal"
)

// nginx serves the content of an http block, in which 127.0.0.1:8081 is its own address.
// It returns a second shell, whose requests go there.
func (s *shell) nginx(config string) (front *shell, stop func()) {
	s.T.Helper()
	front = newShell(s.T, built)
	config = strings.NewReplacer("127.0.0.1:8081", front.Local("127.0.0.1:8080"), "/var/cache/nginx", s.Dir).Replace(s.Local(config))
	for _, module := range []string{"client_body", "proxy", "fastcgi", "uwsgi", "scgi"} {
		config += module + "_temp_path temp;\n"
	}
	s.Write("nginx.conf", "daemon off; master_process off; pid nginx.pid; error_log stderr; events {}\nhttp {\naccess_log access.log combined;\n"+config+"}\n")
	stop = s.daemon("usr/sbin/nginx", "-p", s.Dir, "-c", "nginx.conf")
	terminal.Eventually(s.T, func() error {
		_, err := front.Fetch(http.MethodGet, "/healthz", "", "")
		return err
	})
	return front, stop
}

// exchange writes a request as it is, and returns the status and the size of the body.
func (s *shell) exchange(request string) (status, size int) {
	s.T.Helper()
	conn, err := net.Dial("tcp", s.Local("127.0.0.1:8080"))
	must(s.T, err)
	defer conn.Close()
	_, err = io.WriteString(conn, request)
	must(s.T, err)
	method, _, _ := strings.Cut(request, " ")
	response, err := http.ReadResponse(bufio.NewReader(conn), &http.Request{Method: method})
	must(s.T, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	must(s.T, err)
	return response.StatusCode, len(body)
}

func TestIntegrationNginxAccessLog(t *testing.T) {
	t.Parallel()
	s := newShell(t, built)
	front, stop := s.nginx(`server {
		listen 127.0.0.1:8081;
		location = /healthz { access_log off; return 204; }
		location /cart { return 503; }
		location /gone { return 404; }
		location / { return 200 "$request_uri"; }
	}`)
	s.Write("topk.yaml", strings.Replace(snippet(t, "docs/how-to/recipes.md", "talkers:"), "boards:\n",
		"boards:\n  agents: {source: web, rules: {item: agent}}\n  statuses: {source: web, rules: {item: status}}\n", 1))
	s.Serve("topk serve --config topk.yaml")

	// The client's own tally is the independent count.
	want := map[string]map[string]int{"talkers": {}, "bytes": {}, "failing": {}, "agents": {}, "statuses": {}}
	tally := func(method, path, agent, request string) {
		status, size := front.exchange(request)
		want["talkers"]["127.0.0.0/24"]++
		want["agents"][agent]++
		want["statuses"][fmt.Sprint(status)]++
		if size > 0 {
			want["bytes"][path] += size
		}
		if status >= 500 {
			want["failing"][method+" "+path]++
		}
	}
	methods := []string{"GET", "POST", "HEAD", "GET"}
	paths := []string{"/", "/cart", "/cart/é", "/gone", `/say"hi"`, `/back\slash`, "/a%20b"}
	agents := []string{"curl/8", `a "quoted" 200 5 "agent`, "Mozilla/5.0 (KHTML, like Gecko)", `ends in \`, "東京"}
	for i := range 600 {
		method, path, agent := methods[i%len(methods)], paths[i%len(paths)], agents[i%len(agents)]
		// The user name is `a [b] "c`.
		tally(method, path, agent, fmt.Sprintf("%s %s?n=%d HTTP/1.0\r\nUser-Agent: %s\r\nReferer: /\" x\r\nAuthorization: Basic YSBbYl0gImM6cA==\r\n\r\n", method, path, i, agent))
		if i%100 == 0 {
			tally("-", "-", "-", "\x16\x03\x01\x02\x00\x01\r\n")
		}
		if i == 300 {
			s.Run("XDG_CACHE_HOME=$PWD topk send --format clf --source web --resume access.log")
		}
	}
	stop()
	s.Run("gzip < access.log > access.log.1.gz; : > access.log")
	s.Run("XDG_CACHE_HOME=$PWD topk send --format clf --source web --resume access.log.1.gz access.log")
	for board, counts := range want {
		s.lists("window=1h&k=100&board="+board, "", counts)
	}
}

func TestIntegrationNginxCache(t *testing.T) {
	t.Parallel()
	s := newShell(t, built)
	s.Write("topk.yaml", "boards: {open: {public: true, cache_for: 2s}, closed: {}}")
	key := s.newKey()
	server := s.Serve("topk serve --config topk.yaml")
	front, _ := s.nginx(snippet(t, "docs/how-to/server.md", "proxy_cache_path"))
	get := func(board, key string) (cache string, status, count int) {
		response, err := front.Do(http.MethodGet, "/api/v1/topk?window=1h&board="+board, http.Header{"X-Api-Key": {key}}, "")
		must(t, err)
		list, _ := counts(response.Body) // An error has no items.
		return response.Header.Get("X-Cache"), response.Status, list["a"]
	}
	cached := func(wantCache string, wantCount int) {
		t.Helper()
		terminal.Eventually(t, func() error {
			if cache, status, count := get("open", ""); cache != wantCache || count != wantCount {
				return fmt.Errorf("got %s, status %d and count %d; want %s and %d", cache, status, count, wantCache, wantCount)
			}
			return nil
		})
	}
	post := func(board, body string) {
		_, err := front.Fetch(http.MethodPost, "/api/v1/events?board="+board, key, body)
		must(t, err)
	}

	post("open", `{"item_id":"a"}`)
	cached("HIT", 1)
	post("open", `{"item_id":"a"}`+strings.Repeat(" ", 3<<20))
	cached("HIT", 2)

	for range 2 {
		if cache, status, _ := get("closed", key); cache != "MISS" || status != http.StatusOK {
			t.Errorf("with a key: %s, status %d", cache, status)
		}
	}
	if _, status, _ := get("closed", ""); status != http.StatusUnauthorized {
		t.Errorf("with no key: status %d", status)
	}

	server.Stop()
	cached("STALE", 2)
}
