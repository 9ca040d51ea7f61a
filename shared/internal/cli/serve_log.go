package cli

import (
	"errors"
	"log/slog"

	"github.com/spf13/cobra"

	"github.com/topk/topk/shared/internal/backend/pebbledb"
)

// logFormat is the value of --log-format.
type logFormat string

const (
	logFormatFlag = "log-format"

	textLog logFormat = "text"
	jsonLog logFormat = "json"
)

func (f *logFormat) String() string { return string(*f) }
func (f *logFormat) Type() string   { return "string" }

func (f *logFormat) Set(text string) error {
	if text != string(textLog) && text != string(jsonLog) {
		return errors.New("it must be text or json")
	}
	*f = logFormat(text)
	return nil
}

// logsJSON reports whether all that a command writes to stderr must be JSON.
func logsJSON(cmd *cobra.Command) bool {
	flag := cmd.Flag(logFormatFlag)
	return flag != nil && flag.Value.String() == string(jsonLog)
}

func newLogger(cmd *cobra.Command) *slog.Logger {
	if logsJSON(cmd) {
		return slog.New(slog.NewJSONHandler(cmd.ErrOrStderr(), nil))
	}
	return slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), nil))
}

// logEverythingTo takes over the process-wide logs: Pebble's, and those of any library that uses package log.
func logEverythingTo(logger *slog.Logger) {
	slog.SetDefault(logger)
	pebbledb.ReportFatal = func(err error) { logFatal(logger, err) }
}

func logFatal(logger *slog.Logger, err error) { logger.Error("topk is exiting", "error", err) }
