package topk_test

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/topk/topk/infra/internal/synth"
	"github.com/topk/topk/shared/deploy"
)

const adopting = "aws: {adopt: {table: old-table, bucket: old-bucket}}"

// What is not a resource of the stack cannot be deleted with it. Everything else stays, so a running stack can switch.
func TestAdoptedDataTakesThePlaceOfTheStacksOwn(t *testing.T) {
	for yaml, want := range map[string][]string{
		adopting:                           {"AWS::DynamoDB::Table", "AWS::S3::Bucket", "AWS::S3::BucketPolicy"},
		"aws: {adopt: {table: old-table}}": {"AWS::DynamoDB::Table"},
	} {
		own, adopted := synth.Default(t), synth.Of(t, yaml)
		var gone []string
		for id, r := range own.Resources {
			if adopted.Resources[id] != nil {
				continue
			}
			gone = append(gone, r.Type)
			if r.Type != "AWS::S3::BucketPolicy" && r.DeletionPolicy != "RetainExceptOnCreate" {
				t.Errorf("a running stack that adopts would delete %s", id)
			}
		}
		slices.Sort(gone)
		if !slices.Equal(gone, want) || len(adopted.Resources) != len(own.Resources)-len(want) {
			t.Errorf("%s removes %v and has %v; want only %v removed", yaml, gone, slices.Sorted(maps.Keys(adopted.Resources)), want)
		}
		if table := adopted.Outputs[deploy.OutputTable].Get("Value").String(); table != "old-table" {
			t.Errorf("%s: the command line is sent to table %s", yaml, table)
		}
		for id, r := range own.Resources {
			for name, ownID := range map[string]string{"old-table": own.Find("AWS::DynamoDB::Table", "").ID, "old-bucket": own.Find("AWS::S3::Bucket", "").ID} {
				kept := adopted.Resources[id]
				if kept == nil || !strings.Contains(yaml, name) {
					continue
				}
				if before, after := strings.Count(r.Properties.String(), `"`+ownID+`"`), strings.Count(kept.Properties.String(), name); before != after {
					t.Errorf("%s names %s %d times, and %s %d times", id, ownID, before, name, after)
				}
			}
		}
	}
}
