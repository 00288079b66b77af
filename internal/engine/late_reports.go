package engine

import (
	"cmp"
	"time"

	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
	"github.com/trainyard/trainyard/internal/diagnosis"
)

// reasonPodGC is the disruption reason of the pods of a node that no longer exists.
const reasonPodGC = "DeletionByPodGC"

// recordLateReports processes the pods that a whole-job restart stopped. One that had failed before
// the restart joins its incident, and can replace the root cause.
func recordLateReports(job *jobState, out *output) {
	for r := range job.roles.allReplicas {
		if r.incident.isAwaitingTermination {
			r.incident.isAwaitingTermination = !recordLateReport(job, out, r)
		}
	}
}

// recordLateReport returns false if r.previousPod may still report how it terminated.
func recordLateReport(job *jobState, out *output, r *replica) (isDone bool) {
	pod, rootCause, restartedAt := r.previousPod, job.getLastFailure(), job.run.RestartedAt
	if pod == nil || rootCause == nil || restartedAt == nil {
		return true
	}
	// A cache can still hold a pod that is older than the stopped one.
	if pod.Generation < rootCause.MinPodGeneration {
		return false
	}
	if isTimeoutFailure(rootCause) {
		return true
	}
	exit := pod.ContainerExit
	lostAt, isNodeLost := job.observation.LostNodes[pod.Node]
	isDisrupted := pod.State == PodInterrupted && pod.Termination.Reason != PodDeletion.Reason
	exitedBeforeRestart := pod.Exited && !exit.Time.IsZero() && !exit.Time.After(restartedAt.Time)
	switch {
	case isNodeLost && !pod.Exited || pod.Termination.Reason == reasonPodGC:
		// Peers fail before Kubernetes detects a node's loss. A loss that is detected much later is unrelated.
		if !cmp.Or(lostAt, job.now).After(rootCause.Time.Add(nodeLossDetectionTimeout)) {
			failure := newNodeLoss(r, rootCause.Time.Time, job.now)
			joinIncident(job, out, failure.toStatus(), getFailureClass(*rootCause).mayBeConsequence())
		}
	case isDisrupted && !pod.Termination.Time.After(restartedAt.Time):
		failure := newReplicaFailure(r, podInterrupted, pod.Termination, job.now)
		joinIncident(job, out, failure.toStatus(), compareRootCauses(failure.toStatus(), *rootCause) < 0)
	case exitedBeforeRestart && exit.ExitCode != 0 && !diagnosis.WasTerminated(exit.ExitCode, exit.Log):
		failure := newReplicaFailure(r, podFailed, exit, job.now)
		// The restart itself may have caused an exit in the same second.
		isIndependent := exit.Time.Before(restartedAt.Truncate(time.Second)) || failure.getClass() == externalFailure
		joinIncident(job, out, failure.toStatus(), isIndependent && compareRootCauses(failure.toStatus(), *rootCause) < 0)
	default:
		return pod.Exited || pod.Deleted
	}
	return true
}

// isTimeoutFailure reports whether failure is an expired timeout, which no replica's exit can have caused.
func isTimeoutFailure(failure *trainyard.Failure) bool {
	return failure.Reason == ReasonOutputTimeout || failure.Reason == ReasonDeadlineExceeded || failure.Reason == ReasonNotRecovered
}
