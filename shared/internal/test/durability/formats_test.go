package durability

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/topk/topk/shared/client"
	"github.com/topk/topk/shared/internal/app/service"
	"github.com/topk/topk/shared/internal/backend/cache/memcache"
	"github.com/topk/topk/shared/internal/backend/store"
	"github.com/topk/topk/shared/internal/backend/stream"
	"github.com/topk/topk/shared/internal/model/event"
	"github.com/topk/topk/shared/internal/model/query"
	"github.com/topk/topk/shared/internal/model/rank"
	"github.com/topk/topk/shared/internal/model/row"
	"github.com/topk/topk/shared/internal/model/series"
	"github.com/topk/topk/shared/internal/model/window"
	"github.com/topk/topk/shared/internal/services/consumer"
	"github.com/topk/topk/shared/internal/storage/blocklist"
	"github.com/topk/topk/shared/internal/storage/counts"
	"github.com/topk/topk/shared/internal/storage/firings"
	"github.com/topk/topk/shared/internal/storage/generation"
	"github.com/topk/topk/shared/internal/storage/labels"
	"github.com/topk/topk/shared/internal/storage/lists"
	"github.com/topk/topk/shared/internal/storage/meta"
	"github.com/topk/topk/shared/internal/storage/progress"
	"github.com/topk/topk/shared/internal/test/testkit/harness"
	"github.com/topk/topk/shared/settings"
	"github.com/topk/topk/shared/sketch"
)

// formats has those of the core. Keys, idempotency records, replay and the adapters pin theirs in their own packages.
func formats() map[string]format {
	return map[string]format{
		"sketch": sketchFormat(), "rows": rowFormat(), "log": logFormat(), "straddle": straddleFormat(), "bucket": bucketFormat([]string{"paged", "inline"}, sampleCounts(12, 900), sampleCounts(2, 0)), "list": listFormat(),
		"generations": generationFormat(), "groups": groupFormat(), "claim": claimFormat(), "set-aside": deadLetterFormat(),
		"blocklist": blocklistFormat(), "label": labelFormat(), "progress": progressFormat(), "settings": settingsFormat(),
		"event-counts": eventCountsFormat(), "firing": firingFormat(), "columns": columnsFormat(), "stripes": stripesFormat(),
		"returns": returnsFormat(), "actors-exact": exactActorsFormat(), "actors-estimated": estimatedActorsFormat(), "actor-key": actorKeyFormat(),
		"list-measures": netAndEstimatedListFormat(), "columns-measures": measureColumnsFormat(false), "columns-shared": measureColumnsFormat(true),
	}
}

var (
	sampleTime       = time.Date(2026, time.May, 7, 14, 2, 33, 0, time.UTC)
	sampleKey        = store.Key{Partition: "sample", Sort: "sample"}
	sampleTier       = generation.Tier{KeepSeconds: 900, Bytes: 1024, Head: 4}
	sampleGeneration = generation.Generation{
		ID: 1, Lanes: 1, Shape: sketch.Shape{Width: 16, Depth: 2}, Tiers: [window.Tiers]generation.Tier{sampleTier, sampleTier, sampleTier, sampleTier, sampleTier},
	}
)

func sampleClock() time.Time { return sampleTime }

// same takes a reader's results, and then what they should be.
func same[T any](got T, err error) func(*testing.T, T) {
	return func(t *testing.T, want T) {
		t.Helper()
		must(t, err)
		if diff := cmp.Diff(want, got, cmpopts.IgnoreUnexported(blocklist.Set{})); diff != "" {
			t.Errorf("(-want +got):\n%s", diff)
		}
	}
}

func sampleCounts(items, padding int) tally {
	c := tally{}
	for i := range items {
		c[fmt.Sprint("é", i, strings.Repeat("-", padding))] = uint64(1 + i*i)
	}
	return c
}

func (c tally) sketch(t *testing.T) *sketch.Sketch {
	s, err := sketch.New(sampleGeneration.Shape)
	must(t, err)
	for id, n := range c {
		s.Add(id, n)
	}
	return s
}

func countsOf(sketches ...*sketch.Sketch) tally {
	c := tally{}
	for _, s := range sketches {
		for item := range s.All() {
			c[item.ID] += item.Min
		}
	}
	return c
}

// unkeyed is for bytes that have no key of their own in the store.
func unkeyed(write func(*testing.T) []byte, read func(*testing.T, []byte)) format {
	return format{write: func(t *testing.T, st store.Store) {
		must(t, st.Put(t.Context(), store.Item{Key: sampleKey, Value: write(t)}, store.Always()))
	}, read: func(t *testing.T, st store.Store) {
		item, err := st.Get(t.Context(), sampleKey)
		must(t, err)
		read(t, item.Value)
	}}
}

// sketchFormat has a tail, and so pins the cells that an id hashes to.
func sketchFormat() format {
	truth := sampleCounts(60, 0)
	return unkeyed(func(t *testing.T) []byte {
		s := truth.sketch(t)
		must(t, s.Trim(sketch.Budget{Bytes: 200, Head: 4}))
		data, err := s.MarshalBinary()
		must(t, err)
		return data
	}, func(t *testing.T, data []byte) {
		var s sketch.Sketch
		err := s.UnmarshalBinary(data)
		same(countsOf(&s), err)(t, tally{"é59": 3482, "é58": 3365, "é57": 3250, "é56": 3137})
		for id, n := range truth {
			if item := s.Bounds(id); item.Min > n || item.Max < n || s.Total() != truth.total() {
				t.Errorf("%+v of %d, and the truth is %d of %d", item, s.Total(), n, truth.total())
			}
		}
	})
}

func sampleRow(request byte) row.Row {
	return row.Row{
		ID: row.ID{Request: row.RequestID{request, 2, 3}, Position: 7}, Received: sampleTime.UnixMilli(), Time: sampleTime.UnixMilli() - 5000,
		Weight: 9, Dedupe: 3600, Board: "orders", Item: "é\"\n", Group: "de", EventID: "order-1", Producer: "shop",
	}
}

func rowFormat() format {
	rows := []row.Row{sampleRow(1), {Received: 1000, Time: 1000, Weight: 1, Board: "default", Item: "a"}}
	return unkeyed(func(*testing.T) []byte { return rows[1].Append(rows[0].Append(nil)) }, func(t *testing.T, data []byte) {
		same(row.Decode(nil, data))(t, rows)
	})
}

func columnsFormat() format {
	first := sampleRow(1)
	second := row.Row{ID: row.ID{Request: first.Request, Position: 8}, Received: first.Received, Time: first.Received, Weight: 1, Board: "default", Item: "a", Producer: "shop"}
	f := unkeyed(func(*testing.T) []byte { return row.AppendColumnar(nil, []row.Row{first, second}) }, func(t *testing.T, data []byte) {
		same(row.Decode(nil, data))(t, []row.Row{first, second})
	})
	f.since = "v2"
	return f
}

func logFormat() format {
	position := counts.Position{Entry: 17, HighWater: sampleTime.UnixMilli(), Checkpoints: counts.Checkpoints{"shard-0": {Sequence: "4959", Arrived: 1000}}}
	cursor := counts.Cursor{Position: position, Extents: map[string]window.Extent{"videos": {From: 10, To: 60}}, Lost: 2}
	entry := func(t *testing.T) *counts.Entry {
		part := counts.Part{Series: series.ItemsOf("videos", "de"), Bucket: window.Minutes.At(sampleTime.Unix()), Summary: sampleCounts(3, 0).sketch(t)}
		return &counts.Entry{Position: position, Records: []row.ID{sampleRow(1).ID}, Parts: []counts.Part{part}}
	}
	return format{write: func(t *testing.T, st store.Store) {
		log := counts.Open(st, sampleGeneration, 0)
		must(t, log.Append(t.Context(), position.Entry, entry(t).Encode(), sampleTime))
		must(t, log.Advance(t.Context(), cursor))
		must(t, log.Watch(t.Context(), "videos", []string{"a", "b"}))
	}, read: func(t *testing.T, st store.Store) {
		log := counts.Open(st, sampleGeneration, 0)
		same(log.Cursor(t.Context()))(t, cursor)
		same(log.Watched(t.Context(), "videos"))(t, []string{"a", "b"})
		var read []*counts.Entry
		for e, err := range log.After(t.Context(), 0, counts.WithParts) {
			must(t, err)
			read = append(read, e)
		}
		byCounts := cmp.Transformer("counts", func(s *sketch.Sketch) tally {
			if s == nil {
				return nil
			}
			return countsOf(s)
		})
		if diff := cmp.Diff([]*counts.Entry{entry(t)}, read, byCounts); diff != "" {
			t.Errorf("(-want +got):\n%s", diff)
		}
	}}
}

// straddleFormat is a log entry with a trimmed sketch over two buckets.
func straddleFormat() format {
	whole, first := sampleCounts(60, 0), tally{"é59": 3482, "é57": 7, "é2": 1}
	return unkeyed(func(t *testing.T) []byte {
		part := counts.Part{Series: series.ItemsOf("videos", ""), Bucket: window.Seconds.At(sampleTime.Unix()), Summary: whole.sketch(t)}
		must(t, part.Summary.(*sketch.Sketch).Trim(sketch.Budget{Bytes: 200, Head: 4}))
		must(t, part.Divide(0, first.sketch(t)))
		return (&counts.Entry{Parts: []counts.Part{part}}).Encode()
	}, func(t *testing.T, data []byte) {
		e, err := counts.DecodeEntry(data, counts.WithParts)
		must(t, err)
		halves := e.Parts[0].Halves
		same(countsOf(halves[0]), nil)(t, tally{"é59": 3482, "é57": 7})
		same(countsOf(halves[1]), nil)(t, tally{"é58": 3365, "é57": 3243, "é56": 3137})
		same([]uint64{halves[0].Total(), halves[1].Total()}, nil)(t, []uint64{first.total(), whole.total() - first.total()})
	})
}

// bucketFormat puts a large group in a page, and a small one in the manifest.
func bucketFormat(groups []string, truth ...tally) format {
	hour := window.Hours.At(sampleTime.Unix())
	g := sampleGeneration
	g.Tiers[window.Hours].Bytes = 1 << 20
	return format{write: func(t *testing.T, st store.Store) {
		for i, group := range groups {
			must(t, counts.Open(st, g, 0).Import(t.Context(), series.ItemsOf("votes", group), hour, uint64(i+1), truth[i].sketch(t)))
		}
	}, read: func(t *testing.T, st store.Store) {
		cursor := counts.Cursor{Position: counts.Position{Entry: uint64(len(groups))}, Extents: map[string]window.Extent{"votes": hour.Extent()}}
		must(t, counts.Open(st, g, 0).Advance(t.Context(), cursor))
		lanes, err := counts.NewCache(st, 1<<20).Snapshots(t.Context(), g)
		must(t, err)
		for i, group := range groups {
			sketches, err := harness.Sketches(t.Context(), lanes[0], series.ItemsOf("votes", group), hour)
			same(countsOf(sketches...), err)(t, truth[i])
		}
	}}
}

// stripesFormat has a segment that is large enough for two stripes.
func stripesFormat() format {
	f := bucketFormat([]string{"a", "b", "c", "d"}, slices.Repeat([]tally{sampleCounts(100, 900)}, 4)...)
	f.since = "v2"
	return f
}

func listFormat() format {
	key := lists.Key(sampleGeneration, query.Precomputed(query.Trending, "videos", settings.NewBoard(), "1h"), settings.NewBoard())
	list := lists.Result{
		Header: lists.Header{Tick: sampleTime.UnixMilli(), From: 20, To: 30, BaselineFrom: 10, BaselineComplete: true, Behind: true, Lanes: 1},
		List:   rank.List{Total: 30, Residual: 2, Truncated: true, Items: []rank.Candidate{{Item: sketch.Item{ID: "a", Min: 9, Max: 11}, Baseline: 4, Score: 1.5}}},
	}
	return format{
		write: func(t *testing.T, st store.Store) { must(t, lists.Save(t.Context(), st, key, list)) },
		read:  func(t *testing.T, st store.Store) { same(lists.Saved(t.Context(), st, key))(t, &list) },
	}
}

func generationFormat() format {
	next := sampleGeneration
	next.ID, next.Cut = 3, sampleTime.UnixMilli()
	want := generation.Set{Live: 1, All: []generation.Generation{sampleGeneration, next}, LastID: 3}
	return format{write: func(t *testing.T, st store.Store) {
		_, err := generation.Ensure(t.Context(), st, settings.Default())
		must(t, err)
		_, err = generation.Update(t.Context(), st, func(set *generation.Set) error {
			*set = want
			return nil
		})
		must(t, err)
	}, read: func(t *testing.T, st store.Store) { same(generation.Load(t.Context(), st))(t, want) }}
}

func groupFormat() format {
	return format{write: func(t *testing.T, st store.Store) {
		same(counts.NewGroups(st).Admit(t.Context(), sampleGeneration, counts.Names{Board: "videos"}, []string{"de", "fr", "jp"}, 2))(t, []string{"jp"})
	}, read: func(t *testing.T, st store.Store) {
		same(counts.NewGroups(st).Admit(t.Context(), sampleGeneration, counts.Names{Board: "videos"}, []string{"br", "fr", "de"}, 2))(t, []string{"br"})
		same(counts.NewGroups(st).Count(t.Context(), sampleGeneration, counts.Names{Board: "videos"}))(t, 2)
	}}
}

// onlyGeneration is a store whose set of generations is just one.
type onlyGeneration struct {
	store.Store
	g generation.Generation
}

func (s onlyGeneration) Get(ctx context.Context, key store.Key) (store.Item, error) {
	if key != (store.Key{Partition: "control", Sort: "generations"}) {
		return s.Store.Get(ctx, key)
	}
	return meta.Generations.Item(generation.Set{Live: s.g.ID, All: []generation.Generation{s.g}}), nil
}

func feed(t *testing.T, st store.Store, g generation.Generation, record []byte) {
	c := service.NewProcess(service.Config{Settings: settings.Default(), Store: onlyGeneration{st, g}, Now: sampleClock}).NewConsumer()
	must(t, c.Consume(t.Context(), "shard-0", []stream.Delivery{{Sequence: "1", Arrived: sampleTime, Data: record}}))
}

// claimFormat is read by offering rows to new generations: only the owner of the event id counts.
func claimFormat() format {
	return format{write: func(t *testing.T, st store.Store) {
		feed(t, st, sampleGeneration, new(sampleRow(1)).Append(nil))
	}, read: func(t *testing.T, st store.Store) {
		for request, owns := range map[byte]bool{1: true, 2: false} {
			g, counted := sampleGeneration, false
			g.ID += int(request)
			feed(t, st, g, new(sampleRow(request)).Append(nil))
			for e, err := range counts.Open(st, g, 0).After(t.Context(), 0, counts.WithParts) {
				must(t, err)
				counted = len(e.Parts) > 0
			}
			same(counted, nil)(t, owns)
		}
	}}
}

func deadLetterFormat() format {
	return format{grows: true, write: func(t *testing.T, st store.Store) { feed(t, st, sampleGeneration, []byte("not rows")) }, read: func(t *testing.T, st store.Store) {
		var read []string
		for s, err := range consumer.DeadLetters(t.Context(), st) {
			must(t, err)
			read = append(read, s.Shard, s.Sequence, s.Arrived.String(), string(s.Data))
		}
		same(read, nil)(t, []string{"shard-0", "1", sampleTime.String(), "not rows"})
	}}
}

func blocklistFormat() format {
	return format{write: func(t *testing.T, st store.Store) {
		must(t, blocklist.New(st, 0, sampleClock).Block(t.Context(), "videos", "spam"))
	}, read: func(t *testing.T, st store.Store) {
		blocked := blocklist.New(st, 0, sampleClock)
		same(blocked.Read(t.Context(), "videos"))(t, &blocklist.Set{Since: map[string]time.Time{"spam": sampleTime}})
		must(t, blocked.Unblock(t.Context(), "videos", "spam"))
		same(blocked.Read(t.Context(), "videos"))(t, &blocklist.Set{Since: map[string]time.Time{}})
	}}
}

func labelFormat() format {
	want := client.Label{Title: "Café", URL: "/a", Image: "https://example.com/a.png"}
	return format{since: "v4", write: func(t *testing.T, st store.Store) {
		must(t, labels.New(st, 0, sampleClock).Set(t.Context(), "videos", []client.ItemLabel{{ItemID: "a", Label: want}}))
	}, read: func(t *testing.T, st store.Store) {
		same(labels.New(st, 0, sampleClock).Of(t.Context(), "videos", []string{"a", "b"}))(t, map[string]*client.Label{"a": &want, "b": nil})
	}}
}

func progressFormat() format {
	state := progress.State{Tick: sampleTime.UnixMilli(), Behind: map[string]int64{"shard-0": sampleTime.UnixMilli()}}
	return format{write: func(t *testing.T, st store.Store) {
		reporter := progress.NewReporter(st, 0, sampleClock, slog.New(slog.DiscardHandler))
		reporter.Wrote(t.Context(), []stream.Result{{Shard: "shard-0", Sequence: "4959"}})
		reporter.Rejected(t.Context(), map[event.Cause]uint64{{Code: "too_old"}: 3})
		must(t, state.Save(t.Context(), st))
	}, read: func(t *testing.T, st store.Store) {
		same(progress.Saved(t.Context(), st))(t, state)
		rejections, err := progress.ReadRejections(t.Context(), st, sampleTime)
		same(rejections.Events, err)(t, map[event.Cause]uint64{{Code: "too_old"}: 3})
		written, err := progress.ReadWritten(t.Context(), st, sampleTime)
		same(progress.State{}.Next(sampleTime, written, 0, nil), err)(t, state)
	}}
}

func settingsFormat() format {
	return format{grows: true, write: func(t *testing.T, st store.Store) {
		s, err := settings.Parse([]byte("{lanes: 1, boards: {votes: {exact: true, windows: [30d]}}}"))
		must(t, err)
		must(t, service.NewProcess(service.Config{Settings: s, Timing: service.LocalTiming, Store: st, Now: sampleClock}).NewAggregator(memcache.New()).Tick(t.Context()))
	}, read: func(t *testing.T, st store.Store) {
		s, err := meta.LoadSettings(t.Context(), st)
		same([]any{s.Lanes, s.Boards["votes"].Exact, s.Boards["votes"].Windows}, err)(t, []any{1, true, []string{"30d"}})
	}}
}

// eventCountsFormat is a log entry of version 2, and the keys of the buckets that it is compacted into.
func eventCountsFormat() format {
	hour := window.Hours.At(sampleTime.Unix())
	all := []series.Series{series.ItemsOf("sales", ""), series.ItemsOf("sales", "").With(series.Events), series.ItemsOf("sales", "de").With(series.Events)}
	return format{since: "v2", write: func(t *testing.T, st store.Store) {
		var entry counts.Entry
		for i, s := range all {
			entry.Parts = append(entry.Parts, counts.Part{Series: s, Bucket: hour, Summary: tally{"a": uint64(i + 1)}.sketch(t)})
		}
		lane := counts.Open(st, sampleGeneration, 0)
		must(t, lane.Append(t.Context(), 1, entry.Encode(), sampleTime))
		must(t, counts.Compactor{Store: st, Now: sampleClock, MemoryBytes: 1 << 20}.Compact(t.Context(), sampleGeneration, 0, nil))
		must(t, lane.Append(t.Context(), 2, entry.Encode(), sampleTime))
	}, read: func(t *testing.T, st store.Store) {
		lanes, err := counts.NewCache(st, 1<<20).Snapshots(t.Context(), sampleGeneration)
		must(t, err)
		for i, s := range all {
			sketches, err := harness.Sketches(t.Context(), lanes[0], s, hour)
			same(countsOf(sketches...), err)(t, tally{"a": 2 * uint64(i+1)})
		}
	}}
}

func firingFormat() format {
	item := firings.Item{ItemID: "a", MinCount: 9, ApproxCount: 11, From: &sampleTime, To: sampleTime, BaselineCount: new(uint64(1)), Score: 4, Lift: 2}
	want := firings.Firing{
		ID: "msg_1", Alert: "spike", At: sampleTime, Board: "videos", Group: "de", Window: "1h", Over: new(uint64(5)), Number: 17,
		Items: []firings.Item{item}, Hashes: []byte("8 bytes."), Delivery: firings.Delivery{State: firings.Pending, Attempts: 1, Next: sampleTime, Error: "down"},
	}
	return format{since: "v2", write: func(t *testing.T, st store.Store) {
		must(t, new(want).Save(t.Context(), st))
	}, read: func(t *testing.T, st store.Store) {
		recent, err := firings.Recent(t.Context(), st, 10)
		if diff := cmp.Diff([]firings.Firing{want}, recent, cmpopts.IgnoreUnexported(want)); err != nil || diff != "" {
			t.Errorf("%v (-want +got):\n%s", err, diff)
		}
	}}
}
