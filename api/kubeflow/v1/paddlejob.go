package v1

import (
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// PaddleJob runs distributed PaddlePaddle training.
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:subresource:scale:specpath=.spec.paddleReplicaSpecs.Worker.replicas,statuspath=.status.replicaStatuses.Worker.active,selectorpath=.status.replicaStatuses.Worker.selector
type PaddleJob struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec describes the job.
	Spec PaddleJobSpec `json:"spec"`
	// Status is the observed state of the job.
	// +optional
	Status JobStatus `json:"status,omitzero"`
}

// PaddleJobSpec describes a PaddleJob.
type PaddleJobSpec struct {
	// RunPolicy holds the job's retry limit, deadline, clean-up and scheduling settings.
	// +optional
	RunPolicy RunPolicy `json:"runPolicy,omitzero"`
	// PaddleReplicaSpecs holds the replicas by type: Master and Worker.
	// +kubebuilder:validation:XValidation:rule="self.all(t, t in ['Master', 'Worker'])",message="the replica types are Master and Worker"
	PaddleReplicaSpecs ReplicaSpecs `json:"paddleReplicaSpecs"`
	// ElasticPolicy is not supported: a job that sets it fails with reason InvalidSpec.
	ElasticPolicy *PaddleElasticPolicy `json:"elasticPolicy,omitempty"`
}

// PaddleElasticPolicy is in the schema so that stored jobs lose no fields. It has no effect in training-operator.
type PaddleElasticPolicy struct {
	MinReplicas *int32                     `json:"minReplicas,omitempty"`
	MaxReplicas *int32                     `json:"maxReplicas,omitempty"`
	MaxRestarts *int32                     `json:"maxRestarts,omitempty"`
	Metrics     []autoscalingv2.MetricSpec `json:"metrics,omitempty"`
}

// PaddleJobList is a list of PaddleJobs.
// +kubebuilder:object:root=true
type PaddleJobList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []PaddleJob `json:"items"`
}
