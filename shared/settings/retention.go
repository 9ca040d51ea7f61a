package settings

import (
	"cmp"
	"time"

	"github.com/topk/topk/shared/internal/model/window"
)

// Retention says how long the archive keeps events, both on AWS and in `topk serve`.
type Retention struct {
	// Keep is in whole days. Zero keeps events for ever.
	Keep Duration `yaml:"keep,omitempty"`
}

// ArchiveKeep is the retention in force, or zero for ever. On AWS, aws.archive.keep overrides archive.keep.
func (s Settings) ArchiveKeep(onAWS bool) time.Duration {
	if onAWS {
		return time.Duration(cmp.Or(s.AWS.Archive.Keep, s.Archive.Keep))
	}
	return time.Duration(s.Archive.Keep)
}

func (r Retention) validate(p *problems, boards Boards) {
	validateKeep(p, "archive.keep", r.Keep)
	for _, name := range boards.Names() {
		b := boards[name]
		// The audit recounts the last day, and needs every event that owned an id during it.
		p.need(r.Keep <= 0 || !b.Dedupe || r.Keep-Duration(window.Day) >= b.MaxAge,
			"archive.keep is %s, but boards.%s detects repeats for %s, and the audit needs a day more; raise keep, or lower that board's max_age",
			r.Keep, name, b.MaxAge)
	}
}

func validateKeep(p *problems, path string, keep Duration) {
	p.need(keep >= 0 && keep%Duration(window.Day) == 0,
		"%s is %s; it must be whole days, such as 400d, or be left out to keep events for ever", path, keep)
}
