package engine

import (
	"slices"
	"time"

	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
	"github.com/trainyard/trainyard/internal/jobspec"
)

// getJobDeadline returns when Spec.Deadline expires. isSet is false if there is none, or the job has not started.
func getJobDeadline(job *jobState) (deadline time.Time, isSet bool) {
	if job.spec.Deadline == nil || !job.hasStarted() {
		return time.Time{}, false
	}
	return job.run.StartTime.Add(*job.spec.Deadline), true
}

// enforceJobLimits fails the job for a permanent create error, its deadline or its pending timeout, in that order.
func enforceJobLimits(job *jobState, out *output) {
	failure, isFailed := matchCreateError(job.observation.CreateError, hasRun(&job.run))
	if deadline, isSet := getJobDeadline(job); isSet && !isFailed {
		out.requeueAt(deadline)
		isFailed = job.isExpired(deadline)
		failure = jobspec.Blocker{Reason: ReasonDeadlineExceeded, Message: "the job ran past its deadline of " + job.spec.Deadline.String()}
	}
	if job.spec.PendingTimeout != nil && job.run.WaitingSince != nil && !isFailed {
		timeout := PendingTimeout(*job.spec.PendingTimeout)
		deadline := timeout.Deadline(job.run, job.run.WaitingSince.Time)
		out.requeueAt(deadline)
		isFailed = job.isExpired(deadline)
		failure = jobspec.Blocker{Reason: ReasonPendingTimeout, Message: timeout.FormatMessage(job.run)}
	}
	if isFailed {
		job.finish(trainyard.Failed, failure.Reason, failure.Message)
		// A cache may not yet show that the job started, or finished, in time.
		out.LiveList = true
	}
}

// enforceRoleDeadlines fails the first incomplete role whose own deadline has expired.
func enforceRoleDeadlines(job *jobState, out *output, handler *failureHandler) {
	for _, role := range job.roles {
		if role.Deadline == nil || role.startTime == nil || role.isComplete() {
			continue
		}
		if deadline := role.startTime.Add(*role.Deadline); !job.isExpired(deadline) {
			out.requeueAt(deadline)
			continue
		}
		if !isSuccessPolicyMet(job) {
			r := role.replicas[slices.IndexFunc(role.replicas, func(r *replica) bool { return !r.hasSucceeded() })]
			failure := newReplicaFailure(r, podFailed, Termination{ExitCode: NoExitCode, Reason: ReasonDeadlineExceeded}, job.now)
			failure.isTimeout = true
			handler.recordFailure(failure)
			handler.restartOrFailJob(r, newRoleDeadlineFailure(role.Role))
		}
		return
	}
}
