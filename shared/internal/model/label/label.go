// Package label reads and validates the titles, links and images that are shown in place of item ids.
package label

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/topk/topk/shared/client"
	"github.com/topk/topk/shared/internal/base/fault"
	"github.com/topk/topk/shared/internal/model/row"
)

const (
	maxTitleBytes = 1024
	maxURLBytes   = 2048
)

// Fields are the members of a label's JSON object.
type Fields struct {
	ItemID jsontext.Value `json:"item_id"`
	Title  jsontext.Value `json:"title"`
	URL    jsontext.Value `json:"url"`
	Image  jsontext.Value `json:"image"`
}

// Parse keeps the id as it is written, as events do, and trims the white space around the rest.
// The default id, if any, is for a label that has none.
func (f Fields) Parse(defaultID string) (client.ItemLabel, error) {
	id, err := text("item_id", f.ItemID, row.MaxItemBytes)
	if err != nil {
		return client.ItemLabel{}, err
	}
	id = cmp.Or(id, defaultID)
	if id == "" {
		return client.ItemLabel{}, errors.New("item_id is missing")
	}
	title, titleErr := text("title", f.Title, maxTitleBytes)
	url, urlErr := link("url", f.URL)
	image, imageErr := link("image", f.Image)
	label := client.Label{Title: strings.TrimSpace(title), URL: url, Image: image}
	err = cmp.Or(titleErr, urlErr, imageErr)
	if err == nil && label == (client.Label{}) {
		err = errors.New("it has no title, url or image")
	}
	if err != nil {
		return client.ItemLabel{}, fmt.Errorf("item %s: %w", fault.Quote(id), err)
	}
	return client.ItemLabel{ItemID: id, Label: label}, nil
}

// text takes a number as it is written, and null as empty.
func text(name string, value jsontext.Value, maxBytes int) (string, error) {
	switch value.Kind() {
	case 0, 'n':
		return "", nil
	case '0':
	case '"':
		var err error
		if value, err = jsontext.AppendUnquote(nil, value); err != nil {
			return "", fmt.Errorf("%s is not UTF-8", name)
		}
	default:
		return "", fmt.Errorf("%s must be a string or a number", name)
	}
	if len(value) > maxBytes {
		return "", fmt.Errorf("%s is over the limit of %d bytes", name, maxBytes)
	}
	return string(value), nil
}

// safeLink matches only what a browser reads as an http or https URL with a host, or as a path on the page's own site.
// A browser takes a backslash for a slash, and drops tabs and line breaks.
var safeLink = regexp.MustCompile(`^([hH][tT][tT][pP][sS]?://[^/\\?# ]|/$|/[^/\\])`)

func link(name string, value jsontext.Value) (string, error) {
	url, err := text(name, value, maxURLBytes)
	url = strings.TrimSpace(url)
	if url != "" && (!safeLink.MatchString(url) || strings.ContainsFunc(url, unicode.IsControl)) {
		return "", fmt.Errorf("%s is %s; it must start with https://, http:// or a single /, and have no control characters", name, fault.Quote(url))
	}
	return url, err
}
