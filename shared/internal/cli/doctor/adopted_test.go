package doctor_test

import (
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/topk/topk/shared/deploy"
	"github.com/topk/topk/shared/internal/cli/doctor"
	"github.com/topk/topk/shared/internal/model/schema"
	"github.com/topk/topk/shared/internal/storage/meta"
	"github.com/topk/topk/shared/internal/test/testkit/awsfake"
	"github.com/topk/topk/shared/settings"
)

// account has AWS's responses, by operation or by S3's subresource. One that starts with <Error> is sent as a 404.
type account map[string]string

func (a account) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	_, call, isJSON := strings.Cut(r.Header.Get("X-Amz-Target"), ".")
	if !isJSON {
		call, _, _ = strings.Cut(r.URL.RawQuery, "=")
	}
	if strings.HasPrefix(a[call], "<Error>") {
		w.WriteHeader(http.StatusNotFound)
	}
	fmt.Fprint(w, a[call])
}

func s3Error(code string) string { return "<Error><Code>" + code + "</Code></Error>" }

func expiry(prefix string, days int) string {
	return fmt.Sprintf("<Rule><Status>Enabled</Status><Filter><Prefix>%s</Prefix></Filter><Expiration><Days>%d</Days></Expiration></Rule>", prefix, days)
}

func lifecycle(rules string) string {
	return "<LifecycleConfiguration>" + expiry("results/", 7) + rules + "</LifecycleConfiguration>"
}

// examineAdopted has an archive with one stored day, in an account that is in order but for the changes.
func examineAdopted(t *testing.T, adopted, yaml string, changes account) doctor.Result {
	responses := account{
		"DescribeTimeToLive":        `{"TimeToLiveDescription": {"TimeToLiveStatus": "ENABLING", "AttributeName": "ttl"}}`,
		"DescribeContinuousBackups": `{"ContinuousBackupsDescription": {"PointInTimeRecoveryDescription": {"PointInTimeRecoveryStatus": "ENABLED"}}}`,
		"lifecycle":                 lifecycle(""),
		"policy":                    `{"Statement": [{"Effect": "Deny", "Condition": {"Bool": {"aws:SecureTransport": "false"}}}]}`,
		"versioning":                "<VersioningConfiguration/>",
		"StartQueryExecution":       `{"QueryExecutionId": "1"}`,
		"GetQueryExecution":         `{"QueryExecution": {"Status": {"State": "SUCCEEDED"}}}`,
		"GetQueryResults":           `{"ResultSet": {"Rows": [{}, {"Data": [{"VarCharValue": "2020-01-02"}]}]}}`,
	}
	maps.Copy(responses, changes)
	server := httptest.NewServer(responses)
	defer server.Close()
	p := newPatient(t)
	p.config.AWS = awsfake.Config(server.URL)
	maps.Copy(p.config.Outputs, map[string]string{deploy.OutputAdopted: adopted, deploy.OutputArchiveBucket: "bucket", deploy.OutputArchiveDatabase: "DATABASE"})
	empty := func(io.Writer) error { return nil }
	deployed, err := settings.Parse([]byte(yaml))
	if err == nil {
		err = meta.SaveSettings(t.Context(), p.Store(), deployed)
	}
	if err == nil {
		err = p.config.Archive.Files.Put(t.Context(), schema.PartsFolder+schema.DayColumn+"=2020-01-02/part", empty)
	}
	if err == nil {
		err = p.config.Archive.Files.Put(t.Context(), schema.HourFolder(time.Date(2020, 1, 2, 0, 0, 0, 0, time.UTC))+"part", empty)
	}
	if err != nil {
		t.Fatal(err)
	}
	// Only the adopted stage is of interest, and the archive's would read those empty files.
	p.config.Archive.Engine = brokenEngine{}
	return p.examine()
}

func TestAdoptedDataIsCheckedForWhatTheStackDoesNotConfigure(t *testing.T) {
	const both, early = "table and bucket", "first_day: 2020-01-01"
	noTTL := `{"TimeToLiveDescription": {"TimeToLiveStatus": "DISABLED"}}`
	for name, tc := range map[string]struct {
		adopted, archive string
		changes          account
		fixes, warnings  []string
	}{
		"in order":       {adopted: both, archive: early},
		"the same keep":  {adopted: both, archive: "keep: 400d", changes: account{"lifecycle": lifecycle(expiry("events/", 400))}},
		"its own bucket": {adopted: "table", changes: account{"lifecycle": s3Error("AccessDenied")}},
		"a restored table": {adopted: "table",
			changes:  account{"DescribeTimeToLive": noTTL, "DescribeContinuousBackups": `{"ContinuousBackupsDescription": {}}`},
			fixes:    []string{"update-time-to-live --table-name TABLE"},
			warnings: []string{"update-continuous-backups --table-name TABLE"}},
		"a bare bucket": {adopted: both, archive: "keep: 400d",
			changes: account{"lifecycle": s3Error("NoSuchLifecycleConfiguration"), "policy": s3Error("NoSuchBucketPolicy"),
				"versioning": "<VersioningConfiguration><Status>Enabled</Status></VersioningConfiguration>"},
			fixes:    []string{"keeps events for ever, but the settings say for 400d"},
			warnings: []string{"results/", "plain HTTP", "noncurrent"}},
		"a rule for the whole bucket": {adopted: both, archive: early, changes: account{"lifecycle": lifecycle(expiry("", 30))},
			fixes: []string{"keeps events for 30d", "Take daily/ out"}},
		"a new catalog": {adopted: both, archive: early, changes: account{"GetQueryResults": `{"ResultSet": {"Rows": [{}]}}`, "DescribeTimeToLive": noTTL},
			fixes: []string{"`MSCK REPAIR TABLE daily_parts` in Athena, in database DATABASE", "update-time-to-live"}},
		"a late first day": {adopted: both, archive: "first_day: 2999-01-01", fixes: []string{"Set aws.archive.first_day to 2020-01-02"}},
		"no permission":    {adopted: both, archive: early, changes: account{"policy": s3Error("AccessDenied")}, fixes: []string{"GetBucketPolicy"}},
	} {
		t.Run(name, func(t *testing.T) {
			result := examineAdopted(t, tc.adopted, "aws: {archive: {"+tc.archive+"}}", tc.changes)
			found := result.Findings[7]
			if found.Stage != "adopted" || found.OK != (len(tc.fixes) == 0) || len(result.Warnings) != len(tc.warnings) {
				t.Fatalf("got %+v, and the warnings %q", found, result.Warnings)
			}
			for _, want := range tc.fixes {
				if !strings.Contains(found.Detail+found.Fix, want) {
					t.Errorf("got %+v; want %q", found, want)
				}
			}
			for i, want := range tc.warnings {
				if !strings.Contains(result.Warnings[i], want) {
					t.Errorf("got the warning %q; want %q", result.Warnings[i], want)
				}
			}
		})
	}
}

func TestAnAdoptedBucketMayFollowTheTopLevelKeep(t *testing.T) {
	result := examineAdopted(t, "table and bucket", "archive: {keep: 400d}", account{"lifecycle": lifecycle(expiry("events/", 400))})
	if found := result.Findings[7]; found.Stage != "adopted" || !found.OK {
		t.Errorf("got %+v", found)
	}
}
