//go:build integration

package rehearsal

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/klauspost/compress/zstd"
	"github.com/parquet-go/parquet-go"

	"github.com/topk/topk/shared/client"
	"github.com/topk/topk/shared/deploy"
)

// A sketch shares prefixes between ids, so each of these starts with a byte of its own.
const erasedItem, erasedGroup = "\x01item", "\x02group"

var toErase = []event{
	{ItemID: erasedItem, Timestamp: 1442016000000, Weight: 1e10},
	{ItemID: erasedItem, Timestamp: 1442016000000, Weight: 3, Group: erasedGroup},
	{ItemID: "spared", Timestamp: 1442016000000, Weight: 1e9, Group: erasedGroup},
	{ItemID: "spared", Timestamp: 1442016000000, Weight: 5},
}

func (a *archived) checkErasure(t *testing.T) {
	// User 0 is the only reader of that page.
	const fansSQL = `SELECT DISTINCT actor FROM events WHERE board = 'readers' AND item_id = '/fan'`
	const totalsSQL = `SELECT board, sum(total), sum(returned), sum(IF(item_id = 'spared', total, 0)) FROM daily_counts GROUP BY 1 ORDER BY 1`
	fan := must(a.trino.query(fansSQL))[0][0]
	totals := must(a.trino.query(totalsSQL))
	traces := []string{erasedItem, erasedGroup, `\u0001item`, `\u0002group`, fan}
	before := strings.Join(a.holders(t, traces), " ")
	for _, place := range []string{"g1/log/", "g1/groups/", "events/", "daily/", "late/"} {
		if !strings.Contains(before, place) {
			t.Errorf("the test put no id in %s", place)
		}
	}

	machine := a.startStepFunctions()
	killed := a.killAtWrite(a.function("Replay"), "g1/bucket/", 3)
	traffic := func() error {
		a.post(t, "", []event{{ItemID: "meanwhile", Weight: 1}})
		return errors.Join(a.firehose.flush(), a.catchUp())
	}
	a.during(traffic, func() {
		out, err := a.topk("erase", "--stack", a.name, "--yes", "--wait", "0s", "--item", erasedItem, "--group", erasedGroup, "--actor", "0")
		if err != nil || !strings.Contains(out, "Kinesis") {
			t.Fatalf("%s, %v", out, err)
		}
	})
	if !killed.Load() || machine.retried == 0 {
		t.Errorf("killed: %v; tasks retried: %d; want one of each", killed.Load(), machine.retried)
	}
	if left := a.holders(t, traces); len(left) > 0 {
		t.Errorf("the ids are still in %q", left)
	}
	a.want(t, totalsSQL, totals)
	if fans := must(a.trino.query(fansSQL)); len(fans) != 1 {
		t.Errorf("the page now has the actors %v; want one", fans)
	}
	var list client.TopList
	check(t, a.get("topk?window=all&k=1000", &list))
	if slices.ContainsFunc(list.Items, func(item client.TopItem) bool { return item.ItemID == erasedItem || item.ItemID == "" }) {
		t.Errorf("the list is %+v", list.Items[:30])
	}
	if out, err := a.audit(); err != nil || strings.Count(out, "passed") != len(a.boards) {
		t.Errorf("not every board passed:\n%s%v", out, err)
	}
}

// holders names the table's items and the archive's files that have any of some texts.
func (a *archived) holders(t *testing.T, texts []string) (found []string) {
	note := func(name string, data []byte) {
		if slices.ContainsFunc(texts, func(text string) bool { return bytes.Contains(data, []byte(text)) }) {
			found = append(found, name)
		}
	}
	items := dynamodb.NewScanPaginator(dynamodb.NewFromConfig(a.operator()), &dynamodb.ScanInput{TableName: &a.stack.Find("AWS::DynamoDB::Table", "").ID})
	for items.HasMorePages() {
		for _, item := range must(items.NextPage(t.Context())).Items {
			partition := item[deploy.TablePartitionKey].(*types.AttributeValueMemberS).Value
			note(partition, []byte(partition))
			if value, ok := item["v"].(*types.AttributeValueMemberB); ok {
				note(partition, inflated(value.Value))
			}
		}
	}
	bucket := s3.NewFromConfig(a.operator())
	for _, object := range must(bucket.ListObjectsV2(t.Context(), &s3.ListObjectsV2Input{Bucket: &a.firehose.bucket})).Contents {
		body := must(bucket.GetObject(t.Context(), &s3.GetObjectInput{Bucket: &a.firehose.bucket, Key: object.Key})).Body
		note(*object.Key, parquetTexts(must(io.ReadAll(body))))
		check(t, body.Close())
	}
	return slices.Compact(found)
}

// inflated is a value, followed by the content of each zstd frame in it.
func inflated(value []byte) []byte {
	const magic = "\x28\xb5\x2f\xfd"
	all := slices.Clone(value)
	for at := bytes.Index(value, []byte(magic)); at >= 0; at = bytes.Index(value, []byte(magic)) {
		reader := must(zstd.NewReader(bytes.NewReader(value[at:]), zstd.WithDecoderConcurrency(1)))
		content, _ := io.ReadAll(reader) // Other bytes follow the frame.
		reader.Close()
		all = append(all, content...)
		value = value[at+1:]
	}
	return all
}

// parquetTexts is a file, followed by its texts if it is Parquet.
func parquetTexts(file []byte) []byte {
	if !bytes.HasPrefix(file, []byte("PAR1")) {
		return file
	}
	reader := parquet.NewReader(bytes.NewReader(file))
	rows := make([]parquet.Row, 256)
	all := slices.Clone(file)
	for n := 1; n > 0; {
		n, _ = reader.ReadRows(rows)
		for _, value := range slices.Concat(rows[:n]...) {
			if value.Kind() == parquet.ByteArray {
				all = append(append(all, value.ByteArray()...), ' ')
			}
		}
	}
	return all
}
