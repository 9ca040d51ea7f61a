package cli

import (
	"context"
	"errors"
	"log/slog"

	"github.com/spf13/cobra"

	"github.com/topk/topk/shared/internal/app/local"
	"github.com/topk/topk/shared/internal/app/operator"
	"github.com/topk/topk/shared/internal/app/service"
	"github.com/topk/topk/shared/internal/backend/store"
	"github.com/topk/topk/shared/internal/history/archive"
	"github.com/topk/topk/shared/internal/storage/meta"
	"github.com/topk/topk/shared/settings"
)

// operatorFlags name the deployment for a command that uses its store directly, and not its API.
type operatorFlags struct {
	operator.Target
	memory memoryFlag
}

func (f *operatorFlags) add(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.Data, "data", "", "the data `DIR` of topk serve, running or not")
	flags.StringVar(&f.Stack, "stack", "", "the `NAME` of the stack on AWS")
	flags.StringVar(&f.Region, "region", "", "the stack's AWS `REGION` (default: the AWS SDK's)")
	flags.StringVar(&f.Profile, "profile", "", "the AWS `PROFILE` to sign in with (default: the AWS SDK's)")
	for _, other := range []string{"stack", "region", "profile"} {
		cmd.MarkFlagsMutuallyExclusive("data", other)
	}
	_ = cmd.MarkFlagDirname("data") // Fails only for a flag that does not exist.
}

// addForArchive is add for a command that calls withArchive.
func (f *operatorFlags) addForArchive(cmd *cobra.Command) {
	f.add(cmd)
	f.memory.add(cmd)
	cmd.MarkFlagsMutuallyExclusive("stack", "memory")
}

func (f *operatorFlags) given() bool { return f.Data != "" || f.Stack != "" }

// with keeps the deployment open until run returns.
func (f *operatorFlags) with(cmd *cobra.Command, run func(*operator.Deployment) error) error {
	if !f.given() {
		return usagef("name the deployment with --data DIR or --stack NAME")
	}
	d, err := operator.Open(cmd.Context(), f.Target)
	if err != nil {
		return err
	}
	return errors.Join(run(d), d.Close())
}

// deployment is a stack or a data folder, with its archive open.
type deployment struct {
	archive.Access
	settings settings.Settings
	// stack is set on AWS. idle is set for a folder that no server has open.
	stack *operator.Deployment
	idle  *local.Pipeline
}

// withArchive keeps the deployment and its archive open until run returns.
func (f *operatorFlags) withArchive(cmd *cobra.Command, run func(*deployment) error) error {
	if f.Data != "" {
		if _, err := f.memory.apply(); err != nil {
			return err
		}
	}
	ctx := cmd.Context()
	var d deployment
	var unserved bool
	err := f.with(cmd, func(opened *operator.Deployment) (err error) {
		d.settings, err = meta.LoadSettings(ctx, opened.Store)
		switch {
		case errors.Is(err, store.ErrNotFound):
			return errors.New("this deployment has not run yet, so it has no archive; start topk serve on the folder, or give a new stack a minute")
		case err != nil:
			return err
		case opened.DB != nil:
			unserved = true
			return nil
		}
		if d.Access, err = runningArchive(opened); err != nil {
			return err
		}
		if opened.Server == nil {
			d.stack = opened
		}
		d.Keep = d.settings.ArchiveKeep(d.stack != nil)
		return run(&d)
	})
	if err != nil || !unserved {
		return err
	}
	logger := slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), &slog.HandlerOptions{Level: slog.LevelError}))
	if d.idle, err = local.Open(ctx, local.Options{Dir: f.Data, Settings: d.settings, Logger: logger}); err != nil {
		return err
	}
	d.Access = d.idle.Archive()
	return errors.Join(run(&d), d.idle.Close())
}

// runningArchive is the archive of a stack, or of a folder that is being served.
func runningArchive(opened *operator.Deployment) (archive.Access, error) {
	if opened.Server != nil {
		return local.ServedArchive(opened.Data, opened.Server), nil
	}
	return opened.StackArchive()
}

// whileRunning runs an idle folder's consumer and aggregator until do returns.
func (d *deployment) whileRunning(ctx context.Context, do func() error) error {
	if d.idle == nil {
		return do()
	}
	ctx, stop := context.WithCancel(ctx)
	stopped := make(chan error, 1)
	go func() { stopped <- d.idle.Run(ctx) }()
	err := do()
	stop()
	return errors.Join(err, <-stopped)
}

// process builds the deployment's services inside this command.
func (d *deployment) process() *service.Process {
	timing := service.LocalTiming.WithinMemoryLimit()
	if d.stack != nil {
		timing = service.AWSTiming
	}
	// A refed record is not waiting for a deploy in progress, so it gets no grace period.
	timing.UpgradeGrace = 0
	return service.NewProcess(service.Config{Settings: d.settings, Timing: timing, Store: d.Store, Now: d.Now})
}
