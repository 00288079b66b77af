package engine

import (
	"time"

	"k8s.io/apimachinery/pkg/types"
)

// Observation is the state of a job's resources, as a backend reports it.
type Observation struct {
	Pods []Pod
	// CreateError is the error with which the backend failed to execute the last decision, if any.
	CreateError *CreateError
	// ReportLag is the maximum delay between a replica's termination and its appearance in Pods.
	ReportLag time.Duration
	// LogActivity is the response to Requests.LogProbeTargets.
	LogActivity LogActivity
	// LostNodes is the response to Requests.Nodes: the time since which each unreachable node has been so, by node name.
	// The time is zero for a node that no longer exists.
	LostNodes map[string]time.Time
	// ResponsiveNodes is the response to Requests.KubeletProbeTargets: the time of each node's last successful probe.
	ResponsiveNodes map[string]time.Time
	// LostNodeTimeout is the delay before a terminating pod on a lost node is force-deleted. Zero means never.
	LostNodeTimeout time.Duration
	// AddressesChanged means that the peer addresses in the existing pods no longer resolve.
	AddressesChanged bool
	// ServicePerReplica means that the backend cannot use one Service for the whole job. It is copied to the status.
	ServicePerReplica bool
	// Secrets is the response to Requests.Secrets, by pod UID.
	Secrets map[types.UID]SecretValues
}
