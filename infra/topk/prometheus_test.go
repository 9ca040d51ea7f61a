package topk_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/topk/topk/infra/internal/synth"
)

func TestEveryAlarmHasAPrometheusRuleOrAReason(t *testing.T) {
	rules, err := os.ReadFile(filepath.Join(synth.Root(t), "docs", "examples", "prometheus", "rules.yml"))
	if err != nil {
		t.Fatal(err)
	}
	alarms := synth.Of(t, topicAlert).OfType("AWS::CloudWatch::Alarm")
	if len(alarms) == 0 {
		t.Fatal("the stack has no alarms")
	}
	for _, alarm := range alarms {
		name := strings.TrimPrefix(alarm.Get("AlarmName").String(), "topk-")
		if !regexp.MustCompile(`(?m)- alert: Topk` + name + `$|^# No rule for ` + name + `: \w`).Match(rules) {
			t.Errorf("docs/examples/prometheus/rules.yml has no rule for %s, and no reason", name)
		}
	}
}
