//go:build integration

package e2e

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// newProject is a user's folder into which the Python and TypeScript examples have been pasted.
func newProject(t *testing.T) *shell {
	t.Helper()
	s := newShell(t, built)
	s.Run(fmt.Sprintf(`cp %[1]q/{package.json,python/producer.py,typescript/*.ts} .
		ln -s %[1]q/node_modules .`, filepath.Join(checkout, "docs", "examples")))
	return s
}

func TestIntegrationOtherStacksPage(t *testing.T) {
	s := newProject(t)
	s.Serve("topk serve --data data")
	ran := 0
	for _, part := range readPage(t, "docs/how-to/other-stacks.md") {
		for _, b := range part.blocks {
			run, ok := map[string]string{"python": "python3 - <snippet", "ts": "cp snippet snippet.ts; node --import tsx snippet.ts"}[b.language]
			if ok {
				s.Write("snippet", s.Local(b.text))
				must(t, compare(run, s.Run(run), "invalid_item_id..."))
				ran++
			}
		}
	}
	if ran != 2 {
		t.Fatalf("the page has %d snippets; want one for each producer", ran)
	}
	s.prints("topk top --csv | cut -d, -f2,3", "item_id,approx_count\ntea,6")
}

func TestIntegrationTypedReader(t *testing.T) {
	s := newProject(t)
	key := s.Run("topk keys create me --scope admin --data data")
	s.Serve("topk serve --data data")
	earlier := time.Now().Add(-90 * time.Minute).UnixMilli()
	s.post(key,
		event{Item: "tea", Weight: 5000, Time: earlier}, event{Item: "tea", Weight: 5000},
		event{Item: "new\x1b[2J", Weight: 900})
	const read = "node --import tsx reader.ts"
	s.prints("TOPK_KEY="+key+" "+read, `Top of 5900
1. "tea" 5000 to 5000
2. "new\u001b[2J" 900 to 900
Breakouts: 1
1. "new\u001b[2J" 900, expected ...`)

	for script, code := range map[string]string{read: "missing_key", "TOPK_KEY=" + key + " " + read + " absent": "unknown_board"} {
		if _, err := s.Try(script); err == nil || !strings.Contains(err.Error(), code) {
			t.Errorf("got %v; want a failure with %s", err, code)
		}
	}
}
