package cloud

import (
	"context"
	"errors"
	"math"

	"github.com/aws/aws-lambda-go/lambda"

	"github.com/topk/topk/shared/deploy"
	"github.com/topk/topk/shared/internal/app/service"
	"github.com/topk/topk/shared/internal/history/archive"
	"github.com/topk/topk/shared/internal/history/archive/athena"
	"github.com/topk/topk/shared/internal/history/archive/s3files"
	"github.com/topk/topk/shared/internal/history/audit"
	"github.com/topk/topk/shared/internal/history/erase"
	"github.com/topk/topk/shared/internal/history/replay"
	"github.com/topk/topk/shared/internal/history/steps"
	"github.com/topk/topk/shared/internal/storage/generation"
)

func (e *Env) withArchive() (*service.Process, archive.Access, error) {
	p, err := e.process()
	bucket, noBucket := requiredEnv(deploy.EnvArchiveBucket)
	database, noDatabase := requiredEnv(deploy.EnvArchiveDatabase)
	workGroup, noWorkGroup := requiredEnv(deploy.EnvWorkGroup)
	if err := errors.Join(err, noBucket, noDatabase, noWorkGroup); err != nil {
		return nil, archive.Access{}, err
	}
	access := athena.New(e.AWS, workGroup, database, s3files.New(e.AWS, bucket)).Access(p.Store)
	access.Now = e.Now
	access.Keep = p.Settings.ArchiveKeep(true)
	return p, access, nil
}

// Audit takes an audit.Span, or the schedule's event, which has none of its fields. It responds with the report.
func Audit(env *Env) (lambda.Handler, error) {
	p, access, err := env.withArchive()
	if err != nil {
		return nil, err
	}
	auditor := p.NewAuditor(access, audit.AWSLag)
	return lambda.NewHandler(func(ctx context.Context, span audit.Span) (audit.Report, error) {
		report, err := auditor.Run(ctx, span)
		if errors.Is(err, generation.ErrErasing) {
			// That is no cause for the alarm. The next audit catches up.
			return audit.Report{At: env.Now().UTC(), OK: true, Summary: err.Error(), Boards: []audit.Board{}}, nil
		}
		for _, board := range report.Boards {
			if board.Verdict != audit.Failed {
				env.metrics.Board(board.Board, board.Metrics())
			}
		}
		return report, err
	}), nil
}

// replayStep is the state machine's event: a worker's turn, or with no worker the job's next step.
type replayStep struct {
	Worker *int `json:"worker"`
}

// replayNext is what the state machine branches on.
type replayNext struct {
	Done        bool  `json:"done"`
	Workers     []int `json:"workers"`
	WaitSeconds int   `json:"wait_seconds"`
}

// Replay takes one step of the unfinished erasure, or else of the replay. Each excludes the other.
func Replay(env *Env) (lambda.Handler, error) {
	p, access, err := env.withArchive()
	if err != nil {
		return nil, err
	}
	replayer, eraser := p.NewReplay(access, replay.AWSTiming()), p.NewEraser(access, replay.AWSTiming())
	return lambda.NewHandler(func(ctx context.Context, step replayStep) (*replayNext, error) {
		erasure, err := erase.Load(ctx, p.Store)
		if err != nil {
			return nil, err
		}
		var job steps.Job = replayer
		if erasure.Unfinished() {
			job = eraser
		}
		if step.Worker != nil {
			return nil, job.Work(ctx, *step.Worker)
		}
		next, err := job.Advance(ctx)
		return &replayNext{Done: next.Done, Workers: append([]int{}, next.Workers...), WaitSeconds: int(math.Ceil(next.Wait.Seconds()))}, err
	}), nil
}
