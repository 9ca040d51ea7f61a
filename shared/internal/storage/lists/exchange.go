package lists

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/topk/topk/shared/internal/backend/cache"
	"github.com/topk/topk/shared/internal/base/frame"
	"github.com/topk/topk/shared/internal/model/trend"
	"github.com/topk/topk/shared/internal/storage/generation"
	"github.com/topk/topk/shared/internal/storage/meta"
)

// keptTicks is how many ticks' shares the cache holds, so that a slice that is ahead does not replace one that another needs.
const keptTicks = 3

// Exchange passes the shares of one tick between the aggregators' slices, through the cache.
//
// Each slice offers its share of a unit of work, and then tries to collect them all. The last to offer always can,
// so no slice waits for another. Two that finish together may both collect.
type Exchange struct {
	Cache cache.Cache
	Slice generation.Slice
	// Tick is the scheduled time, and Interval the time between two ticks, in milliseconds.
	Tick, Interval int64
}

// Unit is something that every slice has a share of. Shares are collected together only if their digests are equal.
type Unit struct{ Name, Digest string }

func (x Exchange) key(u Unit, index int) string {
	return meta.ShareInCache(x.Slice.Count, index, x.Tick/x.Interval%keptTicks, u.Name)
}

// marker is published after the share, and is far cheaper to poll.
func (x Exchange) marker(u Unit, index int) string { return x.key(u, index) + "/ready" }

func (u Unit) header() []byte {
	return meta.ShareFormat.Seal(frame.AppendUints(nil, xxhash.Sum64String(u.Digest)))
}

// Offer publishes this slice's share.
func (x Exchange) Offer(ctx context.Context, u Unit, share [][]byte) error {
	header := [][]byte{u.header()}
	err := x.Cache.Publish(ctx, x.key(u, x.Slice.Index), cache.Value{Tick: x.Tick, Parts: slices.Concat(header, share)})
	if err == nil {
		err = x.Cache.Publish(ctx, x.marker(u, x.Slice.Index), cache.Value{Tick: x.Tick, Parts: header})
	}
	if err != nil {
		return fmt.Errorf("offer a share of %s: %w", u.Name, err)
	}
	return nil
}

// Collect returns the other slices' shares by their index, or nil unless all are there.
func (x Exchange) Collect(ctx context.Context, u Unit) (map[int][][]byte, error) {
	shares := map[int][][]byte{}
	header := u.header()
	for _, key := range []func(Unit, int) string{x.marker, x.key} {
		for index := range x.Slice.Count {
			if index == x.Slice.Index {
				continue
			}
			value, err := x.Cache.Latest(ctx, key(u, index))
			switch {
			case errors.Is(err, cache.ErrMiss):
				return nil, nil
			case err != nil:
				return nil, fmt.Errorf("collect the shares of %s: %w", u.Name, err)
			case value.Tick != x.Tick || !bytes.Equal(value.Parts[0], header):
				return nil, nil
			}
			shares[index] = value.Parts[1:]
		}
	}
	return shares, nil
}

// EncodePartial writes one lane's part of a share.
func EncodePartial(p trend.Partial) []byte {
	return frame.AppendText(frame.AppendText(nil, EncodeLane(p.List)), meta.ShareFormat.Seal(p.AppendEvidence(nil)))
}

// DecodePartial is the inverse of EncodePartial.
func DecodePartial(data []byte) (trend.Partial, error) {
	f := frame.Read(data)
	list, listErr := DecodeLane(f.Bytes())
	evidence, _, evidenceErr := meta.ShareFormat.Open(f.Bytes())
	if err := cmp.Or(f.Close(), listErr, evidenceErr); err != nil {
		return trend.Partial{}, err
	}
	return trend.NewPartial(list, evidence)
}
