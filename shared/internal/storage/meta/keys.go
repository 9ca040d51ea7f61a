package meta

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strconv"

	"github.com/topk/topk/shared/internal/backend/store"
	"github.com/topk/topk/shared/internal/base/frame"
	"github.com/topk/topk/shared/internal/model/dimension"
	"github.com/topk/topk/shared/internal/model/series"
	"github.com/topk/topk/shared/internal/model/window"
)

// Key names an item, and the format of its value.
type Key struct {
	store.Key
	Format frame.Format
}

// Partition names a set of items that share a format.
type Partition struct {
	Name   string
	Format frame.Format
}

// At is the partition's item with a sort key.
func (p Partition) At(sort string) Key {
	return Key{store.Key{Partition: p.Name, Sort: sort}, p.Format}
}

// Single items.
var (
	Generations  = Partition{"control", generationsFormat}.At("generations")
	Progress     = Partition{"control", progressFormat}.At("progress")
	ReplayJob    = Partition{"control", replayJobFormat}.At("replay")
	EraseJob     = Partition{"control", eraseJobFormat}.At("erase")
	ArchiveState = Partition{"archive", archiveStateFormat}.At("marks")
	LastAudit    = Partition{"audit", auditFormat}.At("last")
	ActorKey     = Partition{"control", actorKeyFormat}.At("actor-key")
	settingsKey  = Partition{"control", settingsFormat}.At("settings")
)

// Items with no value.
var (
	// KeysRequired exists once the server has had a permanent API key.
	KeysRequired = store.Key{Partition: "access/closed", Sort: "closed"}
	// LastFailedRequest has, as its version, the time received of the newest idempotent request that failed.
	LastFailedRequest = store.Key{Partition: "ingest", Sort: "unfinished"}
)

// ProgressInCache is the cache's key for the value of Progress.
const ProgressInCache = "progress"

// ShareInCache is the cache's key for one slice's share of a unit of work, in one of a ring of slots.
func ShareInCache(slices, index int, slot int64, unit string) string {
	return fmt.Sprintf("slices/%d/%d/%d/%s", slices, index, slot, unit)
}

// LeaseInCache is the cache's key for one slice's lease on compaction.
func LeaseInCache(slices, index int) string { return fmt.Sprintf("slices/%d/%d/lease", slices, index) }

// Partitions that belong to no generation.
var (
	// APIKeys is sorted by key id.
	APIKeys = Partition{"access/keys", apiKeyFormat}
	// WritePositions is sorted by shard.
	WritePositions = Partition{"progress/shards", writePositionFormat}
	// Rejections is sorted by minute and ingest instance.
	Rejections = Partition{"progress/rejections", rejectionsFormat}
	// DeadLetters is sorted by arrival, shard, sequence number and piece.
	DeadLetters = Partition{"set-aside", deadLetterFormat}
	// Firings is sorted by number.
	Firings = Partition{"alerts", firingFormat}
	// ArchiveFiles is sorted by file name.
	ArchiveFiles = Partition{"archive/files", archiveFileFormat}
)

// Blocklist is sorted by ItemHash.
func Blocklist(board string) Partition { return Partition{"blocklist/" + board, blockedFormat} }

// Label has a hash of the item id in its partition key, so that labels spread over the whole table.
func Label(board, itemID string) Key {
	return Partition{"label/" + board + "/" + ItemHash(itemID), labelFormat}.At("label")
}

// ItemHash stands for an item id in a key, which the longest ids would fill.
func ItemHash(itemID string) string { return fmt.Sprintf("%.16x", sha256.Sum256([]byte(itemID))) }

// Tombstones holds those of one erasure, in numbered parts.
func Tombstones(erasure string) Partition { return Partition{"erasure/" + erasure, tombstonesFormat} }

// EraseWorkers is sorted by phase and worker number.
func EraseWorkers(erasure string) Partition {
	return Partition{"erasure/" + erasure + "/workers", eraseWorkerFormat}
}

// TokenBuckets has one item for each unit in which a producer is rate limited.
func TokenBuckets(producer string) Partition {
	return Partition{"access/rate/" + producer, tokenBucketFormat}
}

// Idempotency is the record of a request's first attempt.
func Idempotency(hash [sha256.Size]byte) Key {
	return Partition{"idempotency/" + hex.EncodeToString(hash[:]), idempotencyFormat}.At("note")
}

// Claim names the row that owns an event id. The id is in the partition key, so claims spread over the whole table.
func Claim(board, eventID string) Key {
	return Partition{"claim/" + board + "/" + eventID, ClaimFormat}.At("claim")
}

// Generation names the items of the generation with this id.
type Generation int

func (g Generation) partition(name string, format frame.Format) Partition {
	return Partition{"g" + strconv.Itoa(int(g)) + "/" + name, format}
}

// Log is sorted by entry number.
func (g Generation) Log(lane int) Partition {
	return g.partition("log/"+strconv.Itoa(lane), EntryFormat)
}

// Cursor is how far a lane's log has been compacted.
func (g Generation) Cursor(lane int) Key {
	return g.partition("lane/"+strconv.Itoa(lane), cursorFormat).At("cursor")
}

// Watched holds the ids that a board's sketches keep by name. It shares the cursor's partition.
func (g Generation) Watched(lane int, board string) Key {
	return g.partition("lane/"+strconv.Itoa(lane), watchedFormat).At("watched/" + board)
}

// Manifests holds one tier of a series' buckets, sorted by start time.
func (g Generation) Manifests(lane int, f series.Family, tier window.Tier) Partition {
	return g.partition(fmt.Sprintf("bucket/%d/%s/%c%d", lane, BoardIn(f.Board, f.Combination), f.Letter(), tier), ManifestFormat)
}

// BoardIn is a board's name in the keys of one of its combinations of dimensions.
func BoardIn(board string, c dimension.Combination) string {
	if c == "" {
		return board
	}
	return board + "@" + string(c)
}

// Pages holds one stripe of the pages of the bucket with this manifest, sorted by segment and page number.
func Pages(manifest store.Key, stripe int) Partition {
	name := manifest.Partition + "/" + manifest.Sort
	if stripe > 0 {
		name += "/" + strconv.Itoa(stripe)
	}
	return Partition{name, PageFormat}
}

// GroupNames is sorted by the number of names in earlier items.
func (g Generation) GroupNames(board string, c dimension.Combination) Partition {
	return g.partition("groups/"+BoardIn(board, c), groupNamesFormat)
}

// Lists is sorted by board, query kind and window.
func (g Generation) Lists() Partition { return g.partition("lists", ListFormat) }

// ReplayWorkers is sorted by worker number.
func (g Generation) ReplayWorkers() Partition { return g.partition("replay", replayWorkerFormat) }

// ReplayRepeats is sorted by time received.
func (g Generation) ReplayRepeats() Partition { return g.partition("replay/repeats", RepeatsFormat) }
