package service

import (
	"cmp"
	"time"

	"github.com/topk/topk/shared/internal/base/memory"
	"github.com/topk/topk/shared/internal/services/api"
)

// Timing is what differs between running on AWS, where each read and write is billed, and in one process.
type Timing struct {
	// Tick is how often the aggregator runs.
	Tick time.Duration
	// StaleAfter is the age at which a tick's lists are stale.
	StaleAfter time.Duration
	// StaleLag is how far a response may trail the acknowledged events before it is stale. It is at least StaleAfter.
	StaleLag time.Duration
	// PublishedTTL is how long a reader caches a precomputed list, and ComputedTTL any other result.
	PublishedTTL, ComputedTTL time.Duration
	// MetadataTTL is how long the live generation, a blocklist and the watched items are cached.
	MetadataTTL time.Duration
	// LabelTTL is how long a reader caches a label that another process may change.
	LabelTTL time.Duration
	// ReportEvery is how often ingest stores its write position on a shard.
	ReportEvery time.Duration
	// SaveEvery is how often changed lists go to the store.
	SaveEvery time.Duration
	// CompactEvery is how long a log entry may wait for compaction.
	CompactEvery time.Duration
	// LogTTL is how long a log entry is kept.
	LogTTL time.Duration
	// UpgradeGrace is how long a consumer waits for a deploy that can read a record's format.
	UpgradeGrace time.Duration
	// FormatDelay is how long an upgraded ingest goes on writing the earlier format. Firehose takes a few minutes
	// to apply a new schema, and until then drops the keys that its old one lacks.
	FormatDelay time.Duration
	// Rollout is how long after the aggregator has new settings ingest may still have the old ones.
	Rollout time.Duration
	// MemoryBytes bounds the cached buckets. The uncompacted logs may take as much again.
	MemoryBytes int
	// ReaderMemoryBytes is the readers' MemoryBytes, if they run in other processes.
	ReaderMemoryBytes int
	// StaleIfError is how long a CDN may serve an expired public list while the API fails.
	StaleIfError time.Duration
}

// Caching is how long HTTP clients may cache a response.
func (t Timing) Caching() api.Caching {
	return api.Caching{MaxAge: t.Tick / 2, StaleIfError: t.StaleIfError}
}

// WithMemory sizes the caches of a function, given the readers' size too. A size of zero is unknown.
// Buckets get a quarter of the memory, since the logs may take as much again.
func (t Timing) WithMemory(ownMB, readerMB int) Timing {
	t.MemoryBytes = cmp.Or(ownMB<<20/4, t.MemoryBytes)
	t.ReaderMemoryBytes = readerMB << 20 / 4
	return t
}

// WithinMemoryLimit sizes the caches of a process that runs every role.
func (t Timing) WithinMemoryLimit() Timing {
	t.MemoryBytes = memory.Scale(t.MemoryBytes)
	return t
}

// AWSTiming makes an event visible within 20 s: a batch window of 5 s, a tick, and PublishedTTL.
var AWSTiming = Timing{
	Tick:         10 * time.Second,
	StaleAfter:   35 * time.Second,
	StaleLag:     45 * time.Second,
	PublishedTTL: time.Second,
	ComputedTTL:  5 * time.Second,
	MetadataTTL:  5 * time.Second,
	LabelTTL:     time.Minute,
	ReportEvery:  10 * time.Second,
	SaveEvery:    time.Minute,
	CompactEvery: 30 * time.Minute,
	LogTTL:       7 * 24 * time.Hour,
	UpgradeGrace: time.Hour,
	Rollout:      5 * time.Minute,
	FormatDelay:  30 * time.Minute,
	MemoryBytes:  256 << 20,
}

// LocalTiming makes it visible within 2 s. A local store is swept only after a compaction, so log entries
// need only outlast the hour in which a request may be retried.
var LocalTiming = Timing{
	Tick:         time.Second,
	StaleAfter:   5 * time.Second,
	StaleLag:     5 * time.Second,
	PublishedTTL: 50 * time.Millisecond,
	ComputedTTL:  500 * time.Millisecond,
	MetadataTTL:  500 * time.Millisecond,
	LabelTTL:     time.Minute,
	ReportEvery:  time.Second,
	SaveEvery:    10 * time.Second,
	CompactEvery: time.Minute,
	LogTTL:       2 * time.Hour,
	MemoryBytes:  192 << 20,
}
