package engine

import (
	"cmp"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
)

// failureHandler applies the failure policy to the failures of one decision, in root-cause order.
type failureHandler struct {
	job     *jobState
	out     *output
	outcome jobOutcome
	// recordedCount is the number of failures that this decision has recorded.
	recordedCount int
	// missedRestartRounds is the number of unobserved rounds of container restarts that this decision has counted.
	missedRestartRounds int32
}

// handleFailure records failure in an incident, matches it against the failure policy, and applies the action.
func (h *failureHandler) handleFailure(failure replicaFailure) {
	job, r := h.job, failure.replica
	opensIncident := h.recordFailure(failure)
	if !failure.isBeforePeers {
		r.incident.failedBeforePeers = false
	}
	podRule, _ := failure.findPodRule()
	isLimitReached := isRetryLimitReached(job, r)
	action := matchFailurePolicy(failureFacts{
		outcome:                 h.outcome,
		kind:                    failure.kind,
		onFailure:               r.Role.OnFailure,
		podRule:                 podRule,
		isBeforePeers:           failure.isBeforePeers,
		isAfterSuccess:          failure.isAfterSuccess,
		isRetryCounted:          failure.isRetryCounted,
		isRetryable:             failure.isRetryable(),
		opensIncident:           opensIncident,
		followsInterruption:     !opensIncident && job.getLastFailure().Interrupted && failure.getClass().mayBeConsequence(),
		isRejectedAtLaunch:      failure.Rejected && isLaunching(&job.run),
		isRetryLimitReached:     isLimitReached,
		restartsJobAtRetryLimit: r.Role.RetryLimit != nil && isLimitReached && matchFailureRule(job.spec, r.Role, retryLimitFailure).Restart,
	})
	// Only the failure that opens an incident counts as a restart or a retry.
	var count int32
	if opensIncident {
		count = 1
	}
	h.applyAction(action, failure, count)
}

// recordFailure adds failure to status.run.failures, and reports whether it opened an incident.
func (h *failureHandler) recordFailure(failure replicaFailure) bool {
	match := matchIncident(failure, h.job.getLastFailure(), h.job.run.Phase, h.outcome, h.recordedCount == 0)
	switch match {
	case opensNewIncident:
		openIncident(h.job, failure.toStatus())
	case joinsAsRootCause, joinsAsSecondary:
		joinIncident(h.job, h.out, failure.toStatus(), match == joinsAsRootCause)
	}
	failure.replica.incident.isAffected, failure.replica.incident.isAwaitingTermination = true, false
	h.recordedCount++
	h.out.LiveList = true
	return match == opensNewIncident
}

// applyAction executes action. count is what the failure adds to the restart and retry counters: 0 or 1.
func (h *failureHandler) applyAction(action failureAction, failure replicaFailure, count int32) {
	r := failure.replica
	switch action {
	case actionMarkFailed:
		r.markFinished(replicaFailed)
	case actionRetry:
		if h.countRetries(r, count) {
			h.retryReplica(failure, count)
		}
	case actionRetryUncounted:
		h.retryReplica(failure, count)
	case actionRetryAfterPeers:
		h.retryAfterPeers(failure, count)
	case actionCountContainerRestart:
		h.countContainerRestarts(failure, count)
	case actionRestartTraining:
		h.restartJob(resetTraining)
	case actionRestartJobUncounted:
		interruption := retryLimitFailure
		interruption.isInterruption = true
		h.restartOrFailJob(r, interruption)
	case actionFailRoleByPodRule:
		h.restartOrFailJob(r, newPodRuleFailure(h.job.spec.Namespace, failure))
	case actionFailRoleByRetryLimit:
		h.restartOrFailJob(r, newRetryLimitFailure(*getRetryLimit(h.job.spec, r)))
	case actionFailJob:
		r.markFinished(replicaFailed)
		h.failJob(ReasonReplicaFailed, "")
	}
}

// countRetries adds count to r's retry counter. It returns false if the job fails at MaxConsecutiveFailures instead.
func (h *failureHandler) countRetries(r *replica, count int32) bool {
	h.countConsecutiveFailures(r, getRetryLimit(h.job.spec, r), count)
	if h.outcome == jobFailed {
		return false
	}
	incrementRetries(h.job, r, count)
	return true
}

// countConsecutiveFailures counts failures to which no retry limit applies, and fails the job at MaxConsecutiveFailures.
func (h *failureHandler) countConsecutiveFailures(r *replica, retryLimit *int32, count int32) {
	if retryLimit != nil || count == 0 {
		return
	}
	run := &h.job.run
	run.ConsecutiveFailures += count
	if run.ConsecutiveFailures >= MaxConsecutiveFailures {
		r.markFinished(replicaFailed)
		h.failJob(ReasonBackoffLimit, fmt.Sprintf(
			"%d failures in a row, without %d healthy minutes between two; set backoffLimit to allow more",
			run.ConsecutiveFailures, healthyPeriod/time.Minute))
	}
}

// countContainerRestarts counts the restarts that the kubelet has performed, and enforces the limits on them.
func (h *failureHandler) countContainerRestarts(failure replicaFailure, count int32) {
	job, r := h.job, failure.replica
	if count > 0 || !job.getLastFailure().Interrupted {
		// Unobserved restarts were most likely rounds in which all replicas crashed together, so count each round once.
		count += max(0, failure.restartCount-1-h.missedRestartRounds)
		h.missedRestartRounds = max(h.missedRestartRounds, failure.restartCount-1)
	}
	if !failure.isCleanRestart() {
		h.countConsecutiveFailures(r, getRetryLimit(job.spec, r), count)
	}
	if h.outcome == jobFailed && failure.isRestartPending {
		return
	}
	// As in a batch Job, restarts by a container's own rules are not retries if the pod's restartPolicy is Never.
	if failure.pod.RestartPolicy != corev1.RestartPolicyNever {
		incrementRetries(job, r, count)
		// As in Kubeflow and in a batch Job, the restart that reaches the limit already fails the role.
		if count > 0 && isRetryLimitReached(job, r) {
			h.restartOrFailJob(r, newRetryLimitFailure(*getRetryLimit(job.spec, r)))
		}
	}
	if h.outcome == jobRestarted {
		// restartJob has counted one of the restarts.
		count--
	}
	job.run.Restarts += count
}

// retryReplica replaces the replica's pod. If its peers have already succeeded, they run again too.
func (h *failureHandler) retryReplica(failure replicaFailure, count int32) {
	if failure.isAfterSuccess {
		h.restartJob(resetTraining)
	} else {
		h.replacePod(failure.replica, count)
	}
}

// retryAfterPeers runs only the failed replica again, under every restart scope, since no rendezvous has completed.
func (h *failureHandler) retryAfterPeers(failure replicaFailure, count int32) {
	job, r := h.job, failure.replica
	if failure.kind == containerRestarted {
		job.run.Restarts += count
	} else {
		h.replacePod(r, count)
		if r.incident.failedBeforePeers {
			job.run.RetryAt = &metav1.Time{Time: job.now.Add(uncountedBackoff.Max)}
		}
	}
	r.incident.failedBeforePeers = true
}

// restartOrFailJob restarts or fails the job, as its FailureRules say. r is the replica that made its role fail.
func (h *failureHandler) restartOrFailJob(r *replica, failure roleFailure) {
	job, limit, rootCause := h.job, h.job.spec.RetryLimit, h.job.getLastFailure()
	rule := matchFailureRule(job.spec, r.Role, failure)
	isCounted := !rule.IgnoreRetryLimit && !failure.isInterruption && !rootCause.Interrupted
	switch {
	case !rule.Restart:
		h.failJob(failure.reason, failure.message)
	case isCounted && limit != nil && job.run.Retries >= *limit:
		h.failJob(cmp.Or(rule.LimitReason, ReasonMaxRestarts), fmt.Sprintf("the limit of %d restarts is reached", *limit))
	case isCounted:
		h.countConsecutiveFailures(r, limit, 1)
	}
	if h.outcome == jobFailed {
		r.markFinished(replicaFailed)
		return
	}
	rootCause.RetryScope = ""
	if isCounted {
		job.run.Retries++
		rootCause.RetryScope = retryScopeJob
	}
	for _, role := range job.roles {
		role.retries = 0
	}
	job.run.JobRestarts++
	h.restartJob(resetAll)
}

// failJob fails the job. processResults appends the last incident's root cause to message.
func (h *failureHandler) failJob(reason, message string) {
	h.outcome = jobFailed
	h.job.finish(trainyard.Failed, reason, message)
}

// restartJob stops every replica in scope, and starts a new attempt once all their pods are gone.
func (h *failureHandler) restartJob(scope resetScope) {
	job, rootCause := h.job, h.job.getLastFailure()
	h.outcome = jobRestarted
	for r := range job.roles.allReplicas {
		r.incident.isAwaitingTermination = r.hasUnterminatedPod() && r.Name() != rootCause.Replica
	}
	job.run.RestartedAt = &metav1.Time{Time: job.now}
	job.incrementPodGeneration()
	job.resetReplicas(scope, getAttemptEndReason(rootCause))
	h.setRestarting(1)
}

// replacePod replaces one replica's pod. That starts a new attempt only if the job has no other replica.
func (h *failureHandler) replacePod(r *replica, count int32) {
	job := h.job
	job.markForReplacement(r)
	if job.roles.countReplicas() == 1 {
		job.attemptEndReason = getAttemptEndReason(job.getLastFailure())
	}
	h.setRestarting(count)
}

// setRestarting sets the phase, adds count to the restarts, and starts the back-off if count is positive.
func (h *failureHandler) setRestarting(count int32) {
	run := &h.job.run
	run.Phase = trainyard.Restarting
	if count == 0 {
		return
	}
	run.Restarts += count
	// A counted failure proves that the pods ran, so WaitingSince is reset.
	if !isExemptFromRetryLimit(*h.job.getLastFailure()) && hasRun(run) {
		run.WaitingSince = nil
	}
	if delay := getBackoffDelay(run.Failures); delay > 0 {
		run.RetryAt = &metav1.Time{Time: h.job.now.Add(delay)}
	}
}
