package cli

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"runtime/debug"
	"strconv"
	"strings"

	"github.com/KimMachineGun/automemlimit/memlimit"
	"github.com/spf13/cobra"

	"github.com/topk/topk/shared/internal/base/memory"
)

// memoryFlag is --memory, in bytes. It is zero if the flag is absent.
type memoryFlag int64

var memorySize = regexp.MustCompile(`^(\d{1,7}(?:\.\d+)?) ?([mg])i?b?$`)

func (f *memoryFlag) add(cmd *cobra.Command) {
	cmd.Flags().Var(f, "memory", "the memory `SIZE` to stay within, such as 512MB or 2GB (default: the container's limit, if that is under 840MB)")
}

func (f *memoryFlag) Type() string { return "size" }

func (f *memoryFlag) String() string {
	if *f == 0 {
		return ""
	}
	return fmt.Sprintf("%dMB", *f>>20)
}

// Set reads every unit as a power of two, as Docker does.
func (f *memoryFlag) Set(text string) error {
	parts := memorySize.FindStringSubmatch(strings.ToLower(text))
	if parts == nil {
		return errors.New("it must be a number with the unit MB or GB, such as 512MB")
	}
	number, _ := strconv.ParseFloat(parts[1], 64) // The pattern admits only numbers.
	bytes := number * (1 << 20)
	if parts[2] == "g" {
		bytes *= 1 << 10
	}
	if bytes < memory.MinLimit {
		return fmt.Errorf("topk needs at least %dMB", memory.MinLimit>>20)
	}
	*f = memoryFlag(bytes)
	return nil
}

// limit is zero if there is none. A container's limit never raises the default, since other processes may share it.
func (f *memoryFlag) limit(container memlimit.Provider) (int64, error) {
	if *f != 0 {
		return int64(*f), nil
	}
	// Outside a cgroup with a limit, the provider gives zero and an error.
	bytes, _ := container()
	switch {
	case bytes == 0 || bytes >= memory.DefaultLimit:
		return 0, nil
	case bytes < minContainerBytes:
		return 0, fmt.Errorf("the container's memory limit is %dMB, and topk needs %dMB; raise the limit, or pass --memory %[2]dMB to risk a light load",
			bytes>>20, memory.MinLimit>>20)
	}
	return int64(bytes), nil
}

// minContainerBytes admits Kubernetes' 256M, which is decimal, after the kernel rounds it down to whole pages.
const minContainerBytes = 244 << 20

// apply sizes the process for its limit, and returns that, or zero if there is none. GOMEMLIMIT overrides the collector's share.
func (f *memoryFlag) apply() (int64, error) {
	limit, err := f.limit(memlimit.FromCgroup)
	if limit == 0 {
		return 0, err
	}
	memory.SetLimit(limit)
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(memory.Heap())
	}
	return limit, nil
}
