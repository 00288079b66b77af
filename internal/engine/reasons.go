package engine

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// Values of status.run.reason. A pod's own waiting reason, such as CrashLoopBackOff, can appear too.
const (
	ReasonStarting          = "Starting"
	ReasonInvalidAnnotation = "InvalidAnnotation"
	ReasonNoReplicas        = "NoReplicas"
	ReasonQuotaExceeded     = "QuotaExceeded"
	ReasonNameInUse         = "NameInUse"
	ReasonCreateFailed      = "CreateFailed"
	ReasonAdmissionDenied   = "AdmissionDenied"
	ReasonCrashLoop         = "CrashLoopBackOff"
	ReasonFinishing         = "Finishing"
	ReasonNodeUnresponsive  = "NodeUnresponsive"
	ReasonUnschedulable     = "Unschedulable"
	ReasonImagePull         = "ImagePullFailed"
	ReasonBackOff           = "BackOff"
	ReasonTerminating       = "Terminating"
	ReasonNodeLost          = "NodeLost"
	ReasonStuckTerminating  = "StuckTerminating"
	ReasonDependency        = "WaitingForDependency"
	ReasonMirrored          = "RunsAsJobSet"
	ReasonSuspended         = "Suspended"

	ReasonCompleted        = "Completed"
	ReasonReplicaFailed    = "ReplicaFailed"
	ReasonBackoffLimit     = "BackoffLimitExceeded"
	ReasonPodFailurePolicy = "PodFailurePolicy"
	ReasonRoleDeadline     = "RoleDeadlineExceeded"
	ReasonMaxRestarts      = "ReachedMaxRestarts"
	ReasonOutputTimeout    = "Hung"
	ReasonDeadlineExceeded = "DeadlineExceeded"
	ReasonPendingTimeout   = "PendingTimeout"
	ReasonInvalidSpec      = "InvalidSpec"
	ReasonCreateRejected   = "Refused"
)

// Values of status.run.failures[].reason, in addition to those that Kubernetes sets.
const (
	// ReasonTerminatedByKueue is also the type of the pod condition that Kueue sets.
	ReasonTerminatedByKueue = "TerminatedByKueue"
	ReasonProbeFailed       = "ProbeFailed"
	ReasonNotRecovered      = "NotRecovered"
)

// Values of status.run.attempts[].endReason, in addition to those of status.run.reason.
const (
	ReasonInterrupted  = "Interrupted"
	ReasonResized      = "Resized"
	ReasonReconfigured = "Reconfigured"
)

// transientReasons are the reasons for waiting that resolve without user action.
var transientReasons = []string{
	"", ReasonStarting, ReasonBackOff, ReasonTerminating, ReasonDependency, ReasonFinishing, ReasonMirrored,
	corev1.PodReasonSchedulingGated,
}

// NeedsAttention reports whether a job that waits with this reason may need user action to continue.
func NeedsAttention(reason string) bool { return !slices.Contains(transientReasons, reason) }
