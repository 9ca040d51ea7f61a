package cli

import (
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/topk/topk/shared/client"
	"github.com/topk/topk/shared/internal/app/operator"
	"github.com/topk/topk/shared/internal/base/wait"
	"github.com/topk/topk/shared/internal/cli/doctor"
	"github.com/topk/topk/shared/internal/cli/render"
)

type doctorFlags struct {
	where     operatorFlags
	api       apiFlags
	timeout   time.Duration
	json      bool
	noArchive bool
}

func doctorCommand() *cobra.Command {
	var f doctorFlags
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Check a running deployment end to end",
		Long: `Send probe events, watch them pass each stage, and name the stage that fails and its likely fix.

The events go to a hidden board, so yours stay untouched. With --data or --stack, the address and a
temporary key come from the deployment, and TOPK_URL and TOPK_KEY are ignored. The archive is then
checked too. On a stack with no recent traffic that takes about five minutes, for Firehose's buffer.
With aws.adopt, it also checks the configuration of the adopted table and bucket.`,
		Example: `  topk doctor --stack topk
  topk doctor --data ./data
  topk doctor --url https://topk.example.com --key "$ADMIN_KEY"`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return f.run(cmd) },
	}
	f.where.add(cmd)
	f.api.add(cmd)
	cmd.Flags().DurationVar(&f.timeout, "timeout", 90*time.Second, "how long to wait for each stage")
	cmd.Flags().BoolVar(&f.json, "json", false, "print the findings as JSON")
	cmd.Flags().BoolVar(&f.noArchive, "no-archive", false, "do not check the archive")
	return cmd
}

func (f *doctorFlags) check() error {
	switch {
	case f.timeout <= 0:
		return usagef("--timeout must be positive, such as 90s")
	case f.where.Stack == "" && f.where.Region+f.where.Profile != "":
		return usagef("--region and --profile go with --stack NAME")
	case f.api.url != "" || !f.where.given():
		_, err := f.api.client(client.Options{})
		return err
	}
	return nil
}

func (f *doctorFlags) run(cmd *cobra.Command) error {
	if err := f.check(); err != nil {
		return err
	}
	config := doctor.Config{URL: f.api.address(), Key: f.api.key, Timeout: f.timeout, Now: time.Now, Sleep: wait.For}
	if !f.where.given() {
		config.Key = f.api.secret()
		return f.examine(cmd, config)
	}
	return f.where.with(cmd, func(d *operator.Deployment) (err error) {
		// A folder that is not served has nothing to examine, whatever --url says.
		if f.api.url == "" || d.DB != nil {
			if config.URL, err = d.URL(cmd.Context()); err != nil {
				return err
			}
		}
		config.Store, config.Outputs, config.AWS = d.Store, d.Outputs, d.AWS
		if !f.noArchive {
			access, err := runningArchive(d)
			if err != nil {
				return err
			}
			config.Archive = &access
		}
		return f.examine(cmd, config)
	})
}

func (f *doctorFlags) examine(cmd *cobra.Command, config doctor.Config) error {
	out := cmd.OutOrStdout()
	config.Report = func(finding doctor.Finding) {
		result := "FAIL"
		if finding.OK {
			result = "ok"
		}
		if !f.json {
			fmt.Fprintf(out, "%-4s  %-10s  %5.1f s  %s\n", result, finding.Stage, finding.Seconds, render.Message(finding.Detail))
		}
		if finding.Stage == "lists" && finding.OK && config.Archive != nil && config.Outputs != nil {
			cmd.PrintErrln("Checking the archive. With no recent traffic this takes about five minutes; --no-archive skips it.")
		}
	}
	result, err := doctor.Run(cmd.Context(), config)
	if err == nil && f.json {
		err = printJSON(out, result)
	}
	for _, warning := range result.Warnings {
		cmd.PrintErrln("Warning:", render.Message(warning))
	}
	if err != nil || result.OK {
		return err
	}
	last := result.Findings[len(result.Findings)-1]
	return fmt.Errorf("the %s stage failed. %s", last.Stage, render.Message(last.Fix))
}
