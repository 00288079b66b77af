package engine

import "github.com/trainyard/trainyard/internal/jobspec"

// failureAction is the response to one replicaFailure. failureHandler.applyAction executes it.
type failureAction string

const (
	actionNone failureAction = "None"
	// actionMarkFailed leaves the replica failed, and changes nothing else.
	actionMarkFailed failureAction = "MarkFailed"
	// actionRetry runs the replica again, and counts a retry if the failure opened an incident.
	actionRetry failureAction = "Retry"
	// actionRetryUncounted runs the replica again, and counts no retry.
	actionRetryUncounted failureAction = "RetryUncounted"
	// actionRetryAfterPeers runs the replica again once its peers have started, and counts no retry.
	actionRetryAfterPeers failureAction = "RetryAfterPeers"
	// actionCountContainerRestart counts a restart that the kubelet performs.
	actionCountContainerRestart failureAction = "CountContainerRestart"
	// actionRestartTraining restarts the job except for its completed auxiliary roles, and counts no retry.
	actionRestartTraining failureAction = "RestartTraining"
	// actionRestartJobUncounted restarts the whole job, and counts no retry.
	actionRestartJobUncounted failureAction = "RestartJobUncounted"
	// actionFailRoleByPodRule and actionFailRoleByRetryLimit leave it to Spec.FailureRules to restart or fail the job.
	actionFailRoleByPodRule    failureAction = "FailRoleByPodRule"
	actionFailRoleByRetryLimit failureAction = "FailRoleByRetryLimit"
	actionFailJob              failureAction = "FailJob"
)

// jobOutcome is the effect on the whole job of the failures that a decision has handled so far.
type jobOutcome int

const (
	jobContinues jobOutcome = iota
	jobRestarted
	jobFailed
)

// failureFacts holds every value that the failure policy depends on.
type failureFacts struct {
	outcome   jobOutcome
	kind      failureKind
	onFailure jobspec.OnFailure
	// podRule is the role's first matching rule, or nil.
	podRule *jobspec.PodRule
	// These four are as in replicaFailure.
	isBeforePeers, isAfterSuccess, isRetryCounted, isRetryable bool
	// opensIncident is false for a failure that belongs to the last incident.
	opensIncident bool
	// followsInterruption means that the failure is a consequence of another replica's interruption.
	followsInterruption bool
	// isRejectedAtLaunch means that the kubelet or Kueue rejected the pod before the job was running.
	isRejectedAtLaunch bool
	// isRetryLimitReached refers to the role's limit if it has one, and otherwise to the job's.
	isRetryLimitReached bool
	// restartsJobAtRetryLimit means that the role has reached its own retry limit, and a FailureRule then restarts the job.
	restartsJobAtRetryLimit bool
}

// matchFailurePolicy returns the action for one failure. The first case that matches applies.
func matchFailurePolicy(facts failureFacts) failureAction {
	rule, isTolerated := facts.podRule, facts.onFailure == jobspec.OnFailureTolerate
	isInterruption := rule == nil && (facts.kind == podInterrupted || facts.followsInterruption && !isTolerated)
	switch {
	case facts.outcome == jobFailed && facts.kind == podFailed:
		return actionMarkFailed
	case facts.outcome != jobContinues:
		return actionNone
	case facts.isBeforePeers:
		return actionRetryAfterPeers
	case facts.isRetryCounted:
		return actionRestartTraining
	case facts.kind == containerRestarted && !facts.isAfterSuccess:
		return actionCountContainerRestart
	case rule != nil && rule.Action == jobspec.PodActionFailRole:
		return actionFailRoleByPodRule
	case rule != nil && rule.Action == jobspec.PodActionIgnore, rule == nil && facts.isRejectedAtLaunch:
		return actionRetryUncounted
	case isInterruption && facts.restartsJobAtRetryLimit:
		// A job that restarts as a whole when this replica fails cannot continue without it either.
		return actionRestartJobUncounted
	case isInterruption:
		return actionRetryUncounted
	case isTolerated:
		return actionMarkFailed
	case !facts.isRetryable:
		return actionFailJob
	case facts.opensIncident && facts.isRetryLimitReached:
		return actionFailRoleByRetryLimit
	default:
		return actionRetry
	}
}
