package engine

import (
	"cmp"
	"slices"
	"time"

	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
	"github.com/trainyard/trainyard/internal/jobspec"
	"github.com/trainyard/trainyard/internal/timing"
)

// Decision is a job's next status, the data that the engine still needs, and the actions to execute
// once that status is stored.
type Decision struct {
	Run trainyard.Run
	// Counts has an entry for each role, by name.
	Counts map[string]Counts
	Actions
	Requests
	// RequeueAt, unless zero, is when to call Decide again even if nothing changes.
	RequeueAt time.Time
}

// Actions are the changes that a backend must make.
type Actions struct {
	Create []jobspec.Replica
	Delete []Pod
	// ForceDelete lists pods to delete without waiting for their node.
	ForceDelete []Pod
	// Halt lists pods to stop without deleting them, so that their logs remain.
	Halt []Pod
	// RequiredPods is, while a quota rejects pods, the number that each role still needs for the job to run.
	RequiredPods []RoleCount
	// ChildResources applies to the objects that replicas depend on, such as Services.
	ChildResources ChildResourceAction
	// DeleteJob means that the job's TTL has expired.
	DeleteJob bool
}

// ListStops returns the pods whose processes must stop: those of Delete, and then those of Halt.
func (a Actions) ListStops() []Pod { return slices.Concat(a.Delete, a.Halt) }

// Requests ask a backend for data, which it supplies in a later Observation.
type Requests struct {
	// LiveList asks for Observation.Pods from the source of truth. The decision replaces pods or
	// attributes a failure to them, and so must not be based on a cache.
	LiveList bool
	// Nodes asks for these nodes' entries in Observation.LostNodes.
	Nodes []string
	// KubeletProbeTargets asks for Observation.ResponsiveNodes. It holds one container to probe, by node name.
	KubeletProbeTargets map[string]ContainerRef
	// LogProbeTargets asks for Observation.LogActivity: whether any of them has printed within LogProbeWindow.
	LogProbeTargets []ContainerRef
	LogProbeWindow  time.Duration
	// Secrets asks for these pods' entries in Observation.Secrets. Until then, their log tails are withheld.
	Secrets []Pod
}

// ChildResourceAction says what to do with the objects that replicas depend on.
type ChildResourceAction int

// The values of ChildResourceAction.
const (
	KeepChildResources ChildResourceAction = iota
	EnsureChildResources
	DeleteChildResources
)

// RequiresImmediateWrite reports whether decision.Run must be stored before the decision's actions are executed,
// and without delay. Other changes only report progress, so their write can be deferred.
//
// stored is the run in the API server, which can be older than the one that was passed to Decide.
func RequiresImmediateWrite(stored trainyard.Run, decision Decision) bool {
	next := decision.Run
	isProgressReason := slices.Contains([]string{"", ReasonStarting, ReasonFinishing}, next.Reason)
	return decision.LiveList ||
		next.Phase != cmp.Or(stored.Phase, trainyard.Pending) ||
		next.Reason != stored.Reason && !isProgressReason ||
		next.Retries != stored.Retries ||
		next.ServicePerReplica != stored.ServicePerReplica ||
		next.GetAttemptNumber() != stored.GetAttemptNumber()
}

// output collects the actions, requests and requeue times of one decision.
type output struct {
	Actions
	Requests
	now     time.Time
	requeue timing.Requeue
}

func newOutput(now time.Time) *output { return &output{now: now} }

// requeueAt requests another decision at deadline, unless that has expired.
func (o *output) requeueAt(deadline time.Time) {
	if deadline.After(o.now) {
		o.requeue.Schedule(deadline)
	}
}

// cancelLaunch drops the actions and requeue times that apply only to a job that has not finished.
func (o *output) cancelLaunch() {
	o.Actions, o.requeue = Actions{}, timing.Requeue{}
}

func (o *output) deletePods(pods ...*Pod) {
	for _, pod := range pods {
		if !pod.Terminating && !pod.Deleted {
			o.Delete = append(o.Delete, *pod)
		}
	}
}

func (o *output) haltPod(pod *Pod) {
	if !pod.Halted {
		o.Halt = append(o.Halt, *pod)
	}
}
