package auth_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/topk/topk/shared/internal/backend/store"
	"github.com/topk/topk/shared/internal/backend/store/memstore"
	"github.com/topk/topk/shared/internal/base/fault"
	"github.com/topk/topk/shared/internal/storage/auth"
)

var (
	start   = time.Date(2024, 5, 7, 10, 0, 0, 0, time.UTC)
	errDown = errors.New("down")
	writer  = auth.Grant{Name: "web", Scopes: []auth.Scope{auth.ScopeWrite}}
)

// world is a store that counts its calls and can fail, and a clock.
type world struct {
	store.Store
	t                   *testing.T
	now                 time.Time
	calls               atomic.Int64
	down, loseResponses bool
}

func newWorld(t *testing.T) *world { return &world{Store: memstore.New(), t: t, now: start} }

func (w *world) Get(ctx context.Context, key store.Key) (store.Item, error) {
	w.calls.Add(1)
	if w.down {
		return store.Item{}, errDown
	}
	return w.Store.Get(ctx, key)
}

func (w *world) Query(ctx context.Context, r store.Range) (store.Page, error) {
	w.calls.Add(1)
	if w.down || ctx.Err() != nil {
		return store.Page{}, errDown
	}
	return w.Store.Query(ctx, r)
}

func (w *world) Put(ctx context.Context, item store.Item, when store.Condition) error {
	w.calls.Add(1)
	if w.down {
		return errDown
	}
	if w.loseResponses {
		_ = w.Store.Put(ctx, item, when)
	}
	return w.Store.Put(ctx, item, when)
}

func (w *world) pass(d time.Duration) { w.now = w.now.Add(d) }

func (w *world) guard(options auth.Options) *auth.Guard {
	options.Now = func() time.Time { return w.now }
	return auth.NewGuard(w, options)
}

func (w *world) create(grant auth.Grant) string {
	w.t.Helper()
	text, _, err := auth.Create(w.t.Context(), w, grant, w.now)
	if err != nil {
		w.t.Fatal(err)
	}
	return text
}

func (w *world) revoke(id string) {
	w.t.Helper()
	if _, err := auth.Revoke(w.t.Context(), w, id, w.now); err != nil {
		w.t.Fatal(err)
	}
}

func request(header ...string) *http.Request {
	r := httptest.NewRequest(http.MethodGet, "http://127.0.0.1:8080/", nil)
	for i := 0; i < len(header); i += 2 {
		r.Header.Set(header[i], header[i+1])
	}
	return r
}

func bearing(key string) *http.Request { return request("Authorization", "Bearer "+key) }

// outcome is the code of the fault that a request meets, or "" if it may go on.
func outcome(g *auth.Guard, r *http.Request, scope auth.Scope, board string) string {
	caller, err := g.Identify(r)
	if err == nil {
		err = caller.Permit(scope, board)
	}
	if limited, ok := errors.AsType[*fault.Error](err); ok {
		return limited.Code
	}
	if err != nil {
		return err.Error()
	}
	return ""
}

func wantWrite(t *testing.T, g *auth.Guard, r *http.Request, want string) {
	t.Helper()
	if got := outcome(g, r, auth.ScopeWrite, "default"); got != want {
		t.Fatalf("got %q, want %q", got, want)
	}
}

func TestScopes(t *testing.T) {
	w := newWorld(t)
	g := w.guard(auth.Options{})
	for held, want := range map[auth.Scope]string{
		"write": "write", "backfill": "write,backfill", "read": "read", "moderate": "moderate", "admin": "write,backfill,read,moderate,label,admin",
	} {
		key := w.create(auth.Grant{Name: "n", Scopes: []auth.Scope{held}})
		var got []auth.Scope
		for _, scope := range auth.Scopes {
			if outcome(g, bearing(key), scope, "any") == "" {
				got = append(got, scope)
			}
		}
		if auth.JoinScopes(got) != want {
			t.Errorf("%s allows %v, want %s", held, got, want)
		}
	}
}

func TestAKeyForSomeBoards(t *testing.T) {
	w := newWorld(t)
	key := w.create(auth.Grant{Name: "n", Scopes: []auth.Scope{auth.ScopeAdmin}, Boards: []string{"a", "b"}})
	for board, want := range map[string]string{"": "", "a": "", "b": "", "A": "forbidden_board", "default": "forbidden_board"} {
		if got := outcome(w.guard(auth.Options{}), bearing(key), auth.ScopeRead, board); got != want {
			t.Errorf("board %q: got %q, want %q", board, got, want)
		}
	}
}

func TestWaysToPresentAKey(t *testing.T) {
	w := newWorld(t)
	key, g := w.create(writer), w.guard(auth.Options{})
	wantWrite(t, g, request("Authorization", "bearer  "+key), "")
	wantWrite(t, g, request("X-Api-Key", key, "Authorization", "Basic cHJveHk6"), "")
	wantWrite(t, g, request(), "missing_key")
	wantWrite(t, g, bearing(""), "missing_key")
	wantWrite(t, g, bearing(key[:len(key)-1]), "invalid_key")
	wantWrite(t, g, bearing(key[:18]+strings.Repeat("0", 48)), "invalid_key")
}

func TestOnlyAHashIsStored(t *testing.T) {
	w := newWorld(t)
	key := w.create(auth.Grant{Name: "n", Scopes: writer.Scopes})
	item, err := w.Get(t.Context(), store.Key{Partition: "access/keys", Sort: key[5:17]})
	if value := string(item.Value); err != nil || !strings.Contains(value, `"hash"`) || strings.Contains(value, key[18:30]) {
		t.Errorf("stored %q, %v", value, err)
	}
}

func TestChangesTakeHoldWithinAMinute(t *testing.T) {
	w := newWorld(t)
	old, g := w.create(writer), w.guard(auth.Options{})
	wantWrite(t, g, bearing(old), "")
	fresh := w.create(writer)
	wantWrite(t, g, bearing(fresh), "")
	w.revoke(old)
	w.pass(30 * time.Second)
	wantWrite(t, g, bearing(old), "invalid_key")
	wantWrite(t, g, bearing(fresh), "")
}

func TestKeysTriedCostFewReads(t *testing.T) {
	w := newWorld(t)
	key, g := w.create(writer), w.guard(auth.Options{})
	w.calls.Store(0)
	for i := range 2000 {
		wantWrite(t, g, bearing(key), "")
		wantWrite(t, g, bearing(fmt.Sprintf("topk_%012x_%048x", i, i)), "invalid_key")
	}
	if n := w.calls.Load(); n > 31 {
		t.Errorf("%d reads", n)
	}
	fresh := w.create(writer)
	w.pass(30 * time.Second)
	wantWrite(t, g, bearing(fresh), "")
}

func TestAKnownKeyOutlivesTheStore(t *testing.T) {
	w := newWorld(t)
	key, g := w.create(writer), w.guard(auth.Options{})
	wantWrite(t, g, bearing(key), "")
	unseen := w.create(writer)
	w.down = true
	w.pass(time.Hour)
	w.calls.Store(0)
	for range 100 {
		wantWrite(t, g, bearing(key), "")
		wantWrite(t, g, bearing(unseen), "store_unavailable")
	}
	if n := w.calls.Load(); n != 1 {
		t.Errorf("a store that is down was asked %d times", n)
	}
	w.down = false
	w.pass(2 * time.Second)
	wantWrite(t, g, bearing(unseen), "")
}

func TestASenderWhoHangsUpDoesNotLockOthersOut(t *testing.T) {
	w := newWorld(t)
	key, g := w.create(writer), w.guard(auth.Options{})
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, _ = g.Identify(bearing(key).WithContext(ctx))
	wantWrite(t, g, bearing(key), "")
}

func TestOneDamagedRecordLeavesOtherKeysWorking(t *testing.T) {
	w := newWorld(t)
	key := w.create(writer)
	if err := w.Put(t.Context(), store.Item{Key: store.Key{Partition: "access/keys", Sort: "0"}, Value: []byte("junk")}, store.Always()); err != nil {
		t.Fatal(err)
	}
	wantWrite(t, w.guard(auth.Options{}), bearing(key), "")
}

func TestAnOpenServerClosesWithItsFirstKeyForGood(t *testing.T) {
	w := newWorld(t)
	open := auth.Options{OpenOnLoopback: true}
	g := w.guard(open)
	wantWrite(t, w.guard(auth.Options{}), request(), "missing_key")
	wantWrite(t, g, bearing("another deployment's"), "")

	temporary := writer
	temporary.Expires = start.Add(time.Minute)
	doctors := w.create(temporary)
	wantWrite(t, g, request(), "")

	key := w.create(writer)
	wantWrite(t, g, request(), "missing_key")
	wantWrite(t, g, bearing(doctors), "")
	w.revoke(key)
	w.pass(time.Minute)
	wantWrite(t, w.guard(open), request(), "missing_key")
	wantWrite(t, g, bearing(doctors), "invalid_key")

	w.down = true
	wantWrite(t, w.guard(open), request(), "store_unavailable")
}

func TestAnOpenServerRejectsWebPages(t *testing.T) {
	g := newWorld(t).guard(auth.Options{OpenOnLoopback: true, Origins: []string{"https://app.example"}})
	for _, c := range []struct{ host, origin, want string }{
		{"localhost", "", ""},
		{"LOCALHOST:8080", "http://localhost:8080", ""},
		{"[::1]:8080", "http://[::1]:8080", ""},
		{"topk.localhost:8080", "https://app.example", ""},
		{"other.example:8080", "", "foreign_host"},
		{"localhost.example", "http://localhost.example", "foreign_host"},
		{"127.0.0.1.example", "", "foreign_host"},
		{"", "", "foreign_host"},
		{"localhost:8080", "https://other.example", "foreign_origin"},
		{"localhost:8080", "http://localhost:3000", "foreign_origin"},
		{"localhost:8080", "null", "foreign_origin"},
	} {
		r := request("Origin", c.origin)
		r.Host = c.host
		if got := outcome(g, r, auth.ScopeModerate, "default"); got != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}

func TestCreateListRevoke(t *testing.T) {
	w := newWorld(t)
	w.loseResponses = true
	first := w.create(writer)
	w.pass(time.Minute)
	second := w.create(writer)
	w.revoke(first[5:17])
	w.pass(time.Minute)
	w.revoke(first)
	got, err := auth.List(t.Context(), w)
	want := []auth.Key{
		{ID: first[5:17], Grant: writer, Created: start, Revoked: start.Add(time.Minute)},
		{ID: second[5:17], Grant: writer, Created: start.Add(time.Minute)},
	}
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Error(err, diff)
	}
	for _, id := range []string{"web", ""} {
		if _, err := auth.Revoke(t.Context(), w, id, w.now); err == nil || !strings.Contains(err.Error(), "keys list") {
			t.Errorf("revoking %q: %v", id, err)
		}
	}
}

func TestBadGrants(t *testing.T) {
	for says, grant := range map[string]auth.Grant{
		`name " "`:         {Name: " ", Scopes: writer.Scopes},
		`name "\x1b[2J"`:   {Name: "\x1b[2J", Scopes: writer.Scopes},
		`name "\xff"`:      {Name: "\xff", Scopes: writer.Scopes},
		"1 to 64 bytes":    {Name: strings.Repeat("n", 65), Scopes: writer.Scopes},
		"needs a scope":    {Name: "n"},
		`scope "delete"`:   {Name: "n", Scopes: []auth.Scope{"delete"}},
		"the rate is -1":   {Name: "n", Scopes: writer.Scopes, Rate: -1},
		"name is empty; n": {Name: "n", Scopes: writer.Scopes, Boards: []string{""}},
	} {
		w := newWorld(t)
		if _, _, err := auth.Create(t.Context(), w, grant, start); err == nil || !strings.Contains(err.Error(), says) || w.calls.Load() > 0 {
			t.Errorf("%+v: got %v, want %q and nothing stored", grant, err, says)
		}
	}
}

// Every later release must accept a key, and honour a rate bucket, that this one stored.
func TestGoldenRecords(t *testing.T) {
	w := newWorld(t)
	for _, item := range []store.Item{
		{Key: store.Key{Partition: "access/keys", Sort: goldenText[5:17]}, Value: []byte(goldenKey)},
		{Key: store.Key{Partition: "access/rate/web", Sort: "bucket"}, Value: []byte(goldenBucket), Version: 1},
		{Key: store.Key{Partition: "access/closed", Sort: "closed"}},
	} {
		if err := w.Put(t.Context(), item, store.Always()); err != nil {
			t.Fatal(err)
		}
	}
	g := w.guard(auth.Options{OpenOnLoopback: true})
	wantWrite(t, g, bearing(goldenText), "forbidden_board")
	wantWait(t, w.instance(goldenText), 1, 5*time.Second)
}

const (
	goldenText   = "topk_fa4e941c36dd_af26f62ad4c5093af1667b4b29ed19a2fa877e8074923088"
	goldenKey    = "k\x01\x00{\"id\":\"fa4e941c36dd\",\"name\":\"web\",\"scopes\":[\"write\"],\"boards\":[\"videos\"],\"rate\":10,\"created\":\"2024-05-07T10:00:00Z\",\"hash\":\"ad11330559863e5b05a2efed5cfd836788f354a6fd83b25a878e9d453d7f512b\"}l|\xa9\x91"
	goldenBucket = "l\x01\x00{\"owed\":59,\"at\":1715076000000}\xb7\xebj\x81"
)
