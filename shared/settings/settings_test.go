package settings_test

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/topk/topk/shared/settings"
)

func parse(t *testing.T, text string) settings.Settings {
	t.Helper()
	s, err := settings.Parse([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestAnEmptyFileIsTheDefault(t *testing.T) {
	for _, text := range []string{"", "# nothing\n", "---\n", "\ufefflanes: 4\r\n", "lanes: 4\n---\n", "boards:\n"} {
		if diff := cmp.Diff(settings.Default(), parse(t, text)); diff != "" {
			t.Errorf("%q: %s", text, diff)
		}
	}
}

func TestEachKeyKeepsItsOwnDefault(t *testing.T) {
	got := parse(t, `
sketch: {epsilon: 0.001, delta: 0.01}
tiers: {minutes: {keep: 3d}}
boards:
  bare:
  errors: &logs
    fields: {item: exception.type, time: date}
    trending: {floor: 3}
    max_age: 36h
  copy: {<<: *logs, exact: true}
`)
	logs := settings.NewBoard()
	logs.Fields, logs.Trending.Floor, logs.MaxAge = settings.Fields{Item: "exception.type", Time: "date"}, 3, settings.Duration(36*time.Hour)
	exact := logs
	exact.Exact = true
	if diff := cmp.Diff(settings.Boards{"bare": settings.NewBoard(), "errors": logs, "copy": exact}, got.Boards); diff != "" {
		t.Error(diff)
	}
	if width, depth := got.Sketch.Size(); width != 2719 || depth != 5 || got.Tiers.Minutes.BudgetKB != 64 || got.Tiers.Minutes.Keep.String() != "3d" {
		t.Errorf("%d x %d, %+v", depth, width, got.Tiers.Minutes)
	}
	text, err := got.YAML()
	if diff := cmp.Diff(got, parse(t, string(text))); err != nil || diff != "" {
		t.Errorf("a round trip changed the settings: %v %s", err, diff)
	}
}

func TestMistakesAreNamed(t *testing.T) {
	for text, want := range map[string]string{
		"lane: 4":                                    `line 1: unknown key "lane"; the keys here are alerts, archive, aws, boards,`,
		"boards:\n  a:\n    trending: {flor: 1}":     `line 3: unknown key "boards.a.trending.flor"`,
		"boards: {a: {<<: [{exact: true}, {x: 1}]}}": `unknown key "boards.a.x"`,
		"boards: [a, b]":                             "boards must be a mapping",
		"boards: {}":                                 "boards is empty",
		"boards: {_doctor: }":                        `board name "_doctor"`,
		"boards: {a/b: }":                            `board name "a/b"`,
		"boards: {a: {windows: [1h, 60m]}}":          "boards.a.windows lists 1h twice",
		"boards: {a: {windows: [hour]}}":             `boards.a.windows: "hour" is not a duration`,
		"boards: {a: {max_age: 7}}":                  `line 1: "7" is not a duration`,
		"boards: {a: {trending: {smoothing: .nan}}}": "smoothing must be",
		"lanes: 0":                                   "lanes is 0",
		"lanes: 2.5":                                 "2.5",
		"lanes: many":                                "line 1: expected a whole number, not `many`",
		"boards: {a: {windows: 1h}}":                 "line 1: expected a list in brackets, not `1h`",
		"boards:\n  a: [1h]":                         "line 2: expected a mapping of keys to values",
		"boards: {a: {exact: maybe}}":                "expected true or false, not `maybe`",
		"boards: {a: {max_weight: -1}}":              "expected a whole number that is not negative, not `-1`",
		"boards: {a: {max_age: [7d]}}":               "line 1: expected a duration",
		"cors_origins: ['https://*.a.example']":      "no path or wildcard",
		"lanes: 4\nlanes: 8":                         "already defined",
		"lanes: 4\n---\nlanes: 8":                    "a second YAML document",
		"name: My_Stack":                             `name "My_Stack"`,
		"cors_origins: [https://a.example/app]":      "no path",
		"sketch: {width: 100000, depth: 5}":          "does not fit tiers.seconds.budget_kb",
		"tiers: {days: {keep: 9d}}":                  "kept for ever",
		"tiers: {minutes: {keep: 5m}}":               "at least as long",
		"boards: {a: {weights: cents}}":              "must be counts or amounts",
		"boards: {a: {trending: {method: decay}}}":   "must be ratio or breakout",
		"boards: {a: {trending: {min_lift: 0.5}}}":   "min_lift must be from 1",
	} {
		if _, err := settings.Parse([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}
