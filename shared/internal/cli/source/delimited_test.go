package source

import "testing"

func TestDelimiters(t *testing.T) {
	by := func(delimiter string, columns ...string) Options {
		o := named(columns...)
		o.Delimiter, o.NoHeader = delimiter, len(columns) > 0
		return o
	}
	tea := `{"item_id":"Tea","weight":40}`
	check(t, []example{
		{name: "several characters", text: "1::007::7\n2::\"a:b::8\n", options: by("::", "2"), want: items("007", `"a:b`)},
		{name: "under a title", text: "Sales\n\nitem~|~qty\nTea~|~40\n", options: by("~|~"), want: []string{tea}},
		{name: "one that is never detected", text: "item¦qty¦a,b,c\n\"Tea\"¦40¦\n", options: by("¦"), want: []string{tea}},
		{name: "a space", text: "en Tea 40 0\nen \"Green tea\" 2 0 \n", options: by(" ", "2", "", "3"), want: []string{tea, `{"item_id":"Green tea","weight":2}`}},
		{name: "aligned by spaces", text: "     40 Tea\n   \n", options: by(" ", "2", "", "1"), want: []string{tea}},
		{name: "aligned under a header", text: "ITEM   QTY \nTea    40\n", options: by(" "), want: []string{tea}},
		{name: "an empty cell between spaces", text: "en Tea 40 0\nen  3 0\n", options: by(" ", "2", "", "3"), want: []string{tea, "line 2: malformed_row"}},
		{name: "no header", text: "1::a\n", options: by("::"), stops: "--no-header"},
		{name: "with a log format", options: Options{Delimiter: " ", Format: CLF}, stops: "--delimiter and --format clf"},
	})
}
