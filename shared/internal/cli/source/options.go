package source

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"golang.org/x/text/encoding"
)

// The values of Options.Format.
const (
	JSON  = "json"
	CSV   = "csv"
	TSV   = "tsv"
	Lines = "lines"
	// CLF is the common or the combined log format.
	CLF = "clf"
	// W3C is the extended log format, of CloudFront and IIS.
	W3C = "w3c"
	// ALB is the access log of an Application Load Balancer.
	ALB     = "alb"
	Parquet = "parquet"
	XLSX    = "xlsx"
)

// Formats lists the values of Options.Format.
var Formats = []string{JSON, CSV, TSV, Lines, CLF, W3C, ALB, Parquet, XLSX}

// Options override what is detected from the file. The zero value detects everything.
type Options struct {
	Format string
	// Delimiter separates a table's cells. A space stands for a run of spaces, and several characters imply NoQuotes.
	Delimiter string
	// Pattern makes a row of each line. Its named groups are the columns.
	Pattern *regexp.Regexp
	// RecordsPath is the dotted path of the list of records in each JSON document.
	RecordsPath string
	// Sheet names the sheet of a workbook.
	Sheet string
	// Columns name each field's column, or its dotted path in JSON.
	Columns [fieldCount]string
	// Dimensions name each dimension's column, or its dotted path in JSON.
	Dimensions map[string]string
	// Records passes each row whole, for the boards' rules to read. Only its time is found by the usual names.
	Records bool
	// NoHeader means that a table has no header, and that Columns are numbers from 1.
	NoHeader bool
	// NoQuotes means that a quote in a table is a character like any other.
	NoQuotes bool
	// Zone is for times that have none. Nil means UTC.
	Zone *time.Location
	// DateOrder is dmy, mdy or ymd.
	DateOrder string
	// Decimal is the weights' decimal mark: point or comma.
	Decimal string
	// Encoding is for text with no byte-order mark. Nil means UTF-8, unless the text shows otherwise, which is an error.
	Encoding encoding.Encoding
	// History rejects a row whose time is blank, which would otherwise count as now.
	History bool

	// notEvents means that the rows are labels or ids, so every cell is text.
	notEvents bool
}

// NamesActor reports whether a column is named as the actor's.
func (o Options) NamesActor() bool { return o.Columns[actor] != "" && o.Columns[actor] != none }

// namesColumns reports whether the options are for a table, and not for a plain list.
func (o Options) namesColumns() bool {
	if o.notEvents {
		return o.Records || o.Columns[Item] != ""
	}
	return o.Columns != [fieldCount]string{}
}

// Validate fails if the options contradict each other.
func (o Options) Validate() error {
	var given []string
	for _, option := range []struct {
		flag    string
		isSet   bool
		formats []string
	}{
		{"--delimiter", o.Delimiter != "", []string{CSV, TSV}},
		{"--pattern", o.Pattern != nil, nil},
		{"--records", o.RecordsPath != "", []string{JSON}},
		{"--sheet", o.Sheet != "", []string{XLSX}},
	} {
		if !option.isSet {
			continue
		}
		given = append(given, option.flag)
		if o.Format != "" && !slices.Contains(option.formats, o.Format) {
			given = append(given, "--format "+o.Format)
		}
	}
	switch {
	case len(given) > 1:
		return fmt.Errorf("%s and %s are for different kinds of file; drop one", given[0], given[1])
	case strings.ContainsAny(o.Delimiter, "\r\n") || !utf8.ValidString(o.Delimiter):
		return errors.New("--delimiter must be UTF-8 text with no line break")
	case o.Pattern != nil && len(groupNames(o.Pattern)) == 0:
		return errors.New(`--pattern needs a named group for each column, as in 'user=(?<item>\S+)'`)
	case o.NoHeader && (o.Pattern != nil || slices.Contains([]string{CLF, W3C, ALB}, o.Format)):
		return errors.New("a log's columns have names; drop --no-header, and give those")
	}
	return nil
}

// format is the one that the options name or imply. It is empty if they leave it to the content.
func (o Options) format() string {
	switch {
	case o.Format != "":
		return o.Format
	case o.Delimiter != "":
		return CSV
	case o.Pattern != nil:
		return patternFormat
	case o.RecordsPath != "":
		return JSON
	case o.Sheet != "":
		return XLSX
	}
	return ""
}
