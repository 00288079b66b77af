package v1alpha1

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
)

// ManagedByController is the value of managedBy that leaves a TrainJob to this controller.
const ManagedByController = "trainer.kubeflow.org/trainjob-controller"

// TrainJob runs training with the pods and policies that a runtime defines.
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
type TrainJob struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec describes the job.
	Spec TrainJobSpec `json:"spec"`
	// Status is the observed state of the job.
	// +optional
	Status TrainJobStatus `json:"status,omitzero"`
}

// TrainJobList is a list of TrainJobs.
// +kubebuilder:object:root=true
type TrainJobList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []TrainJob `json:"items"`
}

// TrainJobSpec describes a TrainJob.
// +kubebuilder:validation:XValidation:rule="(has(self.trainer) ? has(oldSelf.trainer) && self.trainer == oldSelf.trainer : !has(oldSelf.trainer))",message="cannot be changed",fieldPath=".trainer"
// +kubebuilder:validation:XValidation:rule="(has(self.initializer) ? has(oldSelf.initializer) && self.initializer == oldSelf.initializer : !has(oldSelf.initializer))",message="cannot be changed",fieldPath=".initializer"
// +kubebuilder:validation:XValidation:rule="(has(self.activeDeadlineSeconds) ? has(oldSelf.activeDeadlineSeconds) && self.activeDeadlineSeconds == oldSelf.activeDeadlineSeconds : !has(oldSelf.activeDeadlineSeconds))",message="cannot be changed",fieldPath=".activeDeadlineSeconds"
// +kubebuilder:validation:XValidation:rule="self.suspend || oldSelf.suspend || (has(self.runtimePatches) ? has(oldSelf.runtimePatches) && self.runtimePatches == oldSelf.runtimePatches : !has(oldSelf.runtimePatches))",message="can be changed only while the job is suspended",fieldPath=".runtimePatches"
type TrainJobSpec struct {
	// RuntimeRef names the runtime. The job copies it on first use, so later edits do not affect the job.
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="cannot be changed"
	RuntimeRef RuntimeRef `json:"runtimeRef"`
	// Initializer configures the runtime's dataset and model initializers.
	Initializer *Initializer `json:"initializer,omitempty"`
	// Trainer configures the runtime's training nodes.
	Trainer *Trainer `json:"trainer,omitempty"`
	// RuntimePatches are patches of the runtime's templates for this job, applied in order.
	// +listType=map
	// +listMapKey=manager
	// +kubebuilder:validation:MaxItems=16
	RuntimePatches []RuntimePatch `json:"runtimePatches,omitempty"`
	// Suspend deletes the job's unfinished pods, and creates none until it is set to false again.
	// +kubebuilder:default=false
	Suspend *bool `json:"suspend,omitempty"`
	// ActiveDeadlineSeconds fails the job this long after it starts or is last resumed.
	// +kubebuilder:validation:Minimum=1
	ActiveDeadlineSeconds *int64 `json:"activeDeadlineSeconds,omitempty"`
	// TTLSecondsAfterFinished deletes the job this long after it ends.
	// +kubebuilder:validation:Minimum=0
	TTLSecondsAfterFinished *int32 `json:"ttlSecondsAfterFinished,omitempty"`
	// ManagedBy names the controller that runs the job. Trainyard ignores jobs that MultiKueue manages.
	// +kubebuilder:default="trainer.kubeflow.org/trainjob-controller"
	// +kubebuilder:validation:Enum="trainer.kubeflow.org/trainjob-controller";"kueue.x-k8s.io/multikueue"
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="cannot be changed"
	ManagedBy string `json:"managedBy,omitempty"`
}

// RuntimeRef names a runtime.
type RuntimeRef struct {
	// Name is the runtime's name.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name"`
	// APIGroup is the runtime's API group.
	// +kubebuilder:default="trainer.kubeflow.org"
	// +kubebuilder:validation:MaxLength=253
	APIGroup string `json:"apiGroup,omitempty"`
	// Kind is ClusterTrainingRuntime, or TrainingRuntime for one in the job's namespace.
	// +kubebuilder:default=ClusterTrainingRuntime
	// +kubebuilder:validation:MaxLength=253
	Kind string `json:"kind,omitempty"`
}

// Initializer configures the steps that fetch data before training.
type Initializer struct {
	// Dataset configures the dataset-initializer container.
	Dataset *InitializerSource `json:"dataset,omitempty"`
	// Model configures the model-initializer container.
	Model *InitializerSource `json:"model,omitempty"`
}

// InitializerSource specifies what an initializer downloads.
type InitializerSource struct {
	// StorageURI becomes the variable STORAGE_URI.
	// +kubebuilder:validation:MaxLength=2048
	// +kubebuilder:validation:Pattern=`^$|^[A-Za-z][A-Za-z0-9+.-]*://.*$`
	StorageURI string `json:"storageUri,omitempty"`
	// Env is merged by name into the container's environment.
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=128
	Env []corev1.EnvVar `json:"env,omitempty"`
	// SecretRef names a Secret whose keys become variables.
	SecretRef *corev1.LocalObjectReference `json:"secretRef,omitempty"`
}

// Trainer configures the container named node.
type Trainer struct {
	// Image replaces the runtime's image.
	// +kubebuilder:validation:MaxLength=500
	Image string `json:"image,omitempty"`
	// Command replaces the runtime's command, but not its args.
	// +kubebuilder:validation:MaxItems=128
	Command []string `json:"command,omitempty"`
	// Args replaces the runtime's args.
	// +kubebuilder:validation:MaxItems=128
	Args []string `json:"args,omitempty"`
	// Env is merged by name into the container's environment.
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=128
	Env []corev1.EnvVar `json:"env,omitempty"`
	// NumNodes is the number of training pods. A job that sets 0 fails with reason InvalidSpec.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=10000
	NumNodes *int32 `json:"numNodes,omitempty"`
	// NumProcPerNode is the number of processes in each pod, for the torch and mpi policies.
	// +kubebuilder:validation:Minimum=1
	NumProcPerNode *int32 `json:"numProcPerNode,omitempty"`
	// ResourcesPerNode overrides the runtime's requests and limits, by resource name.
	ResourcesPerNode *corev1.ResourceRequirements `json:"resourcesPerNode,omitempty"`
	// ResourceClaimsPerNode gives each training pod its own claims, which the container named node uses.
	// An entry replaces a claim of the same name from the runtime or a patch.
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=32
	ResourceClaimsPerNode []NodeResourceClaim `json:"resourceClaimsPerNode,omitempty"`
}

// NodeResourceClaim requests devices for each training pod through dynamic resource allocation.
type NodeResourceClaim struct {
	// Name identifies the claim within the pod.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	Name string `json:"name"`
	// ResourceClaimTemplateName names a ResourceClaimTemplate in the job's namespace.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	ResourceClaimTemplateName string `json:"resourceClaimTemplateName"`
}

// TrainJobStatus is the observed state of a TrainJob.
type TrainJobStatus struct {
	// Conditions holds Suspended, Complete or Failed. A job that waits or runs has none.
	// +listType=map
	// +listMapKey=type
	// +kubebuilder:validation:MaxItems=8
	Conditions []metav1.Condition `json:"conditions,omitempty"`
	// JobsStatus has an entry for each of the runtime's replicated jobs.
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=100
	JobsStatus []JobStatus `json:"jobsStatus,omitempty"`
	// TrainerStatus is the progress that Kubeflow Trainer's status server recorded, if it did.
	TrainerStatus *TrainerStatus `json:"trainerStatus,omitempty"`
	// StartTime is when the job began to create pods, or was last resumed.
	StartTime *metav1.Time `json:"startTime,omitempty,omitzero"`
	// CompletionTime is when the job succeeded or failed.
	CompletionTime *metav1.Time `json:"completionTime,omitempty,omitzero"`
	// Run holds the job's phase, reason, failures and history, in the format that all job kinds share.
	Run *trainyard.Run `json:"run,omitempty"`
}

// The condition types.
const (
	ConditionSuspended = "Suspended"
	ConditionComplete  = "Complete"
	ConditionFailed    = "Failed"
)

// JobStatus counts the Jobs of one replicated job, not their pods.
type JobStatus struct {
	// Name is the replicated job's name.
	Name string `json:"name"`
	// Ready counts unfinished Jobs whose pods are all ready or have succeeded.
	Ready int32 `json:"ready"`
	// Succeeded counts Jobs whose pods have all succeeded.
	Succeeded int32 `json:"succeeded"`
	// Failed counts Jobs that have failed and are not retried.
	Failed int32 `json:"failed"`
	// Active counts unfinished Jobs that have an unfinished pod.
	Active int32 `json:"active"`
	// Suspended counts unfinished Jobs while the TrainJob is suspended.
	Suspended int32 `json:"suspended"`
}

// TrainerStatus is in the schema so that jobs stored by Kubeflow Trainer lose no fields. Trainyard does not write it.
type TrainerStatus struct {
	ProgressPercentage        *int32       `json:"progressPercentage,omitempty"`
	EstimatedRemainingSeconds *int32       `json:"estimatedRemainingSeconds,omitempty"`
	Metrics                   []Metric     `json:"metrics,omitempty"`
	LastUpdatedTime           *metav1.Time `json:"lastUpdatedTime,omitempty,omitzero"`
}

// Metric is the name and value of a metric that a trainer reported.
type Metric struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}
