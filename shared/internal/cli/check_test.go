package cli_test

import (
	"os"
	"strings"
	"testing"

	"github.com/topk/topk/shared/internal/test/testkit"
	"github.com/topk/topk/shared/internal/test/testkit/harness"
)

// checks runs topk check on a file with the given text.
func checks(t *testing.T, text, flags string, status int, parts ...string) string {
	t.Helper()
	t.Chdir(t.TempDir())
	testkit.Must(t, os.WriteFile("topk.yaml", []byte(text), 0o600))
	return clientSays(t, "check topk.yaml "+flags, status, parts...)
}

func TestCheckNamesThePlaceOfEachError(t *testing.T) {
	checks(t, "lanes: 0\nboards: {a: {windows: [soon], rules: {item: '1 +'}}}", "", 1, "topk.yaml", "lanes is 0", "boards.a.windows", "boards.a.rules.item")
	checks(t, "boards:\n  a:\n    exakt: true", "", 1, "line 3", "exakt")
	clientSays(t, "check missing.yaml", 1, "missing.yaml")
	clientSays(t, "check", 2)
}

func TestCheckSummarizes(t *testing.T) {
	checks(t, "lanes: 8\nboards: {a: {windows: [1h], exact: true}}\nalerts: {busy: {board: a, window: 1h, over: 5000, webhook: '${HOOK}'}}", "", 0,
		"a: counts events, windows 1h, exact\n", "busy: over 5,000 in 1h on a\n", "  HOOK\n", "needs topk replay:\n  lanes: 8\n  sketch: 2 x 16384\n")
}

func TestCheckSortsChangesByTheirEffect(t *testing.T) {
	const running = `
boards: {default: {windows: [1h]}, shop: {}, empty: {}, old: {}}
alerts: {busy: {window: 1h, over: 5, webhook: "https://example.com/token1"}}`
	h := harness.New(t, running)
	h.Send(harness.Event{Item: "a"}, harness.Event{Item: "a", Board: "shop"})
	h.Step()
	testkit.Must(t, h.Close())
	checks(t, strings.Replace(running, "[1h]", "[60m]", 1), "--data "+h.Dir, 0, "Nothing would change.")

	out := checks(t, `
lanes: 8
aws: {shards: 2}
boards:
  default: {windows: [1h, 24h], exact: true, rules: {item: page}}
  shop: {dimensions: [country]}
  empty: {count: actors}
  new.one: {}
alerts: {busy: {window: 1h, over: 6, webhook: "https://example.com/token2"}}`, "--data "+h.Dir, 0)
	const want = `
Takes effect on reload or restart:
  alerts.busy.over: 5 -> 6
  alerts.busy.webhook: changed
  boards.default.windows: [1h] -> [1h 24h]
  boards.new.one: added
  boards.old: removed; its counts are kept, and new events are rejected

Takes effect on reload or restart, for new events only:
  boards.default.exact: false -> true
  boards.default.rules.item: (unset) -> page
  boards.empty.count: (unset) -> actors
  boards.shop.dimensions: (unset) -> [country]

Responses about earlier times will have changed_at:
  default: every list
  shop: the lists by country

Has no effect on topk serve:
  aws.shards: 1 -> 2

Not in force until you run topk replay:
  lanes (4 stored, 8 in the settings)
`
	if !strings.HasSuffix(out, want) || strings.Contains(out, "token") {
		t.Errorf("got:\n%s\nwant it to end with:%s", out, want)
	}
}
