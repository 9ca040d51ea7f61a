// Package storetest is the contract that every store adapter passes.
package storetest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/topk/topk/shared/internal/backend/store"
)

// past is long gone, so an item that expires then shows what a store does while deletion lags.
var past = time.Unix(1_700_000_000, 0).UTC()

// Run checks an empty store.
func Run(t *testing.T, s store.Store) {
	for name, check := range map[string]func(fixture){
		"round trip": roundTrip, "conditions": conditions, "one winner": oneWinner, "limits": limits, "get many": getMany,
		"ranges": ranges, "byte order": byteOrder, "large items": largeItems, "expiry lags": expiryLags, "cancelled": cancelled,
		"put all": putAll,
	} {
		t.Run(name, func(t *testing.T) { check(fixture{t, s}) })
	}
}

// fixture keeps each check in a partition of its own.
type fixture struct {
	*testing.T
	store store.Store
}

func (f fixture) key(sort string) store.Key { return store.Key{Partition: f.Name(), Sort: sort} }

func (f fixture) is(what string, err, want error) {
	f.Helper()
	if !errors.Is(err, want) {
		f.Fatalf("%s: got error %v, want %v", what, err, want)
	}
}

func (f fixture) same(what string, got, want any) {
	f.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		f.Fatalf("%s (-want +got):\n%s", what, diff)
	}
}

func (f fixture) put(item store.Item) store.Item {
	f.Helper()
	f.is("put", f.store.Put(f.Context(), item, store.Always()), nil)
	return item
}

func (f fixture) get(key store.Key) store.Item {
	f.Helper()
	item, err := f.store.Get(f.Context(), key)
	f.is("get", err, nil)
	return item
}

func (f fixture) absent(key store.Key) {
	f.Helper()
	_, err := f.store.Get(f.Context(), key)
	f.is("get "+key.String(), err, store.ErrNotFound)
}

func (f fixture) scan(r store.Range) (items []store.Item) {
	f.Helper()
	r.Partition = f.Name()
	for item, err := range store.Scan(f.Context(), f.store, r) {
		f.is("scan", err, nil)
		items = append(items, item)
	}
	return items
}

func (f fixture) sorts(r store.Range) (sorts []string) {
	f.Helper()
	for _, item := range f.scan(r) {
		sorts = append(sorts, item.Sort)
	}
	return sorts
}

func roundTrip(f fixture) {
	key := f.key("東京 a/b?c")
	value := []byte{0, 255, 10}
	f.absent(key)
	f.put(store.Item{Key: key, Value: value, Version: math.MaxUint64, Expires: past.Add(999 * time.Millisecond)})
	value[0], f.get(key).Value[1] = 1, 1
	f.same("item", f.get(key), store.Item{Key: key, Value: []byte{0, 255, 10}, Version: math.MaxUint64, Expires: past})

	f.put(store.Item{Key: key, Value: []byte{}})
	f.same("replaced item", f.get(key), store.Item{Key: key})
	for range 2 {
		f.is("delete", f.store.Delete(f.Context(), key), nil)
	}
	f.absent(key)
	f.same("scan after delete", len(f.scan(store.Range{})), 0)
}

func conditions(f fixture) {
	const big = 1<<63 + 5 // neither an int64 nor a float64 holds it
	expiring, lasting := &store.Item{Version: big, Expires: past}, &store.Item{Version: 9}
	for i, c := range []struct {
		stored *store.Item
		when   store.Condition
		holds  bool
	}{
		{nil, store.IfAbsent(), true}, {lasting, store.IfAbsent(), false}, {expiring, store.IfAbsent(), false},
		{nil, store.IfVersion(0), true}, {nil, store.IfVersion(9), false}, {lasting, store.IfVersion(0), false},
		{expiring, store.IfVersion(big), true}, {expiring, store.IfVersion(big + 1), false},
		{nil, store.IfVersionBelow(1), true}, {lasting, store.IfVersionBelow(10), true}, {lasting, store.IfVersionBelow(9), false},
		{expiring, store.IfVersionBelow(big + 1), true}, {expiring, store.IfVersionBelow(10), false},
		{&store.Item{}, store.IfVersionBelow(1), true},
		{nil, store.IfExpired(past), true}, {lasting, store.IfExpired(past), false},
		{expiring, store.IfExpired(past), true}, {expiring, store.IfExpired(past.Add(-time.Millisecond)), false},
	} {
		next := store.Item{Key: f.key(fmt.Sprint(i)), Value: []byte("next")}
		if c.stored != nil {
			f.put(store.Item{Key: next.Key, Version: c.stored.Version, Expires: c.stored.Expires})
		}
		want := store.ErrConflict
		if c.holds {
			want = nil
		}
		what := fmt.Sprintf("%+v over %+v", c.when, c.stored)
		f.is(what, f.store.Put(f.Context(), next, c.when), want)
		after, _ := f.store.Get(f.Context(), next.Key)
		f.same(what+" applied", string(after.Value) == "next", c.holds)
	}
}

// oneWinner has writers race for each version of one item.
func oneWinner(f fixture) {
	const writers, versions = 6, 20
	var mu sync.Mutex
	var wg sync.WaitGroup
	wins := make([]int, versions)
	for range writers {
		wg.Go(func() {
			for v := range uint64(versions) {
				err := f.store.Put(f.Context(), store.Item{Key: f.key("a"), Version: v + 1}, store.IfVersion(v))
				if err == nil {
					mu.Lock()
					wins[v]++
					mu.Unlock()
				} else if !errors.Is(err, store.ErrConflict) {
					f.Error(err)
				}
			}
		})
	}
	wg.Wait()
	f.same("winners of each version", wins, slices.Repeat([]int{1}, versions))
}

func putAll(f fixture) {
	item := func(sort, value string, expires time.Time) store.Item {
		return store.Item{Key: f.key(sort), Value: []byte(value), Expires: expires}
	}
	later := past.Add(time.Hour)
	f.put(item("held", "old", later))
	f.put(item("expired", "old", past))
	applied, err := store.PutAll(f.Context(), f.store, []store.Write{
		{Item: item("new", "first", past), When: store.IfAbsent()},
		{Item: item("held", "mine", later), When: store.IfExpired(past)},
		{Item: item("new", "second", later), When: store.IfAbsent()},
		{Item: item("expired", "mine", later), When: store.IfExpired(past)},
		{Item: item("new", "third", later), When: store.IfExpired(past)},
		{Item: item("new", "fourth", later), When: store.IfExpired(past)},
	})
	f.is("put all", err, nil)
	f.same("applied", applied, []bool{true, false, false, true, true, false})
	want := []store.Item{item("expired", "mine", later), item("held", "old", later), item("new", "third", later)}
	f.same("items", f.scan(store.Range{Partition: f.Name()}), want)
	_, err = store.PutAll(f.Context(), f.store, []store.Write{{Item: item("", "no sort key", later)}})
	f.is("a bad key", err, store.ErrInvalid)
}

func limits(f fixture) {
	key := store.Key{Partition: strings.Repeat("p", store.MaxPartitionBytes), Sort: strings.Repeat("s", store.MaxSortBytes)}
	largest := store.Item{Key: key, Version: math.MaxUint64, Expires: past}
	largest.Value = make([]byte, store.MaxItemBytes-largest.Size())
	f.same("the largest item", f.get(f.put(largest).Key).Size(), store.MaxItemBytes)
	largest.Value = append(largest.Value, 0)
	f.is("one byte more", f.store.Put(f.Context(), largest, store.Always()), store.ErrInvalid)

	for _, bad := range []store.Key{{Sort: "s"}, {Partition: key.Partition + "p", Sort: "s"}, f.key(key.Sort + "s"), f.key("\xff"), f.key("")} {
		_, err := f.store.Get(f.Context(), bad)
		f.is("get", err, store.ErrInvalid)
		_, err = f.store.GetMany(f.Context(), []store.Key{key, bad})
		f.is("get many", err, store.ErrInvalid)
		f.is("put", f.store.Put(f.Context(), store.Item{Key: bad}, store.Always()), store.ErrInvalid)
		f.is("delete", f.store.Delete(f.Context(), bad), store.ErrInvalid)
		if bad.Sort != "" {
			_, err = f.store.Query(f.Context(), store.Range{Partition: bad.Partition, To: bad.Sort})
			f.is("query", err, store.ErrInvalid)
		}
	}
}

func getMany(f fixture) {
	want := map[store.Key]store.Item{}
	got, err := f.store.GetMany(f.Context(), nil)
	f.is("no keys", err, nil)
	f.same("no keys", got, want)
	var keys []store.Key
	for i := range 330 {
		key := f.key(fmt.Sprint(i))
		keys = append(keys, key, key)
		if i%7 == 0 {
			want[key] = f.put(store.Item{Key: key, Value: []byte(key.Sort), Version: uint64(i)})
		}
	}
	got, err = f.store.GetMany(f.Context(), keys)
	f.is("get many", err, nil)
	f.same("items", got, want)
}

// ranges compares every mix of bounds, direction and page size with a filter.
func ranges(f fixture) {
	stored := []string{"b", "ba", "c", "d"}
	for _, sort := range stored {
		f.put(store.Item{Key: f.key(sort)})
	}
	f.put(store.Item{Key: store.Key{Partition: f.Name() + "b", Sort: "b"}})
	f.put(store.Item{Key: store.Key{Partition: strings.TrimSuffix(f.Name(), "s"), Sort: "sb"}})
	bounds := []string{"", "a", "b", "bb", "d"}
	for _, from := range bounds {
		for _, to := range bounds {
			var want []string
			for _, sort := range stored {
				if sort >= from && (to == "" || sort <= to) {
					want = append(want, sort)
				}
			}
			for _, r := range []store.Range{{}, {Descending: true}, {Limit: 1}, {Limit: 2, Descending: true}} {
				r.From, r.To = from, to
				f.same(fmt.Sprintf("%+v", r), f.sorts(r), want)
				slices.Reverse(want)
			}
		}
	}
	page, err := f.store.Query(f.Context(), store.Range{Partition: f.Name(), Limit: 1, Descending: true})
	f.is("query", err, nil)
	f.same("the last item", page, store.Page{Items: []store.Item{{Key: f.key("d")}}, Next: "d"})
}

func byteOrder(f fixture) {
	want := []string{"1", "10", "9", "A", "a", "a b", "a/", "é", "東", "😀"}
	for _, sort := range slices.Backward(want) {
		f.put(store.Item{Key: f.key(sort)})
	}
	f.same("order", f.sorts(store.Range{Limit: 3}), want)
}

func largeItems(f fixture) {
	const count, size = 9, 300 << 10
	var keys []store.Key
	var bare []store.Item
	for i := range byte(count) {
		item := f.put(store.Item{Key: f.key(fmt.Sprint(i)), Value: bytes.Repeat([]byte{i}, size), Version: 7, Expires: past})
		item.Value = nil
		keys = append(keys, item.Key)
		bare = append(bare, item)
	}
	for _, keysOnly := range []bool{false, true} {
		page, err := f.store.Query(f.Context(), store.Range{Partition: f.Name(), KeysOnly: keysOnly})
		if err != nil || page.Next == "" || len(page.Items) > store.MaxPageBytes/size+1 {
			f.Fatalf("a page of %d items with next %q and error %v; want it to end at 1 MB", len(page.Items), page.Next, err)
		}
	}
	f.same("keys only", f.scan(store.Range{KeysOnly: true}), bare)
	scanned := f.scan(store.Range{})
	got, err := f.store.GetMany(f.Context(), keys)
	f.is("get many", err, nil)
	f.same("items scanned and got", []int{len(scanned), len(got)}, []int{count, count})
	for i, key := range keys {
		if want := bytes.Repeat([]byte{byte(i)}, size); !bytes.Equal(scanned[i].Value, want) || !bytes.Equal(got[key].Value, want) {
			f.Errorf("%s came back changed", key)
		}
	}
}

func expiryLags(f fixture) {
	item := f.put(store.Item{Key: f.key("a"), Value: []byte("old"), Expires: past})
	f.same("get", f.get(item.Key), item)
	f.same("scan", f.scan(store.Range{}), []store.Item{item})
	f.is("claim", f.store.Put(f.Context(), store.Item{Key: item.Key, Expires: past.Add(time.Hour)}, store.IfExpired(past)), nil)
	f.is("second claim", f.store.Put(f.Context(), item, store.IfExpired(past)), store.ErrConflict)
}

func cancelled(f fixture) {
	ctx, cancel := context.WithCancel(f.Context())
	cancel()
	f.is("put", f.store.Put(ctx, store.Item{Key: f.key("a")}, store.Always()), context.Canceled)
	_, err := f.store.Query(ctx, store.Range{Partition: f.Name()})
	f.is("query", err, context.Canceled)
	f.absent(f.key("a"))
}
