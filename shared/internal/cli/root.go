// Package cli is the topk command line.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"
)

// Main runs the process's arguments. The first interrupt cancels the command, and a second ends the process.
func Main() int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop)
	return Run(ctx, os.Args[1:], os.Stdin, os.Stdout, os.Stderr)
}

// Run runs one command line and returns its exit status: 0 done, 1 failed, 2 wrong usage.
func Run(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	root := newRoot()
	root.SetArgs(args)
	root.SetIn(stdin)
	root.SetOut(stdout)
	root.SetErr(stderr)
	addCompletion(root)
	addHelp(root)
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error { return rejectRepeatedFlags(cmd, args) }
	started := false
	trackStart(root, &started)
	cmd, err := root.ExecuteContextC(ctx)
	if err == nil {
		return 0
	}
	status := 1
	hint := ""
	if !started || errors.As(err, new(usageError)) {
		status = 2
		hint = fmt.Sprintf("Run '%s --help' for usage.\n", cmd.CommandPath())
	}
	if logsJSON(cmd) {
		logFatal(newLogger(cmd), err)
	} else {
		fmt.Fprintf(stderr, "topk: %v\n%s", err, hint)
	}
	return status
}

// trackStart sets *started when a command begins to run. Any error before that is cobra's, and so a usage error.
func trackStart(cmd *cobra.Command, started *bool) {
	if run := cmd.RunE; run != nil {
		cmd.RunE = func(c *cobra.Command, args []string) error {
			*started = true
			return run(c, args)
		}
	}
	for _, sub := range cmd.Commands() {
		trackStart(sub, started)
	}
}

// usageError is a mistake in the command line that only the command itself can see.
type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

func newRoot() *cobra.Command {
	root := &cobra.Command{
		Use:           "topk",
		Short:         "What is most frequent and what is rising, with proven bounds on each count",
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	addGroup(root, "Run:", serveCommand(), demoCommand())
	addGroup(root, "Send and query:", sendCommand(), topCommand(), trendingCommand(), countCommand(), countsCommand(), groupsCommand(),
		labelsCommand(), blockCommand(), unblockCommand(), statusCommand())
	addGroup(root, "Operate:", checkCommand(), keysCommand(), alertsCommand(), doctorCommand(), backupCommand(), eraseCommand(), recoverCommand(), costCommand())
	addGroup(root, "Use the archive:", exactCommand(), auditCommand(), replayCommand())
	root.AddCommand(versionCommand())
	return root
}

// addCompletion makes a missing or unknown shell a usage error. Cobra would print its help, which the shell would then run.
// The root's output must be set first.
func addCompletion(root *cobra.Command) {
	root.InitDefaultCompletionCmd()
	if cmd, _, err := root.Find([]string{"completion"}); err == nil {
		cmd.RunE = func(*cobra.Command, []string) error { return usagef("name the shell: bash, fish, powershell or zsh") }
	}
}

// addHelp makes help on an unknown command a usage error.
func addHelp(root *cobra.Command) {
	root.InitDefaultHelpCmd()
	if cmd, _, err := root.Find([]string{"help"}); err == nil {
		cmd.Args = func(_ *cobra.Command, args []string) error {
			_, _, err := root.Find(args)
			return err
		}
	}
}

func addGroup(root *cobra.Command, title string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title})
	for _, cmd := range commands {
		cmd.GroupID = title
		root.AddCommand(cmd)
	}
}
