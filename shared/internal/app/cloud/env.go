package cloud

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"runtime/debug"
	"strconv"
	"time"

	"github.com/aws/aws-lambda-go/lambda"
	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/topk/topk/shared/deploy"
	"github.com/topk/topk/shared/internal/app/service"
	"github.com/topk/topk/shared/internal/backend/emf"
	"github.com/topk/topk/shared/internal/backend/store/dynamostore"
	"github.com/topk/topk/shared/settings"
)

// shutdownMargin is reserved from an invocation's time, to respond and flush metrics before Lambda kills the process.
const shutdownMargin = 500 * time.Millisecond

// Function builds a Lambda's handler, once for each cold start. It does no I/O that could fail transiently.
type Function func(*Env) (lambda.Handler, error)

// Env is what a Function is built from.
type Env struct {
	AWS    aws.Config
	Logger *slog.Logger
	Now    func() time.Time

	log     io.Writer
	metrics *emf.Recorder // nil until process
	onClose []func(context.Context)
}

// Run serves a function's invocations, and does not return.
func Run(f Function) {
	if memory := memoryBytes(); memory > 0 && os.Getenv("GOMEMLIMIT") == "" {
		// The collector does not know Lambda's limit, and would let the heap double past it.
		debug.SetMemoryLimit(int64(memory) / 10 * 8)
	}
	handler, err := Open(context.Background(), f, os.Stdout, time.Now)
	if err != nil {
		slog.New(slog.NewJSONHandler(os.Stdout, nil)).Error("the function cannot start", "error", err)
		os.Exit(1)
	}
	lambda.StartWithOptions(handler, lambda.WithEnableSIGTERM(handler.Close))
}

// Handler is a function that is ready for invocations.
type Handler struct {
	env   *Env
	inner lambda.Handler
}

// Open builds a function from the process's environment. Its logs and metrics go to log.
func Open(ctx context.Context, f Function, log io.Writer, now func() time.Time) (*Handler, error) {
	config, err := loadAWSConfig(ctx)
	if err != nil {
		return nil, err
	}
	env := &Env{AWS: config, Logger: slog.New(slog.NewJSONHandler(log, nil)), Now: now, log: log}
	inner, err := f(env)
	if err != nil {
		return nil, err
	}
	return &Handler{env: env, inner: inner}, nil
}

// Invoke implements lambda.Handler.
func (h *Handler) Invoke(ctx context.Context, payload []byte) ([]byte, error) {
	if deadline, ok := ctx.Deadline(); ok {
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadline(ctx, deadline.Add(-shutdownMargin))
		defer cancel()
	}
	if h.env.metrics != nil {
		defer h.env.metrics.FlushIfDue()
	}
	return h.inner.Invoke(ctx, payload)
}

// Close writes what is still held in memory, in the half second that Lambda gives a process it retires.
func (h *Handler) Close() {
	if h.env.metrics != nil {
		h.env.metrics.Flush()
	}
	ctx, cancel := context.WithTimeout(context.Background(), shutdownMargin)
	defer cancel()
	for _, end := range h.env.onClose {
		end(ctx)
	}
}

// process reads the settings and finds the table. Call it once.
func (e *Env) process() (*service.Process, error) {
	s, err := loadSettings()
	if err != nil {
		return nil, err
	}
	table, err := requiredEnv(deploy.EnvTable)
	if err != nil {
		return nil, err
	}
	e.metrics = emf.New(e.log, s.Name, e.Now)
	return service.NewProcess(service.Config{
		Settings: s, Timing: timing(s.AWS), Store: dynamostore.New(e.AWS, table), Metrics: e.metrics, Logger: e.Logger, Now: e.Now,
	}), nil
}

func timing(stack settings.AWS) service.Timing {
	readerMB := min(stack.MemoryMB.Reader, cmp.Or(stack.MemoryMB.Max, stack.MemoryMB.Reader))
	t := service.AWSTiming.WithMemory(memoryBytes()>>20, readerMB)
	if stack.CDN {
		t.StaleIfError = time.Hour
	}
	return t
}

// requiredEnv reads an environment variable that the stack must have set.
func requiredEnv(name string) (string, error) {
	if value := os.Getenv(name); value != "" {
		return value, nil
	}
	return "", fmt.Errorf("the environment variable %s is not set; deploy the stack again to restore it", name)
}

// memoryBytes is the function's size, or 0 outside Lambda.
func memoryBytes() int {
	megabytes, _ := strconv.Atoi(os.Getenv("AWS_LAMBDA_FUNCTION_MEMORY_SIZE"))
	return megabytes << 20
}

func loadSettings() (settings.Settings, error) {
	text := os.Getenv(deploy.EnvSettings)
	if text == "" {
		return settings.Load(filepath.Join(os.Getenv("LAMBDA_TASK_ROOT"), deploy.SettingsFile))
	}
	s, err := settings.Parse([]byte(text))
	if err != nil {
		return s, fmt.Errorf("%s: %w", deploy.EnvSettings, err)
	}
	return s, nil
}
