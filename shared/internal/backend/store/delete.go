package store

import (
	"context"

	"golang.org/x/sync/errgroup"
)

// DeletePartitions deletes every item of the partitions, one partition after another. It may be repeated.
func DeletePartitions(ctx context.Context, st Store, partitions ...string) error {
	for _, partition := range partitions {
		if err := deletePartition(ctx, st, partition); err != nil {
			return err
		}
	}
	return nil
}

func deletePartition(ctx context.Context, st Store, partition string) error {
	r := Range{Partition: partition, KeysOnly: true}
	for {
		page, err := st.Query(ctx, r)
		if err != nil {
			return err
		}
		keys := make([]Key, len(page.Items))
		for i, item := range page.Items {
			keys[i] = item.Key
		}
		if err := DeleteEach(ctx, st, keys); err != nil || page.Next == "" {
			return err
		}
		r.Resume = page.Next
	}
}

// DeleteEach deletes some items at a time, in no order.
func DeleteEach(ctx context.Context, st Store, keys []Key) error {
	deletes, ctx := errgroup.WithContext(ctx)
	deletes.SetLimit(32)
	for _, key := range keys {
		deletes.Go(func() error { return st.Delete(ctx, key) })
	}
	return deletes.Wait()
}
