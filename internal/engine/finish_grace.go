package engine

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
	"github.com/trainyard/trainyard/internal/diagnosis"
	"github.com/trainyard/trainyard/internal/jobspec"
)

// FinishGracePeriod is how long the other replicas have to finish once the success policy is met.
const FinishGracePeriod = 10 * time.Minute

// delaysSuccess reports whether the job's success waits for role's replicas.
func delaysSuccess(spec *jobspec.Spec, role *jobspec.Role) bool {
	return role.AfterSuccess == jobspec.StopAfterGracePeriod && isTrainingRole(spec, role)
}

// listUnfinishedReplicas returns the replicas that the job's success waits for.
func listUnfinishedReplicas(job *jobState) []*replica {
	return job.roles.filterReplicas(func(r *replica) bool {
		// An elastic role does not need the replicas that cannot start.
		isOptional := r.Role.Elastic && !r.hasRunningPod() && (r.pod == nil || r.pod.Blocker.Reason != "")
		return !r.isFinished() && !isOptional && delaysSuccess(job.spec, r.Role)
	})
}

// getSuccessRuleMetAt returns Run.SuccessRuleMetAt, or the current time if that is not yet set.
func getSuccessRuleMetAt(job *jobState) *metav1.Time {
	return cmp.Or(job.run.SuccessRuleMetAt, &metav1.Time{Time: job.now})
}

// getFinishDeadline returns when the wait for the unfinished replicas ends.
func getFinishDeadline(job *jobState) time.Time {
	gracePeriod := FinishGracePeriod
	if policy := job.spec.CleanupPolicy; policy == jobspec.CleanupRunning || policy == jobspec.CleanupAll {
		// Add up to a second, since a stored time is truncated to whole seconds.
		gracePeriod = job.observation.ReportLag + min(job.observation.ReportLag, time.Second)
	}
	deadline := getSuccessRuleMetAt(job).Truncate(time.Second).Add(gracePeriod)
	if jobDeadline, isSet := getJobDeadline(job); isSet && jobDeadline.Before(deadline) {
		return jobDeadline
	}
	return deadline
}

// completeJob makes a job that has met its success policy succeed, unless it must wait for unfinished replicas.
func completeJob(job *jobState, out *output, succeeded []*replica) {
	message := formatSuccessMessage(succeeded)
	unfinished := listUnfinishedReplicas(job)
	if len(unfinished) > 0 {
		job.run.SuccessRuleMetAt = getSuccessRuleMetAt(job)
		if deadline := getFinishDeadline(job); !job.isExpired(deadline) {
			out.requeueAt(deadline)
			return
		}
		// A cache may not yet show that one of them failed before the deadline.
		out.LiveList = true
		message += "; " + formatReplicaNames(unfinished) + " had not finished"
	}
	disconnected := job.roles.filterReplicas(func(r *replica) bool { return r.state == replicaDisconnected })
	if len(disconnected) > 0 {
		message += "; " + formatReplicaNames(disconnected) + " lost the connection to a finished peer"
	}
	job.finish(trainyard.Succeeded, ReasonCompleted, message)
}

// classifyAfterSuccess returns failures unchanged until the success policy is met. From then on it finishes the replicas
// whose failures do not affect the result, and marks the failures that restarting a single replica cannot repair.
func classifyAfterSuccess(job *jobState, failures []replicaFailure) (remaining []replicaFailure) {
	succeeded, succeededAt := findSucceededTargets(job)
	if succeeded == nil {
		return failures
	}
	succeededAt = cmp.Or(succeededAt, getSuccessRuleMetAt(job).Time)
	recoveryWindow := getRecoveryWindow(job.spec, succeeded)
	for _, failure := range slices.Concat(failures, findFailuresAtFinishDeadline(job, failures, recoveryWindow, succeededAt)) {
		r := failure.replica
		isAwaited := delaysSuccess(job.spec, r.Role)
		unrecovered := isUnrecovered(job, r, recoveryWindow, succeededAt)
		disconnected := failure.isDisconnection() && !failure.Time.Before(succeededAt.Add(-secondaryFailureWindow))
		switch {
		case r.hasSucceeded():
			// A container was restarted, and the replica has succeeded since.
			remaining = append(remaining, failure)
		case failure.isCleanRestart(), disconnected && !unrecovered:
			r.markFinished(replicaDisconnected)
		case !isAwaited && failure.Time.After(succeededAt), r.Role.Elastic && failure.kind == podInterrupted:
			if failure.kind != containerRestarted {
				r.markFinished(replicaFailed)
			}
		case !isAwaited || r.Role.OnFailure == jobspec.OnFailureTolerate:
			remaining = append(remaining, failure)
		default:
			failure.isAfterSuccess = failure.isAfterSuccess || disconnected || !failure.Time.Before(succeededAt)
			failure.isRetryCounted = failure.isAfterSuccess && unrecovered && isRejoinFailure(failure) &&
				!job.getLastFailure().BeforePeersStarted
			remaining = append(remaining, failure)
		}
	}
	return remaining
}

// isRejoinFailure reports whether failure shows only that a restarted replica could not reach its peers.
func isRejoinFailure(failure replicaFailure) bool {
	return failure.Reason == ReasonNotRecovered || diagnosis.IsPeerConnectionError(failure.Log) && !diagnosis.HasOwnError(failure.Log)
}

// findFailuresAtFinishDeadline returns, once the finish deadline has expired, a failure for each unfinished replica
// that has crashed or has not recovered. It skips the replicas in known.
func findFailuresAtFinishDeadline(
	job *jobState, known []replicaFailure, recoveryWindow time.Duration, succeededAt time.Time,
) (failures []replicaFailure) {
	if !job.isExpired(getFinishDeadline(job)) {
		return nil
	}
	reported := collectFailedReplicas(known)
	for _, r := range listUnfinishedReplicas(job) {
		var failure replicaFailure
		switch {
		case reported[r]:
			continue
		case r.isCrashed() && (!r.Role.Elastic || !r.pod.Crash.Time.Before(succeededAt)):
			failure = newReplicaFailure(r, containerRestarted, r.pod.Crash, job.now)
		case isUnrecovered(job, r, recoveryWindow, succeededAt):
			message := fmt.Sprintf(
				"it was restarted less than %s before the deciding replicas succeeded, and did not finish in time", recoveryWindow)
			termination := Termination{ExitCode: NoExitCode, Reason: ReasonNotRecovered, Message: message}
			failure = newReplicaFailure(r, podFailed, termination, job.now)
		default:
			continue
		}
		failure.isAfterSuccess = true
		failures = append(failures, failure)
	}
	return failures
}

// getRecoveryWindow returns how long a restarted replica must have run to count as having rejoined its peers.
// The window is short if the succeeded replicas restarted too, or if the job has a parameter server.
func getRecoveryWindow(spec *jobspec.Spec, succeeded []*replica) time.Duration {
	haveRestarted := slices.ContainsFunc(succeeded, func(r *replica) bool { return r.incident.isAffected })
	if haveRestarted || slices.ContainsFunc(spec.Roles, isServerRole) {
		return incidentWindow
	}
	return healthyPeriod
}

// isUnrecovered reports whether r alone was restarted within window before succeededAt.
// Its work counts as lost unless it succeeds.
func isUnrecovered(job *jobState, r *replica, window time.Duration, succeededAt time.Time) bool {
	rootCause := job.getLastFailure()
	switch {
	case rootCause == nil || rootCause.MinPodGeneration != job.run.MinPodGeneration:
		return false
	case !r.incident.isAffected || r.Role.Elastic || !delaysSuccess(job.spec, r.Role):
		return false
	case rootCause.BeforePeersStarted:
		return rootCause.RecoveredAt == nil || rootCause.RecoveredAt.After(succeededAt)
	case getFailureClass(*rootCause) == secondaryFailure && !rootCause.Time.Time.Before(succeededAt.Add(-secondaryFailureWindow)):
		// The disconnection was reported before the success that caused it.
		return false
	}
	return rootCause.RecoveredAt == nil || rootCause.RecoveredAt.After(succeededAt.Add(-window))
}
