package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/topk/topk/shared/internal/app/local"
	"github.com/topk/topk/shared/internal/base/wait"
	"github.com/topk/topk/shared/internal/cli/demo"
	"github.com/topk/topk/shared/internal/services/ingest"
	"github.com/topk/topk/shared/internal/storage/auth"
	"github.com/topk/topk/shared/settings"
)

func demoCommand() *cobra.Command {
	var flags serverFlags
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Run the pipeline with generated traffic",
		Long: `Run the pipeline with generated history and live traffic, on three labelled boards:

  default   views of videos. A few are breaking out at any time, and an alert logs each new one
  articles  distinct readers of news stories, by section and country. It is public
  sales     a shop's units, net of returns, by department and country

--config replaces the demo's settings, and then only the videos are sent.`,
		Example: "  topk demo\n  topk demo --addr 127.0.0.1:9000",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			if flags.data == "" {
				if flags.data, err = os.MkdirTemp("", "topk-demo-"); err != nil {
					return err
				}
				defer os.RemoveAll(flags.data)
			} else if entries, _ := os.ReadDir(flags.data); len(entries) > 0 {
				return fmt.Errorf("%s is not empty, and the demo would mix made-up events into it; name a new folder, or use topk serve", flags.data)
			}
			defaults, err := settings.Parse([]byte(demo.Settings))
			if err != nil {
				return err
			}
			now := time.Now()
			feeds := []*demo.Feed{demo.Videos(now)}
			if flags.config == "" {
				feeds = append(feeds, demo.News(now), demo.Shop(now))
			}
			return flags.open(cmd, defaults, func(ctx context.Context, p *local.Pipeline, l net.Listener) error {
				return runDemo(ctx, cmd, p, l, feeds)
			})
		},
	}
	flags.add(cmd, "", "a new `DIR` to keep the data in (default: a temporary one)")
	cmd.Flag("config").Usage = "a settings `FILE` (default: the demo's own)"
	return cmd
}

func runDemo(ctx context.Context, cmd *cobra.Command, p *local.Pipeline, l net.Listener, feeds []*demo.Feed) error {
	fmt.Fprintln(cmd.ErrOrStderr(), "Generating history...")
	for _, feed := range feeds {
		if err := p.Service().Reader.Labels.Set(ctx, feed.Board, feed.Labels); err != nil {
			return err
		}
	}
	if err := catchUp(ctx, p, feeds); err != nil {
		return err
	}
	if err := p.Step(ctx); err != nil {
		return err
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	failed := make(chan error, 1)
	go func() {
		defer stop()
		failed <- keepSending(ctx, p, feeds)
	}()
	err := p.Serve(ctx, l, func() {
		fmt.Fprintf(cmd.OutOrStdout(), "The demo is running. Open the dashboard at %[1]s or try:\n\n"+
			"  curl '%[1]s/api/v1/topk?window=1h&k=5'\n  curl '%[1]s/api/v1/trending?window=1h&method=breakout'\n\nCtrl-C stops it.\n", local.URL(l))
	})
	stop()
	return errors.Join(err, <-failed)
}

func keepSending(ctx context.Context, p *local.Pipeline, feeds []*demo.Feed) error {
	for wait.For(ctx, 250*time.Millisecond) == nil {
		if err := catchUp(context.WithoutCancel(ctx), p, feeds); err != nil {
			return err
		}
	}
	return nil
}

// catchUp calls ingest directly, so that the demo keeps running after a key is created.
func catchUp(ctx context.Context, p *local.Pipeline, feeds []*demo.Feed) error {
	send := func(ctx context.Context, board string, events []demo.Event) error {
		body, err := json.Marshal(events)
		if err == nil {
			_, err = p.Service().Ingest.Accept(ctx, ingest.Request{Caller: auth.Trusted("demo"), Board: board, Body: body, Backfill: true})
		}
		return err
	}
	for _, feed := range feeds {
		if err := feed.CatchUp(ctx, time.Now(), send); err != nil {
			return fmt.Errorf("send the demo's events: %w", err)
		}
	}
	return nil
}
