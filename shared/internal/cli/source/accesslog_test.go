package source

import (
	"cmp"
	"encoding/json"
	"regexp"
	"strings"
	"testing"
)

const (
	clfHead = `192.0.2.1 - - [07/May/2026:16:02:30 +0200] `
	clfLine = clfHead + `"GET /cart?id=1 HTTP/1.1" 200 512 "https://example.com/" "curl/8 (x, y)"` + "\n"
	albHead = `h2 2026-05-07T14:02:30.000123Z app/shop/50dc `
	albLine = albHead + `192.0.2.1:2817 10.0.0.1:80 0.000 0.125 0.000 200 200 34 512 "GET https://example.com:443/cart?id=1 HTTP/2.0" "curl/8 (x, y)" ` +
		`TLS_AES_128_GCM_SHA256 TLSv1.3 arn:tg "Root=1-5" "example.com" "-" 1 2026-05-07T14:02:29Z "waf,forward" "-" "-" "10.0.0.1:80 10.0.0.2:80" "200 200" "-" "-" TID_1 "-" "new"` + "\n"
	cloudFrontLog = "#Version: 1.0\n#Fields: date time x-edge-location sc-bytes c-ip cs-method cs(Host) cs-uri-stem sc-status cs(Referer) cs(User-Agent) cs-uri-query\n" +
		"2026-05-07\t14:02:30\tFRA2\t512\t192.0.2.1\tGET\td1.example\t/cart\t200\thttps://example.com/\tcurl/8%20(x,%20y)\tid=1\n"
	iisLog = "#Software: Microsoft Internet Information Services 10.0\r\n#Date: 2026-05-07 00:00:00\r\n" +
		"#Fields: date time s-ip cs-method cs-uri-stem cs-uri-query c-ip cs(User-Agent) cs(Referer) sc-status sc-bytes\r\n" +
		"2026-05-07 14:02:30 10.0.0.1 GET /cart id=1 192.0.2.1 curl/8+(x,+y) https://example.com/ 200 512\r\n"
	cartEvent = `{"item_id":"/cart?id=1","timestamp":1778162550000}`
)

var accessLogs = map[string]string{clfLine: CLF, albLine: ALB, cloudFrontLog: W3C, iisLog: W3C}

// columnsOf reads a log's last line as a record, and joins the named columns with bars.
func columnsOf(t *testing.T, format, log, names string) string {
	t.Helper()
	got, err := read(file("", log), Options{Format: format, Records: true})
	if err != nil || len(got.rows) == 0 || len(got.problems) > 0 {
		t.Fatalf("%s: error %v, rows %q, problems %q", log, err, got.rows, got.problems)
	}
	var record map[string]any
	if err := json.Unmarshal([]byte(got.rows[len(got.rows)-1]), &record); err != nil {
		t.Fatal(err)
	}
	var values []string
	for name := range strings.FieldsSeq(names) {
		text, _ := record[name].(string)
		values = append(values, text)
	}
	return strings.Join(values, "|")
}

func TestEveryAccessLogHasTheSameColumns(t *testing.T) {
	for log, format := range accessLogs {
		if got := columnsOf(t, format, log, "ip method uri status bytes agent"); got != "192.0.2.1|GET|/cart?id=1|200|512|curl/8 (x, y)" {
			t.Errorf("%s: %s", log, got)
		}
		check(t, []example{
			{name: format, text: log, options: Options{Format: format}, want: []string{cartEvent}, says: `item_id from "uri"`},
			{name: format + " joined and gzipped", text: gzipped(log + "\n\uFEFF" + log), options: Options{Format: format}, want: []string{cartEvent, cartEvent}},
		})
	}
}

func TestAnAccessLogNeedsItsFlag(t *testing.T) {
	for log, format := range accessLogs {
		stops := "add --format " + format
		check(t, []example{
			{name: "one line", text: log, stops: stops},
			{name: "cut by size", file: "a.txt", text: "\" 200 5\n" + log + log, stops: stops},
			{name: "named as a table", file: "a.csv", text: log + log, stops: stops},
			{name: "for a source", text: log + log, options: Options{Records: true}, stops: stops},
			{name: "with an item", text: log, options: named("uri"), stops: stops},
			{name: "with no header", text: log, options: Options{NoHeader: true}, stops: stops},
		})
	}
	check(t, []example{
		{name: "customized", text: `2026-05-07T14:02:30Z 192.0.2.1 "GET / HTTP/2.0" 200 0.1`, stops: "--pattern"},
		{name: "a column of log lines", text: "item\tmessage\na\t" + clfLine, want: items("a")},
		{name: "forced", text: clfLine, options: Options{Format: Lines}, want: items(strings.TrimSpace(clfLine))},
	})
}

func TestRequestsInTheCommonLogFormat(t *testing.T) {
	for tail, want := range map[string]string{
		`"GET / HTTP/1.0" 304 -`:                                   "GET|/|304|0|-|-",
		`"GET / HTTP/1.1" 200 5 0.003 "x"`:                         "GET|/|200|5|-|-",
		`"GET / HTTP/1.1" 200 5 "r" "a" "10.0.0.1" rt=0.003`:       "GET|/|200|5|r|a",
		`"GET / HTTP/1.1" 200 5 "" ""  `:                           "GET|/|200|5|-|-",
		`"GET /caf\xC3\xA9\x22 HTTP/1.1" 200 5 "-" "a \x22b\x5C"`:  `GET|/café"|200|5|-|a "b\`,
		`"GET /caf\xc3\xa9\" HTTP/1.1" 200 5 "-" "a \" 200 \"b\\"`: `GET|/café"|200|5|-|a " 200 "b\`,
		`"GET /\xE9 HTTP/1.1" 400 5 "-" "\x1B[2J"`:                 `GET|/\xE9|400|5|-|\x1B[2J`,
		`"GET /a b.html HTTP/1.1" 400 5`:                           "GET|/a b.html|400|5|-|-",
		`"GET /a.gif" x HTTP/1.0" 404 -`:                           `GET|/a.gif" x|404|0|-|-`,
		`"GET /old" 200 5`:                                         "GET|/old|200|5|-|-",
		`"CONNECT example.com:443 HTTP/1.1" 405 5`:                 "CONNECT|example.com:443|405|5|-|-",
		`"\x16\x03\x01 \x00" 400 157 "-" "-"`:                      "-|-|400|157|-|-",
		`"GET HTTP/1.1" 400 0`:                                     "-|-|400|0|-|-",
		`"" 400 0 "-" "-"`:                                         "-|-|400|0|-|-",
		`"-" 408 - "-" "-"`:                                        "-|-|408|0|-|-",
	} {
		if got := columnsOf(t, CLF, clfHead+tail, "method uri status bytes referer agent"); got != want {
			t.Errorf("%s: got %s, want %s", tail, got, want)
		}
	}
}

func TestClientsInTheCommonLogFormat(t *testing.T) {
	for head, want := range map[string]string{
		"2001:db8::1 - -":                          "2001:db8::1",
		"proxy.example.com ident frank":            "proxy.example.com",
		"192.0.2.1 - a [b] - c":                    "",
		`192.0.2.1 - ""`:                           "",
		"example.com:443 192.0.2.1 - frank":        "",
		"May  7 14:02:30 web nginx: 192.0.2.1 - -": "",
		"192.0.2.1, 10.0.0.1 - -":                  "",
	} {
		if got := columnsOf(t, CLF, head+` [07/May/2026:14:02:30 +0000] "GET / HTTP/1.1" 200 5`, "ip"); got != cmp.Or(want, "192.0.2.1") {
			t.Errorf("%s: got %s", head, got)
		}
	}
}

func TestBadLogLinesAreRejectedAlone(t *testing.T) {
	clf := Options{Format: CLF}
	malformed := []string{"line 1: malformed_row", cartEvent}
	check(t, []example{
		{name: "an error message", text: "2026/05/07 14:02:30 [error] 7#7: open() failed\n" + clfLine, options: clf, want: malformed, says: "--pattern"},
		{name: "cut in the agent", text: clfLine[:len(clfLine)-5] + "\n" + clfLine, options: clf, want: malformed},
		{name: "cut before the size", text: clfHead + "\"GET / HTTP/1.1\" 200\n" + clfLine, options: clf, want: malformed},
		{name: "endless", text: strings.Repeat("x", 2*maxRowBytes) + "\n" + clfLine, options: clf, want: malformed},
		{name: "no such day", text: strings.Replace(clfLine, "07/", "32/", 1) + clfLine, options: clf, want: []string{"line 1: invalid_timestamp", cartEvent}},
		{name: "another format", text: clfLine + albLine, options: Options{Format: ALB}, want: malformed},
		{name: "a wrong column", text: clfLine, options: Options{Format: CLF, Columns: named("url").Columns}, stops: `the columns are "ip", "time"`},
	})
}

func TestLoadBalancerLogs(t *testing.T) {
	for line, want := range map[string]string{
		albLine: "192.0.2.1|example.com|/cart?id=1|200|0.125|200 200",
		albHead + `2001:db8::1:443 - -1 -1 -1 400 - 0 272 "- http://shop.example:80- -" "-" - -`:        "2001:db8::1|shop.example|-|400|-1|-",
		albHead + `[2001:db8::1]:443 - -1 -1 -1 - - 0 0 "GET http://[::1]:80/?u=http://x HTTP/1.1" "-"`: "2001:db8::1|::1|/?u=http://x|0|-1|-",
	} {
		if got := columnsOf(t, ALB, line, "ip host uri status target_processing_time target_status_code_list"); got != want {
			t.Errorf("%s: got %s, want %s", line, got, want)
		}
	}
}

func TestExtendedLogs(t *testing.T) {
	const fields = "#Fields: cs-uri-stem cs(User-Agent) sc-status\n"
	for line, want := range map[string]string{
		"/caf%25C3%25A9%7E\ta%20%22b%22+\t000\tnew": `/caf%C3%A9~|a "b"+|000`,
		`/a%25 "a+b - `:        `/a%25|"a b|0`,
		`/a "a ""b"" c++" 200`: `/a|a "b" c++|200`,
	} {
		if got := columnsOf(t, W3C, fields+line, "uri agent status"); got != want {
			t.Errorf("%s: got %s, want %s", line, got, want)
		}
	}
	w3c := Options{Format: W3C}
	bySize := Options{Format: W3C, Columns: named("", "", "bytes").Columns}
	check(t, []example{
		{name: "changed fields", text: fields + "/a - 200\n#Fields: sc-status cs-uri\n200 /b\n", options: w3c, want: items("/a", "/b")},
		{name: "a needed field goes", text: iisLog + "#Fields: date time cs-uri\n", options: bySize, stops: `line 5, #Fields: --weight names "bytes"`},
		{name: "no fields", text: "/a - 200\n", options: w3c, stops: "no #Fields line"},
		{name: "short and shifted lines", text: fields + "/a 200\n/c a b 200\n", options: w3c, want: []string{"line 2: malformed_row", "line 3: malformed_row"}},
	})
}

func TestAHalfWrittenLogLineWaits(t *testing.T) {
	for _, e := range []example{
		{text: clfLine + clfHead + `"GET / HTTP/1.1" 200 51`, options: Options{Format: CLF}},
		{text: iisLog + "#Fields: da", options: Options{Format: W3C}},
	} {
		in := file("", e.text)
		in.Growing = true
		e.want, e.says = []string{cartEvent}, "has not ended"
		e.check(t, in)
	}
}

func TestPatterns(t *testing.T) {
	by := func(pattern string, columns ...string) Options {
		o := named(columns...)
		o.Pattern = regexp.MustCompile(pattern)
		return o
	}
	check(t, []example{
		{name: "usual names", text: "2026-05-07 14:02:30 sold 3 Total\r\n\nstarting\n", options: by(`^(?<time>\S+ \S+) (sold) (?<qty>\d+) (?P<sku>.+)$`),
			want: []string{`{"item_id":"Total","timestamp":1778162550000,"weight":3}`, "line 3: malformed_row"}, says: "does not match"},
		{name: "alternatives", text: "from a\nto b\n", options: by(`from (?<ip>.)|to (?<ip>.)`, "ip"), want: items("a", "b")},
		{name: "a line that captures nothing", text: "x\n", options: by(`x(?<item>.*)`), want: []string{"line 1: missing_item_id"}},
		{name: "over JSON", text: a, options: by(`(?<item>item)`), want: items("item")},
		{name: "no item", text: "a\n", options: by(`(?<ip>.)`), stops: `the columns are "ip"`},
		{name: "no group", text: "a\n", options: by(`(.)`), stops: "named group"},
	})
}
