package v1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// JAXJob runs distributed JAX training.
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:subresource:scale:specpath=.spec.jaxReplicaSpecs.Worker.replicas,statuspath=.status.replicaStatuses.Worker.active,selectorpath=.status.replicaStatuses.Worker.selector
type JAXJob struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec describes the job.
	Spec JAXJobSpec `json:"spec"`
	// Status is the observed state of the job.
	// +optional
	Status JobStatus `json:"status,omitzero"`
}

// JAXJobSpec describes a JAXJob.
type JAXJobSpec struct {
	// RunPolicy holds the job's retry limit, deadline, clean-up and scheduling settings.
	// +optional
	RunPolicy RunPolicy `json:"runPolicy,omitzero"`
	// JAXReplicaSpecs holds the replicas of the one type, Worker.
	// +kubebuilder:validation:XValidation:rule="self.all(t, t == 'Worker')",message="the only replica type is Worker"
	JAXReplicaSpecs ReplicaSpecs `json:"jaxReplicaSpecs"`
}

// JAXJobList is a list of JAXJobs.
// +kubebuilder:object:root=true
type JAXJobList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []JAXJob `json:"items"`
}
