package jobclient

import (
	"cmp"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
	"github.com/trainyard/trainyard/internal/engine"
	"github.com/trainyard/trainyard/internal/jobspec"
	"github.com/trainyard/trainyard/internal/podstatus"
)

// Replica is the state of one replica. Name omits the job's name.
type Replica struct {
	Name  string       `json:"name"`
	State ReplicaState `json:"state"`
	Node  string       `json:"node,omitempty"`
	// Reason is why the replica is blocked, if it is.
	Reason   string `json:"reason,omitempty"`
	Restarts int32  `json:"restarts,omitempty"`
}

// ReplicaState is the state that is shown for a replica.
type ReplicaState string

// The states of a replica.
const (
	// ReplicaWaiting has no pod yet.
	ReplicaWaiting  ReplicaState = "Waiting"
	ReplicaStarting ReplicaState = "Starting"
	ReplicaRunning  ReplicaState = "Running"
	// ReplicaRestarting has crashed, and waits for the kubelet to restart its container.
	ReplicaRestarting  ReplicaState = "Restarting"
	ReplicaTerminating ReplicaState = "Terminating"
	// ReplicaStopped ended without a result of its own.
	ReplicaStopped   ReplicaState = "Stopped"
	ReplicaSucceeded ReplicaState = "Succeeded"
	ReplicaFailed    ReplicaState = "Failed"
)

// ReplicaStates lists the states in display order, with problems first.
var ReplicaStates = []ReplicaState{
	ReplicaFailed, ReplicaRestarting, ReplicaWaiting, ReplicaStarting, ReplicaTerminating, ReplicaRunning, ReplicaStopped, ReplicaSucceeded,
}

// listReplicas returns the replicas of spec, followed by the pods that are not in spec.
func listReplicas(job *Job, spec *jobspec.Spec, pods []*corev1.Pod) (replicas []Replica) {
	observed := map[string]Replica{}
	for _, pod := range pods {
		status := podstatus.Observe(pod)
		observed[pod.Name] = Replica{
			Name: job.TrimJobName(pod.Name), State: getReplicaState(status),
			Node: status.Node, Reason: status.Blocker.Reason, Restarts: status.Restarts,
		}
	}
	stateWithoutPod := ReplicaWaiting
	if job.Phase.Final() || job.Phase == trainyard.Suspended {
		stateWithoutPod = ReplicaStopped
	}
	for _, role := range spec.Roles {
		results := getStoredResults(job.run, role)
		for index := range min(role.Replicas, jobspec.MaxReplicas) {
			name := role.Replica(index).Name()
			replica := observed[name]
			replica.Name, replica.State = job.TrimJobName(name), cmp.Or(results[index], replica.State, stateWithoutPod)
			replicas = append(replicas, replica)
			delete(observed, name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(observed)) {
		replicas = append(replicas, observed[name])
	}
	return replicas
}

// getStoredResults returns the results that run records for role, by replica index. They outlast the pods.
func getStoredResults(run trainyard.Run, role *jobspec.Role) map[int]ReplicaState {
	results := map[int]ReplicaState{}
	setResults := func(indexes trainyard.Indexes, state ReplicaState) {
		for index := range indexes.Below(role.Replicas) {
			results[index] = state
		}
	}
	for _, record := range run.Roles {
		if record.Name == role.Name {
			setResults(record.Succeeded, ReplicaSucceeded)
			setResults(record.Failed, ReplicaFailed)
			setResults(record.Disconnected, ReplicaStopped)
		}
	}
	return results
}

func getReplicaState(pod engine.Pod) ReplicaState {
	switch {
	case pod.Terminating:
		return ReplicaTerminating
	case pod.Halted || pod.State == engine.PodInterrupted:
		return ReplicaStopped
	case pod.Crashed:
		return ReplicaRestarting
	case pod.State == engine.PodSucceeded:
		return ReplicaSucceeded
	case pod.State == engine.PodFailed:
		return ReplicaFailed
	case pod.State == engine.PodRunning && pod.Blocker.Reason == "":
		return ReplicaRunning
	}
	return ReplicaStarting
}

// isStatusStale reports whether a running controller would have changed the job's phase more than maxStatusDelay ago.
func isStatusStale(job *Job, spec *jobspec.Spec, pods []*corev1.Pod, now time.Time) bool {
	isActive := job.run.Phase != "" && !job.Phase.Final() && job.Reason != engine.ReasonMirrored
	if !isActive || len(pods) == 0 || spec.Suspended || spec.Blocker != nil {
		return false
	}
	var observation engine.Observation
	anyExited := false
	for _, pod := range pods {
		status := podstatus.Observe(pod)
		if now.Sub(pod.CreationTimestamp.Time) < maxStatusDelay || now.Sub(status.ActiveAt) < maxStatusDelay {
			return false
		}
		observation.Pods = append(observation.Pods, status)
		anyExited = anyExited || status.Exited
	}
	next := engine.Decide(spec, job.run, observation, now).Run
	if next.SuccessRuleMetAt != nil && job.run.SuccessRuleMetAt == nil {
		return true
	}
	return next.Phase != job.run.Phase && (next.Phase == trainyard.Running || anyExited)
}
