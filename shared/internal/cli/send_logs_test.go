package cli_test

import (
	"os"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
)

const webBoards = `
boards:
  hits: {source: web, rules: {item: path(uri)}}
  bytes: {source: web, weights: amounts, rules: {item: ip, weight: bytes}}
  failing: {source: web, rules: {where: status >= 500, item: method + " " + path(uri)}}`

const combinedLog = `192.0.2.1 - - [07/May/2026:14:02:30 +0000] "GET /cart?id=1 HTTP/1.1" 200 512 "-" "curl/8"
2001:db8::1 - - [07/May/2026:14:02:31 +0000] "POST /cart HTTP/1.1" 503 - "-" "curl/8"
192.0.2.1 - - [07/May/2026:14:02:32 +0000] "-" 400 8 "-" "-"
`

func TestOneSetOfRulesServesEveryAccessLog(t *testing.T) {
	for format, log := range map[string]string{
		"clf": combinedLog,
		"w3c": "#Fields: date time c-ip cs-method cs-uri-stem cs-uri-query sc-status sc-bytes\n2026-05-07\t14:02:30\t192.0.2.1\tGET\t/cart\tid=1\t200\t512\n" +
			"2026-05-07\t14:02:31\t2001:db8::1\tPOST\t/cart\t-\t503\t-\n2026-05-07\t14:02:32\t192.0.2.1\t-\t-\t-\t400\t8\n",
		"alb": `h2 2026-05-07T14:02:30.1Z app/a/1 192.0.2.1:1 - 0 0 0 200 200 1 512 "GET https://a.example:443/cart?id=1 HTTP/2.0" "curl/8"
h2 2026-05-07T14:02:31.1Z app/a/1 2001:db8::1:1 - -1 -1 -1 503 - 1 0 "POST https://a.example:443/cart HTTP/2.0" "curl/8"
http 2026-05-07T14:02:32.1Z app/a/1 192.0.2.1:1 - -1 -1 -1 400 - 0 8 "- http://a.example:80- -" "-"`,
	} {
		t.Run(format, func(t *testing.T) {
			h := sendServer(t, webBoards)
			writeInput(t, "stdin", log)
			clientSays(t, "send --source web --backfill -", 1, "add --format "+format)
			clientSays(t, "send --source web --backfill --format "+format+" -", 0, "3 accepted, 0 rejected, 0 skipped (3 in bytes, 1 in failing, 3 in hits)")
			wantCounted(t, h, "board=hits&period=day&at=2026-05-07", "/cart=2 -=1")
			wantCounted(t, h, "board=bytes&window=all", "192.0.2.1=520")
			wantCounted(t, h, "board=failing&window=all", "POST /cart=1")
		})
	}
}

func TestResumeFollowsAnAccessLogThroughRotation(t *testing.T) {
	h := sendServer(t, "")
	const send = "send --format clf --backfill --resume --item ip --weight bytes "
	writeInput(t, "access.log", combinedLog[:strings.Index(combinedLog, " 400 8")+len(" 400 ")])
	clientSays(t, send+"access.log", 0, "2 accepted", "line 3 has not ended")
	packer, _ := zstd.NewWriter(nil)
	writeInput(t, "access.log.1.zst", string(packer.EncodeAll([]byte(combinedLog), nil)))
	writeInput(t, "access.log", strings.ReplaceAll(combinedLog, "192.0.2.1", "192.0.2.9")+"oops\n")
	clientSays(t, send+"access.log.1.zst access.log --rejects out", 1, "4 accepted, 1 rejected", `access.log: line 4: "oops" is cut short, or not in`)
	wantCounted(t, h, "window=all", "192.0.2.1=520 192.0.2.9=520")
	if rejects, _ := os.ReadFile("out"); !strings.Contains(string(rejects), `"row":"oops"`) {
		t.Errorf("the rejects are %s", rejects)
	}
}

func TestFlagsThatSayHowAFileIsRead(t *testing.T) {
	h := sendServer(t, "")
	writeInput(t, "in", `{"r":[{"item_id":"a::b\\tc"}]}`)
	clientSays(t, `send --records r in`, 0)
	clientSays(t, `send --pattern (?<item>\w)::(?<x>b) in`, 0)
	writeInput(t, "in", "1::007\t2\n")
	clientSays(t, `send --delimiter :: --no-header in`, 0)
	clientSays(t, `send --delimiter \t --no-header --item 2 in`, 0)
	wantCounted(t, h, "", `1=1 2=1 a=1 a::b\tc=1`)

	clientSays(t, "send --pattern ( in", 2, "missing closing )")
	clientSays(t, "send --pattern (.) in", 2, "named group")
	clientSays(t, "send --delimiter= in", 2, "one or more characters")
	clientSays(t, "send --records r --sheet s in", 2, "--records and --sheet")
	clientSays(t, "send --format clf --no-header in", 2, "drop --no-header")
}
