package source

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/google/go-cmp/cmp"

	"github.com/topk/topk/shared/internal/model/event"
	"github.com/topk/topk/shared/internal/model/row"
	"github.com/topk/topk/shared/settings"
)

// fuzzRead checks that any bytes give batches that the server can parse, with one result for each event, in line
// order, and the same however the bytes are cut into reads.
func fuzzRead(f *testing.F, choices []Options, seeds ...string) {
	for _, seed := range seeds {
		for i := range choices {
			f.Add(seed, uint8(i))
		}
	}
	parser := event.NewParser(settings.Default().Boards)
	f.Fuzz(func(t *testing.T, text string, choice uint8) {
		options := choices[int(choice)%len(choices)]
		got, err := read(file("", text), options)
		if !slices.IsSorted(got.lines) {
			t.Errorf("lines %v", got.lines)
		}
		events := slices.DeleteFunc(slices.Clone(got.rows), func(row string) bool { return row[0] != '{' })
		outcome, parseErr := parser.Parse([]byte("["+strings.Join(events, ",")+"]"), event.Request{}, func(*row.Row) {})
		if parseErr != nil || outcome.Accepted+outcome.Rejected != len(events) {
			t.Errorf("events %q: result %+v, %v", events, outcome, parseErr)
		}
		slow := file("", text)
		slow.Reader = iotest.OneByteReader(slow.Reader)
		again, errAgain := read(slow, options)
		if diff := cmp.Diff(got.rows, again.rows); diff != "" || (err == nil) != (errAgain == nil) {
			t.Errorf("a byte at a time: errors %v and %v\n%s", err, errAgain, diff)
		}
	})
}

func FuzzRead(f *testing.F) {
	fuzzRead(f, []Options{{}, named("x.y.0"), named("", "ts"), {DateOrder: "mdy", History: true}, named("x", "y"), {NoHeader: true}, {Format: JSON}},
		a+"\n{\"x\":\n"+b, `{"board":"b","events":[{"x":{"y":[1]},"Item ID":"a","ts":"3/4/2026 1:00 pm"}]}`, "["+a+",1]",
		"sep=;\nTitle\nitem;date;time;qty\n\"a\"\"\";13.04.2026;9:00;1.000,0\nTotal;;;3", "x\ty\n\"a\t45419.5\n", gzipped("a\r\nb"), "\xff\xfea\x00")
}

func FuzzReadLog(f *testing.F) {
	choices := []Options{{Pattern: regexp.MustCompile(`(?<item>\S*) (?<time>\S+)?`)}}
	for _, format := range []string{CLF, W3C, ALB} {
		choices = append(choices, Options{Format: format}, Options{Format: format, Records: true})
	}
	fuzzRead(f, choices, clfLine, clfHead+`"GET /\xC3\xA9\" HTTP/1.1" 400 -`, albLine, cloudFrontLog, iisLog)
}

func FuzzReadByFlag(f *testing.F) {
	fuzzRead(f, []Options{{RecordsPath: "r"}, {RecordsPath: "p.1.r"}, {Delimiter: " "}, {Delimiter: " ", NoHeader: true}, {Delimiter: "::"}, {Delimiter: " ", Records: true}},
		`{"p":[1,{"r":[`+a+`]}],"r":`+b+"} []", "item  qty \n \"a b\" 1 \n", "item::qty\na::1", zstdOf("item\na"))
}

func FuzzReadBinary(f *testing.F) {
	fuzzRead(f, []Options{{}, {Records: true}}, parquetOf(f, sale{"a", saleTime, 1}, sale{}), saleWorkbook(f, nil))
}

func BenchmarkRead(b *testing.B) {
	const rows = 100_000
	for _, c := range []struct {
		name, head, row string
		options         Options
	}{
		{"json", "", `{"item_id":"vid_%d","timestamp":17150%05d,"group":"news"}`, Options{}},
		{"nested", "", `{"page":{"id":"vid_%d"},"ts":17150%05d,"level":"info"}`, named("page.id")},
		{"csv", "item,time,weight\n", "vid_%d,2024-05-07 09:02:06.%05d,3", Options{}},
		{"csv-local-dates", "item,time,weight\n", "vid_%d,13/05/2024 09:02:06.%05d,3", Options{}},
		{"clf", "", `192.0.2.1 - - [07/May/2026:14:02:30 +0000] "GET /video/%d HTTP/1.1" 200 %d "-" "Mozilla/5.0 (X11; Linux x86_64)"`, Options{Format: CLF, Records: true}},
		{"lines", "", "vid_%d_%d", Options{}},
	} {
		text := []byte(c.head)
		for i := range rows {
			text = fmt.Appendf(text, c.row+"\n", i, i)
		}
		b.Run(c.name, func(b *testing.B) {
			for b.Loop() {
				if err := Read(b.Context(), file("", string(text)), c.options, discard{}); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(float64(b.N*rows)/b.Elapsed().Seconds(), "rows/s")
		})
	}
}
