package cli

import (
	"os"
	"runtime"
	"runtime/debug"
	"sync"

	"github.com/spf13/cobra"

	"github.com/topk/topk/shared/internal/base/memory"
)

// tuneRuntime prepares the process to serve within its memory limit.
func (f *serverFlags) tuneRuntime(cmd *cobra.Command) error {
	limit, err := f.memory.apply()
	if err != nil {
		return err
	}
	if limit > 0 {
		newLogger(cmd).Info("sized for a memory limit", "mb", limit>>20)
	}
	tuneGC()
	addSpareThreads()
	return nil
}

// tuneGC lets the heap grow freely while it is small, and collects harder near the limit. GOGC and GOMEMLIMIT override it.
func tuneGC() {
	if os.Getenv("GOGC") == "" && os.Getenv("GOMEMLIMIT") == "" {
		debug.SetGCPercent(300)
		debug.SetMemoryLimit(memory.Heap())
	}
}

// addSpareThreads lets the kernel share the cores between requests and counting. While a tick occupies all of Go's
// threads, Go polls the network only every 10 ms, and reads queue up. GOMAXPROCS overrides it.
var addSpareThreads = sync.OnceFunc(func() {
	if os.Getenv("GOMAXPROCS") == "" {
		runtime.GOMAXPROCS(runtime.GOMAXPROCS(0) + 2)
	}
})
