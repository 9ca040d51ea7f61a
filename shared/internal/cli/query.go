package cli

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"

	"github.com/spf13/cobra"

	"github.com/topk/topk/shared/client"
	"github.com/topk/topk/shared/internal/cli/render"
	"github.com/topk/topk/shared/internal/model/query"
)

func topCommand() *cobra.Command {
	c := &call[client.TopList]{kind: query.Top, text: render.Top}
	return c.attach(&cobra.Command{
		Use:   "top",
		Short: "List the most frequent items",
		Long: `List the most frequent items of a span, by default the last hour.

A count shown as one number is exact. Otherwise the true count lies in the range shown.`,
		Example: `  topk top --window 24h -k 20
  topk top --board articles --group sport --period day --tz Europe/Berlin
  topk top --board articles --dim section=sport --dim country=DE
  topk top --period week --compare previous --labels
  topk top --from 2026-05-01 --to 2026-05-08 --csv > week.csv`,
		Args: cobra.NoArgs,
	})
}

func trendingCommand() *cobra.Command {
	c := &call[client.TrendList]{kind: query.Trending, text: render.Trending}
	return c.attach(&cobra.Command{
		Use:   "trending",
		Short: "List the breakouts, or every rising item",
		Long: `List the rising items of a span, by one of three methods.

breakout  Only significant rises, against the span before and the same time a day or a week earlier.
          The list is normally empty. --min-score 0 --min-lift 1 shows the nearest risers.
ratio     Every rise, by (count + smoothing) / (baseline + smoothing). On steady traffic, that is chance variation.
decay     Counts that halve with age. It is the only method for --window all.

The board's settings give the defaults. Its method is ratio unless trending.method is set.`,
		Example: `  topk trending --method breakout --window 15m
  topk trending --method breakout --min-score 0 --min-lift 1
  topk trending --method ratio --window 1h --baseline 24h --floor 100
  topk trending --method decay --window 24h --half-life 30m`,
		Args: cobra.NoArgs,
	})
}

func countCommand() *cobra.Command {
	c := &call[client.Count]{kind: query.Count, text: render.Count}
	return c.attach(&cobra.Command{
		Use:   "count ID",
		Short: "Show one item's count, and its history",
		Example: `  topk count vid_8a3f2b --window all
  topk count /index.html --window 24h --step 1h`,
		Args: oneID,
	})
}

func countsCommand() *cobra.Command {
	c := &call[client.CountList]{kind: query.Counts, text: render.Counts}
	return c.attach(&cobra.Command{
		Use:   "counts ID...",
		Short: "Show the counts and ranks of up to 1,000 items",
		Example: `  topk counts /pricing /docs /blog --window 7d
  xargs topk counts --board products --labels --csv < skus.txt`,
		Args: cobra.MinimumNArgs(1),
	})
}

func groupsCommand() *cobra.Command {
	c := &call[client.GroupList]{kind: query.Groups, text: render.Groups}
	return c.attach(&cobra.Command{
		Use:   "groups",
		Short: "List a board's groups, or a dimension's values, largest first",
		Example: `  topk groups --board articles --window 7d -k 50
  topk groups --board articles --dimension section`,
		Args: cobra.NoArgs,
	})
}

func statusCommand() *cobra.Command {
	c := &call[client.Status]{kind: query.Status, text: render.Status, csv: render.StatusCSV}
	return c.attach(&cobra.Command{
		Use:   "status",
		Short: "Show boards, lag, recent rejections and the last audit",
		Example: `  topk status
  topk status --json | jq .lag_seconds`,
		Args: cobra.NoArgs,
	})
}

// call is one request, and the ways to print its response.
type call[Response any] struct {
	api apiFlags
	out outputFlags
	// method is GET if empty.
	method string
	kind   query.Kind
	text   func(io.Writer, Response) error
	// csv is nil where the API has format=csv.
	csv func(io.Writer, Response) error
}

// attach makes cmd send the request and print the response, and returns cmd. The arguments are item ids.
func (c *call[Response]) attach(cmd *cobra.Command) *cobra.Command {
	c.api.add(cmd)
	c.out.add(cmd)
	addQueryFlags(cmd, c.kind)
	cmd.ValidArgsFunction = cobra.NoFileCompletions
	cmd.RunE = c.run
	return cmd
}

func (c *call[Response]) run(cmd *cobra.Command, args []string) error {
	params := queryValues(cmd, c.kind)
	if c.kind == query.Counts {
		params["item_ids"] = args
	} else if len(args) == 1 {
		params.Set("item_id", args[0])
	}
	api, err := c.api.client(client.Options{})
	if err != nil {
		return err
	}
	serverCSV := c.out.csv && c.csv == nil
	if serverCSV {
		params.Set("format", "csv")
	}
	body, err := api.Do(cmd.Context(), cmp.Or(c.method, http.MethodGet), string(c.kind), params)
	if err != nil {
		return c.api.explain(err)
	}
	if serverCSV || c.out.json {
		return printResponse(cmd.OutOrStdout(), body)
	}
	var response Response
	if err := json.Unmarshal(body, &response); err != nil {
		return fmt.Errorf("the response from %s is not the API's: %w", c.api.address(), err)
	}
	if c.out.csv {
		return c.csv(cmd.OutOrStdout(), response)
	}
	return c.text(cmd.OutOrStdout(), response)
}
