package api

import (
	"net/http"

	"github.com/topk/topk/shared/internal/storage/auth"
)

// Monitoring is what a long-running server tells of itself.
type Monitoring struct {
	// Metrics serves a Prometheus scrape.
	Metrics http.Handler
	// Ready returns a *fault.Error while the server cannot take events. Anyone may read its message.
	Ready func() error
}

// metrics needs a key for every board, since the figures cover them all.
func (m Monitoring) metrics(w http.ResponseWriter, r *http.Request, guard *auth.Guard) error {
	caller, err := guard.Identify(r)
	if err == nil {
		err = caller.SpendRequest(r.Context())
	}
	if err == nil {
		err = caller.Permit(auth.ScopeRead, auth.EveryBoard)
	}
	if err != nil {
		return err
	}
	w.Header().Set("Cache-Control", "no-store")
	m.Metrics.ServeHTTP(w, r)
	return nil
}

func (m Monitoring) readiness(w http.ResponseWriter, r *http.Request) error {
	if err := m.Ready(); err != nil {
		return err
	}
	return health(w, r)
}
