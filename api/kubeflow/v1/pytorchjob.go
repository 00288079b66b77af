package v1

import (
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// PyTorchJob runs distributed PyTorch training.
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:subresource:scale:specpath=.spec.pytorchReplicaSpecs.Worker.replicas,statuspath=.status.replicaStatuses.Worker.active,selectorpath=.status.replicaStatuses.Worker.selector
type PyTorchJob struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec describes the job.
	Spec PyTorchJobSpec `json:"spec"`
	// Status is the observed state of the job.
	// +optional
	Status JobStatus `json:"status,omitzero"`
}

// PyTorchJobSpec describes a PyTorchJob.
// +kubebuilder:validation:XValidation:rule="!has(self.elasticPolicy) || 'Worker' in self.pytorchReplicaSpecs",message="needs Worker replicas",fieldPath=".elasticPolicy"
// +kubebuilder:validation:XValidation:rule="!has(self.nprocPerNode) || !has(self.elasticPolicy) || !has(self.elasticPolicy.nProcPerNode)",message="cannot be combined with elasticPolicy.nProcPerNode",fieldPath=".nprocPerNode"
type PyTorchJobSpec struct {
	// RunPolicy holds the job's retry limit, deadline, clean-up and scheduling settings.
	// +optional
	RunPolicy RunPolicy `json:"runPolicy,omitzero"`
	// PyTorchReplicaSpecs holds the replicas by type: Master and Worker.
	// +kubebuilder:validation:XValidation:rule="self.all(t, t in ['Master', 'Worker'])",message="the replica types are Master and Worker"
	// +kubebuilder:validation:XValidation:rule="!('Master' in self) || !has(self['Master'].replicas) || self['Master'].replicas == 1",message="Master.replicas must be 1"
	// +kubebuilder:validation:XValidation:rule="!('Worker' in self) || !has(self['Worker'].replicas) || self['Worker'].replicas >= 1",message="Worker.replicas must be at least 1"
	PyTorchReplicaSpecs ReplicaSpecs `json:"pytorchReplicaSpecs"`
	// ElasticPolicy lets the number of workers change while the job runs.
	ElasticPolicy *ElasticPolicy `json:"elasticPolicy,omitempty"`
	// NprocPerNode is the number of processes in each pod: a number, auto, cpu or gpu. The default is auto.
	// +kubebuilder:validation:Pattern=`^([1-9][0-9]{0,4}|[a-z]+)$`
	NprocPerNode *string `json:"nprocPerNode,omitempty"`
}

// ElasticPolicy configures torchrun's rendezvous, and optionally an autoscaler.
// +kubebuilder:validation:XValidation:rule="!has(self.minReplicas) || !has(self.maxReplicas) || self.minReplicas <= self.maxReplicas",message="must not exceed maxReplicas",fieldPath=".minReplicas"
type ElasticPolicy struct {
	// MinReplicas is the minimum number of training nodes. The default is maxReplicas, or else the number of workers.
	// +kubebuilder:validation:Minimum=1
	MinReplicas *int32 `json:"minReplicas,omitempty"`
	// MaxReplicas is the maximum number of training nodes. The default is minReplicas, or else the number of workers.
	// +kubebuilder:validation:Minimum=1
	MaxReplicas *int32 `json:"maxReplicas,omitempty"`
	// RDZVBackend is the rendezvous backend: c10d (the default), etcd or etcd-v2.
	RDZVBackend string `json:"rdzvBackend,omitempty"`
	// RDZVHost is the rendezvous host. The default is worker 0.
	RDZVHost string `json:"rdzvHost,omitempty"`
	// RDZVPort is the rendezvous port. The default is the workers' port.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=65535
	RDZVPort *int32 `json:"rdzvPort,omitempty"`
	// RDZVID names the rendezvous.
	RDZVID string `json:"rdzvId,omitempty"`
	// RDZVConf holds further rendezvous settings.
	RDZVConf []RDZVConf `json:"rdzvConf,omitempty"`
	// Standalone makes torchrun start a local rendezvous backend, for training on one node.
	Standalone bool `json:"standalone,omitempty"`
	// NProcPerNode is the number of processes in each pod. It is the predecessor of spec.nprocPerNode.
	// +kubebuilder:validation:Minimum=1
	NProcPerNode *int32 `json:"nProcPerNode,omitempty"`
	// MaxRestarts limits how often torchrun restarts its processes.
	MaxRestarts *int32 `json:"maxRestarts,omitempty"`
	// Metrics are the metrics of a HorizontalPodAutoscaler that scales the workers. Without them, none is created.
	Metrics []autoscalingv2.MetricSpec `json:"metrics,omitempty"`
}

// RDZVConf is one rendezvous setting.
type RDZVConf struct {
	// Key names the setting.
	Key string `json:"key,omitempty"`
	// Value is the setting's value.
	Value string `json:"value,omitempty"`
}

// PyTorchJobList is a list of PyTorchJobs.
// +kubebuilder:object:root=true
type PyTorchJobList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []PyTorchJob `json:"items"`
}
