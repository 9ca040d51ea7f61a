// Package meta names every key and format in the table and the cache, and reads and writes the JSON ones.
// docs/reference/formats.md describes their contents.
package meta

import "github.com/topk/topk/shared/internal/base/frame"

// The binary formats. The letters S, u and z belong to sketches, send's journal and the server's contact file.
var (
	EntryFormat    = frame.Format{Kind: 'E', Version: 3}
	ManifestFormat = frame.Format{Kind: 'B', Version: 2}
	PageFormat     = frame.Format{Kind: 'P', Version: 1}
	ListFormat     = frame.Format{Kind: 'L', Version: 2}
	ShareFormat    = frame.Format{Kind: 's', Version: 1}
	ClaimFormat    = frame.Format{Kind: 'D', Version: 1}
	RepeatsFormat  = frame.Format{Kind: 'r', Version: 1}
	settingsFormat = frame.Format{Kind: 'T', Version: 1}
)

// The JSON formats.
var (
	ListHeaderFormat    = frame.Format{Kind: 'M', Version: 1}
	actorKeyFormat      = frame.Format{Kind: 'K', Version: 1}
	auditFormat         = frame.Format{Kind: 'A', Version: 1}
	cursorFormat        = frame.Format{Kind: 'C', Version: 1}
	generationsFormat   = frame.Format{Kind: 'G', Version: 1}
	blockedFormat       = frame.Format{Kind: 'H', Version: 1}
	groupNamesFormat    = frame.Format{Kind: 'N', Version: 1}
	writePositionFormat = frame.Format{Kind: 'O', Version: 1}
	rejectionsFormat    = frame.Format{Kind: 'Q', Version: 1}
	progressFormat      = frame.Format{Kind: 'R', Version: 1}
	watchedFormat       = frame.Format{Kind: 'W', Version: 1}
	deadLetterFormat    = frame.Format{Kind: 'X', Version: 1}
	firingFormat        = frame.Format{Kind: 'a', Version: 1}
	archiveFileFormat   = frame.Format{Kind: 'f', Version: 1}
	tombstonesFormat    = frame.Format{Kind: 'b', Version: 1}
	eraseJobFormat      = frame.Format{Kind: 'e', Version: 1}
	eraseWorkerFormat   = frame.Format{Kind: 'w', Version: 1}
	labelFormat         = frame.Format{Kind: 't', Version: 1}
	idempotencyFormat   = frame.Format{Kind: 'i', Version: 2}
	replayJobFormat     = frame.Format{Kind: 'j', Version: 1}
	apiKeyFormat        = frame.Format{Kind: 'k', Version: 1}
	tokenBucketFormat   = frame.Format{Kind: 'l', Version: 1}
	archiveStateFormat  = frame.Format{Kind: 'm', Version: 1}
	replayWorkerFormat  = frame.Format{Kind: 'p', Version: 1}
)
