package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
)

// Phase is the lifecycle state of a job.
// +kubebuilder:validation:Enum=Pending;Running;Restarting;Suspended;Succeeded;Failed
type Phase string

// The values of Phase.
const (
	Pending    Phase = "Pending"
	Running    Phase = "Running"
	Restarting Phase = "Restarting"
	Suspended  Phase = "Suspended"
	Succeeded  Phase = "Succeeded"
	Failed     Phase = "Failed"
)

// Final reports whether p is Succeeded or Failed. A job never leaves these phases.
func (p Phase) Final() bool { return p == Succeeded || p == Failed }

// Run is the state and history of a job. It has the same schema for every kind of job.
// +structType=atomic
type Run struct {
	// phase is the lifecycle state of the job. Succeeded and Failed are final.
	Phase Phase `json:"phase,omitempty"`
	// reason is a CamelCase identifier of why the job is waiting or why it ended.
	Reason string `json:"reason,omitempty"`
	// message is a human-readable explanation of reason.
	Message string `json:"message,omitempty"`
	// warnings lists up to 10 settings that are invalid or have no effect.
	Warnings []string `json:"warnings,omitempty"`
	// startTime is when the job began to create pods, or when it was last resumed.
	StartTime *metav1.Time `json:"startTime,omitempty,omitzero"`
	// runningAt is when phase first became Running after startTime.
	RunningAt *metav1.Time `json:"runningAt,omitempty,omitzero"`
	// suspendedAt is when the current suspension began.
	SuspendedAt *metav1.Time `json:"suspendedAt,omitempty,omitzero"`
	// endTime is when the job succeeded or failed.
	EndTime *metav1.Time `json:"endTime,omitempty,omitzero"`
	// restarts is the number of incidents after which a container, a pod or the whole job was restarted.
	// An incident is one failure together with the failures that it causes in other replicas.
	// +optional
	Restarts int32 `json:"restarts"`
	// retries is the number of restarts that count toward the job's retry limit, such as backoffLimit.
	Retries int32 `json:"retries,omitempty"`
	// failures holds the root cause of each of the last 10 incidents, oldest first.
	Failures []Failure `json:"failures,omitempty"`

	// attemptNumber is the number of the current attempt, counted from 0. An attempt is one start of the
	// whole job. Pods that have TRAINYARD_ATTEMPT get this value. If the field is absent, use the value of minAttempt.
	AttemptNumber *int32 `json:"attemptNumber,omitempty"`
	// attempts lists the job's attempts, oldest first. Of more than 20, it holds the first 4 and the last 16.
	Attempts []Attempt `json:"attempts,omitempty"`
	// phaseChanges lists the changes of phase, oldest first. Of more than 40, it holds the first 4 and the last 36.
	PhaseChanges []PhaseChange `json:"phaseChanges,omitempty"`
	// omittedPhaseChanges is the number of entries that were dropped from phaseChanges, after its fourth entry.
	OmittedPhaseChanges int32 `json:"omittedPhaseChanges,omitempty"`

	// attempt is the pod generation, and not the attempt number; see attemptNumber. It increases whenever
	// pods are replaced. Each pod has the value from its creation in the label trainyard.dev/attempt.
	PodGeneration int32 `json:"attempt,omitempty"`
	// minAttempt is the pod generation at which all pods were last replaced. Older pods are deleted,
	// except those of replicas that have succeeded and keep their result.
	MinPodGeneration int32 `json:"minAttempt,omitempty"`
	// jobRestarts is the number of times that the failure policy has restarted the whole job.
	JobRestarts int32 `json:"jobRestarts,omitempty"`
	// restartedAt is when a failure last restarted the whole job.
	RestartedAt *metav1.Time `json:"restartedAt,omitempty,omitzero"`
	// verdictAt is set while the controller delays acting on a failure. It is the time until which
	// other replicas can report an earlier failure.
	FailureReportDeadline *metav1.Time `json:"verdictAt,omitempty,omitzero"`
	// retryAt is when the back-off before the next restart ends.
	RetryAt *metav1.Time `json:"retryAt,omitempty,omitzero"`
	// waitingSince is when the job began to wait for its pods to start. The pending timeout counts from it.
	WaitingSince *metav1.Time `json:"waitingSince,omitempty,omitzero"`
	// waitedSeconds is the part of the pending timeout that had elapsed when the job was suspended.
	WaitedSeconds int64 `json:"waitedSeconds,omitempty"`
	// successRuleMetAt is when the job met its success policy, if other training replicas had not yet finished.
	SuccessRuleMetAt *metav1.Time `json:"successRuleMetAt,omitempty,omitzero"`
	// consecutiveFailures is the number of failures since the job last ran for 10 minutes without one.
	// It is counted only if no retry limit applies, and the job fails when it reaches 6.
	ConsecutiveFailures int32 `json:"consecutiveFailures,omitempty"`
	// ranBeforeSuspension is true if the job had been Running before it was last resumed.
	RanBeforeSuspension bool `json:"ranBeforeSuspension,omitempty"`
	// relaunching is true from when all pods are replaced, or a role with dependencies starts, until enough replicas run.
	Relaunching bool `json:"relaunching,omitempty"`
	// servicePerReplica is true if the job has one Service per replica, and not one for all replicas.
	ServicePerReplica bool `json:"servicePerReplica,omitempty"`
	// roles holds the state of each role's replicas.
	Roles []RoleRecord `json:"roles,omitempty"`
	// snapshot is a JSON copy of the objects that the job refers to, such as its runtime.
	// Later changes to those objects do not affect the job.
	RuntimeSnapshot string `json:"snapshot,omitempty"`
}

// GetAttemptNumber returns the number of the current attempt.
func (r *Run) GetAttemptNumber() int32 { return ptr.Deref(r.AttemptNumber, r.MinPodGeneration) }

// The bounds of Run.Attempts and Run.PhaseChanges.
const (
	MaxAttempts     = 20
	MaxPhaseChanges = 40
	// RetainedFirstEntries is the number of entries at the start of each list that are never dropped.
	RetainedFirstEntries = 4
)

// Attempt is one start of the whole job: the first launch, a restart of all replicas, a resume or a resize.
// Replacing a pod starts an attempt only if the job has a single replica.
type Attempt struct {
	// number is the number of the attempt. Numbers are consecutive, and start at 0.
	Number int32 `json:"number"`
	// backend is the name of the backend that ran the attempt.
	Backend string `json:"backend,omitempty"`
	// startTime is when the attempt began. Its pods are created after any back-off, once the previous ones are gone.
	StartTime metav1.Time `json:"startTime"`
	// endTime is when the attempt ended. It is absent until then.
	EndTime *metav1.Time `json:"endTime,omitempty,omitzero"`
	// endReason is why the attempt ended: ReplicaFailed, Interrupted, Hung, Suspended, Resized or Reconfigured.
	// If the job ended with the attempt, it is the job's reason, such as Completed.
	EndReason string `json:"endReason,omitempty"`
}

// PhaseChange is a change of a job's phase.
type PhaseChange struct {
	// phase is the phase that the job entered.
	Phase Phase `json:"phase"`
	// time is when the job entered the phase.
	Time metav1.Time `json:"time"`
	// reason is the job's reason at that time.
	Reason string `json:"reason,omitempty"`
}

// Failure is the root cause of an incident: the failure that occurred first.
type Failure struct {
	// replica is the name of the failed replica's pod.
	Replica string `json:"replica"`
	// attemptNumber is the number of the attempt in which the incident began. If the field is absent, use the value of the field attempt.
	AttemptNumber *int32 `json:"attemptNumber,omitempty"`
	// attempt is the job's minAttempt when the incident began. It is a pod generation; see attemptNumber.
	MinPodGeneration int32 `json:"attempt,omitempty"`
	// container is the name of the container that exited, if any.
	Container string `json:"container,omitempty"`
	// node is the name of the node that ran the replica.
	Node string `json:"node,omitempty"`
	// exitCode is the container's exit code. If a signal killed the container, it is 128 plus the signal number.
	ExitCode *int32 `json:"exitCode,omitempty"`
	// signal is the name of the signal that killed the process, if any, such as SIGKILL.
	Signal string `json:"signal,omitempty"`
	// reason is a CamelCase identifier of the cause, such as Error, OOMKilled or PodDeleted.
	Reason string `json:"reason,omitempty"`
	// message is a human-readable explanation of reason.
	Message string `json:"message,omitempty"`
	// time is when the replica failed.
	Time metav1.Time `json:"time"`
	// logTail is the container's termination message, or else the end of its log. Secret values are masked.
	LogTail string `json:"logTail,omitempty"`
	// interrupted is true if the pod was preempted, evicted, rejected or deleted, or its node was lost.
	// By default, an interruption does not count as a retry.
	Interrupted bool `json:"interrupted,omitempty"`
	// beforePeersStarted is true if a replica that this one needs had not started. Such a failure does not count as a retry.
	BeforePeersStarted bool `json:"beforePeersStarted,omitempty"`
	// graceSeconds is the termination grace period of an interrupted pod.
	GraceSeconds int64 `json:"graceSeconds,omitempty"`
	// followers is the number of other replicas that failed in the same incident.
	SecondaryFailureCount int32 `json:"followers,omitempty"`
	// guessed is true if the timestamps do not show that this failure came first, so that it was chosen by its reason, signal and log.
	RootCauseInferred bool `json:"guessed,omitempty"`
	// chargedTo names the retry limit that the incident counts toward: "job", or the name of a role. It is empty if there is none.
	RetryScope string `json:"chargedTo,omitempty"`
	// recoveredAt is when the job was running again.
	RecoveredAt *metav1.Time `json:"recoveredAt,omitempty,omitzero"`
}

// GetAttemptNumber returns the number of the attempt in which the incident began.
func (f *Failure) GetAttemptNumber() int32 { return ptr.Deref(f.AttemptNumber, f.MinPodGeneration) }
