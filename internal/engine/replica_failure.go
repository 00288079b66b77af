package engine

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
	"github.com/trainyard/trainyard/internal/diagnosis"
	"github.com/trainyard/trainyard/internal/jobspec"
)

// failureKind says what happened to a replica's pod.
type failureKind int

const (
	// containerRestarted means that the kubelet restarts a container, and the pod continues.
	containerRestarted failureKind = iota
	podFailed
	// podInterrupted covers preemption, eviction, deletion, rejection and the loss of the node.
	podInterrupted
)

// replicaFailure is one failure of one replica.
type replicaFailure struct {
	Termination
	replica *replica
	pod     Pod
	kind    failureKind
	// restartCount is the number of container restarts that the failure stands for.
	restartCount int32
	// isRestartPending means that the kubelet has not yet restarted the container.
	isRestartPending bool
	// isTimeUnknown means that Time is only when the failure was observed.
	isTimeUnknown bool
	// isTimeout marks a hang or a role deadline. Neither is a consequence of an earlier incident.
	isTimeout bool

	// classifyFailures sets the remaining fields.

	// isNodeLoss means that the failure is inferred from a lost node, and the pod has reported none.
	isNodeLoss bool
	// isBeforePeers means that a peer which the replica needs had not started.
	isBeforePeers bool
	// isAfterSuccess means that the success targets have exited, so the replica cannot restart alone.
	isAfterSuccess bool
	// isRetryCounted means that the failure is a consequence of the last incident, whose retry has been counted.
	isRetryCounted bool
}

func newReplicaFailure(r *replica, kind failureKind, termination Termination, now time.Time) replicaFailure {
	failure := replicaFailure{Termination: termination, replica: r, pod: *cmp.Or(r.pod, r.previousPod, &Pod{}), kind: kind}
	if termination.Time.IsZero() {
		failure.Time, failure.isTimeUnknown = now, true
	}
	return failure
}

// toStatus returns the failure in the form of status.run.failures.
func (f *replicaFailure) toStatus() trainyard.Failure {
	failure := trainyard.Failure{
		Replica:            f.replica.Name(),
		Container:          f.Container,
		Node:               f.pod.Node,
		Reason:             diagnosis.TruncateMessage(f.Reason),
		Message:            f.Message,
		Time:               metav1.Time{Time: f.Time},
		LogTail:            f.Log,
		Signal:             diagnosis.FindSignal(f.ExitCode, f.Log),
		Interrupted:        f.kind == podInterrupted,
		BeforePeersStarted: f.isBeforePeers,
		GraceSeconds:       int64(f.GracePeriod / time.Second),
	}
	if f.ExitCode != NoExitCode {
		failure.ExitCode = new(f.ExitCode)
	}
	return failure
}

func (f *replicaFailure) getClass() failureClass { return getFailureClass(f.toStatus()) }

// findPodRule returns the role's first matching PodRule and its index, or nil.
func (f *replicaFailure) findPodRule() (*jobspec.PodRule, int) {
	for i, rule := range f.replica.Role.PodRules {
		matchesExitCode := f.kind == podFailed && f.ExitCode > 0 && cmp.Or(rule.Container, f.Container) == f.Container &&
			slices.Contains(rule.ExitCodes, f.ExitCode) != rule.InvertExitCodes
		matchesCondition := rule.OnInterruption && f.kind == podInterrupted && !f.Rejected ||
			rule.OnKueueTermination && f.Reason == ReasonTerminatedByKueue
		if matchesExitCode || matchesCondition {
			return &rule, i
		}
	}
	return nil, 0
}

// matchesFailRoleRule reports whether the first matching PodRule fails the role.
func (f *replicaFailure) matchesFailRoleRule() bool {
	rule, _ := f.findPodRule()
	return rule != nil && rule.Action == jobspec.PodActionFailRole
}

// isRetryable reports whether the role's OnFailure policy allows a new pod after this failure.
func (f *replicaFailure) isRetryable() bool {
	const minSignalExitCode = 128
	if f.replica.Role.OnFailure == jobspec.OnFailureReplaceIfKilled {
		return f.pod.MainExitCode == NoExitCode || f.pod.MainExitCode >= minSignalExitCode
	}
	return f.replica.Role.OnFailure == jobspec.OnFailureReplace && !f.pod.NonRetryable
}

// isDisconnection reports whether the log shows no error other than a lost connection to a peer.
func (f *replicaFailure) isDisconnection() bool {
	return f.getClass() == secondaryFailure && diagnosis.IsPeerDisconnect(f.Log) &&
		!diagnosis.IsServiceClientError(f.Log) && !diagnosis.HasOwnError(f.Log)
}

// isCleanRestart reports whether restartPolicy Always restarted a container that had exited with code 0.
func (f *replicaFailure) isCleanRestart() bool {
	return f.kind == containerRestarted && f.ExitCode == 0 && f.pod.RestartPolicy == corev1.RestartPolicyAlways
}

// collectFailedReplicas returns the set of replicas that have one of failures.
func collectFailedReplicas(failures []replicaFailure) map[*replica]bool {
	replicas := make(map[*replica]bool, len(failures))
	for _, failure := range failures {
		replicas[failure.replica] = true
	}
	return replicas
}
