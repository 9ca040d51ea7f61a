// Package doctor sends probe events through a running deployment, and names the first stage that fails.
package doctor

import (
	"cmp"
	"context"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/topk/topk/shared/client"
	"github.com/topk/topk/shared/deploy"
	"github.com/topk/topk/shared/internal/backend/store"
	"github.com/topk/topk/shared/internal/history/archive"
	"github.com/topk/topk/shared/internal/storage/auth"
)

const (
	// window is the doctor's board's only precomputed window.
	window         = "15m"
	pollEvery      = 500 * time.Millisecond
	cleanUpTimeout = 5 * time.Second
)

// Config says what to examine.
type Config struct {
	URL string
	// Store is the deployment's own, and may be nil. With it and no Key, a temporary key is made.
	Store store.Store
	Key   string
	// Archive is the deployment's own. Nil leaves that stage out.
	Archive *archive.Access
	// Outputs are the stack's, when it is known. They let a fix name the resource to look at.
	Outputs map[string]string
	// AWS is set with Outputs.
	AWS aws.Config
	// Timeout is how long each stage may take. On AWS the archive also gets the time of Firehose's buffer.
	Timeout time.Duration
	Now     func() time.Time
	Sleep   func(ctx context.Context, d time.Duration) error
	// Report is called as each stage ends.
	Report func(Finding)
}

// Finding is the outcome of one stage.
type Finding struct {
	Stage   string  `json:"stage"`
	OK      bool    `json:"ok"`
	Seconds float64 `json:"seconds"`
	Detail  string  `json:"detail"`
	// Fix is set when the stage failed.
	Fix string `json:"cure,omitempty"`
}

// Result lists the stages up to the first that failed.
type Result struct {
	OK       bool      `json:"ok"`
	Findings []Finding `json:"stages"`
	// Warnings are those of the deployment's status, and of its adopted table and bucket.
	Warnings []string `json:"warnings"`
}

// failure is why a stage has not passed.
type failure struct {
	detail, fix string
	// blame names the stage at fault, when it is not the one being checked.
	blame string
	// final means that waiting will not help.
	final bool
}

// stage is one step of the pipeline. Its check returns a description of what passed, or a failure.
type stage struct {
	name  string
	check func(context.Context) (string, *failure)
	// delay is added to the timeout.
	delay time.Duration
}

// checker is the state of one Run.
type checker struct {
	Config
	api    *client.Client
	status client.Status
	// temporaryKey is the id of the key to remove afterwards.
	temporaryKey string
	probes       probes
	// firstTick is the aggregator's last tick before the probes were sent.
	firstTick time.Time
	// warnings are the doctor's own.
	warnings []string
}

// Run touches no board but its own. It returns an error only when ctx ends.
func Run(ctx context.Context, config Config) (Result, error) {
	e := &checker{Config: config}
	defer e.cleanUp(ctx)
	stages := []stage{
		{name: "api", check: e.reach},
		{name: "key", check: e.signIn},
		{name: "ingest", check: e.send},
		{name: "consumer", check: e.awaitCounts},
		{name: "aggregator", check: e.awaitTick},
		{name: "lists", check: e.awaitList},
	}
	if e.Store != nil {
		stages = append([]stage{{name: "store", check: e.openStore}}, stages...)
	}
	if e.Outputs[deploy.OutputAdopted] != "" {
		stages = append(stages, stage{name: "adopted", check: e.inspectAdopted})
	}
	if e.Archive != nil {
		last := stage{name: "archive", check: e.awaitArchive}
		if e.Outputs != nil {
			last.delay = firehoseBuffer
		}
		stages = append(stages, last)
	}
	result := Result{OK: true}
	for i := 0; i < len(stages) && result.OK; i++ {
		finding, err := e.await(ctx, stages[i])
		if err != nil {
			return result, err
		}
		e.Report(finding)
		result.OK = finding.OK
		result.Findings = append(result.Findings, finding)
	}
	result.Warnings = append(append([]string{}, e.status.Warnings...), e.warnings...)
	return result, nil
}

func (e *checker) await(ctx context.Context, s stage) (Finding, error) {
	start := e.Now()
	for {
		detail, failed := e.attempt(ctx, s)
		took := e.Now().Sub(start)
		finding := Finding{Stage: s.name, OK: failed == nil, Seconds: took.Round(time.Millisecond).Seconds(), Detail: detail}
		if failed != nil {
			finding = Finding{Stage: cmp.Or(failed.blame, s.name), Seconds: finding.Seconds, Detail: failed.detail, Fix: failed.fix}
		}
		if failed == nil || failed.final || took >= e.Timeout+s.delay {
			return finding, ctx.Err()
		}
		if err := e.Sleep(ctx, pollEvery); err != nil {
			return finding, err
		}
	}
}

// attempt waits longer than the gateway's 30 seconds, so that the server's own error arrives.
func (e *checker) attempt(ctx context.Context, s stage) (string, *failure) {
	ctx, cancel := context.WithTimeout(ctx, 35*time.Second)
	defer cancel()
	return s.check(ctx)
}

func (e *checker) cleanUp(ctx context.Context) {
	if e.temporaryKey == "" {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanUpTimeout)
	defer cancel()
	_, _ = auth.Revoke(ctx, e.Store, e.temporaryKey, e.Now()) // If this fails, the key still expires.
}
