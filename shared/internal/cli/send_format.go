package cli

import (
	"errors"
	"regexp"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"

	"github.com/topk/topk/shared/internal/cli/source"
)

// addFormatFlags adds the flags that say how a file is read. Options.Validate checks that they agree.
func addFormatFlags(cmd *cobra.Command, o *source.Options) {
	flags := cmd.Flags()
	choiceFlag(cmd, &o.Format, "format", "the `FORMAT`: "+strings.Join(source.Formats, ", ")+" (default: by content, except for logs)", source.Formats...)
	flags.BoolVar(&o.NoHeader, "no-header", false, "the table has no header; give columns as numbers from 1")
	flags.BoolVar(&o.NoQuotes, "no-quotes", false, "quotes in the table are plain text, and each line is a row")
	flags.StringVar(&o.RecordsPath, "records", "", "the dotted `PATH` of the list of records in a JSON document")
	flags.StringVar(&o.Sheet, "sheet", "", "the `NAME` of the workbook's sheet, if several have rows")
	flags.Func("delimiter", "the `TEXT` between a table's cells, such as ::, ' ' or '\\t' (default: by content)", func(text string) error {
		if text == "" {
			return errors.New("give one or more characters; write a space as ' '")
		}
		o.Delimiter = strings.ReplaceAll(text, `\t`, "\t")
		return nil
	})
	flags.Func("pattern", "read each line with this `REGEX`, whose named groups are the columns", func(text string) (err error) {
		o.Pattern, err = regexp.Compile(text)
		return err
	})
	flags.Func("encoding", "the text's `ENCODING`, such as windows-1252 (default UTF-8, or by byte-order mark)", func(name string) error {
		enc, err := htmlindex.Get(name)
		if err != nil {
			return errors.New("use a name such as windows-1252, utf-16le or shift_jis")
		}
		// The UTF-8 decoder would replace bad bytes silently.
		if canonical, _ := htmlindex.Name(enc); canonical == "utf-8" {
			enc = encoding.Nop
		}
		o.Encoding = enc
		return nil
	})
}
