package local

import (
	"fmt"
	"net/http"

	"github.com/topk/topk/shared/internal/app/operator"
)

// controlRoutes are for operator commands on the same data folder.
func (p *Pipeline) controlRoutes(url string) map[string]http.Handler {
	return map[string]http.Handler{
		"GET " + operator.RouteURL: http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, url) }),
		"POST " + routeFlush:       http.HandlerFunc(p.serveFlush),
	}
}
