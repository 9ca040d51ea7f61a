package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/topk/topk/shared/client"
	"github.com/topk/topk/shared/internal/cli/render"
	"github.com/topk/topk/shared/internal/cli/upload"
	"github.com/topk/topk/shared/settings"
)

const (
	// A server that has never answered is probably not running, so it gets only enough retries to finish starting.
	firstContactRetries = 3
	previewOnTerminal   = 10
)

func runSend(cmd *cobra.Command, f *sendFlags, paths []string) error {
	if err := f.check(); err != nil {
		return err
	}
	inputs, err := findInputs(paths, f.rejects)
	if err != nil {
		return err
	}
	report := newSendReport(cmd, f)
	f.source.History = f.backfill
	f.source.Records = f.sourceName != ""
	f.source.Dimensions = f.dimensions.pairs
	sender := &upload.Sender{Report: report, Source: f.source, Board: f.board, SourceName: f.sourceName, Backfill: f.backfill, BatchSize: f.batch}
	dry := &upload.DryRun{Default: f.impliedBoard()}
	if f.dryRun {
		sender.Post = dry.Post
		err = f.prepareDryRun(cmd, dry)
	} else if sender.Post, err = f.poster(report); err == nil {
		err = f.openJournals(inputs, report)
	}
	if err != nil {
		return err
	}
	if err := f.checkAll(cmd, inputs, report); err != nil {
		return err
	}
	if err := cmp.Or(f.resetJournals(inputs), report.start(inputs)); err != nil {
		return err
	}
	err = f.sendAll(cmd, sender, inputs, report)
	if dry.Old > 0 {
		report.say("%s of the events are older than the default max_age of %s, and will need --backfill", render.Number(dry.Old), settings.NewBoard().MaxAge)
	}
	return report.finish(err)
}

func (f *sendFlags) checkAll(cmd *cobra.Command, inputs []*sendInput, report *sendReport) error {
	for _, in := range inputs {
		err := in.check(cmd, f, report)
		if cmd.Context().Err() != nil {
			return errors.New("interrupted; nothing was sent")
		}
		if err != nil {
			return fmt.Errorf("%s: %w\nNothing was sent", render.Message(in.name), err)
		}
	}
	return nil
}

func (f *sendFlags) sendAll(cmd *cobra.Command, sender *upload.Sender, inputs []*sendInput, report *sendReport) error {
	for i, in := range inputs {
		report.file = in.name
		err := in.send(cmd, sender, &report.read)
		if err == nil {
			continue
		}
		advice := ""
		if !f.dryRun {
			advice = in.advice(err, i > 0)
		}
		if cmd.Context().Err() != nil {
			err = errors.New("interrupted")
		}
		return fmt.Errorf("%s: %w%s", render.Message(in.name), f.api.explain(err), advice)
	}
	return nil
}

// poster posts to the server, and says when it retries.
func (f *sendFlags) poster(report *sendReport) (func(context.Context, client.Batch) (client.Receipt, error), error) {
	var giveUp context.CancelFunc
	unanswered, answered := 0, false
	api, err := f.api.client(client.Options{RetryFor: cmp.Or(f.retryFor, -1), OnRetry: func(err error, pause time.Duration) {
		op, ok := errors.AsType[*net.OpError](err)
		answered = answered || !ok || op.Op != "dial"
		if answered {
			report.say("retrying in %s: %v", pause.Round(10*time.Millisecond), err)
			return
		}
		unanswered++
		if unanswered > firstContactRetries {
			giveUp()
		}
	}})
	return func(ctx context.Context, batch client.Batch) (client.Receipt, error) {
		ctx, giveUp = context.WithCancel(ctx)
		defer giveUp()
		receipt, err := api.Post(ctx, batch)
		answered = answered || err == nil
		return receipt, err
	}, err
}

// impliedBoard reads all that the flags name, for a dry run with no settings.
func (f *sendFlags) impliedBoard() settings.Board {
	board := settings.NewBoard()
	board.Dimensions = slices.Sorted(maps.Keys(f.dimensions.pairs))
	if f.source.NamesActor() {
		board.Count = settings.CountActors
	}
	return board
}

func (f *sendFlags) prepareDryRun(cmd *cobra.Command, dry *upload.DryRun) error {
	out := cmd.OutOrStdout()
	terminal := isTerminal(out)
	shown := 0
	dry.Show = func(p json.RawMessage) error {
		shown++
		if f.out.json || f.out.csv || terminal && shown > previewOnTerminal {
			return nil
		}
		if terminal {
			return printResponse(out, p)
		}
		_, err := fmt.Fprintf(out, "%s\n", p)
		return err
	}
	if f.config == "" {
		return nil
	}
	s, err := settings.Load(f.config)
	dry.Boards = s.Boards
	return err
}
