package ingest_test

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/topk/topk/shared/internal/base/fault"
)

// The bodies here are written from the shippers' documentation. Neither program is run.

const shipperSettings = "boards: {errors: {fields: {item: exception.type, time: date, group: service}}}"

func fluentBitRecord(date string, i int) string {
	return fmt.Sprintf(`{"date":%s,"service":"s%d","exception":{"type":"E%d"}}`, date, i%3, i)
}

func TestFluentBitChunk(t *testing.T) {
	const n = 30_000
	at := func(i int) time.Time { return start.Add(-time.Duration(i) * 1001 * time.Microsecond) }
	records := make([]string, n)
	for i := range records {
		records[i] = fluentBitRecord(fmt.Sprintf("%d.%06d", at(i).Unix(), at(i).Nanosecond()/1000), i)
	}
	w := newWorld(t)
	w.deploy(shipperSettings)
	for range 2 { // It repeats a chunk whose response it did not get.
		w.accepts(request("board=errors&idempotency=body", gzipped("["+strings.Join(records, ",")+"]"), "Content-Encoding", "gzip"), n)
	}
	w.wantCounted(n)
	for _, r := range w.counted() {
		if i, _ := strconv.Atoi(r.Item[1:]); r.Time != at(i).UnixMilli() || r.Group != fmt.Sprint("s", i%3) {
			t.Fatalf("got %+v, want the time %d", r, at(i).UnixMilli())
		}
	}
}

func TestFluentBitFormats(t *testing.T) {
	for format, join := range map[string][3]string{"json": {"[", ",", "]"}, "json_lines": {"", "\n", "\n"}, "json_stream": {}} {
		for dateFormat, date := range map[string]string{
			"double": "1715072526.000681", "epoch": "1715072526", "epoch_ms": "1715072526000",
			"iso8601": `"2024-05-07T09:02:06.000681Z"`, "java_sql_timestamp": `"2024-05-07 09:02:06.000681"`,
		} {
			w := newWorld(t)
			w.deploy(shipperSettings)
			w.accepts(request("board=errors", join[0]+fluentBitRecord(date, 0)+join[1]+fluentBitRecord(date, 1)+join[2]), 2)
			if got := w.counted()[1].Time; got != 1715072526000 {
				t.Errorf("%s with %s: time %d", format, dateFormat, got)
			}
		}
	}
}

func TestFluentBitsDefaultFormatIsRejectedWithTheFix(t *testing.T) {
	const msgpack = "\x92\xd7\x00\x66\x39\xee\x0e\x00\x00\x00\x00\x81\xa3log\xa1a"
	newWorld(t).fails(request("", msgpack, "Content-Type", "application/msgpack"), fault.Invalid, "malformed_body", "format json")
}

func TestVectorBatch(t *testing.T) {
	const (
		failure = `{"exception":{"type":"OOM"},"host":"a","message":"x","service":"api","source_type":"file","timestamp":"2024-05-07T09:02:06.123456789Z"}`
		other   = `{"host":"a","message":"ok","source_type":"file","timestamp":"2024-05-07T09:02:07Z"}`
	)
	for _, body := range []string{"[" + failure + "," + other + "]", failure + "\n" + other + "\n"} {
		w := newWorld(t)
		w.deploy(shipperSettings)
		receipt := w.accepts(request("board=errors&idempotency=body", gzipped(body), "Content-Encoding", "gzip"), 1)
		if got := w.counted()[0]; got.Item != "OOM" || got.Group != "api" || got.Time != 1715072526123 || receipt.Errors[0].Code != "missing_item_id" {
			t.Errorf("got %+v, %+v", got, receipt)
		}
	}
}
