package v1alpha1

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// RuntimePatch is one manager's change to the runtime.
type RuntimePatch struct {
	// Manager names the patch's author, such as kueue.x-k8s.io/manager.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Manager string `json:"manager"`
	// Time is when the patch was written. It has no effect.
	Time *metav1.Time `json:"time,omitempty,omitzero"`
	// TrainingRuntimeSpec is merged into the runtime's spec.
	TrainingRuntimeSpec *RuntimeSpecPatch `json:"trainingRuntimeSpec,omitempty"`
}

// RuntimeSpecPatch changes a runtime's spec.
type RuntimeSpecPatch struct {
	// Template changes the JobSet template.
	Template *JobSetPatch `json:"template,omitempty"`
}

// JobSetPatch changes a JobSet template.
type JobSetPatch struct {
	// Metadata is not copied to the pods.
	// +optional
	Metadata metav1.ObjectMeta `json:"metadata,omitzero"`
	// Spec changes the replicated jobs.
	// +optional
	Spec JobSetSpecPatch `json:"spec,omitzero"`
}

// JobSetSpecPatch changes replicated jobs.
type JobSetSpecPatch struct {
	// ReplicatedJobs are matched to the runtime's by name.
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=100
	ReplicatedJobs []ReplicatedJobPatch `json:"replicatedJobs,omitempty"`
}

// ReplicatedJobPatch changes one replicated job.
type ReplicatedJobPatch struct {
	// Name is the replicated job's name in the runtime.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name"`
	// Template changes its Job template.
	// +optional
	Template JobPatch `json:"template,omitzero"`
}

// JobPatch changes a Job template.
type JobPatch struct {
	// Metadata has no effect, since no Job is created.
	// +optional
	Metadata metav1.ObjectMeta `json:"metadata,omitzero"`
	// Spec changes the Job's spec.
	// +optional
	Spec JobSpecPatch `json:"spec,omitzero"`
}

// JobSpecPatch changes a Job's spec.
type JobSpecPatch struct {
	// Template changes the Job's pod template.
	// +optional
	Template PodPatch `json:"template,omitzero"`
}

// PodPatch is a strategic merge patch of a pod template.
type PodPatch struct {
	// Metadata holds labels and annotations to add to the pods.
	// +optional
	Metadata metav1.ObjectMeta `json:"metadata,omitzero"`
	// Spec changes the pod's spec.
	// +optional
	Spec PodSpecPatch `json:"spec,omitzero"`
}

// PodSpecPatch holds the fields of a pod that a patch may change.
type PodSpecPatch struct {
	// ServiceAccountName replaces the pod's service account.
	ServiceAccountName string `json:"serviceAccountName,omitempty"`
	// Volumes are merged by name.
	// +listType=map
	// +listMapKey=name
	Volumes []corev1.Volume `json:"volumes,omitempty"`
	// InitContainers are matched to the runtime's init containers by name.
	// +listType=map
	// +listMapKey=name
	InitContainers []ContainerPatch `json:"initContainers,omitempty"`
	// Containers are matched to the runtime's containers by name.
	// +listType=map
	// +listMapKey=name
	Containers []ContainerPatch `json:"containers,omitempty"`
	// ImagePullSecrets are merged by name.
	// +listType=map
	// +listMapKey=name
	ImagePullSecrets []corev1.LocalObjectReference `json:"imagePullSecrets,omitempty"`
	// SecurityContext is merged into the pod's security context.
	SecurityContext *corev1.PodSecurityContext `json:"securityContext,omitempty"`
	// NodeSelector is merged by key.
	NodeSelector map[string]string `json:"nodeSelector,omitempty"`
	// Affinity is merged into the pod's affinity.
	Affinity *corev1.Affinity `json:"affinity,omitempty"`
	// Tolerations replaces the pod's tolerations.
	Tolerations []corev1.Toleration `json:"tolerations,omitempty"`
	// SchedulingGates are merged by name.
	// +listType=map
	// +listMapKey=name
	SchedulingGates []corev1.PodSchedulingGate `json:"schedulingGates,omitempty"`
	// TerminationGracePeriodSeconds replaces the pod's grace period.
	// +kubebuilder:validation:Minimum=0
	TerminationGracePeriodSeconds *int64 `json:"terminationGracePeriodSeconds,omitempty"`
	// SchedulerName replaces the pod's scheduler.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$`
	SchedulerName string `json:"schedulerName,omitempty"`
	// ResourceClaims are merged by name.
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=32
	ResourceClaims []corev1.PodResourceClaim `json:"resourceClaims,omitempty"`
}

// ContainerPatch holds the fields of a container that a patch may change.
type ContainerPatch struct {
	// Name is the container's name in the runtime.
	Name string `json:"name"`
	// Env is merged by name into the container's environment.
	// +listType=map
	// +listMapKey=name
	Env []corev1.EnvVar `json:"env,omitempty"`
	// VolumeMounts are merged into the container's mounts.
	// +listType=map
	// +listMapKey=name
	VolumeMounts []corev1.VolumeMount `json:"volumeMounts,omitempty"`
	// SecurityContext is merged into the container's security context.
	SecurityContext *corev1.SecurityContext `json:"securityContext,omitempty"`
	// Resources overrides requests and limits by resource name. A list of claims replaces the container's.
	Resources *corev1.ResourceRequirements `json:"resources,omitempty"`
}
