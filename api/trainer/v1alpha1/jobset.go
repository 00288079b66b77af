package v1alpha1

import (
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// JobSetTemplate describes a job's pods in the form of a JobSet.
type JobSetTemplate struct {
	// Metadata is not copied to the pods.
	// +optional
	Metadata metav1.ObjectMeta `json:"metadata,omitzero"`
	// Spec describes the replicated jobs and their policies.
	// +optional
	Spec JobSetSpec `json:"spec,omitzero"`
}

// JobSetSpec describes a job's replicated jobs, and its policies for start-up, success and failure.
type JobSetSpec struct {
	// ReplicatedJobs are the groups of identical Jobs that make up the TrainJob.
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=100
	ReplicatedJobs []ReplicatedJob `json:"replicatedJobs,omitempty"`
	// Network configures the pods' DNS names.
	Network *Network `json:"network,omitempty"`
	// SuccessPolicy selects the replicated jobs that must succeed. The default is all of them.
	SuccessPolicy *SuccessPolicy `json:"successPolicy,omitempty"`
	// FailurePolicy determines the action when a Job fails. If it is omitted, the TrainJob fails.
	FailurePolicy *FailurePolicy `json:"failurePolicy,omitempty"`
	// StartupPolicy orders the start of the replicated jobs. It is the predecessor of dependsOn.
	StartupPolicy *StartupPolicy `json:"startupPolicy,omitempty"`
	// Coordinator names a pod whose address every pod gets as a label and annotation.
	Coordinator *Coordinator `json:"coordinator,omitempty"`
	// VolumeClaimPolicies are the PersistentVolumeClaims to create, which the job's pods share.
	// +kubebuilder:validation:MaxItems=50
	VolumeClaimPolicies []VolumeClaimPolicy `json:"volumeClaimPolicies,omitempty"`
	// TTLSecondsAfterFinished deletes the pods, but not the TrainJob, this long after it ends.
	// +kubebuilder:validation:Minimum=0
	TTLSecondsAfterFinished *int32 `json:"ttlSecondsAfterFinished,omitempty"`
	// Scheduling is not supported: a job whose runtime sets it fails with reason InvalidSpec. Use podGroupPolicy.
	Scheduling *Scheduling `json:"scheduling,omitempty"`
	// ActiveDeadlineSeconds is not supported here; set it on the TrainJob.
	// +kubebuilder:validation:Minimum=1
	ActiveDeadlineSeconds *int64 `json:"activeDeadlineSeconds,omitempty"`
	// Suspend is not supported here; set it on the TrainJob.
	Suspend *bool `json:"suspend,omitempty"`
	// ManagedBy is not supported here; set it on the TrainJob.
	ManagedBy *string `json:"managedBy,omitempty"`
}

// ReplicatedJob is a group of identical Jobs.
type ReplicatedJob struct {
	// Name identifies the replicated job, and is part of each pod's name.
	Name string `json:"name"`
	// GroupName groups replicated jobs for JobSet's labels whose names begin with "group-".
	// +kubebuilder:default=default
	GroupName string `json:"groupName,omitempty"`
	// Replicas is the number of Jobs.
	// +kubebuilder:default=1
	Replicas *int32 `json:"replicas,omitempty"`
	// DependsOn lists earlier replicated jobs that this one waits for.
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=5
	DependsOn []DependsOn `json:"dependsOn,omitempty"`
	// Template describes each Job.
	Template batchv1.JobTemplateSpec `json:"template"`
}

// DependsOn is a dependency on another replicated job.
type DependsOn struct {
	// Name is the name of the replicated job to wait for.
	Name string `json:"name"`
	// Status is the state that the other replicated job must reach.
	// +kubebuilder:validation:Enum=Ready;Complete
	Status string `json:"status"`
}

// Network configures the pods' DNS names.
type Network struct {
	// EnableDNSHostnames gives each pod the name HOSTNAME.SUBDOMAIN. The default is true.
	EnableDNSHostnames *bool `json:"enableDNSHostnames,omitempty"`
	// Subdomain names the Service. The default is the TrainJob's name.
	Subdomain string `json:"subdomain,omitempty"`
	// PublishNotReadyAddresses puts pods in DNS before they are ready. The default is true.
	PublishNotReadyAddresses *bool `json:"publishNotReadyAddresses,omitempty"`
}

// SuccessPolicy selects the replicated jobs that must succeed for the TrainJob to succeed.
type SuccessPolicy struct {
	// Operator selects whether all Jobs of the targets must succeed, or any one.
	// +kubebuilder:validation:Enum=All;Any
	Operator string `json:"operator"`
	// TargetReplicatedJobs names the replicated jobs that the policy applies to. An empty list selects all.
	TargetReplicatedJobs []string `json:"targetReplicatedJobs,omitempty"`
}

// FailurePolicy determines the action when a Job fails.
type FailurePolicy struct {
	// MaxRestarts limits restarts of the whole job.
	MaxRestarts int32 `json:"maxRestarts,omitempty"`
	// RestartStrategy selects how pods are replaced. With Recreate and BlockingRecreate alike, all old pods
	// are removed before any new one is created. InPlaceRestart is not supported.
	// +kubebuilder:default=Recreate
	// +kubebuilder:validation:Enum=Recreate;BlockingRecreate;InPlaceRestart
	RestartStrategy string `json:"restartStrategy,omitempty"`
	// Rules are evaluated in order, and the first match applies. If none matches, the whole job restarts.
	Rules []FailureRule `json:"rules,omitempty"`
}

// FailureRule selects the action for the Job failures that it matches.
type FailureRule struct {
	// Name identifies the rule.
	Name string `json:"name"`
	// Action is the action for a matching failure. RestartJob and RestartJobAndIgnoreMaxRestarts are not supported.
	// +kubebuilder:validation:Enum=FailJobSet;RestartJobSet;RestartJobSetAndIgnoreMaxRestarts;RestartJob;RestartJobAndIgnoreMaxRestarts
	Action string `json:"action"`
	// OnJobFailureReasons limits the rule to these reasons.
	OnJobFailureReasons []string `json:"onJobFailureReasons,omitempty"`
	// OnJobFailureMessagePatterns limits the rule to messages that match one of these RE2 patterns.
	OnJobFailureMessagePatterns []string `json:"onJobFailureMessagePatterns,omitempty"`
	// TargetReplicatedJobs limits the rule to these replicated jobs.
	TargetReplicatedJobs []string `json:"targetReplicatedJobs,omitempty"`
}

// StartupPolicy orders the start of the replicated jobs.
type StartupPolicy struct {
	// StartupPolicyOrder selects the order. With InOrder, each replicated job starts once the previous one is ready.
	// +kubebuilder:validation:Enum=AnyOrder;InOrder
	StartupPolicyOrder string `json:"startupPolicyOrder"`
}

// Coordinator identifies the pod that coordinates the others.
type Coordinator struct {
	// ReplicatedJob is the name of the pod's replicated job.
	ReplicatedJob string `json:"replicatedJob"`
	// JobIndex is the index of the pod's Job within the replicated job.
	JobIndex int `json:"jobIndex,omitempty"`
	// PodIndex is the index of the pod within its Job.
	PodIndex int `json:"podIndex,omitempty"`
}

// VolumeClaimPolicy describes PersistentVolumeClaims that are created for a job.
type VolumeClaimPolicy struct {
	// Templates are the claims to create. A template NAME creates the claim NAME-JOB, for the pods that mount a volume called NAME.
	// +kubebuilder:validation:MaxItems=50
	Templates []corev1.PersistentVolumeClaim `json:"templates,omitempty"`
	// RetentionPolicy determines whether the claims outlive the TrainJob.
	RetentionPolicy *RetentionPolicy `json:"retentionPolicy,omitempty"`
}

// RetentionPolicy determines whether a job's PersistentVolumeClaims outlive it.
type RetentionPolicy struct {
	// WhenDeleted selects whether the claims are deleted with the TrainJob.
	// +kubebuilder:default=Delete
	// +kubebuilder:validation:Enum=Delete;Retain
	WhenDeleted string `json:"whenDeleted,omitempty"`
}
