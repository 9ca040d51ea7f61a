// Command bench measures topk beside its peers. Run it with make bench; docs/reference/performance.md explains each figure.
// It is a module of its own, so that the peers stay out of the product's dependencies. It needs Linux's /proc.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"regexp"
	"runtime"
	"runtime/debug"
	"runtime/pprof"
	"slices"
	"strings"
	"syscall"
	"testing"
)

type figure struct {
	name, title string
	measure     func(*bench, context.Context, *table) error
}

var figures = []figure{
	{"batch", "Count, trim and encode a batch of 30,000", (*bench).batch},
	{"serve", "Events into topk serve, until visible and in Parquet", (*bench).serve},
	{"bulk", "Requests of 50,000 into topk serve, beside ClickHouse", (*bench).bulk},
	{"features", "What groups and dedupe add to a bulk load", (*bench).features},
	{"exact", "A few events a second on a large exact board", (*bench).exactBoard},
	{"boards", "A few events a second on many small boards with history", (*bench).manyBoards},
	{"memory", "Ten times the events or the ids in topk serve", (*bench).memory},
	{"overload", "Memory of topk serve under many large results, and under many large senders", (*bench).overload},
	{"limit", "Memory of topk serve under --memory", (*bench).limit},
	{"soak", "A month of the local pipeline on a fake clock: items or files, and their size", (*bench).soak},
	{"reads", "Reads of a precomputed window", (*bench).reads},
	{"visible", "The time from a 202 until a list shows the event", (*bench).visible},
	{"accuracy", "The top 1,000 of an hour at 100,000 events/s, one lane in eight", (*bench).accuracy},
	{"week", "The top 1,000 of a day and a week, one lane in eight and one minute in ten", (*bench).week},
	{"actors", "Distinct actors in an hour at 100,000 events/s, one lane in eight", (*bench).actors},
	{"actors-week", "Distinct actors over a day and a week, one lane in eight and one minute in ten", (*bench).actorsWeek},
	{"rules", "Records through rules into three boards in topk serve, beside plain events", (*bench).rules},
	{"trending", "Breakouts in a day of labelled traffic, beside the ratio and Mastodon's score", (*bench).trending},
	{"trimmed", "Breakouts at 100,000 events/s, one lane in eight", (*bench).trimmedBreakouts},
	{"aggregator", "The aggregator at 100,000 events/s, one lane in eight", (*bench).aggregator},
	{"million", "The whole stack at 1,000,000 events/s, on a fake clock", (*bench).million},
	{"groups", "The whole stack at 100,000 events/s, with 10,000 groups on each of four boards", (*bench).groups},
	{"functions", "Each Lambda function at 100,000 events/s, on stand-ins for AWS", (*bench).functions},
}

var only = flag.String("only", "", "in the figures bulk, features, exact and limit, run only the loads whose names contain this")

func chosen(load string) bool { return strings.Contains(load, *only) }

// bench is what the figures share.
type bench struct {
	// root is the repository, programs holds the product's executables, and scratch goes when the run ends.
	root, programs, scratch string
	valkeyProgram           string
	test                    *testing.T
}

func main() {
	var b bench
	flag.StringVar(&b.root, "root", ".", "the repository")
	flag.StringVar(&b.programs, "programs", "build/bench", "the folder of topk and the functions, built for this machine")
	flag.StringVar(&b.valkeyProgram, "valkey", "valkey-server", "the Valkey or Redis server")
	profile := flag.String("cpuprofile", "", "write a profile of this process to `FILE`")
	// Only a test can start the synctest bubble that the scale figures need, so the figures run as one.
	figures := func(test *testing.T) {
		b.test = test
		ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
		defer stop()
		if err := profiled(*profile, func() error { return b.run(ctx, flag.Args()) }); err != nil {
			test.Fatal(err)
		}
	}
	testing.Main(regexp.MatchString, []testing.InternalTest{{Name: "bench", F: figures}}, nil, nil)
}

func profiled(path string, run func() error) error {
	if path == "" {
		return run()
	}
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	defer file.Close()
	if err := pprof.StartCPUProfile(file); err != nil {
		return err
	}
	defer pprof.StopCPUProfile()
	return run()
}

func (b *bench) run(ctx context.Context, names []string) error {
	named, err := choose(names)
	if err != nil {
		return err
	}
	if b.scratch, err = os.MkdirTemp("", "topk-bench"); err != nil {
		return err
	}
	defer os.RemoveAll(b.scratch)
	fmt.Printf("%s, %d cores, %s\n", processorName(), runtime.NumCPU(), runtime.Version())
	for _, f := range named {
		debug.FreeOSMemory()
		var t table
		meter, err := startMeter()
		if err == nil {
			err = f.measure(b, ctx, &t)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", f.name, err)
		}
		fmt.Printf("\n%s: %s\n%s%s\n", f.name, f.title, &t, meter)
	}
	return nil
}

// choose gives every figure when none is named.
func choose(names []string) ([]figure, error) {
	var known []string
	var named []figure
	for _, f := range figures {
		known = append(known, f.name)
		if len(names) == 0 || slices.Contains(names, f.name) {
			named = append(named, f)
		}
	}
	for _, name := range names {
		if !slices.Contains(known, name) {
			return nil, fmt.Errorf("there is no figure %q; name any of: %s", name, strings.Join(known, " "))
		}
	}
	return named, nil
}
