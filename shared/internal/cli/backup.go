package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/topk/topk/shared/internal/app/local"
	"github.com/topk/topk/shared/internal/app/operator"
	"github.com/topk/topk/shared/internal/cli/render"
)

func backupCommand() *cobra.Command {
	var where operatorFlags
	cmd := &cobra.Command{
		Use:   "backup --data DIR DEST",
		Short: "Copy a data folder, while it is served or not",
		Long: `Copy a data folder, while it is served or not, to a new or empty folder.

The copy has every event that was acknowledged before this began. To restore, run topk serve --data DEST.`,
		Example: "  topk backup --data /var/lib/topk /backups/topk-$(date +%F)",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 || args[0] == "" || where.Data == "" {
				return errors.New("name the data folder with --data, and then one folder for the copy; on AWS, the table has point-in-time recovery")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			return where.with(cmd, func(d *operator.Deployment) error {
				bytes, err := local.Backup(cmd.Context(), d, args[0])
				if err != nil {
					return err
				}
				_, err = fmt.Fprintf(cmd.OutOrStdout(), "Copied %s MB to %s\n", render.Number((bytes+1<<20-1)>>20), render.Message(args[0]))
				return err
			})
		},
	}
	cmd.Flags().StringVar(&where.Data, "data", "", "the data `DIR` of topk serve, running or not")
	_ = cmd.MarkFlagDirname("data") // Fails only for a flag that does not exist.
	return cmd
}
