package cli

import (
	"errors"
	"fmt"
	"strings"
	"testing"
)

func TestMemorySizesAndContainerLimits(t *testing.T) {
	for _, c := range []struct {
		flag      string
		container uint64
		want      string
	}{
		{"512MB", 0, "512 MB"}, {"512m", 300 << 20, "512 MB"}, {"1.5 GiB", 0, "1536 MB"},
		{"512", 0, "unit MB or GB"}, {"-1GB", 0, "unit MB or GB"}, {"255MB", 0, "at least 256MB"},
		{"", 0, "0 MB"}, {"", 512 << 20, "512 MB"}, {"", 4 << 30, "0 MB"}, {"", 256e6, "244 MB"}, {"", 128 << 20, "limit is 128MB"},
	} {
		var flag memoryFlag
		var setErr error
		if c.flag != "" {
			setErr = flag.Set(c.flag)
		}
		limit, err := flag.limit(func() (uint64, error) { return c.container, nil })
		if err = errors.Join(setErr, err); err == nil && fmt.Sprint(limit>>20, " MB") != c.want || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%q in a container of %d: got %d, %v; want %s", c.flag, c.container, limit, err, c.want)
		}
	}
}
