package api

import (
	"bytes"
	"context"
	"sync"

	"github.com/topk/topk/shared/client"
	"github.com/topk/topk/shared/internal/base/gzipped"
	"github.com/topk/topk/shared/internal/base/lru"
	"github.com/topk/topk/shared/internal/base/memory"
	"github.com/topk/topk/shared/internal/model/csvout"
	"github.com/topk/topk/shared/internal/model/query"
	"github.com/topk/topk/shared/internal/services/reader"
)

const cachedBodyBytes = 32 << 20

// body is a response, ready to send. Its bytes must not be changed.
type body struct {
	client.Answer
	etag    string
	plain   []byte
	gzipped func() []byte
}

// bodies caches the latest lists encoded, since building a long one is most of the cost of a read.
type bodies struct {
	reader *reader.Reader
	cache  *lru.Cache[bodyKey, *body]
}

// bodyKey is all that a list's response depends on.
type bodyKey struct {
	version uint64
	// labelVersion is zero unless the rows are labelled.
	labelVersion                uint64
	k                           int
	csv, stale, labels, compare bool
}

func newBodies(r *reader.Reader) bodies {
	return bodies{reader: r, cache: lru.New[bodyKey, *body](memory.Shrink(cachedBodyBytes, 0))}
}

func (bs bodies) get(ctx context.Context, q query.Query) (*body, error) {
	switch q.Kind {
	case query.Count:
		count, err := bs.reader.Count(ctx, q)
		if err != nil {
			return nil, err
		}
		return encode(q, count, count.Answer)
	case query.Counts:
		counts, err := bs.reader.CountEach(ctx, q)
		if err != nil {
			return nil, err
		}
		return encode(q, counts, counts.Answer)
	default:
		return bs.list(ctx, q)
	}
}

func (bs bodies) list(ctx context.Context, q query.Query) (*body, error) {
	l, err := bs.reader.List(ctx, q)
	if err != nil {
		return nil, err
	}
	key := bodyKey{version: l.Version, k: q.K, csv: q.CSV, stale: l.Stale, labels: q.Labels, compare: q.Compare}
	if q.Labels {
		key.labelVersion = bs.reader.Labels.Version()
	}
	if b, ok := bs.cache.Get(key); ok {
		return b, nil
	}
	if l, err = bs.reader.Annotate(ctx, q, l); err != nil {
		return nil, err
	}
	b, err := encode(q, listResponse(q.Kind, l), l.Answer)
	// A caller that hung up during Annotate must not leave others a stale body.
	if err == nil && l.Version != 0 && ctx.Err() == nil {
		bs.cache.Add(key, b, cap(b.plain)+len(b.plain)) // The gzipped copy is no longer than the plain one.
	}
	return b, err
}

func listResponse(kind query.Kind, l reader.Listing) any {
	switch kind {
	case query.Trending:
		return l.Trending()
	case query.Groups:
		return l.Groups()
	default:
		return l.Top()
	}
}

func encode(q query.Query, response any, a client.Answer) (b *body, err error) {
	b = &body{Answer: a, etag: etag(response, a, q.CSV)}
	b.gzipped = sync.OnceValue(func() []byte { return gzipped.Bytes(b.plain) })
	if !q.CSV {
		b.plain, err = marshal(response)
		return b, err
	}
	var text bytes.Buffer
	err = csvout.Write(&text, response, q.Labels)
	b.plain = text.Bytes()
	return b, err
}
