package jobspec

import (
	corev1 "k8s.io/api/core/v1"
)

// Volcano is the name of the one gang scheduler that is not scheduler-plugins.
const Volcano = "volcano"

// Gang asks that the pods that start together be scheduled all at once or not at all.
type Gang struct {
	// Volcano chooses its PodGroup over that of scheduler-plugins.
	Volcano bool
	// SchedulerName, if set, goes on the pods that name no scheduler.
	SchedulerName string
	// MinMember and MinResources, if set, replace what is worked out from the pods.
	MinMember    *int32
	MinResources corev1.ResourceList
	// Annotations go on the PodGroup, where schedulers read further settings.
	Annotations map[string]string

	// These are for Volcano.
	Queue, PriorityClass string
	Topology             *Topology
	// TimeoutSeconds is for scheduler-plugins.
	TimeoutSeconds *int32
}

// Topology keeps a gang close together on the network.
type Topology struct {
	Mode               string `json:"mode,omitempty"`
	HighestTierAllowed *int64 `json:"highestTierAllowed,omitempty"`
}
