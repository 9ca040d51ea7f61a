//go:build integration

package e2e

import (
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

var (
	exportsVariable = regexp.MustCompile(`^export (\w+)=`)
	dashboardLink   = regexp.MustCompile(`<http://127\.0\.0\.1:8080(/\S*)>`)
)

// The whole page runs in one shell, because each section builds on the one before.
func TestIntegrationTutorial(t *testing.T) {
	const page = "docs/tutorial.md"
	s := newShell(t, built)
	checked := 0
	for _, part := range readPage(t, page) {
		for _, b := range part.blocks {
			checked += s.followTutorialBlock(b)
		}
	}
	if checked == 0 {
		t.Fatalf("%s shows no command's output", page)
	}

	text, err := os.ReadFile(filepath.Join(checkout, page))
	must(t, err)
	link := dashboardLink.FindSubmatch(text)
	if link == nil {
		t.Fatalf("%s has no link to the dashboard", page)
	}
	html, err := s.Fetch(http.MethodGet, string(link[1]), "", "")
	must(t, err)
	if !strings.Contains(string(html), "assets/main.js") {
		t.Errorf("%s is not the dashboard: %s", link[0], html)
	}
}

// followTutorialBlock returns how many of the block's commands show their output.
// It fails on a block that it does not know, so that nothing on the page goes untested.
func (s *shell) followTutorialBlock(b block) (shown int) {
	switch b.language {
	case "sh":
		s.Run(s.Local(b.text))
	case "text":
		s.pageLists(strings.Split(strings.TrimSpace(b.text), "\n"))
	case "console":
		for _, st := range b.steps() {
			s.followKeepingExports(st)
			if st.output != "" {
				shown++
			}
		}
	default:
		s.T.Fatalf("cannot test this %s block:\n%s", b.language, b.text)
	}
	return shown
}

// pageLists opens the tutorial's page from its file, as the reader does.
func (s *shell) pageLists(titles []string) {
	openTab(s.T, startBrowser(s.T), "file://"+s.Dir, "page.html", s.URL()).shows("topk-list li a", titles...)
}

// followKeepingExports carries an exported variable over to later steps, each of which runs in a new process.
func (s *shell) followKeepingExports(st step) {
	export := exportsVariable.FindStringSubmatch(st.command)
	if export == nil {
		s.follow(st)
		return
	}
	name := export[1]
	s.Env = append(s.Env, name+"="+s.Run(st.command+"printenv "+name))
}
