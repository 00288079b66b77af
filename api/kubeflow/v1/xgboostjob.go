package v1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// XGBoostJob runs distributed XGBoost or LightGBM training.
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
type XGBoostJob struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec describes the job.
	Spec XGBoostJobSpec `json:"spec"`
	// Status is the observed state of the job.
	// +optional
	Status JobStatus `json:"status,omitzero"`
}

// XGBoostJobSpec describes an XGBoostJob.
type XGBoostJobSpec struct {
	// RunPolicy holds the job's retry limit, deadline, clean-up and scheduling settings.
	// +optional
	RunPolicy RunPolicy `json:"runPolicy,omitzero"`
	// XGBReplicaSpecs holds the replicas by type: Master and Worker.
	// +kubebuilder:validation:XValidation:rule="self.all(t, t in ['Master', 'Worker'])",message="the replica types are Master and Worker"
	// +kubebuilder:validation:XValidation:rule="'Master' in self && (!has(self['Master'].replicas) || self['Master'].replicas == 1)",message="a Master with one replica is required"
	XGBReplicaSpecs ReplicaSpecs `json:"xgbReplicaSpecs"`
}

// XGBoostJobList is a list of XGBoostJobs.
// +kubebuilder:object:root=true
type XGBoostJobList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []XGBoostJob `json:"items"`
}
