//go:build integration

package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/topk/topk/shared/internal/test/testkit/terminal"
)

func TestIntegrationPrometheusScrapesWithTheExample(t *testing.T) {
	t.Parallel()
	promtool := program(t, filepath.Join(debian, "usr/bin"), "promtool", "debian.sh")
	s := newShell(t, built)
	examples := map[string]string{}
	for _, name := range []string{"prometheus.yml", "rules.yml", "rules_test.yml"} {
		text, err := os.ReadFile(filepath.Join(checkout, "docs/examples/prometheus", name))
		must(t, err)
		examples[name] = s.Local(string(text))
		s.Write(name, examples[name])
	}
	s.Write("prometheus.yml", strings.ReplaceAll(examples["prometheus.yml"], "15s", "1s"))
	s.Serve("topk serve")
	s.Run(regexp.MustCompile(`topk keys create .*`).FindString(examples["prometheus.yml"]))
	key := s.newKey()
	web := newShell(t, built)
	s.daemon("usr/bin/prometheus", "--config.file=prometheus.yml", "--storage.tsdb.path=tsdb", "--web.listen-address="+web.Local("127.0.0.1:8080"))

	_, err := s.Fetch(http.MethodPost, "/api/v1/events", key, `[{"item_id": "a"}, {"item_id": "a"}, {"item_id": "b"}]`)
	must(t, err)
	s.Run("topk audit --data topk-data")
	scrape, err := s.Fetch(http.MethodGet, "/metrics", key, "")
	must(t, err)
	s.Write("scrape", string(scrape))
	for _, check := range []string{"check metrics < scrape", "check config prometheus.yml", "check rules rules.yml", "test rules rules_test.yml"} {
		s.Run(promtool + " " + check)
	}
	for _, name := range regexp.MustCompile(`topk_\w+`).FindAllString(examples["rules.yml"], -1) {
		if !strings.Contains(string(scrape), "# TYPE "+name+" ") {
			t.Errorf("a rule reads %s, which the server does not report", name)
		}
	}
	terminal.Eventually(t, func() error {
		body, err := web.Fetch(http.MethodGet, "/api/v1/query?query="+url.QueryEscape(`topk_events_accepted_total{job="topk"}`), "", "")
		if err == nil && !strings.Contains(string(body), `,"3"]`) {
			err = fmt.Errorf("want 3 events, got %s", body)
		}
		return err
	})
}

func TestIntegrationReadinessEndsBeforeTheServer(t *testing.T) {
	t.Parallel()
	s := newShell(t, built)
	server := s.Serve("topk serve --shutdown-delay 10m")
	defer server.Kill()
	_, err := s.Fetch(http.MethodGet, "/readyz", "", "")
	must(t, err)
	server.Terminate()
	terminal.Eventually(t, func() error {
		r, err := s.Do(http.MethodGet, "/readyz", nil, "")
		if r.Status != http.StatusServiceUnavailable || !strings.Contains(string(r.Body), "shutting_down") {
			return fmt.Errorf("got %d %s, %w", r.Status, r.Body, err)
		}
		return nil
	})
	_, err = s.Fetch(http.MethodPost, "/api/v1/events", "", `{"item_id": "a"}`)
	must(t, err)
}

func TestIntegrationEveryLineOfAJSONLogIsJSON(t *testing.T) {
	t.Parallel()
	s := newShell(t, built)
	s.Write("topk.yaml", "")
	server := s.Serve("topk serve --log-format json --config topk.yaml")
	s.Write("topk.yaml", "lanes: 0\nname: Wrong")
	server.Hangup(notReloaded)
	logs := map[string]string{
		"in use by another topk process": s.Run("! topk serve --log-format json --addr 127.0.0.1:0 2>&1"),
		"lanes is 0":                     s.Run("! topk serve --log-format json --config topk.yaml 2>&1"),
		"unknown flag":                   s.Run("! topk serve --log-format json --colour 2>&1"),
	}
	_, err := s.Fetch(http.MethodPost, "/api/v1/events", "", `{"item_id": "a"}`)
	must(t, err)
	server.Stop()
	logs[`"msg":"topk is serving","url":"`+s.URL()] = server.Log()

	// Pebble finds a damaged table when it reads it, and ends the process itself.
	s.Run(`for table in topk-data/db/*.sst; do printf damaged | dd of="$table" conv=notrunc; done`)
	logs["corrupt"] = s.Run("! timeout 60 topk serve --log-format json --addr 127.0.0.1:0 2>&1")
	for want, log := range logs {
		if !strings.Contains(log, want) {
			t.Errorf("no %q in:\n%s", want, log)
		}
		for line := range strings.Lines(log) {
			var entry struct{ Time, Level, Msg string }
			if err := json.Unmarshal([]byte(line), &entry); err != nil || entry.Time == "" || entry.Level == "" || entry.Msg == "" {
				t.Errorf("not a log entry: %s", line)
			}
		}
	}
}
