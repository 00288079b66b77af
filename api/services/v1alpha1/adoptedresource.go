package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// Finalizer is the one that ACK put on AdoptedResources. Trainyard only removes it.
const Finalizer = "finalizers.services.k8s.aws/AdoptedResource"

// AdoptedResource creates a Kubernetes object, called the target, for an existing AWS resource.
// Trainyard reconciles only those whose target is a TrainingJob.
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name=Adopted,type=string,JSONPath=`.status.conditions[?(@.type=="ACK.Adopted")].status`
// +kubebuilder:printcolumn:name=Reason,type=string,JSONPath=`.status.conditions[?(@.type=="ACK.Adopted")].reason`
// +kubebuilder:printcolumn:name=Target,type=string,JSONPath=`.status.target.name`
// +kubebuilder:printcolumn:name=Adopted-At,type=string,JSONPath=`.status.adoptedAt`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name=Message,type=string,priority=1,JSONPath=`.status.conditions[?(@.type=="ACK.Adopted")].message`
type AdoptedResource struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec identifies the AWS resource and describes the target.
	// +optional
	Spec AdoptedResourceSpec `json:"spec,omitzero"`
	// Status is the observed state of the adoption.
	// +optional
	Status AdoptedResourceStatus `json:"status,omitzero"`
}

// AdoptedResourceSpec identifies the AWS resource and describes the target.
type AdoptedResourceSpec struct {
	// AWS identifies the existing training job.
	AWS Identifiers `json:"aws"`
	// Kubernetes describes the object to create, which is called the target.
	Kubernetes Target `json:"kubernetes"`
	// DeleteOnSuccess deletes this AdoptedResource once the target exists. The target and the job are kept.
	DeleteOnSuccess bool `json:"deleteOnSuccess,omitempty"`
}

// Identifiers identify a resource in AWS.
type Identifiers struct {
	// NameOrID is the training job's name.
	NameOrID string `json:"nameOrID,omitempty"`
	// ARN is the training job's ARN, which also gives its region.
	ARN string `json:"arn,omitempty"`
	// AdditionalKeys are for other ACK controllers, and must be empty for a training job.
	AdditionalKeys map[string]string `json:"additionalKeys,omitempty"`
}

// Target describes the object to create.
type Target struct {
	// Group is the target's API group: sagemaker.services.k8s.aws for a TrainingJob.
	Group string `json:"group"`
	// Kind is the target's kind: TrainingJob.
	Kind string `json:"kind"`
	// Metadata is applied to the target once, when it is created.
	// +optional
	Metadata TargetMetadata `json:"metadata,omitzero"`
}

// TargetMetadata is the metadata of the object to create.
type TargetMetadata struct {
	// Name defaults to the AdoptedResource's own.
	Name string `json:"name,omitempty"`
	// GenerateName is not supported.
	GenerateName string `json:"generateName,omitempty"`
	// Namespace, if set, must be the AdoptedResource's own.
	Namespace string `json:"namespace,omitempty"`
	// Labels are copied to the target.
	Labels map[string]string `json:"labels,omitempty"`
	// Annotations are copied to the target.
	Annotations map[string]string `json:"annotations,omitempty"`
	// OwnerReferences are copied to the target.
	OwnerReferences []metav1.OwnerReference `json:"ownerReferences,omitempty"`
}

// AdoptedResourceStatus is the observed state of an adoption.
type AdoptedResourceStatus struct {
	// Conditions holds ACK.Adopted, which is True while the target exists and refers to the job.
	Conditions []Condition `json:"conditions,omitempty"`
	// ObservedGeneration is the generation that the conditions describe.
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// AdoptedAt is when the adoption happened. It is kept when the target is deleted.
	AdoptedAt *metav1.Time `json:"adoptedAt,omitempty,omitzero"`
	// Target identifies the TrainingJob that adopted the job.
	Target *AdoptedTarget `json:"target,omitempty"`
}

// AdoptedTarget records an adoption.
type AdoptedTarget struct {
	// Name is the target's name.
	Name string `json:"name"`
	// UID is the target's UID, if it is known.
	UID types.UID `json:"uid,omitempty"`
	// Generation is the AdoptedResource's generation at the adoption. A deleted target is recreated
	// only for a later generation.
	Generation int64 `json:"generation"`
}
