package backend

import (
	"context"

	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
	"github.com/trainyard/trainyard/internal/engine"
)

// Store holds a job's state.
type Store interface {
	// GetRun returns the state that the next decision starts from.
	GetRun() trainyard.Run
	// Commit records decision, durably enough for changes to be executed.
	Commit(ctx context.Context, decision engine.Decision, changes Changes) error
	// Report records the last decision of a Sync. It may postpone the write.
	Report(ctx context.Context, decision engine.Decision) error
	// DeleteJob deletes a job whose time to live has expired.
	DeleteJob(ctx context.Context) error
}

// Sync moves a job one step toward the state that the engine decides. A decision is committed
// before it is executed, so that a crash in between loses no failure and repeats no restart.
func Sync(ctx context.Context, job *Job, runner Runner, store Store) error {
	decision, err := decide(ctx, job, runner, store.GetRun())
	if err != nil {
		return err
	}
	changes := runner.Prepare(decision)
	changes.Deletes = changes.Deletes || decision.Actions.DeleteJob
	if changes != (Changes{}) {
		if err := store.Commit(ctx, decision, changes); err != nil {
			return err
		}
		runner.DiscardDeletedReplicas()
		if decision.Actions.DeleteJob {
			return store.DeleteJob(ctx)
		}
		if err := runner.Execute(ctx, decision); err != nil {
			return err
		}
		// This decision reports the outcome. Its actions are left to the next Sync.
		if decision, err = decide(ctx, job, runner, store.GetRun()); err != nil {
			return err
		}
		if decision.Actions.DeleteJob {
			job.Requeue.Schedule(job.Now())
		}
	}
	runner.ScheduleRemainingWork(decision)
	job.Requeue.Schedule(decision.RequeueAt)
	if err := store.Report(ctx, decision); err != nil {
		return err
	}
	runner.DiscardDeletedReplicas()
	return nil
}

// decide returns a decision that rests on all the data that the engine requests.
func decide(ctx context.Context, job *Job, runner Runner, run trainyard.Run) (engine.Decision, error) {
	for {
		observation := runner.Observe(ctx, run)
		decision := engine.Decide(job.Spec, run, observation, job.Now())
		if fetched, err := runner.FetchRequestedData(ctx, decision); err != nil || !fetched {
			return decision, err
		}
	}
}
