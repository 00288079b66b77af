package v1alpha1

import corev1 "k8s.io/api/core/v1"

// Scheduling configures the gang scheduling that is built into Kubernetes. Trainyard does not support it.
type Scheduling struct {
	GroupScheduling `json:",inline"`

	// ReplicatedJobs configures single replicated jobs instead of the whole TrainJob.
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=50
	ReplicatedJobs []ReplicatedJobScheduling `json:"replicatedJobs,omitempty"`
}

// ReplicatedJobScheduling configures the scheduling of some replicated jobs.
type ReplicatedJobScheduling struct {
	GroupScheduling `json:",inline"`

	// TargetReplicatedJobs names the replicated jobs.
	// +listType=set
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=50
	TargetReplicatedJobs []string `json:"targetReplicatedJobs"`
	// Job configures each Job of the replicated job separately.
	Job *JobScheduling `json:"job,omitempty"`
}

// GroupScheduling configures the scheduling of a set of pod groups.
type GroupScheduling struct {
	// SchedulingPolicy selects independent or gang scheduling.
	SchedulingPolicy *GroupSchedulingPolicy `json:"schedulingPolicy,omitempty"`
	// SchedulingConstraints restricts the nodes of the pod groups.
	SchedulingConstraints *SchedulingConstraints `json:"schedulingConstraints,omitempty"`
	// DisruptionMode selects the unit of preemption.
	DisruptionMode *DisruptionMode `json:"disruptionMode,omitempty"`
}

// GroupSchedulingPolicy selects independent or gang scheduling for a set of pod groups.
type GroupSchedulingPolicy struct {
	// Basic schedules each pod group independently.
	Basic *Switch `json:"basic,omitempty"`
	// Gang schedules the pod groups together.
	Gang *GroupGang `json:"gang,omitempty"`
}

// GroupGang is a gang of pod groups.
type GroupGang struct {
	// MinGroupCount is the minimum number of pod groups.
	// +kubebuilder:validation:Minimum=1
	MinGroupCount *int32 `json:"minGroupCount,omitempty"`
}

// JobScheduling configures the scheduling of one Job's pods.
type JobScheduling struct {
	// SchedulingPolicy selects independent or gang scheduling.
	SchedulingPolicy *JobSchedulingPolicy `json:"schedulingPolicy,omitempty"`
	// SchedulingConstraints restricts the nodes of the pods.
	SchedulingConstraints *SchedulingConstraints `json:"schedulingConstraints,omitempty"`
	// DisruptionMode selects the unit of preemption.
	DisruptionMode *DisruptionMode `json:"disruptionMode,omitempty"`
	// ResourceClaims are shared by the pods.
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=4
	ResourceClaims []corev1.PodResourceClaim `json:"resourceClaims,omitempty"`
}

// JobSchedulingPolicy selects independent or gang scheduling for one Job's pods.
type JobSchedulingPolicy struct {
	// Basic schedules each pod independently.
	Basic *Switch `json:"basic,omitempty"`
	// Gang schedules the pods together.
	Gang *JobGang `json:"gang,omitempty"`
}

// JobGang is a gang of pods.
type JobGang struct {
	// MinCount is the minimum number of pods.
	// +kubebuilder:validation:Minimum=1
	MinCount *int32 `json:"minCount,omitempty"`
}

// SchedulingConstraints restricts the nodes of a set of pods.
type SchedulingConstraints struct {
	// Topology keeps the pods in one topology domain.
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=1
	Topology []TopologyConstraint `json:"topology,omitempty"`
}

// TopologyConstraint identifies a kind of topology domain.
type TopologyConstraint struct {
	// Key is the node label that must have the same value for all pods.
	// +kubebuilder:validation:MinLength=1
	Key string `json:"key"`
}

// DisruptionMode selects the unit of preemption.
type DisruptionMode struct {
	// Single preempts members individually.
	Single *Switch `json:"single,omitempty"`
	// All preempts all members together.
	All *Switch `json:"all,omitempty"`
}
