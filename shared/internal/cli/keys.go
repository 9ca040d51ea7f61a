package cli

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/topk/topk/shared/internal/app/operator"
	"github.com/topk/topk/shared/internal/cli/render"
	"github.com/topk/topk/shared/internal/storage/auth"
	"github.com/topk/topk/shared/internal/storage/meta"
)

func keysCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "keys",
		Short: "Create, list and revoke API keys",
		Long:  "Create, list and revoke API keys. Changes take effect within a minute.",
		Args:  cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			return usagef("say which: keys create, keys list or keys revoke")
		},
	}
	cmd.AddCommand(keysCreateCommand(), keysListCommand(), keysRevokeCommand())
	return cmd
}

func keysCreateCommand() *cobra.Command {
	where := operatorFlags{Target: operator.Target{Create: true}}
	var grant auth.Grant
	var scopes []string
	cmd := &cobra.Command{
		Use:   "create NAME --scope SCOPE",
		Short: "Make a key and print it, once",
		Long: `Make a key and print it, once. Only its hash is stored.

NAME is the producer, as the archive shows it. A name may hold several keys, for rotation.
The first key of a data folder closes its server to requests that have none, for good.`,
		Example: `  topk keys create web --scope write --board videos --rate 5000 --data ./data
  export TOPK_KEY=$(topk keys create ops --scope admin --stack topk)`,
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, args []string) error {
			grant.Name = args[0]
			for _, scope := range scopes {
				grant.Scopes = append(grant.Scopes, auth.Scope(strings.TrimSpace(scope)))
			}
			if cmd.Flags().Changed("board") && len(grant.Boards) == 0 {
				return usagef("--board is empty; leave it out to allow every board")
			}
			if err := grant.Check(); err != nil {
				return usageError{err}
			}
			return where.with(cmd, func(d *operator.Deployment) error { return createKey(cmd, d, grant) })
		},
	}
	where.add(cmd)
	all := auth.JoinScopes(auth.Scopes)
	cmd.Flags().StringSliceVar(&scopes, "scope", nil, "what the key may do, as `SCOPE`s from "+all+" (repeat, or join with commas)")
	cmd.Flags().StringSliceVar(&grant.Boards, "board", nil, "keep the key to this `BOARD` (repeatable; default: all)")
	cmd.Flags().IntVar(&grant.Rate, "rate", 0, "allow `N` events a second, or N requests if the key cannot write (default: no limit)")
	suggest(cmd, "scope", strings.Split(all, ",")...)
	return cmd
}

func createKey(cmd *cobra.Command, d *operator.Deployment, grant auth.Grant) error {
	text, key, err := auth.Create(cmd.Context(), d.Store, grant, time.Now())
	if err != nil {
		return err
	}
	if d.New {
		cmd.PrintErrf("Started a new data folder at %s.\n", render.Text(d.Data))
	}
	// A key may be made ahead of the deploy that declares its board, so this only warns.
	if running, err := meta.LoadSettings(cmd.Context(), d.Store); err == nil {
		for _, board := range grant.Boards {
			if _, declared := running.Boards[board]; !declared {
				cmd.PrintErrf("Warning: the deployment has no board %s yet.\n", render.Text(board))
			}
		}
	}
	cmd.PrintErrf("Made key %s for %s. It is shown only this once.\n", key.ID, render.Text(key.Name))
	_, err = fmt.Fprintln(cmd.OutOrStdout(), text)
	return err
}

func keysListCommand() *cobra.Command {
	var where operatorFlags
	var asJSON bool
	cmd := &cobra.Command{
		Use:     "list",
		Short:   "List the keys, revoked ones too",
		Example: "  topk keys list --stack topk",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return where.with(cmd, func(d *operator.Deployment) error {
				keys, err := auth.List(cmd.Context(), d.Store)
				if err != nil {
					return err
				}
				if asJSON {
					return printJSON(cmd.OutOrStdout(), map[string]any{"keys": keys})
				}
				return printKeys(cmd.OutOrStdout(), keys)
			})
		},
	}
	where.add(cmd)
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

func printKeys(w io.Writer, keys []auth.Key) error {
	rows := make([][]string, len(keys))
	for i, key := range keys {
		rate, state := "-", "active"
		if key.Rate > 0 {
			rate = render.Number(key.Rate)
		}
		if !key.Revoked.IsZero() {
			state = "revoked " + key.Revoked.Format(time.RFC3339)
		}
		boards := cmp.Or(strings.Join(key.Boards, ","), "*")
		rows[i] = []string{key.ID, key.Name, auth.JoinScopes(key.Scopes), boards, rate, key.Created.Format(time.RFC3339), state}
	}
	return render.Table(w, []render.Column{
		{Title: "ID"}, {Title: "NAME"}, {Title: "SCOPES"}, {Title: "BOARDS"}, {Title: "RATE", Right: true}, {Title: "CREATED"}, {Title: "STATE"},
	}, rows)
}

func keysRevokeCommand() *cobra.Command {
	var where operatorFlags
	cmd := &cobra.Command{
		Use:               "revoke ID",
		Short:             "Stop a key from working",
		Long:              "Stop a key from working, within a minute. ID is from keys list, or is the whole key.",
		Example:           "  topk keys revoke 3f9a1c0b77de --stack topk",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, args []string) error {
			return where.with(cmd, func(d *operator.Deployment) error {
				key, err := auth.Revoke(cmd.Context(), d.Store, args[0], time.Now())
				if err == nil {
					cmd.PrintErrf("Revoked key %s of %s. It stops working within a minute.\n", key.ID, render.Text(key.Name))
				}
				return err
			})
		},
	}
	where.add(cmd)
	return cmd
}
