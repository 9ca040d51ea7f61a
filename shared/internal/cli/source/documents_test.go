package source

import (
	"strings"
	"testing"
)

func TestRecordsAtAPath(t *testing.T) {
	at := func(path string) Options { return Options{RecordsPath: path} }
	trail := `{"Records":[{"eventName":"a","eventTime":"2026-05-07T14:02:30Z"},{"eventName":"b"}]}`
	long := strings.Repeat(`"`+strings.Repeat("x", 1000)+`",`, 3*maxRowBytes/1000)
	check(t, []example{
		{name: "CloudTrail", text: gzipped(trail), options: Options{RecordsPath: "Records", Columns: named("eventName").Columns},
			want: []string{`{"item_id":"a","timestamp":1778162550000}`, b}},
		{name: "with no flag", text: trail, want: []string{trail}, says: `list "Records" holds the records, name that with --records`},
		{name: "nested", text: `{"x":{"hits":[1]},"hits":{"n":2,"hits":[` + a + ",\n7," + b + `],"y":[]}}`, options: at("hits.hits"), want: []string{a, "line 2: invalid_event", b}},
		{name: "pages", text: `{"r":[` + a + "]}\n{\"r\":null}\n{}\n\uFEFF{\"r\":" + b + "}", options: at("r"), want: []string{a, b}, says: "line 3 has no"},
		{name: "a list of pages", text: `[{"r":[` + a + `]},{"r":[` + b + `]}]`, options: at("r"), want: []string{a, b}},
		{name: "an index", text: `{"p":[{"r":[` + a + `]},{"r":[` + b + `]}]}`, options: at("p.1.r"), want: []string{b}},
		{name: "a dot in a name", text: `{"p.r":[` + a + `]}`, options: at("p.r"), want: []string{a}},
		{name: "a long neighbour", text: `{"x":[` + long + `1],"r":[` + a + `]}`, options: at("r"), want: []string{a}},
		{name: "a wrong path", text: `{"data":{"Records":[]}}`, options: at("data.records"), stops: `the JSON has "data.Records"`},
		{name: "cut short", text: `{"r":[` + a + `,{"item`, options: at("r"), want: []string{a}, stops: "cut short"},
		{name: "not JSON", text: "item\na\n", options: at("r"), stops: "not JSON"},
	})
}
