package engine

import (
	"time"

	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
)

// An incident is a root cause and the failures of other replicas that it brings about. status.run.failures
// has one entry per incident, and each counts as at most one retry.
const (
	// incidentWindow is the maximum time between two failures of one incident.
	incidentWindow = 30 * time.Second
	maxIncidents   = 10
)

// incidentMatch is the relation of a failure to the last incident.
type incidentMatch string

const (
	opensNewIncident incidentMatch = "OpensNewIncident"
	joinsAsRootCause incidentMatch = "JoinsAsRootCause"
	joinsAsSecondary incidentMatch = "JoinsAsSecondary"
	// addsNothing applies to a replica that fails because its peers have not yet recovered from the last incident.
	addsNothing incidentMatch = "AddsNothing"
)

// matchIncident relates failure to the incident of rootCause, which is nil if there has been none.
// isFirst is true for the first failure that a decision records.
func matchIncident(
	failure replicaFailure, rootCause *trainyard.Failure, phase trainyard.Phase, outcome jobOutcome, isFirst bool,
) incidentMatch {
	if rootCause == nil {
		return opensNewIncident
	}
	if failure.isBeforePeers && rootCause.RecoveredAt == nil && (!isFirst || phase != trainyard.Running) {
		return addsNothing
	}
	// Nodes report with different delays, so the root cause can be reported last. A decision's own failures
	// are sorted, so only its first can replace the root cause.
	status, join := failure.toStatus(), joinsAsSecondary
	if isFirst && compareRootCauses(status, *rootCause) < 0 {
		join = joinsAsRootCause
	}
	isRepeated := failure.replica.incident.isAffected || failure.isTimeout
	switch {
	case outcome != jobContinues:
		return join
	case join == joinsAsSecondary && failure.kind == podInterrupted && phase == trainyard.Running:
		// An interruption is never a secondary failure. If the job has recovered, it starts a new incident.
		return opensNewIncident
	case rootCause.BeforePeersStarted, failure.isAfterSuccess && isFirst:
		// A failure before the rendezvous causes no others, and one after success has no earlier cause.
		return opensNewIncident
	case isRepeated && (isFirst || !rootCause.Interrupted), !isWithinIncident(status, *rootCause):
		// A replica fails at most once per incident, unless an interruption in the same decision explains it.
		return opensNewIncident
	default:
		return join
	}
}

// isWithinIncident reports whether a and b are close enough in time for one to have caused the other.
func isWithinIncident(a, b trainyard.Failure) bool {
	// The peers of an interrupted replica fail when it exits, which can be at the end of its grace period.
	gracePeriod := time.Duration(max(a.GraceSeconds, b.GraceSeconds)) * time.Second
	return a.Time.Sub(b.Time.Time).Abs() <= gracePeriod+incidentWindow
}

// openIncident appends an incident with the given root cause.
func openIncident(job *jobState, rootCause trainyard.Failure) {
	run := &job.run
	if wasHealthyBefore(job, rootCause) {
		run.ConsecutiveFailures = 0
	}
	for r := range job.roles.allReplicas {
		r.incident.isAffected = false
	}
	rootCause.MinPodGeneration, rootCause.AttemptNumber = run.MinPodGeneration, new(job.stored.GetAttemptNumber())
	run.Failures = append(run.Failures, rootCause)
	run.Failures = run.Failures[max(0, len(run.Failures)-maxIncidents):]
}

// joinIncident adds failure to the last incident. If isRootCause, the previous root cause becomes a secondary failure.
func joinIncident(job *jobState, out *output, failure trainyard.Failure, isRootCause bool) {
	rootCause, secondaryTime := job.getLastFailure(), failure.Time
	if isRootCause && !failure.BeforePeersStarted {
		if failure.Interrupted {
			decrementRetries(job, rootCause)
		}
		// These fields describe the incident, and not the replica.
		failure.MinPodGeneration, failure.AttemptNumber = rootCause.MinPodGeneration, rootCause.AttemptNumber
		failure.RetryScope, failure.RecoveredAt = rootCause.RetryScope, rootCause.RecoveredAt
		failure.SecondaryFailureCount = rootCause.SecondaryFailureCount
		secondaryTime = rootCause.Time
		*rootCause = failure
		correctAttemptEndReason(job.run.Attempts, rootCause)
		out.LiveList = true
	}
	rootCause.SecondaryFailureCount++
	if !rootCause.Time.Before(&secondaryTime) {
		rootCause.RootCauseInferred = true
	}
}
