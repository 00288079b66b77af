// Package engine holds every rule about starting, restarting, ending and cleaning up a job.
// It does no I/O and reads no clock, so the rules are the same on every backend.
//
// Decide is the entry point. It joins the stored status with the observed pods (job_state.go), processes
// the pods' results (results.go), creates the missing pods (launch.go) and cleans up a finished job (cleanup.go).
package engine

import (
	"time"

	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
	"github.com/trainyard/trainyard/internal/jobspec"
)

// Decide returns a job's next status and actions. It does not modify its arguments.
func Decide(spec *jobspec.Spec, stored trainyard.Run, observation Observation, now time.Time) Decision {
	input := input{spec: spec, stored: stored, observation: observation, now: now}
	var decision Decision
	switch {
	case stored.Phase.Final():
		decision = buildDecision(newJobState(input), newOutput(now))
	case spec.Mirror != nil:
		decision = decideMirroredJob(input)
	default:
		decision = decideActiveJob(input)
	}
	decision.Run.ServicePerReplica = observation.ServicePerReplica
	decision.Requests.Secrets = redactLogTails(decision.Run.Failures, stored.Failures, observation)
	return decision
}

// Abort returns the status of a job that is failed from outside the engine, whatever the state of its pods.
func Abort(run trainyard.Run, reason, message string, now time.Time) trainyard.Run {
	previous := run.Phase
	setFinalPhase(&run, trainyard.Failed, reason, message, now)
	RecordPhaseChange(&run, previous, now)
	return run
}

// input holds the arguments of Decide. It is read-only.
type input struct {
	spec        *jobspec.Spec
	stored      trainyard.Run
	observation Observation
	now         time.Time
}

// isExpired reports whether deadline is now or in the past.
func (in *input) isExpired(deadline time.Time) bool { return !in.now.Before(deadline) }

// decideActiveJob decides for a job that the engine runs and that has not finished. Whether a failure must wait
// for other replicas' reports depends on the action that it leads to, so the results are processed first.
func decideActiveJob(in input) Decision {
	job, out := loadJobState(in), newOutput(in.now)
	if len(in.spec.ValidationErrors) > 0 && !job.hasStarted() {
		job.finish(trainyard.Failed, ReasonInvalidSpec, in.spec.ValidationErrors.ToAggregate().Error())
		return planActions(job, out)
	}
	// Results come first: a suspension, resize or deadline cannot undo them.
	wait := processResults(job, out)
	return deferDecisionForReports(in, wait, planActions(job, out))
}

// planActions suspends, or resizes and launches, a job that has not finished, and returns the decision.
func planActions(job *jobState, out *output) Decision {
	if !job.isFinished() {
		if job.spec.Suspended {
			suspendJob(job, out)
		} else {
			resizeRoles(job)
			startOrResumeJob(job)
			launchJob(job, out)
			enforceJobLimits(job, out)
		}
	}
	if job.isFinished() {
		out.cancelLaunch()
	} else {
		out.deletePods(job.stalePods...)
	}
	job.saveRoles()
	if job.hasNewPodGeneration() {
		out.LiveList = true
	}
	return buildDecision(job, out)
}

// buildDecision adds what every decision needs: the history, clean-up and replica counts.
func buildDecision(job *jobState, out *output) Decision {
	recordHistory(&job.run, job.stored, job.attemptEndReason, job.spec, job.now)
	if job.isFinished() {
		cleanUpJob(job, out)
	}
	checkStuckPods(job, out)
	return Decision{
		Run: job.run, Counts: countReplicas(job, out.Actions),
		Actions: out.Actions, Requests: out.Requests, RequeueAt: out.requeue.Time(),
	}
}
