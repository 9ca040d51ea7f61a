package main

import (
	"math/rand/v2"
	"sync"
	"syscall"
	"time"

	"github.com/topk/topk/shared/internal/app/service"
	"github.com/topk/topk/shared/internal/cli/cost"
)

// cloud is Lambda on the fake clock of a synctest bubble.
//
// Its functions are goroutines. Only one instance runs at a time, so the processor time between two of its waits
// is its own. That time is then added to its clock, stretched by its share of a core.
type cloud struct {
	// base is the time that the bubble's start stands for.
	base, started time.Time
	// running is the instance that has had the processor since mark, or nil for the benchmark's own work.
	running *worker
	mark    time.Duration
	// wakeups is a set of instants. A goroutine may be preempted by one that it has just started.
	wakeups sync.Map
	random  *rand.Rand
}

func newCloud(base time.Time) *cloud {
	return &cloud{base: base, started: time.Now(), random: rand.New(rand.NewPCG(3, 4))}
}

func (c *cloud) elapsed() time.Duration { return time.Since(c.started) }

func (c *cloud) now() time.Time { return c.base.Add(c.elapsed()) }

// switchTo charges the instance that was running.
func (c *cloud) switchTo(next *worker) {
	now := rusage(syscall.RUSAGE_SELF)
	if c.running != nil {
		c.running.use((now - c.mark).Seconds())
	}
	c.running = next
	c.mark = now
}

// sleep wakes at an instant of its own, so that no two instances are ready to run together.
func (c *cloud) sleep(d time.Duration, as *worker) {
	c.switchTo(nil)
	at := time.Now().Add(max(d, 0))
	for {
		if _, taken := c.wakeups.LoadOrStore(at, true); !taken {
			break
		}
		at = at.Add(1)
	}
	time.Sleep(time.Until(at))
	c.wakeups.Delete(at)
	c.switchTo(as)
}

func seconds(s float64) time.Duration { return time.Duration(s * float64(time.Second)) }

// worker is one instance of a function.
type worker struct {
	*service.All
	cloud *cloud
	cores float64
	// busyUntil is when its share of a core will have done the work that it has been charged for.
	busyUntil time.Time
	cpu       float64
}

func (i *worker) use(cpuSeconds float64) {
	i.cpu += cpuSeconds
	if now := time.Now(); i.busyUntil.Before(now) {
		i.busyUntil = now
	}
	i.busyUntil = i.busyUntil.Add(seconds(cpuSeconds / i.cores))
}

// wait lets the instance finish its work so far, and then pauses it.
func (i *worker) wait(d time.Duration) {
	i.cloud.switchTo(nil)
	i.cloud.sleep(max(time.Until(i.busyUntil), 0)+d, i)
}

// call is a round trip to AWS, with the work that the SDK would do for it.
func (i *worker) call(latency float64, bytes int) {
	i.use(cost.CallCPU + cost.ByteCPU*float64(bytes))
	i.wait(seconds(latency))
}

// pool is a function. Like Lambda, it starts an instance whenever none is idle.
type pool struct {
	cloud     *cloud
	memoryMB  int
	start     func(*worker) *service.All
	all, idle []*worker
	durations []time.Duration
}

func (p *pool) busy() int { return len(p.all) - len(p.idle) }

// invoke takes the event's size, which the runtime has to decode. A second core is never counted on.
func (p *pool) invoke(eventBytes int, handle func(*worker) error) error {
	if len(p.idle) == 0 {
		i := &worker{cloud: p.cloud, cores: min(float64(p.memoryMB)/1769, 1)}
		i.All = p.start(i)
		p.all = append(p.all, i)
		p.idle = append(p.idle, i)
	}
	i := p.idle[len(p.idle)-1]
	p.idle = p.idle[:len(p.idle)-1]
	began := time.Now()
	i.call(0, eventBytes)
	err := handle(i)
	i.wait(0)
	p.cloud.switchTo(nil)
	p.durations = append(p.durations, time.Since(began))
	p.idle = append(p.idle, i)
	return err
}

func (p *pool) cpuSeconds() (sum float64) {
	for _, i := range p.all {
		sum += i.cpu
	}
	return sum
}
