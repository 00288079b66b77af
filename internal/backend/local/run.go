package local

import (
	"context"
	"errors"
	"os"
	"time"

	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
	"github.com/trainyard/trainyard/internal/backend"
	"github.com/trainyard/trainyard/internal/engine"
	"github.com/trainyard/trainyard/internal/jobspec"
	"github.com/trainyard/trainyard/internal/timing"
)

const reasonInterrupted = "Interrupted"

// Result is how a run ended.
type Result struct {
	Phase trainyard.Phase
	// OutputError is why some of the replicas' output was lost, if any was.
	OutputError error
}

// Run runs a spec from backend.AdaptAndValidate until no process is left. The first interrupt stops the
// replicas gracefully, and the next kills them.
func (b *Backend) Run(spec *jobspec.Spec, interrupts <-chan os.Signal) (Result, error) {
	job := &backend.Job{Spec: spec, Now: time.Now}
	r, err := b.newRunner(job)
	if err != nil {
		return Result{}, err
	}
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	// A paused reader of the output can block the loop, so another goroutine receives the interrupts.
	forwarded := make(chan struct{}, 2)
	go forwardInterrupts(ctx, r.console, interrupts, forwarded)

	store := &memoryStore{runner: r}
	r.console.printHeader(listUnusedFields(spec))
	for isInterrupted := false; ; {
		job.Requeue = timing.Requeue{}
		if err := backend.Sync(ctx, job, r, store); err != nil {
			return Result{}, err
		}
		if store.run.Phase.Final() && r.liveCount == 0 {
			r.console.printSummary(store.run)
			return Result{Phase: store.run.Phase, OutputError: r.console.stdout.getError()}, nil
		}
		var requeued <-chan time.Time
		if delay := job.Requeue.Delay(time.Now()); delay > 0 {
			requeued = time.After(delay)
		}
		select {
		case <-r.changed:
		case <-requeued:
		case <-forwarded:
			if !store.run.Phase.Final() {
				store.run = engine.Abort(store.run, reasonInterrupted, "the run was interrupted", time.Now())
			}
			r.stopAll(isInterrupted)
			isInterrupted = true
		}
	}
}

func forwardInterrupts(ctx context.Context, console *console, interrupts <-chan os.Signal, forwarded chan<- struct{}) {
	for range cap(forwarded) {
		select {
		case <-interrupts:
			console.stdout.interrupt()
			console.stderr.interrupt()
			forwarded <- struct{}{}
		case <-ctx.Done():
			return
		}
	}
}

// memoryStore implements backend.Store. It prints each change of the state that it holds.
type memoryStore struct {
	runner *runner
	run    trainyard.Run
}

func (s *memoryStore) GetRun() trainyard.Run { return s.run }

func (s *memoryStore) Commit(ctx context.Context, decision engine.Decision, _ backend.Changes) error {
	return s.Report(ctx, decision)
}

func (s *memoryStore) Report(_ context.Context, decision engine.Decision) error {
	s.runner.console.printProgress(s.run, decision.Run, s.runner.liveCount-len(decision.Actions.ListStops()))
	s.run = decision.Run
	return nil
}

// DeleteJob is not called, since Adapt removes the time to live.
func (*memoryStore) DeleteJob(context.Context) error { return errors.ErrUnsupported }
