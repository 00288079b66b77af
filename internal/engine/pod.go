package engine

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/trainyard/trainyard/internal/jobspec"
)

// Pod holds the fields of a pod that the engine decides on.
type Pod struct {
	Name       string
	UID        types.UID
	Generation int32
	// SpecHash is the Spec.ComputeHash of the spec that the pod was created from.
	SpecHash string
	Node     string
	// External marks an object that runs the replica outside the cluster, in place of a pod.
	External bool

	State PodState
	Ready bool
	// Blocker says why the pod is not making progress, if it is not.
	Blocker jobspec.Blocker
	// Termination describes the end of a pod whose State is terminal.
	Termination Termination
	// Exited is set once the containers have exited, and ContainerExit says how, even if the pod was interrupted.
	Exited        bool
	ContainerExit Termination
	// ActiveAt is when one of its containers last started or ended.
	ActiveAt time.Time
	// StartedAt is when the main container started. It is zero before that, and after a container restart.
	StartedAt time.Time
	// Initializing is set while an init container that is not a sidecar runs.
	Initializing bool
	// Crashed is set while a container waits for the kubelet to restart it, and Crash says how it ended.
	Crashed bool
	Crash   Termination
	// NonRetryable marks a failure that a retry would repeat.
	NonRetryable bool
	// MainExitCode is NoExitCode unless the main container has exited.
	MainExitCode int32
	// Restarts sums the declared containers' restarts, and LastRestart explains the latest.
	Restarts    int32
	LastRestart Termination
	// RestartPolicy is the pod's own, which a container can override.
	RestartPolicy corev1.RestartPolicy
	// ProbedContainers names, separated by commas, the containers that decide the result and have a liveness or startup probe.
	ProbedContainers string
	// Collector names Katib's metrics collector, whose log holds the output that Katib redirects.
	Collector string
	// MarkedNotReady is set if the pod is not ready although its containers are, which is how
	// Kubernetes marks the pods of an unreachable node.
	MarkedNotReady bool
	// Secrets lists the Secrets that the pod refers to.
	Secrets SecretRefs

	// Live means that the pod holds its resources. With a sidecar, that can outlast a terminal State.
	Live        bool
	Terminating bool
	// Halted is set once the pod has been told to stop without being deleted.
	Halted bool
	// DeletionDeadline is when a terminating pod's grace period ends. It is zero if there is none.
	DeletionDeadline time.Time
	// Deleted marks the last observation of a pod that no longer exists.
	Deleted bool
}

// holdsResources reports whether the pod occupies a node, or capacity outside the cluster.
func (p *Pod) holdsResources() bool { return p.Live && !p.Deleted && (p.Node != "" || p.External) }

// PodState is the lifecycle state of a replica's pod.
type PodState int

// The values of PodState.
const (
	PodStarting PodState = iota
	PodRunning
	PodSucceeded
	PodFailed
	PodInterrupted
)

// IsTerminal reports whether the pod has succeeded, failed or been interrupted.
func (s PodState) IsTerminal() bool {
	return s == PodSucceeded || s == PodFailed || s == PodInterrupted
}

// Termination says how a container or a whole pod ended.
type Termination struct {
	Container       string
	ExitCode        int32
	Reason, Message string
	Log             string
	// Time is zero if it is unknown.
	Time time.Time
	// GracePeriod is how long after Time an interrupted pod may keep running.
	GracePeriod time.Duration
	// Rejected marks a pod that the kubelet or Kueue refused to run on its node.
	Rejected bool
}

// HaltDeadlineSeconds is the activeDeadlineSeconds that stops a pod and keeps its log.
const HaltDeadlineSeconds = 1

// NoExitCode is the exit code of a container or pod that has not exited.
const NoExitCode = -1

// PodDeletion is the Termination of a pod that was deleted for an unknown reason.
var PodDeletion = Termination{ExitCode: NoExitCode, Reason: "PodDeleted", Message: "the pod was deleted"}
