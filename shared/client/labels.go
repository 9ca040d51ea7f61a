package client

import (
	"context"
	"fmt"
	"net/http"
	"slices"

	"github.com/go-json-experiment/json"

	"github.com/topk/topk/shared/internal/base/fault"
)

// Label is how an item is shown. Each field is optional.
type Label struct {
	// Title is plain text of up to 1,024 bytes.
	Title string `json:"title,omitempty"`
	// URL and Image have up to 2,048 bytes. Each is an http or https URL, or a path that starts with one "/".
	URL   string `json:"url,omitempty"`
	Image string `json:"image,omitempty"`
}

// ItemLabel is a label to store.
type ItemLabel struct {
	ItemID string `json:"item_id"`
	Label
}

// labelsPerRequest keeps a body of the longest labels, with every byte escaped, within the server's 4 MB.
const labelsPerRequest = 200

// SetLabels replaces the labels of any number of items. An empty board is the default one.
// It sends them in order, a batch at a time, with retries. After an error the earlier batches are stored, and it is safe to repeat.
func (c *Client) SetLabels(ctx context.Context, board string, labels []ItemLabel) error {
	if c.cache != nil {
		defer c.cache.invalidate()
	}
	for batch := range slices.Chunk(labels, labelsPerRequest) {
		body, err := json.Marshal(batch)
		if err != nil {
			return fmt.Errorf("encode the labels from item %s on: %w", fault.Quote(batch[0].ItemID), err)
		}
		err = c.retry(ctx, func() error {
			_, err := c.fetch(ctx, request{method: http.MethodPut, route: "labels", params: Query{Board: board}.values(), body: body})
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// DeleteLabel removes an item's label, if it has one.
func (c *Client) DeleteLabel(ctx context.Context, board, itemID string) error {
	return c.change(ctx, http.MethodDelete, "labels", board, itemID)
}
