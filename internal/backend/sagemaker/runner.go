package sagemaker

import (
	"context"

	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
	"github.com/trainyard/trainyard/internal/backend"
	"github.com/trainyard/trainyard/internal/backend/owned"
	"github.com/trainyard/trainyard/internal/engine"
	"github.com/trainyard/trainyard/internal/jobspec"
)

// runner implements backend.Runner for one Sync.
type runner struct {
	owned.Objects
	job     *backend.Job
	limiter *owned.Limiter
	// shouldCreate is the result of Prepare.
	shouldCreate bool
	hasExecuted  bool
}

// Observe implements backend.Runner.
func (r *runner) Observe(context.Context, trainyard.Run) engine.Observation {
	return engine.Observation{Pods: r.Replicas.Observe(), CreateError: r.CreateGate.GetError()}
}

// FetchRequestedData implements backend.Runner. A TrainingJob has no node, container or Secret, so only a live list can be requested.
func (r *runner) FetchRequestedData(ctx context.Context, decision engine.Decision) (bool, error) {
	if r.Replicas.NeedsLiveList(decision) {
		return true, r.Replicas.List(ctx)
	}
	r.Replicas.AcceptDecision(decision)
	return false, nil
}

// Prepare implements backend.Runner.
func (r *runner) Prepare(decision engine.Decision) backend.Changes {
	hasCreates := len(decision.Actions.Create) > 0
	r.shouldCreate = hasCreates && r.CreateGate.CheckBackoff() != owned.CreateNone
	return backend.Changes{
		Creates: r.shouldCreate, Deletes: len(decision.Actions.ListStops()) > 0,
		ClearsCreateError: !hasCreates && r.CreateGate.ClearError(decision),
	}
}

// Execute implements backend.Runner. It also deletes the replicas to halt, since only its deletion stops a TrainingJob.
func (r *runner) Execute(ctx context.Context, decision engine.Decision) error {
	r.hasExecuted = true
	if err := owned.SendParallel(ctx, r.limiter, decision.Actions.ListStops(), r.Replicas.Delete); err != nil {
		return err
	}
	if !r.shouldCreate || !r.CreateGate.AdmitUnderQuota(ctx, decision) {
		return ctx.Err()
	}
	trainingJob, diagnostics := buildTrainingJob(r.job.SourceSpec, decision.Run)
	if diagnostics.HasErrors() {
		return diagnostics.ValidationErrors.ToAggregate()
	}
	setIdentity(trainingJob, r.job.Spec, decision.Run)
	err := owned.SendParallel(ctx, r.limiter, decision.Actions.Create, func(ctx context.Context, replica jobspec.Replica) error {
		_, err := r.Replicas.Create(ctx, replica.Role, trainingJob)
		return err
	})
	if ctx.Err() == nil {
		r.CreateGate.RecordResult(err, true)
	}
	return ctx.Err()
}

// DiscardDeletedReplicas implements backend.Runner.
func (r *runner) DiscardDeletedReplicas() { r.Replicas.DiscardDeletedReplicas() }

// ScheduleRemainingWork implements backend.Runner.
func (r *runner) ScheduleRemainingWork(decision engine.Decision) {
	if r.hasExecuted && len(decision.Actions.ListStops()) > 0 {
		r.job.Requeue.Schedule(r.job.Now())
	} else if r.hasExecuted && len(decision.Actions.Create) > 0 {
		r.CreateGate.ScheduleRetry()
	}
	r.CreateGate.UpdateQuotaQueue(decision, r.shouldCreate)
	r.Replicas.ScheduleExpiry()
}
