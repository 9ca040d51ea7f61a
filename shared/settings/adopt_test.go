package settings_test

import (
	"strings"
	"testing"

	"github.com/topk/topk/shared/settings"
)

func TestAdoptTakesATableWithOrWithoutItsBucket(t *testing.T) {
	for text, want := range map[string]settings.Adopt{
		"{}":                           {},
		"{table: topk-Table1C9_v2.1}":  {Table: "topk-Table1C9_v2.1"},
		"{table: 2027, bucket: a.b-c}": {Table: "2027", Bucket: "a.b-c"},
	} {
		s, err := settings.Parse([]byte("aws: {adopt: " + text + "}"))
		if err != nil || s.AWS.Adopt != want {
			t.Errorf("%s: got %+v, %v; want %+v", text, s.AWS.Adopt, err, want)
		}
		if written, err := s.YAML(); err != nil || strings.Contains(string(written), "adopt") != (want.Table != "") {
			t.Errorf("%s is written as %s, %v", text, written, err)
		}
	}
}

func TestAdoptRefusesWhatWouldLoseData(t *testing.T) {
	for text, want := range map[string]string{
		"adopt: {bucket: old}": "name the table too",
		"adopt: {table: 'arn:aws:dynamodb:us-east-1:123456789012:table/old'}": "not its ARN",
		"adopt: {table: old, bucket: 's3://old'}":                             "not its ARN or URL",
		"adopt: {table: old, bucket: Old}":                                    "aws.adopt.bucket",
		"adopt: {table: old}, on_destroy: delete":                             "deploy that change alone first",
	} {
		if _, err := settings.Parse([]byte("aws: {" + text + "}")); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v; want %q", text, err, want)
		}
	}
}
