package v1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// TFJob runs distributed TensorFlow training.
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
type TFJob struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec describes the job.
	Spec TFJobSpec `json:"spec"`
	// Status is the observed state of the job.
	// +optional
	Status JobStatus `json:"status,omitzero"`
}

// TFJobSpec describes a TFJob.
type TFJobSpec struct {
	// RunPolicy holds the job's retry limit, deadline, clean-up and scheduling settings.
	// +optional
	RunPolicy RunPolicy `json:"runPolicy,omitzero"`
	// TFReplicaSpecs holds the replicas by type: Chief or Master, PS, Worker and Evaluator.
	// +kubebuilder:validation:XValidation:rule="self.filter(t, t.lowerAscii() in ['chief', 'master']).size() <= 1",message="a job has a Chief or a Master, not both"
	TFReplicaSpecs ReplicaSpecs `json:"tfReplicaSpecs"`
	// SuccessPolicy applies to a job with no Chief or Master. If it is omitted, worker 0 must succeed;
	// with AllWorkers, every worker must succeed.
	// +kubebuilder:validation:Enum="";AllWorkers
	SuccessPolicy string `json:"successPolicy,omitempty"`
	// EnableDynamicWorker allows adding and removing workers. A worker's TF_CONFIG lists only itself and the parameter
	// servers, and a worker's failure does not fail the job.
	EnableDynamicWorker bool `json:"enableDynamicWorker,omitempty"`
}

// SuccessAllWorkers is the success policy that waits for every worker.
const SuccessAllWorkers = "AllWorkers"

// TFJobList is a list of TFJobs.
// +kubebuilder:object:root=true
type TFJobList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []TFJob `json:"items"`
}
