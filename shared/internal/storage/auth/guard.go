package auth

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/topk/topk/shared/internal/backend/store"
	"github.com/topk/topk/shared/internal/base/fault"
)

// Options tune a Guard.
type Options struct {
	// OpenOnLoopback allows everything until the first key is made. Set it only on a server that listens on loopback alone.
	OpenOnLoopback bool
	// Origins may use an open server from a browser.
	Origins []string
	// Now and Logger may be nil.
	Now    func() time.Time
	Logger *slog.Logger
}

// Guard authenticates requests. Its errors are *fault.Error. It is safe for concurrent use.
type Guard struct {
	store   store.Store
	options Options
	keys    *keyring
	limits  *limits
	closed  atomic.Bool
	origins atomic.Pointer[[]string]
	// proxied is when an open server last logged that a request came through a proxy.
	proxied atomic.Pointer[time.Time]
}

// NewGuard does no I/O.
func NewGuard(s store.Store, options Options) *Guard {
	if options.Now == nil {
		options.Now = time.Now
	}
	options.Logger = cmp.Or(options.Logger, slog.New(slog.DiscardHandler))
	g := &Guard{store: s, options: options, keys: newKeyring(s, options.Now), limits: &limits{store: s, now: options.Now}}
	g.closed.Store(!options.OpenOnLoopback)
	g.SetOrigins(options.Origins)
	return g
}

// SetOrigins replaces Options.Origins.
func (g *Guard) SetOrigins(origins []string) { g.origins.Store(&origins) }

// Identify finds the holder of the request's key. An open server asks for none, and ignores any that is sent.
func (g *Guard) Identify(r *http.Request) (Caller, error) {
	// A local read for each request, so that the first key closes the server at once.
	if !g.closed.Load() {
		closed, err := Closed(r.Context(), g.store)
		if err != nil {
			return nil, cannotCheck(err)
		}
		if !closed {
			return g.admitLocal(r)
		}
		g.closed.Store(true)
	}
	text := presentedKey(r.Header)
	if text == "" {
		return anonymous{}, nil
	}
	return g.holderOf(r.Context(), text)
}

// IdentifyVisitor is Identify for the routes that serve public lists, which any site's page may read from an open server too.
func (g *Guard) IdentifyVisitor(r *http.Request) (Caller, error) {
	caller, err := g.Identify(r)
	if denial, ok := errors.AsType[*fault.Error](err); ok && denial.Code == codeForeignOrigin {
		return anonymous{denial}, nil
	}
	return caller, err
}

func presentedKey(h http.Header) string {
	if scheme, key, _ := strings.Cut(h.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") && strings.TrimSpace(key) != "" {
		return strings.TrimSpace(key)
	}
	return strings.TrimSpace(h.Get("X-Api-Key"))
}

func (g *Guard) holderOf(ctx context.Context, text string) (Caller, error) {
	id := idOf(text)
	if id == "" {
		return nil, badKey("the key is not one of topk's, which have 66 characters and start with topk_; send all that topk keys create printed")
	}
	r, err := g.keys.find(ctx, id)
	switch {
	case err != nil:
		return nil, cannotCheck(err)
	case r == nil || !r.matches(text):
		return nil, badKey("this deployment has no such key; check the address, or make one with topk keys create (a new key can take 30 seconds)")
	case !r.Revoked.IsZero() || r.temporary() && !g.options.Now().Before(r.Expires):
		return nil, badKey("the key is revoked or expired; make another with topk keys create")
	}
	return holder{key: &r.Key, limits: g.limits}, nil
}

func badKey(message string) error { return fault.New(fault.Unauthorized, "invalid_key", "%s", message) }

func cannotCheck(cause error) error {
	return fault.New(fault.Unavailable, "store_unavailable", "the key cannot be checked, because the store did not answer; try again").Because(cause)
}

const codeForeignOrigin = "foreign_origin"

// admitLocal keeps web pages away from an open server: a foreign Host is DNS rebinding, and a foreign Origin a cross-site request.
func (g *Guard) admitLocal(r *http.Request) (Caller, error) {
	if !isLoopback(r.Host) {
		return nil, fault.New(fault.Forbidden, "foreign_host",
			"this server has no keys, so it answers only as localhost, not as %s; use that name, or make a key with topk keys create", fault.Quote(r.Host))
	}
	if origin := r.Header.Get("Origin"); origin != "" && !strings.EqualFold(origin, "http://"+r.Host) && !AllowsOrigin(*g.origins.Load(), origin) {
		return nil, fault.New(fault.Forbidden, codeForeignOrigin,
			"this server has no keys, so it rejects pages from %s; add that origin to cors_origins in the settings", fault.Quote(origin))
	}
	g.warnOfProxy(r)
	return Trusted(""), nil
}

const proxyWarning = "This server has no keys, and requests are reaching it through a proxy. " +
	"Anyone who can reach the proxy can read, send and block. Close it now: topk keys create NAME --scope admin --data DIR"

var proxyHeaders = []string{"Forwarded", "X-Forwarded-For", "X-Forwarded-Host", "X-Real-Ip", "Via"}

// warnOfProxy logs once a minute. It does not reject the request, because the proxy may do its own authentication.
func (g *Guard) warnOfProxy(r *http.Request) {
	if !slices.ContainsFunc(proxyHeaders, func(name string) bool { return r.Header.Get(name) != "" }) {
		return
	}
	now, last := g.options.Now(), g.proxied.Load()
	if last != nil && now.Sub(*last) < time.Minute {
		return
	}
	if g.proxied.CompareAndSwap(last, &now) {
		g.options.Logger.Error(proxyWarning, "method", r.Method, "path", r.URL.Path)
	}
}

// Warnings are what an operator should know about who can reach the server.
func (g *Guard) Warnings() []string {
	if g.closed.Load() || g.proxied.Load() == nil {
		return nil
	}
	return []string{proxyWarning}
}

func isLoopback(hostPort string) bool {
	host := strings.ToLower((&url.URL{Host: hostPort}).Hostname())
	return host == "localhost" || strings.HasSuffix(host, ".localhost") || net.ParseIP(host).IsLoopback()
}

// AllowsOrigin reports whether an origin is among the allowed ones. "*" allows all.
func AllowsOrigin(allowed []string, origin string) bool {
	return slices.ContainsFunc(allowed, func(o string) bool { return o == "*" || strings.EqualFold(o, origin) })
}
