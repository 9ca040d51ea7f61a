package cli

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/topk/topk/shared/internal/cli/source"
	"github.com/topk/topk/shared/internal/cli/upload"
	"github.com/topk/topk/shared/internal/model/dimension"
	"github.com/topk/topk/shared/settings"
)

type sendFlags struct {
	api                    apiFlags
	out                    outputFlags
	source                 source.Options
	board, rejects, config string
	sourceName             string
	dimensions             pairsFlag
	backfill, dryRun       bool
	resume, restart        bool
	inDoubt                string
	batch                  int
	retryFor               time.Duration
}

func sendCommand() *cobra.Command {
	f := &sendFlags{batch: upload.MaxBatch}
	cmd := &cobra.Command{
		Use:   "send FILE...",
		Short: "Send events from JSON, tables, logs or a list of ids",
		Long: `Send events from JSON, CSV, TSV, Parquet, xlsx, a log or one id a line. A file may be compressed with gzip or zstd.
"-" is standard input.

An access log needs --format clf (nginx, Apache), w3c (CloudFront, IIS) or alb. Its columns are ip, time, method, uri,
status, bytes, referer and agent, and the item is uri. For any other log, give a --pattern.

Columns are found by their usual names, or named by flag; in JSON a flag takes a dotted path. Rows that cannot be
counted are reported by line, the rest are sent, and the exit status is 1.

With --source, each row goes whole to every board of that source, whose rules read it by its columns' names.`,
		Example: `  topk send events.ndjson.gz
  topk send --dry-run orders.csv
  topk send --backfill --item StockCode --weight Quantity --group Country --tz Europe/London orders.csv
  topk send --board articles --actor visitor --dim section --dim country=geo.country views.ndjson
  topk send --source orders --dry-run --config topk.yaml orders.csv
  topk send --format clf --source web --backfill access.log.2.gz access.log.1 access.log
  topk send --pattern 'Invalid user \S* from (?<ip>\S+)' --item ip failures.log
  topk send --records Records --item eventName cloudtrail.json.gz
  tail -F app.log | topk send --board errors --item exception.type -`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) == 0 {
				return errors.New("name the files to send, or - for standard input")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error { return runSend(cmd, f, args) },
	}
	f.addReading(cmd)
	f.addSending(cmd)
	return cmd
}

func (f *sendFlags) addReading(cmd *cobra.Command) {
	flags := cmd.Flags()
	o := &f.source
	flags.StringVar(&o.Columns[source.Item], "item", "", "the item's `COLUMN`")
	for field := source.Time; field < source.Board; field++ {
		flags.StringVar(&o.Columns[field], field.Flag(), "", "the "+strings.ReplaceAll(field.Flag(), "-", " ")+"'s `COLUMN`, or none")
	}
	f.dimensions.check = checkDimensionColumn
	flags.Var(&f.dimensions, "dim", "a dimension's `NAME=COLUMN`, or just its name if the column has that too (repeatable)")
	addFormatFlags(cmd, o)
	choiceFlag(cmd, &o.DateOrder, "date-order", "the `ORDER` of dates such as 03/04/2026: dmy, mdy or ymd", "dmy", "mdy", "ymd")
	choiceFlag(cmd, &o.Decimal, "decimal", "the decimal `MARK` of weights such as 1.000: point or comma", "point", "comma")
	flags.Func("tz", "the `ZONE` of times that name none, such as Europe/Berlin (default UTC)", func(name string) (err error) {
		if o.Zone, err = time.LoadLocation(name); err != nil {
			return errors.New("use an IANA zone's name, such as Europe/Berlin or UTC")
		}
		return nil
	})
}

func checkDimensionColumn(pair string) error {
	name, column, named := strings.Cut(pair, "=")
	if name == dimension.Group || named && column == "" {
		return errors.New("write a dimension's name and its column, as in section=Ressort; the group's flag is --group")
	}
	return dimension.CheckName(name)
}

func (f *sendFlags) addSending(cmd *cobra.Command) {
	f.api.add(cmd)
	f.out.add(cmd)
	flags := cmd.Flags()
	flags.StringVar(&f.board, "board", "", "the `NAME` of the board for events that name none (default \"default\")")
	flags.StringVar(&f.sourceName, "source", "", "offer each row to every board of the source with this `NAME`")
	flags.BoolVar(&f.backfill, "backfill", false, "send history: lift the board's max_age")
	flags.BoolVar(&f.dryRun, "dry-run", false, "print the events as they would be counted, and send nothing")
	flags.StringVar(&f.config, "config", "", "with --dry-run, validate events against the boards in this settings `FILE`")
	flags.StringVar(&f.rejects, "rejects", "", "write every rejected row to `FILE`, one JSON object a line")
	flags.BoolVar(&f.resume, "resume", false, "go on from where an earlier send of these files stopped")
	flags.BoolVar(&f.restart, "restart", false, "send from the start, though an earlier send stopped part way")
	choiceFlag(cmd, &f.inDoubt, "in-doubt", "with --resume, the `ACTION` for a batch that may or may not have been counted: resend or skip", "resend", "skip")
	flags.DurationVar(&f.retryFor, "retry-for", time.Minute, "how long to retry a batch")
	flags.Func("batch", "at most `N` events a request (default 10000)", func(text string) error {
		n, err := strconv.ParseUint(text, 10, 64)
		if err != nil || n < 1 || n > upload.MaxBatch {
			return fmt.Errorf("use a whole number from 1 to %d", upload.MaxBatch)
		}
		f.batch = int(n)
		return nil
	})
	cmd.MarkFlagsMutuallyExclusive("board", "source")
	cmd.MarkFlagsMutuallyExclusive("resume", "restart")
	cmd.MarkFlagsMutuallyExclusive("resume", "dry-run")
}

func (f *sendFlags) check() error {
	if err := f.source.Validate(); err != nil {
		return usagef("%v", err)
	}
	switch {
	case f.config != "" && !f.dryRun:
		return usagef("--config is for --dry-run; a real send is validated against the server's settings")
	case f.sourceName != "" && f.dryRun && f.config == "":
		return usagef("a dry run of --source needs the boards' rules; add --config FILE")
	case f.inDoubt != "" && !f.resume:
		return usagef("--in-doubt goes with --resume")
	case f.retryFor < 0 || f.retryFor > 30*time.Minute:
		return usagef("--retry-for is from 0s to 30m")
	}
	return nil
}

// destination keeps the journals of a board and of a source apart. No board's name has a space.
func (f *sendFlags) destination() string {
	if f.sourceName != "" {
		return "source " + f.sourceName
	}
	return cmp.Or(f.board, settings.DefaultBoard)
}
