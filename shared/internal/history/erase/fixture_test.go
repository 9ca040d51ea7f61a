package erase_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/topk/topk/shared/client"
	"github.com/topk/topk/shared/internal/app/service"
	"github.com/topk/topk/shared/internal/backend/store"
	"github.com/topk/topk/shared/internal/history/archive"
	"github.com/topk/topk/shared/internal/history/audit"
	"github.com/topk/topk/shared/internal/history/erase"
	"github.com/topk/topk/shared/internal/history/replay"
	"github.com/topk/topk/shared/internal/history/steps"
	"github.com/topk/topk/shared/internal/model/dimension"
	"github.com/topk/topk/shared/internal/model/erasure"
	"github.com/topk/topk/shared/internal/storage/meta"
	"github.com/topk/topk/shared/internal/test/testkit"
	"github.com/topk/topk/shared/internal/test/testkit/harness"
	"github.com/topk/topk/shared/internal/test/testkit/residue"
)

const boards = `
lanes: 2
boards:
  default: {windows: [1h, all], dimensions: [author, author+group]}
  readers: {windows: [all], count: actors, dedupe: true}
  sales: {windows: [all], returns: true, weights: amounts, exact: true, dedupe: true}
alerts: {busy: {window: all, over: 1}}
`

// Each starts with a byte that no other id does.
const (
	item   = "~item"
	group  = "^group"
	author = "|author"
	actor  = "!actor"
)

var all = erasure.Names{Items: []string{item}, Actors: []string{actor}, Values: []erasure.Value{{Name: dimension.Group, Value: group}, {Name: "author", Value: author}}}

type fixture struct {
	*harness.Harness
	t *testing.T
	// rounds counts the calls of traffic, and during runs whenever a job sleeps.
	rounds int
	during func()
}

func newFixture(t *testing.T, yaml string) *fixture {
	return &fixture{Harness: harness.New(t, yaml), t: t, during: func() {}}
}

func (f *fixture) post(board, body string, headers ...string) {
	f.t.Helper()
	if receipt := harness.Decode[client.Receipt](f.t, f.Post("backfill=true&board="+board, body, headers...), http.StatusAccepted); receipt.Rejected > 0 {
		f.t.Fatalf("%+v", receipt)
	}
}

// traffic sends the same events each time, with new event ids.
func (f *fixture) traffic(age time.Duration, withErased bool) {
	f.t.Helper()
	f.rounds++
	names := []string{"{at}", fmt.Sprint(f.Now().Add(-age).UnixMilli()), "{n}", fmt.Sprint(f.rounds)}
	if withErased {
		names = append(names, "{item}", item, "{group}", group, "{author}", author, "{actor}", actor)
	} else {
		names = append(names, "{item}", "i", "{group}", "g", "{author}", "w", "{actor}", "u")
	}
	fill := strings.NewReplacer(names...).Replace
	f.post("default", fill(`{"item_id": "{item}", "weight": 50, "group": "open", "timestamp": {at}, "dimensions": {"author": "ann"}}
		{"item_id": "a", "weight": 3, "group": "{group}", "timestamp": {at}, "dimensions": {"author": ["ann", "{author}"]}}
		{"item_id": "a", "weight": 2, "group": "open", "timestamp": {at}} {"item_id": "a", "timestamp": {at}}`))
	f.post("readers", fill(`{"item_id": "a", "actor": "{actor}", "event_id": "{actor}/{n}", "timestamp": {at}} {"item_id": "a", "actor": "{actor}", "event_id": "{actor}/{n}", "timestamp": {at}}
		{"item_id": "a", "actor": "bob", "event_id": "bob/{n}", "timestamp": {at}} {"item_id": "{item}", "actor": "bob", "event_id": "x{n}", "timestamp": {at}}`))
	f.post("sales", fill(`{"item_id": "{item}", "weight": 9, "event_id": "{item}+{n}", "timestamp": {at}} {"item_id": "{item}", "weight": -4, "event_id": "{item}-{n}", "timestamp": {at}}
		{"item_id": "a", "weight": 7, "group": "{group}", "event_id": "{n}", "timestamp": {at}}`))
}

// history leaves the ids in daily totals, buckets, the log and the stream.
func (f *fixture) history() {
	f.traffic(400*24*time.Hour, true)
	f.traffic(0, true)
	f.Step()
	f.Compact()
	f.Advance(40 * time.Hour)
	f.Step()
	f.wantAuditToPass()
	f.traffic(0, true)
	f.Step()
	f.traffic(0, true)
	for _, target := range []string{"blocklist?board=sales&item_id=" + item, "labels?item_id=" + item} {
		harness.Decode[any](f.t, f.Do(http.MethodPut, "/api/v1/"+target, strings.NewReader(`{"title": "`+item+`"}`)), http.StatusOK)
	}
}

var errKilled = errors.New("killed")

// mortal applies its nth write and fails from then on, as a killed process would.
type mortal struct{ left *atomic.Int64 }

func (m mortal) write(do func() error) error {
	left := m.left.Add(-1)
	if left < 0 {
		return errKilled
	}
	if err := do(); err != nil || left > 0 {
		return err
	}
	return errKilled
}

type mortalStore struct {
	store.Store
	mortal
}

func (s mortalStore) Put(ctx context.Context, it store.Item, when store.Condition) error {
	return s.write(func() error { return s.Store.Put(ctx, it, when) })
}

func (s mortalStore) Delete(ctx context.Context, key store.Key) error {
	return s.write(func() error { return s.Store.Delete(ctx, key) })
}

type mortalFiles struct {
	archive.Files
	mortal
}

func (s mortalFiles) Put(ctx context.Context, name string, write func(io.Writer) error) error {
	return s.write(func() error { return s.Files.Put(ctx, name, write) })
}

const never = 1 << 40

// process is a run of the command, with empty caches, that dies at a write. Its sleeps move the clock and run the pipeline.
func (f *fixture) process(diesAt int64) (*service.Process, archive.Access) {
	m := mortal{new(atomic.Int64)}
	m.left.Store(diesAt)
	access := f.Archive()
	access.Store = mortalStore{access.Store, m}
	access.Files = mortalFiles{access.Files, m}
	access.Sleep = func(ctx context.Context, d time.Duration) error {
		f.during()
		if d > 0 {
			f.Advance(max(d, time.Second))
			return f.Pipeline.Step(ctx)
		}
		return nil
	}
	return service.NewProcess(service.Config{Settings: f.Service().Settings, Timing: service.LocalTiming, Store: access.Store, Now: f.Now}), access
}

func (f *fixture) eraser(diesAt int64) *erase.Eraser {
	p, access := f.process(diesAt)
	return p.NewEraser(access, replay.LocalTiming())
}

func (f *fixture) try(diesAt int64, plan erase.Plan) error {
	e := f.eraser(diesAt)
	plan.Workers = 2
	if _, _, err := e.Begin(f.t.Context(), plan); err != nil {
		return err
	}
	return steps.Run(f.t.Context(), e, e.Sleep)
}

func (f *fixture) erase(names erasure.Names) {
	f.t.Helper()
	testkit.Must(f.t, f.try(never, erase.Plan{Names: names}))
}

func (f *fixture) replay(noSwitch bool) {
	f.t.Helper()
	p, access := f.process(never)
	r := p.NewReplay(access, replay.LocalTiming())
	layout := p.Settings
	layout.Lanes = 3
	_, _, err := r.Begin(f.t.Context(), replay.Plan{Settings: layout, Workers: 1, NoSwitch: noSwitch})
	testkit.Must(f.t, errors.Join(err, r.Run(f.t.Context())))
	if job, err := replay.Load(f.t.Context(), f.Store()); err != nil || job.Phase == replay.Differs {
		f.t.Fatalf("the replay ended as %+v, %v", job, err)
	}
}

func (f *fixture) wantAuditToPass() {
	f.t.Helper()
	f.Advance(time.Minute)
	f.Step()
	p, access := f.process(never)
	report, err := p.NewAuditor(access, audit.LocalLag).Run(f.t.Context(), audit.Span{From: time.Unix(86400*19000, 0)})
	if err != nil || report.Summary != "every board passed" {
		f.t.Fatalf("the audit: %+v, %v", report, err)
	}
}

// want checks a top list, as "total: item count ...".
func (f *fixture) want(query, want string) {
	f.t.Helper()
	list := f.Top("window=all&" + query)
	got := fmt.Sprintf("%d:", list.Total)
	for _, it := range list.Items {
		got += fmt.Sprintf(" %s %d", it.ItemID, it.MinCount)
		if it.MinCount != it.ApproxCount {
			got += "+"
		}
	}
	if got != want {
		f.t.Errorf("%s: got %q, want %q", query, got, want)
	}
}

func (f *fixture) wantGroups(query, want string) {
	f.t.Helper()
	got := ""
	for _, g := range f.Groups("window=all&" + query).Groups {
		got += fmt.Sprintf("%s %d,", g.Group, g.Total)
	}
	if got != want {
		f.t.Errorf("groups of %s: got %q, want %q", query, got, want)
	}
}

// traces names where the ids are.
func (f *fixture) traces() string {
	f.t.Helper()
	key, err := meta.EnsureActorKey(f.t.Context(), f.Store())
	testkit.Must(f.t, err)
	found, err := append(residue.OfActor(key, actor, "a"), item, group, author).InFolder(f.Dir)
	testkit.Must(f.t, err)
	return strings.Join(found, "\n")
}

func (f *fixture) wantNoTrace() {
	f.t.Helper()
	if found := f.traces(); found != "" {
		f.t.Errorf("the ids are still in %q", strings.Split(found, "\n"))
	}
}
