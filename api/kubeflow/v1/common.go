package v1

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
)

// Labels on every pod, which Kubeflow's SDK, Kueue and Katib select on.
const (
	LabelJobName      = "training.kubeflow.org/job-name"
	LabelOperatorName = "training.kubeflow.org/operator-name"
	LabelReplicaType  = "training.kubeflow.org/replica-type"
	LabelReplicaIndex = "training.kubeflow.org/replica-index"
	LabelJobRole      = "training.kubeflow.org/job-role"
)

// The replica types.
const (
	Chief     = "Chief"
	Master    = "Master"
	PS        = "PS"
	Worker    = "Worker"
	Evaluator = "Evaluator"
)

// ReplicaSpecs maps a replica type, such as Worker, to its replicas.
// +kubebuilder:validation:MinProperties=1
// +kubebuilder:validation:MaxProperties=16
type ReplicaSpecs map[string]ReplicaSpec

// ReplicaSpec describes the replicas of one type.
type ReplicaSpec struct {
	// Replicas is the number of pods. The default is 1.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=10000
	Replicas *int32 `json:"replicas,omitempty"`
	// Template describes the pod of each replica.
	Template corev1.PodTemplateSpec `json:"template"`
	// RestartPolicy selects the action when a replica fails. With Never, the job fails. OnFailure and Always restart
	// the container. ExitCode replaces the pod after an exit code of 128 or more, and otherwise fails the job.
	// The default is OnFailure for PyTorchJob and PaddleJob, and Never for the other kinds.
	RestartPolicy RestartPolicy `json:"restartPolicy,omitempty"`
}

// RestartPolicy is the action when a replica fails.
// +kubebuilder:validation:Enum="";Always;OnFailure;Never;ExitCode
type RestartPolicy string

// The restart policies.
const (
	RestartAlways    RestartPolicy = "Always"
	RestartOnFailure RestartPolicy = "OnFailure"
	RestartNever     RestartPolicy = "Never"
	RestartExitCode  RestartPolicy = "ExitCode"
)

// CleanPodPolicy selects which pods are deleted when a job ends.
// +kubebuilder:validation:Enum="";All;Running;None
type CleanPodPolicy string

// The clean-up policies.
const (
	CleanAll     CleanPodPolicy = "All"
	CleanRunning CleanPodPolicy = "Running"
	CleanNone    CleanPodPolicy = "None"
)

// ManagedByOperator is the value of RunPolicy.ManagedBy that leaves a job to this controller.
const ManagedByOperator = "kubeflow.org/training-operator"

// RunPolicy holds a job's retry limit, deadline, clean-up and scheduling settings.
// +kubebuilder:validation:XValidation:rule="has(self.managedBy) == has(oldSelf.managedBy) && (!has(self.managedBy) || self.managedBy == oldSelf.managedBy)",message="cannot be changed",fieldPath=".managedBy"
type RunPolicy struct {
	// CleanPodPolicy selects which pods are deleted when the job ends: All, Running or None. If it is omitted,
	// unfinished pods are stopped at once after a failure, and within ten minutes after success.
	CleanPodPolicy CleanPodPolicy `json:"cleanPodPolicy,omitempty"`
	// TTLSecondsAfterFinished deletes the job this long after it ends.
	// +kubebuilder:validation:Minimum=0
	TTLSecondsAfterFinished *int32 `json:"ttlSecondsAfterFinished,omitempty"`
	// ActiveDeadlineSeconds fails the job this long after it starts or is last resumed.
	// +kubebuilder:validation:Minimum=0
	ActiveDeadlineSeconds *int64 `json:"activeDeadlineSeconds,omitempty"`
	// BackoffLimit limits the sum of container restarts and pod replacements. If it is omitted, the job
	// fails after 6 consecutive failures.
	// +kubebuilder:validation:Minimum=0
	BackoffLimit *int32 `json:"backoffLimit,omitempty"`
	// SchedulingPolicy holds settings for queueing systems and gang schedulers.
	SchedulingPolicy *SchedulingPolicy `json:"schedulingPolicy,omitempty"`
	// Suspend removes the job's pods until it is set to false again.
	// +kubebuilder:default=false
	Suspend *bool `json:"suspend,omitempty"`
	// ManagedBy names the controller that runs the job. Trainyard ignores jobs that MultiKueue manages.
	// +kubebuilder:validation:Enum="kubeflow.org/training-operator";"kueue.x-k8s.io/multikueue"
	ManagedBy *string `json:"managedBy,omitempty"`
}

// SchedulingPolicy holds settings for queueing systems and gang schedulers.
type SchedulingPolicy struct {
	// MinAvailable is the minimum number of pods that must be scheduled together.
	MinAvailable *int32 `json:"minAvailable,omitempty"`
	// Queue is the gang scheduler's queue.
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="cannot be changed"
	Queue string `json:"queue,omitempty"`
	// MinResources is the total of the resources that the gang needs to start.
	MinResources corev1.ResourceList `json:"minResources,omitempty"`
	// PriorityClass is the job's priority in Kueue and Volcano.
	PriorityClass string `json:"priorityClass,omitempty"`
	// ScheduleTimeoutSeconds limits the wait for the gang.
	ScheduleTimeoutSeconds *int32 `json:"scheduleTimeoutSeconds,omitempty"`
}

// JobStatus is the status of every kubeflow.org/v1 kind.
type JobStatus struct {
	// Conditions are the job's conditions in Kubeflow's format. The last one is the current state.
	Conditions []JobCondition `json:"conditions,omitempty"`
	// ReplicaStatuses counts the replicas of each type.
	// +mapType=atomic
	ReplicaStatuses map[string]ReplicaStatus `json:"replicaStatuses,omitempty"`
	// StartTime is when the job began to create pods, or was last resumed.
	StartTime *metav1.Time `json:"startTime,omitempty,omitzero"`
	// CompletionTime is when the job succeeded or failed.
	CompletionTime *metav1.Time `json:"completionTime,omitempty,omitzero"`
	// LastReconcileTime is written by training-operator only.
	LastReconcileTime *metav1.Time `json:"lastReconcileTime,omitempty,omitzero"`
	// Run holds the job's phase, reason, failures and history, in the format that all job kinds share.
	Run *trainyard.Run `json:"run,omitempty"`
}

// ReplicaStatus counts the replicas of one type.
type ReplicaStatus struct {
	// Active counts running pods.
	Active int32 `json:"active,omitempty"`
	// Succeeded counts finished replicas. When the job succeeds, the active ones are added.
	Succeeded int32 `json:"succeeded,omitempty"`
	// Failed counts replicas that failed and are not being replaced.
	Failed int32 `json:"failed,omitempty"`
	// LabelSelector is written by old releases of training-operator only.
	LabelSelector *metav1.LabelSelector `json:"labelSelector,omitempty"`
	// Selector selects these replicas' pods, for the scale subresource.
	Selector string `json:"selector,omitempty"`
}

// The condition types.
const (
	ConditionCreated    = "Created"
	ConditionRunning    = "Running"
	ConditionRestarting = "Restarting"
	ConditionSuspended  = "Suspended"
	ConditionSucceeded  = "Succeeded"
	ConditionFailed     = "Failed"
)

// JobCondition is a status condition in Kubeflow's format.
type JobCondition struct {
	// Type is Created, Running, Restarting, Suspended, Succeeded or Failed.
	Type string `json:"type"`
	// Status is True or False.
	Status corev1.ConditionStatus `json:"status"`
	// Reason is the kind followed by a state, such as TFJobRunning.
	Reason string `json:"reason,omitempty"`
	// Message explains the condition.
	Message string `json:"message,omitempty"`
	// LastUpdateTime is when any part of the condition last changed.
	// +optional
	LastUpdateTime metav1.Time `json:"lastUpdateTime,omitzero"`
	// LastTransitionTime is when the status last changed.
	// +optional
	LastTransitionTime metav1.Time `json:"lastTransitionTime,omitzero"`
}
