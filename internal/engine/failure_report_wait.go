package engine

import (
	"cmp"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
	"github.com/trainyard/trainyard/internal/jobspec"
)

// failureReportWait says what a decision's failures must wait for before they take effect. Its zero value means nothing.
type failureReportWait struct {
	// delay is how long other replicas can take to report an earlier failure.
	delay time.Duration
	// probeTargets holds, by node name, one replica on each node whose loss could have caused the failures.
	probeTargets map[string]*replica
}

// reportWaitState is the state of a failureReportWait. Until the wait is over, the failures stay unprocessed
// in their pods, and Run.FailureReportDeadline is set.
type reportWaitState string

const (
	// awaitingFailureReports lasts until Run.FailureReportDeadline.
	awaitingFailureReports reportWaitState = "AwaitingFailureReports"
	// awaitingNodeProbes follows while a probed node has not responded, for at most nodeLossDetectionTimeout.
	awaitingNodeProbes reportWaitState = "AwaitingNodeProbes"
	reportWaitOver     reportWaitState = "Over"
)

func getReportWaitState(deadline time.Time, unresponsiveNodeCount int, now time.Time) reportWaitState {
	switch {
	case now.Before(deadline):
		return awaitingFailureReports
	case unresponsiveNodeCount > 0 && now.Before(deadline.Add(nodeLossDetectionTimeout)):
		return awaitingNodeProbes
	default:
		return reportWaitOver
	}
}

// deferDecisionForReports returns decision once wait is over. Until then it returns a decision that ignores the pods' results.
func deferDecisionForReports(in input, wait failureReportWait, decision Decision) Decision {
	if wait.delay == 0 && len(wait.probeTargets) == 0 {
		return decision
	}
	// Round up, since a stored time has whole seconds.
	deadline := cmp.Or(in.stored.FailureReportDeadline, &metav1.Time{Time: in.now.Add(wait.delay + time.Second - 1).Truncate(time.Second)})
	nodes := listUnresponsiveNodes(wait.probeTargets, in.observation.ResponsiveNodes, deadline.Time)
	out := newOutput(in.now)
	blocker := jobspec.Blocker{Reason: in.stored.Reason, Message: in.stored.Message}
	switch getReportWaitState(deadline.Time, len(nodes), in.now) {
	case awaitingFailureReports:
		out.requeueAt(deadline.Time)
	case awaitingNodeProbes:
		out.requeueAt(deadline.Add(nodeLossDetectionTimeout))
		requestNodeProbes(out, nodes, wait.probeTargets)
		rootCause := decision.Run.Failures[len(decision.Run.Failures)-1]
		blocker = describeUnresponsiveNode(rootCause.Replica, nodes[0], wait.probeTargets[nodes[0]])
	case reportWaitOver:
		// After an outage of the controller, the timeout can expire before any node has been checked.
		decision.Nodes = append(decision.Nodes, nodes...)
		return decision
	}

	waiting := planActions(loadJobState(in), out)
	// If the job ends or replaces pods for another reason, the results cannot be processed later.
	if waiting.LiveList || waiting.Run.Phase.Final() {
		return decision
	}
	waiting.Run.FailureReportDeadline = deadline.DeepCopy()
	if phase := waiting.Run.Phase; phase == in.stored.Phase && (blocker.Reason != "" || phase == trainyard.Running) {
		setPhase(&waiting.Run, phase, blocker.Reason, blocker.Message)
	}
	return waiting
}

// hasUnreportedReplica reports whether some pods have reported failures, and another replica could still report one.
func hasUnreportedReplica(job *jobState, failures []replicaFailure) bool {
	reported := collectFailedReplicas(slices.DeleteFunc(slices.Clone(failures), func(f replicaFailure) bool { return f.isNodeLoss }))
	return len(reported) > 0 && job.roles.containsReplica(func(r *replica) bool {
		// A replica that was last reported as starting may have run and failed since.
		isStarting := r.pod != nil && r.pod.State == PodStarting && r.pod.Blocker.Reason == ""
		return (isStarting || r.hasRunningPod()) && !reported[r]
	})
}

// getFailureReportWait returns the wait for a decision whose failures start with first and have led to outcome.
func getFailureReportWait(job *jobState, first replicaFailure, outcome jobOutcome, probeTargets map[string]*replica) failureReportWait {
	rootCause, reportLag := job.getLastFailure(), job.observation.ReportLag
	wait := failureReportWait{delay: getFailureReportDelay(*rootCause, outcome, reportLag)}
	if first.isBeforePeers {
		// A peer that was last reported as starting may have started since.
		wait.delay = max(wait.delay, reportLag, timestampResolution)
	} else if len(probeTargets) > 0 && mayBeDueToLostNode(job, first, outcome) {
		wait.delay, wait.probeTargets = max(wait.delay, reportLag), probeTargets
	}
	return wait
}

// getFailureReportDelay returns how long to wait before stopping replicas of which one may be the real root cause.
// A restart with a plausible rootCause does not wait, since recordLateReports can still correct it.
func getFailureReportDelay(rootCause trainyard.Failure, outcome jobOutcome, reportLag time.Duration) time.Duration {
	switch {
	case outcome == jobContinues || rootCause.Interrupted:
		return 0
	case getFailureClass(rootCause) == secondaryFailure:
		return secondaryFailureWindow
	case outcome == jobFailed:
		return reportLag
	}
	return 0
}
