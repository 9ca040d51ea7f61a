package local

import (
	"context"
	"fmt"
	"net/http"

	"github.com/topk/topk/shared/internal/app/operator"
	"github.com/topk/topk/shared/internal/backend/store/remotestore"
)

const (
	routeFlush    = "/archive/flush"
	routePurge    = "/purge"
	routeSnapshot = "/snapshot"
)

// controlRoutes are for operator commands on the same data folder.
func (p *Pipeline) controlRoutes(url string) map[string]http.Handler {
	return map[string]http.Handler{
		"GET " + operator.RouteURL: control(func(context.Context) (string, error) { return url, nil }),
		"POST " + routeFlush:       control(func(ctx context.Context) (string, error) { return "", p.archive.Flush(ctx) }),
		"POST " + routePurge:       control(func(ctx context.Context) (string, error) { return "", p.Purge(ctx) }),
		"POST " + routeSnapshot:    control(p.snapshot),
	}
}

// control responds with a result or an error, as plain text.
type control func(context.Context) (string, error)

func (c control) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	result, err := c(r.Context())
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	fmt.Fprint(w, result)
}

// remote calls a route that has no result.
func remote(server *remotestore.Client, route, action string) func(context.Context) error {
	return func(ctx context.Context) error {
		if _, err := server.Call(ctx, http.MethodPost, route); err != nil {
			return fmt.Errorf("topk serve could not %s: %w", action, err)
		}
		return nil
	}
}
