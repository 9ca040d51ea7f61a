//go:build integration

package rehearsal

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/kinesis/types"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/johannesboyne/gofakes3"
	"github.com/johannesboyne/gofakes3/backend/s3mem"
	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/topk/topk/infra/internal/template"
)

// firehose is the delivery stream and its bucket. It knows of rows only what the template says.
type firehose struct {
	cloud       *cloud
	destination template.Value
	bucket      string
	// s3 is the bucket with no checks, for Trino.
	s3 *httptest.Server
	// columns are the Glue table's, in the schema's order, with the JSON key of each.
	schema *parquet.Schema
	keys   []string
	taken  map[string][]types.Record
}

func (c *cloud) startFirehose() *firehose {
	delivery := c.stack.Find("AWS::KinesisFirehose::DeliveryStream", "")
	f := &firehose{cloud: c, destination: delivery.Get("ExtendedS3DestinationConfiguration"), taken: map[string][]types.Record{}}
	f.bucket = lastPart(f.destination.Get("BucketARN").String())
	backend := s3mem.New()
	check(c.t, backend.CreateBucket(f.bucket))
	handler := gofakes3.New(backend).Server()
	f.s3 = serve(c.t, handler.ServeHTTP)
	c.services["s3"] = service{handler: handler, needs: s3Needs}

	source := delivery.Get("KinesisStreamSourceConfiguration")
	for _, action := range []string{"DescribeStream", "GetShardIterator", "GetRecords", "ListShards"} {
		check(c.t, c.authorize(source.Get("RoleARN").String(), permission{"kinesis:" + action, arn("kinesis", "stream/"+*c.stream.name)}))
	}
	return f
}

func s3Needs(r *http.Request, _ []byte) []permission {
	path := strings.Trim(r.URL.Path, "/")
	action := map[string]string{http.MethodGet: "GetObject", http.MethodPut: "PutObject", http.MethodDelete: "DeleteObject"}[r.Method]
	if !strings.Contains(path, "/") {
		action = "ListBucket"
	}
	return []permission{{"s3:" + action, "arn:aws:s3:::" + path}}
}

// reload takes the configuration and the table as they are now, so a deploy changes them.
func (f *firehose) reload() {
	f.destination = f.cloud.stack.Find("AWS::KinesisFirehose::DeliveryStream", "").Get("ExtendedS3DestinationConfiguration")
	conversion := f.destination.Get("DataFormatConversionConfiguration")
	c, want := f.cloud, conversion.Get("SchemaConfiguration")
	database, name := want.Get("DatabaseName").String(), want.Get("TableName").String()
	check(c.t, c.authorize(want.Get("RoleARN").String(), permission{"glue:GetTableVersions", arn("glue", "table/"+database+"/"+name)}))
	columns := parquet.Group{}
	for _, table := range c.stack.OfType("AWS::Glue::Table") {
		if table.Get("DatabaseName").String() != database || table.Get("TableInput.Name").String() != name {
			continue
		}
		if table.Get("TableInput.TableType").String() != "EXTERNAL_TABLE" {
			c.violate("Firehose takes its schema from the view %s", name)
		}
		for _, column := range table.Get("TableInput.StorageDescriptor.Columns").List() {
			columns[column.Get("Name").String()] = hiveNode(column.Get("Type").String())
		}
	}
	f.schema = parquet.NewSchema("hive_schema", columns)
	f.keys = nil
	for _, field := range f.schema.Fields() {
		f.keys = append(f.keys, conversion.Get("InputFormatConfiguration.Deserializer.OpenXJsonSerDe.ColumnToJsonKeyMappings."+field.Name()).String())
	}
}

// hiveNode lays out an array as Hive's writer does, whose schema Firehose's files name.
func hiveNode(glueType string) parquet.Node {
	if element, isArray := strings.CutPrefix(glueType, "array<"); isArray {
		return parquet.Optional(hiveList{parquet.Group{"bag": parquet.Repeated(parquet.Group{"array_element": hiveNode(strings.TrimSuffix(element, ">"))})}})
	}
	leaf := map[string]parquet.Node{"string": parquet.String(), "bigint": parquet.Leaf(parquet.Int64Type)}[glueType]
	return parquet.Optional(parquet.Encoded(leaf, &parquet.RLEDictionary))
}

type hiveList struct{ parquet.Group }

func (hiveList) Type() parquet.Type { return parquet.List(parquet.String()).Type() }

// take returns the records that are new on the stream.
func (f *firehose) take() (records []types.Record) {
	for _, shard := range f.cloud.stream.shards() {
		fresh := f.cloud.stream.read(*shard.ShardId, f.taken[*shard.ShardId])
		f.taken[*shard.ShardId], records = append(f.taken[*shard.ShardId], fresh...), append(records, fresh...)
	}
	return records
}

// flush archives what is new on the stream.
func (f *firehose) flush() error { return f.deliver(f.take(), 0, 0) }

// deliver writes one file, as if the records had been received `age` ago, and had reached the stream `delay` after that.
func (f *firehose) deliver(records []types.Record, age, delay time.Duration) error {
	if len(records) == 0 {
		return nil
	}
	f.reload()
	var file bytes.Buffer
	compression := f.destination.Get("DataFormatConversionConfiguration.OutputFormatConfiguration.Serializer.ParquetSerDe.Compression")
	codec := map[string]compress.Codec{"GZIP": &parquet.Gzip, "SNAPPY": &parquet.Snappy}[compression.String()]
	out := parquet.NewWriter(&file, f.schema, parquet.Compression(codec), parquet.DataPageVersion(1))
	oldest := time.Now()
	for _, record := range records {
		if record.ApproximateArrivalTimestamp.Before(oldest) {
			oldest = *record.ApproximateArrivalTimestamp
		}
		rows, err := f.convert(record.Data, age)
		if err != nil {
			return err
		}
		// Firehose does not keep the order of rows.
		slices.Reverse(rows)
		must(out.WriteRows(rows))
	}
	if err := out.Close(); err != nil {
		return err
	}
	return f.put("Prefix", oldest.Add(delay-age), withOldFooter(file.Bytes()))
}

// withOldFooter gives a file the footer of Firehose's parquet-mr 1.8.1: deprecated statistics, and no page index. A real file is
// https://github.com/duckdb/duckdb/blob/main/data/parquet-testing/aws_kinesis.parquet
func withOldFooter(file []byte) []byte {
	metadata := must(parquet.OpenFile(bytes.NewReader(file), int64(len(file)))).Metadata()
	metadata.CreatedBy = "parquet-mr version 1.8.1 (build 0)"
	metadata.ColumnOrders = nil
	for _, group := range metadata.RowGroups {
		for i := range group.Columns {
			chunk := &group.Columns[i]
			stats := chunk.MetaData.Statistics
			chunk.MetaData.Statistics = format.Statistics{Min: stats.MinValue, Max: stats.MaxValue, NullCount: stats.NullCount}
			*chunk = format.ColumnChunk{FileOffset: chunk.FileOffset, MetaData: chunk.MetaData}
		}
	}
	footer := must(thrift.Marshal(new(thrift.CompactProtocol), metadata))
	body := file[:len(file)-8-int(binary.LittleEndian.Uint32(file[len(file)-8:]))]
	return append(binary.LittleEndian.AppendUint32(slices.Concat(body, footer), uint32(len(footer))), "PAR1"...)
}

func (f *firehose) convert(record []byte, age time.Duration) (rows []parquet.Row, err error) {
	in := json.NewDecoder(bytes.NewReader(record))
	in.UseNumber()
	for fields := f.schema.Fields(); ; {
		var object map[string]any
		err := in.Decode(&object)
		if errors.Is(err, io.EOF) {
			return rows, nil
		}
		if err != nil || len(rows) == 500 {
			return nil, fmt.Errorf("row %d of a record could not be converted: %w", len(rows), err)
		}
		backdate(object, age)
		var row parquet.Row
		for i, key := range f.keys {
			elements, isArray := object[key].([]any)
			switch {
			case object[key] == nil:
				row = append(row, parquet.NullValue().Level(0, 0, i))
			case isArray == fields[i].Leaf():
				return nil, fmt.Errorf("column %s cannot hold %v", fields[i].Name(), object[key])
			case !isArray:
				row = append(row, parquetValue(object[key]).Level(0, 1, i))
			}
			for n, element := range elements {
				row = append(row, parquetValue(element).Level(min(n, 1), 3, i))
			}
			delete(object, key)
		}
		if len(object) > 0 {
			return nil, fmt.Errorf("the table has no column for %v", object)
		}
		rows = append(rows, row)
	}
}

func parquetValue(value any) parquet.Value {
	if number, ok := value.(json.Number); ok {
		return parquet.Int64Value(must(number.Int64()))
	}
	return parquet.ByteArrayValue([]byte(value.(string)))
}

// backdate moves an object's time received, and with it an event time that would then lie after it.
func backdate(object map[string]any, age time.Duration) {
	received := parquetValue(object["a"]).Int64() - age.Milliseconds()
	object["a"] = json.Number(fmt.Sprint(received))
	if t, ok := object["t"]; ok && parquetValue(t).Int64() > received {
		object["t"] = object["a"]
	}
}

// fail keeps records as Firehose does when it cannot convert them.
func (f *firehose) fail(records []types.Record) error {
	var lines bytes.Buffer
	for _, record := range records {
		line := map[string]any{"attemptsMade": 1, "lastErrorCode": "DataFormatConversion.AccessDenied", "rawData": record.Data}
		lines.Write(append(must(json.Marshal(line)), '\r', '\n'))
	}
	return f.put("ErrorOutputPrefix", time.Now(), lines.Bytes())
}

var prefixTime = regexp.MustCompile(`!\{timestamp:([^}]*)\}`)

func (f *firehose) put(prefix string, arrived time.Time, body []byte) error {
	key := prefixTime.ReplaceAllStringFunc(f.destination.Get(prefix).String(), func(expression string) string {
		pattern := prefixTime.FindStringSubmatch(expression)[1]
		return arrived.UTC().Format(strings.NewReplacer("yyyy", "2006", "MM", "01", "dd", "02", "HH", "15").Replace(pattern))
	})
	key = strings.ReplaceAll(key, "!{firehose:error-output-type}", "format-conversion-failed") + rand.Text() + f.destination.Get("FileExtension").String()
	if err := f.cloud.authorize(f.destination.Get("RoleARN").String(), permission{"s3:PutObject", "arn:aws:s3:::" + f.bucket + "/" + key}); err != nil {
		return err
	}
	_, err := s3.NewFromConfig(f.cloud.operator()).PutObject(context.Background(), &s3.PutObjectInput{Bucket: &f.bucket, Key: &key, Body: bytes.NewReader(body)})
	return err
}
