package settings_test

import (
	"strings"
	"testing"
	"time"

	"github.com/topk/topk/shared/settings"
)

func TestTheArchiveKeepInForce(t *testing.T) {
	const day = 24 * time.Hour
	for text, want := range map[string][2]time.Duration{
		"":                           {0, 0},
		"archive:":                   {0, 0},
		"archive: {keep: 400d}":      {400 * day, 400 * day},
		"aws: {archive: {keep: 1w}}": {0, 7 * day},
		"{archive: {keep: 30d}, aws: {archive: {keep: 90d}}}": {30 * day, 90 * day},
		"{archive: {keep: 8d}, boards: {a: {dedupe: true}}}":  {8 * day, 8 * day},
	} {
		s, err := settings.Parse([]byte(text))
		if got := [2]time.Duration{s.ArchiveKeep(false), s.ArchiveKeep(true)}; err != nil || got != want {
			t.Errorf("%s: got %v, %v; want %v locally and on AWS", text, got, err, want)
		}
	}
}

func TestRetentionMistakesAreNamed(t *testing.T) {
	for text, want := range map[string]string{
		"archive: {keep: 36h}":                               "whole days",
		"archive: {scan_limit_gb: 1}":                        "scan_limit_gb",
		"{archive: {keep: 7d}, boards: {a: {dedupe: true}}}": "max_age",
	} {
		if _, err := settings.Parse([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v; want an error with %q", text, err, want)
		}
	}
}

// The running settings are stored, and an earlier release rejects a key that it does not know.
func TestUnsetRetentionIsNotWritten(t *testing.T) {
	text, err := settings.Default().YAML()
	if err != nil || strings.Contains(string(text), "\narchive:") {
		t.Errorf("got %s, %v", text, err)
	}
}
