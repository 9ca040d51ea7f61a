package cli

import (
	"os"
	"runtime"
	"runtime/debug"
	"sync"
)

// tuneGC lets the heap grow freely while it is small, and collects harder well before the process
// reaches 1 GB. GOGC and GOMEMLIMIT override it.
func tuneGC() {
	if os.Getenv("GOGC") == "" && os.Getenv("GOMEMLIMIT") == "" {
		debug.SetGCPercent(300)
		debug.SetMemoryLimit(700 << 20)
	}
}

// addSpareThreads lets the kernel share the cores between requests and counting. While a tick occupies all of Go's
// threads, Go polls the network only every 10 ms, and reads queue up. GOMAXPROCS overrides it.
var addSpareThreads = sync.OnceFunc(func() {
	if os.Getenv("GOMAXPROCS") == "" {
		runtime.GOMAXPROCS(runtime.GOMAXPROCS(0) + 2)
	}
})
