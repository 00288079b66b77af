package engine

import (
	"fmt"
	"maps"
	"slices"
	"time"

	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
	"github.com/trainyard/trainyard/internal/jobspec"
	"github.com/trainyard/trainyard/internal/timing"
)

const (
	// nodeMonitorDelay is how long Kubernetes takes by default to mark a node unreachable.
	nodeMonitorDelay = time.Minute
	// nodeLossDetectionTimeout is the longest that it is assumed to take.
	nodeLossDetectionTimeout = 2 * time.Minute
)

func newNodeLoss(r *replica, failedAt, now time.Time) replicaFailure {
	termination := Termination{ExitCode: NoExitCode, Reason: ReasonNodeLost, Message: "the node is unreachable", Time: failedAt}
	failure := newReplicaFailure(r, podInterrupted, termination, now)
	failure.isNodeLoss = true
	return failure
}

// attributeToLostNodes makes the replicas on lost nodes the root cause of their peers' failures: of the sorted
// failures, and of those that were counted before Kubernetes detected the loss. If no peer has failed, the node
// may only be disconnected from the control plane, so its replicas keep running.
func attributeToLostNodes(job *jobState, failures []replicaFailure) []replicaFailure {
	if len(job.observation.LostNodes) == 0 || len(failures) > 0 && !failures[0].getClass().mayBeConsequence() {
		return failures
	}
	var failedAt time.Time
	if len(failures) > 0 {
		failedAt = slices.MinFunc(failures, func(a, b replicaFailure) int { return a.Time.Compare(b.Time) }).Time
	}
	reported := collectFailedReplicas(failures)
	var nodeLosses []replicaFailure
	for _, r := range listReplicasOnLostNodes(job) {
		if reported[r] {
			continue
		}
		hasDecremented := decrementRetriesSince(job, job.observation.LostNodes[r.pod.Node].Add(-nodeMonitorDelay))
		if hasDecremented && len(failures) == 0 {
			failedAt = job.getLastFailure().Time.Time
		}
		if failedAt.IsZero() {
			continue
		}
		if len(failures) == 0 {
			// The node loss caused the last incident, so it must be able to join it.
			r.incident.isAffected = false
		}
		nodeLosses = append(nodeLosses, newNodeLoss(r, failedAt, job.now))
	}
	return append(nodeLosses, failures...)
}

func listReplicasOnLostNodes(job *jobState) []*replica {
	return job.roles.filterReplicas(func(r *replica) bool {
		if !r.isOnNode() {
			return false
		}
		_, isLost := job.observation.LostNodes[r.pod.Node]
		return isLost
	})
}

// decrementRetriesSince undoes the retries of the current pods' failures after unreachableSince, and
// reports whether there were any.
func decrementRetriesSince(job *jobState, unreachableSince time.Time) (hasDecremented bool) {
	// A node that no longer exists has no time.
	since := timing.Latest(unreachableSince, job.now.Add(-nodeLossDetectionTimeout))
	for i, failure := range job.run.Failures {
		if failure.RetryScope != "" && failure.MinPodGeneration == job.run.MinPodGeneration &&
			getFailureClass(failure).mayBeConsequence() && failure.Time.After(since) {
			decrementRetries(job, &job.run.Failures[i])
			hasDecremented = true
		}
	}
	return hasDecremented
}

// findNodeProbeTargets returns one running replica for each node that has reported none of failures.
// The replicas are copies, so they keep their pods when the failures are handled.
func findNodeProbeTargets(job *jobState, failures []replicaFailure) map[string]*replica {
	if len(failures) == 0 {
		return nil
	}
	probeTargets := map[string]*replica{}
	for r := range job.roles.allReplicas {
		if r.isOnNode() && r.pod.State == PodRunning && probeTargets[r.pod.Node] == nil {
			probeTargets[r.pod.Node] = new(*r)
		}
	}
	for _, failure := range failures {
		delete(probeTargets, failure.pod.Node)
	}
	return probeTargets
}

// mayBeDueToLostNode reports whether the other nodes must respond before the failures that start with first take effect.
// A retry for a replica's own error does not wait, since decrementRetriesSince can undo it.
func mayBeDueToLostNode(job *jobState, first replicaFailure, outcome jobOutcome) bool {
	lastClass := getFailureClass(*job.getLastFailure())
	// After an outage of the controller, one decision's failures can span several incidents.
	isFirstRootCause := slices.ContainsFunc(job.run.Failures, func(f trainyard.Failure) bool {
		return f.Replica == first.replica.Name() && f.Time.Time.Equal(first.Time)
	})
	return lastClass == secondaryFailure ||
		lastClass == ownErrorFailure && outcome == jobFailed ||
		first.getClass() == secondaryFailure && (isFirstRootCause || outcome == jobFailed)
}

// listUnresponsiveNodes returns the sorted nodes of probeTargets that have had no successful probe since the given time.
func listUnresponsiveNodes(probeTargets map[string]*replica, respondedAt map[string]time.Time, since time.Time) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(probeTargets)), func(node string) bool { return !respondedAt[node].Before(since) })
}

func requestNodeProbes(out *output, nodes []string, probeTargets map[string]*replica) {
	out.Nodes, out.KubeletProbeTargets = slices.Clone(nodes), map[string]ContainerRef{}
	for _, node := range nodes {
		r := probeTargets[node]
		out.KubeletProbeTargets[node] = ContainerRef{Pod: r.pod.Name, UID: r.pod.UID, Container: r.Role.MainContainer}
	}
}

func describeUnresponsiveNode(failedReplica, node string, probeTarget *replica) jobspec.Blocker {
	return jobspec.Blocker{Reason: ReasonNodeUnresponsive, Message: fmt.Sprintf(
		"%s has failed, and the kubelet on node %s of %s does not respond; waiting up to %s for that node to be marked unreachable",
		failedReplica, node, probeTarget.Name(), nodeLossDetectionTimeout)}
}

// describeLostNode names a replica that keeps running on a lost node, if there is one.
func describeLostNode(job *jobState) jobspec.Blocker {
	replicas := listReplicasOnLostNodes(job)
	if len(replicas) == 0 {
		return jobspec.Blocker{}
	}
	return jobspec.Blocker{Reason: ReasonNodeLost, Message: fmt.Sprintf(
		"node %s of %s is unreachable; the replica is replaced once Kubernetes evicts it or a peer fails",
		replicas[0].pod.Node, replicas[0].Name())}
}
