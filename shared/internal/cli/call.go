package cli

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"

	"github.com/spf13/cobra"
)

// call is one request, and the ways to print its reply.
type call[Reply any] struct {
	api           apiFlags
	out           outputFlags
	method, route string
	text          func(io.Writer, Reply) error
	// csv is nil where the API has format=csv.
	csv func(io.Writer, Reply) error
}

func (c *call[Reply]) add(cmd *cobra.Command) {
	c.api.add(cmd)
	c.out.add(cmd)
	cmd.ValidArgsFunction = cobra.NoFileCompletions
}

func (c *call[Reply]) run(cmd *cobra.Command, params url.Values) error {
	api, err := c.api.client()
	if err != nil {
		return err
	}
	serverCSV := c.out.csv && c.csv == nil
	if serverCSV {
		params.Set("format", "csv")
	}
	body, err := api.Do(cmd.Context(), cmp.Or(c.method, http.MethodGet), c.route, params)
	if err != nil {
		return c.api.explain(err)
	}
	if serverCSV || c.out.json {
		return printReply(cmd.OutOrStdout(), body)
	}
	var reply Reply
	if err := json.Unmarshal(body, &reply); err != nil {
		return fmt.Errorf("the reply from %s is not the API's: %w", c.api.address(), err)
	}
	if c.out.csv {
		return c.csv(cmd.OutOrStdout(), reply)
	}
	return c.text(cmd.OutOrStdout(), reply)
}
