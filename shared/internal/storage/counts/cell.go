package counts

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/topk/topk/shared/internal/model/series"
)

// cell is one encoded summary. A key may have several, which add up. Cells lie in order of their keys' hashes.
type cell struct {
	hash uint64
	key  string
	raw  []byte
}

func newCell(key string, raw []byte) cell {
	return cell{hash: xxhash.Sum64String(key), key: key, raw: raw}
}

func (c cell) bytes() int { return len(c.key) + len(c.raw) + 2 }

func compareCells(a, b cell) int {
	if a.hash != b.hash {
		return cmp.Compare(a.hash, b.hash)
	}
	return strings.Compare(a.key, b.key)
}

func (c cell) decode(kind series.Kind) (series.Summary, error) {
	s, err := kind.Decode(c.raw)
	if err != nil {
		return nil, fmt.Errorf("the summary under %q: %w", c.key, err)
	}
	return s, nil
}
