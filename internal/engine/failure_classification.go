package engine

import (
	"cmp"
	"time"
)

// recordSuccessesAndListFailures marks the replicas that have succeeded, and returns the failures that are not yet processed.
func recordSuccessesAndListFailures(job *jobState) (failures []replicaFailure) {
	for r := range job.roles.allReplicas {
		if r.state == replicaActive {
			failures = append(failures, recordSuccessOrListFailures(job, r)...)
		}
	}
	return failures
}

func recordSuccessOrListFailures(job *jobState, r *replica) (failures []replicaFailure) {
	pod := r.pod
	if pod == nil {
		return []replicaFailure{newReplicaFailure(r, podInterrupted, PodDeletion, job.now)}
	}
	if restart, found := findContainerRestart(job, r); found {
		r.countedRestarts += restart.restartCount
		failures = append(failures, restart)
	}
	switch {
	case pod.State == PodSucceeded:
		r.markFinished(replicaSucceeded)
	case pod.State == PodFailed:
		failures = append(failures, newReplicaFailure(r, podFailed, pod.Termination, job.now))
	case pod.State == PodInterrupted:
		failures = append(failures, newReplicaFailure(r, podInterrupted, pod.Termination, job.now))
	case pod.Deleted:
		failures = append(failures, newReplicaFailure(r, podInterrupted, PodDeletion, job.now))
	}
	if len(failures) > 0 && isPossibleDuplicate(job, failures[len(failures)-1]) {
		return []replicaFailure{newReplicaFailure(r, podInterrupted, PodDeletion, job.now)}
	}
	return failures
}

// findContainerRestart returns one failure for the restarts in r's pod that are not yet counted.
func findContainerRestart(job *jobState, r *replica) (restart replicaFailure, found bool) {
	pod := r.pod
	if pod.Restarts > r.countedRestarts && pod.State != PodInterrupted {
		termination := cmp.Or(pod.LastRestart, Termination{ExitCode: NoExitCode, Reason: "ContainerRestarted"})
		restart = newReplicaFailure(r, containerRestarted, termination, job.now)
		restart.restartCount = pod.Restarts - r.countedRestarts
		return restart, true
	}
	// A crash that reaches MaxConsecutiveFailures is counted before the kubelet restarts the container, which can take minutes.
	isLastAllowed := getRetryLimit(job.spec, r) == nil && job.run.ConsecutiveFailures == MaxConsecutiveFailures-1
	if pod.Crashed && pod.Restarts == r.countedRestarts && isLastAllowed {
		restart = newReplicaFailure(r, containerRestarted, pod.Crash, job.now)
		restart.restartCount, restart.isRestartPending = 1, true
		return restart, true
	}
	return replicaFailure{}, false
}

// isPossibleDuplicate reports whether failure is of a deleted pod that may have been counted and replaced already.
// A cache can still hold that pod after its replacement has been deleted too.
func isPossibleDuplicate(job *jobState, failure replicaFailure) bool {
	rootCause := job.getLastFailure()
	if rootCause == nil || !failure.pod.Deleted || failure.pod.Generation >= job.run.PodGeneration {
		return false
	}
	if failure.kind == podFailed && (!failure.isRetryable() || failure.matchesFailRoleRule()) {
		return false
	}
	window := time.Duration(rootCause.GraceSeconds)*time.Second + incidentWindow
	// An interruption within the window may be the last incident's root cause, reported late.
	if failure.kind == podInterrupted && !failure.replica.incident.isAffected {
		return failure.Time.Before(rootCause.Time.Add(-window))
	}
	return failure.Time.Before(rootCause.Time.Add(window))
}

// classifyFailures returns the failures that the failure policy must handle, the most likely root cause first.
// It drops those that are harmless after success, adds those of replicas on lost nodes, and marks those
// that occurred before a peer had started.
func classifyFailures(job *jobState, out *output, failures []replicaFailure) []replicaFailure {
	failures = classifyAfterSuccess(job, failures)
	sortByRootCause(failures)
	failures = attributeToLostNodes(job, failures)
	peers := newPeerIndex(job)
	for i := range failures {
		failures[i].isBeforePeers = peers.isFailureBeforePeers(failures[i])
	}
	out.requeueAt(peers.initDeadlines.Time())
	return failures
}
