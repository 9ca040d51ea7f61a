package cli

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/signal"
	"sync"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/topk/topk/shared/internal/app/local"
	"github.com/topk/topk/shared/internal/storage/auth"
	"github.com/topk/topk/shared/settings"
)

func serveCommand() *cobra.Command {
	var flags serverFlags
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Run the whole pipeline in one process",
		Long: `Run the whole pipeline in one process, with its data in a folder.

Until a key is made the server is open, on loopback only. On any other address it always needs keys.
SIGHUP reloads the --config file.`,
		Example: "  topk serve --data ./topk-data\n  topk serve --data /var/lib/topk --addr :8080 --config topk.yaml",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if flags.data == "" {
				return usagef("--data must name a folder")
			}
			if flags.shutdownDelay < 0 {
				return usagef("--shutdown-delay must not be negative")
			}
			if logsJSON(cmd) {
				logEverythingTo(newLogger(cmd))
			}
			// From the start, so that a signal during start-up neither ends the process nor is lost.
			hangups := make(chan os.Signal, 1)
			signal.Notify(hangups, syscall.SIGHUP)
			defer signal.Stop(hangups)
			return flags.open(cmd, settings.Default(), func(ctx context.Context, p *local.Pipeline, l net.Listener) error {
				closed, err := auth.Closed(ctx, p.Store())
				if err != nil {
					return err
				}
				var reloads sync.WaitGroup
				defer reloads.Wait()
				ctx, stop := context.WithCancel(ctx)
				defer stop()
				return p.Serve(ctx, l, func() {
					reloads.Go(func() { reloadOn(ctx, hangups, p, flags.config) })
					announce(cmd, local.URL(l), flags.data, !closed && !local.IsLoopback(l))
				})
			})
		},
	}
	flags.add(cmd, "topk-data", "the `DIR` that holds the data")
	cmd.Flags().Var(new(textLog), logFormatFlag, "the `FORMAT` of the log on stderr: text or json")
	cmd.Flags().DurationVar(&flags.shutdownDelay, "shutdown-delay", 0, "keep serving for this `DURATION` after SIGTERM while /readyz fails, for a load balancer")
	return cmd
}

func announce(cmd *cobra.Command, url, dir string, lacksKey bool) {
	needsKey := "Other machines can reach it, so it needs a key: topk keys create NAME --scope admin --data " + dir
	if logsJSON(cmd) {
		logger := newLogger(cmd)
		logger.Info("topk is serving", "url", url, "data", dir)
		if lacksKey {
			logger.Warn(needsKey)
		}
		return
	}
	fmt.Fprintf(cmd.ErrOrStderr(), "topk is serving %s from %s\n", url, dir)
	if lacksKey {
		fmt.Fprintln(cmd.ErrOrStderr(), needsKey)
	}
}

// reloadOn reloads the settings file at each signal, until the context ends.
func reloadOn(ctx context.Context, signals <-chan os.Signal, p *local.Pipeline, file string) {
	logger := p.Service().Logger
	load := func() (settings.Settings, error) { return settings.Load(file) }
	for {
		select {
		case <-ctx.Done():
			return
		case <-signals:
		}
		if file == "" {
			logger.Warn("there are no settings to reload, because topk serve was started without --config")
		} else if err := p.Reload(ctx, load); err != nil {
			logger.Error("could not reload the settings; the old ones stay in force", "error", err)
		} else {
			running := p.Service().Settings
			logger.Info("reloaded the settings", "file", file, "boards", running.Boards.Names(), "alerts", len(running.Alerts))
		}
	}
}

// serverFlags are what serve and demo share.
type serverFlags struct {
	addr, data, config string
	shutdownDelay      time.Duration
	memory             memoryFlag
}

func (f *serverFlags) add(cmd *cobra.Command, data, dataUsage string) {
	cmd.Flags().StringVar(&f.addr, "addr", "127.0.0.1:8080", "the `HOST:PORT` to listen on; port 0 picks a free one")
	cmd.Flags().StringVar(&f.data, "data", data, dataUsage)
	cmd.Flags().StringVar(&f.config, "config", "", "a settings `FILE` (default: every setting's default)")
	f.memory.add(cmd)
	_ = cmd.MarkFlagDirname("data") // These fail only for a flag that does not exist.
	_ = cmd.MarkFlagFilename("config", "yaml", "yml")
}

// open holds the data folder and the listener until run returns. A --config file replaces config.
func (f *serverFlags) open(cmd *cobra.Command, config settings.Settings, run func(context.Context, *local.Pipeline, net.Listener) error) (err error) {
	if f.config != "" {
		if config, err = settings.Load(f.config); err != nil {
			return err
		}
	}
	if _, _, err := net.SplitHostPort(f.addr); err != nil {
		return usagef("--addr %q must be a host and a port, such as 127.0.0.1:8080", f.addr)
	}
	if err := f.tuneRuntime(cmd); err != nil {
		return err
	}
	// A second serve often shares both the address and the folder. The folder's error is more useful, so it is reported first.
	listener, listenErr := net.Listen("tcp", f.addr)
	if listenErr == nil {
		defer listener.Close()
	}
	p, err := local.Open(cmd.Context(), local.Options{
		Dir: f.data, Settings: config, Exposed: listenErr != nil || !local.IsLoopback(listener),
		Logger: newLogger(cmd), ShutdownDelay: f.shutdownDelay,
	})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, p.Close()) }()
	if listenErr != nil {
		return fmt.Errorf("%w; choose another address with --addr", listenErr)
	}
	return run(cmd.Context(), p, listener)
}
