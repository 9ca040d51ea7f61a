package sim

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/topk/topk/shared/internal/backend/cache"
	"github.com/topk/topk/shared/internal/backend/store"
	"github.com/topk/topk/shared/internal/backend/stream"
)

// call waits for the scheduler, unless the part that it is for is down.
func (p *process) call(on part, name string, write bool, apply func() error) error {
	return p.world.wait(&call{from: p, name: name, write: write, apply: func() error {
		if p.world.down == on {
			return errDown
		}
		return apply()
	}})
}

// fetch is call for a request with a result. A failed one gives none.
func fetch[T any](p *process, on part, name string, write bool, get func() (T, error)) (T, error) {
	var got, none T
	err := p.call(on, name, write, func() (err error) {
		got, err = get()
		return err
	})
	if err != nil {
		return none, err
	}
	return got, nil
}

func (p *process) sleep(_ context.Context, d time.Duration) error {
	return p.world.wait(&call{from: p, name: "sleep", takes: d, apply: func() error { return nil }})
}

// faultyStore is a process's way to the store. A request that has been sent cannot be cancelled.
type faultyStore struct{ *process }

func (s faultyStore) Get(_ context.Context, key store.Key) (store.Item, error) {
	return fetch(s.process, theStore, "get "+key.String(), false, func() (store.Item, error) {
		return s.world.store.Get(s.world.ctx, key)
	})
}

func (s faultyStore) GetMany(_ context.Context, keys []store.Key) (map[store.Key]store.Item, error) {
	first := slices.MinFunc(keys, compareKeys)
	return fetch(s.process, theStore, "get many from "+first.String(), false, func() (map[store.Key]store.Item, error) {
		return s.world.store.GetMany(s.world.ctx, keys)
	})
}

func (s faultyStore) Put(_ context.Context, item store.Item, when store.Condition) error {
	w := s.world
	return s.call(theStore, "put "+item.String(), true, func() error {
		err := w.store.Put(w.ctx, item, when)
		if err == nil && !item.Expires.IsZero() {
			w.expiries[item.Key] = item.Expires
		}
		return err
	})
}

func (s faultyStore) Delete(_ context.Context, key store.Key) error {
	return s.call(theStore, "delete "+key.String(), true, func() error {
		s.world.seen["a replaced page is deleted"]++
		return s.world.store.Delete(s.world.ctx, key)
	})
}

// Query ends some pages early, as DynamoDB does at its size limit.
func (s faultyStore) Query(_ context.Context, r store.Range) (store.Page, error) {
	return fetch(s.process, theStore, "query "+r.Partition+" from "+r.From, false, func() (store.Page, error) {
		if s.world.chance(s.world.faultRate * 4) {
			r.Limit = 1
		}
		return s.world.store.Query(s.world.ctx, r)
	})
}

func compareKeys(a, b store.Key) int {
	if order := strings.Compare(a.Partition, b.Partition); order != 0 {
		return order
	}
	return strings.Compare(a.Sort, b.Sort)
}

// expire deletes some of what has expired. DynamoDB takes its time, and keeps to no order.
func (w *world) expire(share float64) {
	due := maps.Clone(w.expiries)
	maps.DeleteFunc(due, func(_ store.Key, at time.Time) bool { return at.After(w.now) })
	for _, key := range slices.SortedFunc(maps.Keys(due), compareKeys) {
		if w.chance(share) {
			w.record("an item expires", key.String())
			w.must(w.store.Delete(w.ctx, key))
			delete(w.expiries, key)
		}
	}
}

type faultyCache struct{ *process }

func (c faultyCache) Publish(_ context.Context, key string, e cache.Value) error {
	return c.call(theCache, "publish "+key, true, func() error { return c.world.cache.Publish(c.world.ctx, key, e) })
}

func (c faultyCache) Latest(_ context.Context, key string) (cache.Value, error) {
	return fetch(c.process, theCache, "latest "+key, false, func() (cache.Value, error) {
		return c.world.cache.Latest(c.world.ctx, key)
	})
}

type faultyStream struct{ *process }

func (s faultyStream) Put(_ context.Context, records []stream.Record) ([]stream.Result, error) {
	of := s.posting
	results, err := fetch(s.process, theStream, "put records", true, func() ([]stream.Result, error) {
		results := make([]stream.Result, len(records))
		for i, r := range records {
			results[i] = s.world.append(r, of)
		}
		return results, nil
	})
	if err != nil {
		s.world.writesWorkSince = time.Time{}
	} else if s.world.writesWorkSince.IsZero() {
		s.world.writesWorkSince = s.world.now
	}
	return results, err
}
