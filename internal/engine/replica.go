package engine

import "github.com/trainyard/trainyard/internal/jobspec"

// replicaState is the lifecycle state of a replica. It outlives the replica's pods in trainyard.RoleRecord.
type replicaState int

const (
	// replicaNotCreated means that no current pod has been observed. A previous one may still be terminating.
	replicaNotCreated replicaState = iota
	// replicaActive means that a current pod has been observed, and has no result yet.
	replicaActive
	replicaSucceeded
	// replicaFailed means that the replica failed and is not replaced.
	replicaFailed
	// replicaDisconnected means that the replica exited only because a peer had succeeded.
	replicaDisconnected
)

// replica is one replica's state. Only restoreRole and the transition methods below assign replica.state.
type replica struct {
	jobspec.Replica
	state replicaState
	// pod is the current pod. previousPod is a stale pod that still holds the replica's name.
	pod, previousPod *Pod
	// countedRestarts is the number of container restarts in pod that have been processed.
	countedRestarts int32
	incident        incidentMembership
}

// incidentMembership is a replica's relation to the job's last incident.
type incidentMembership struct {
	// isAffected means that the replica failed in the incident, or got its pod after it. In both
	// cases its next failure is not a consequence of that incident.
	isAffected bool
	// isAwaitingTermination means that a whole-job restart stopped previousPod, whose exit status is not yet known.
	isAwaitingTermination bool
	// failedBeforePeers means that the replica's last failure occurred before its peers had started.
	failedBeforePeers bool
}

// attachPod sets the current pod: NotCreated -> Active.
func (r *replica) attachPod(pod *Pod) {
	r.pod = pod
	if r.state == replicaNotCreated {
		r.state = replicaActive
	}
}

// detachPod makes the current pod the previous one: Active -> NotCreated. A finished replica keeps its result.
func (r *replica) detachPod() {
	if r.pod != nil {
		r.previousPod = r.pod
	}
	r.pod, r.countedRestarts = nil, 0
	if r.state == replicaActive {
		r.state = replicaNotCreated
	}
}

// markFinished sets result, which is Succeeded, Failed or Disconnected. The first result is kept.
func (r *replica) markFinished(result replicaState) {
	if !r.isFinished() {
		r.state = result
	}
}

// reset discards the pod and any result, so that the replica runs again: any state -> NotCreated.
func (r *replica) reset() {
	r.detachPod()
	r.state, r.incident.failedBeforePeers = replicaNotCreated, false
}

func (r *replica) isCreated() bool { return r.state != replicaNotCreated }

func (r *replica) hasSucceeded() bool { return r.state == replicaSucceeded }

// isFinished reports whether the replica has a result, and so does not run again in this attempt.
func (r *replica) isFinished() bool { return r.state != replicaNotCreated && r.state != replicaActive }

// needsPod reports whether the replica has neither a current pod nor a result.
func (r *replica) needsPod() bool { return r.pod == nil && !r.isFinished() }

// hasRunningPod reports whether the pod is in phase Running. One of its containers may have crashed.
func (r *replica) hasRunningPod() bool {
	return r.pod != nil && r.pod.State == PodRunning && !r.pod.Deleted
}

// hasUnterminatedPod reports whether the pod is starting or running.
func (r *replica) hasUnterminatedPod() bool {
	return r.pod != nil && !r.pod.State.IsTerminal() && !r.pod.Deleted
}

func (r *replica) isRunning() bool { return r.hasRunningPod() && !r.pod.Crashed }

func (r *replica) isReady() bool { return r.isRunning() && r.pod.Ready }

func (r *replica) isCrashed() bool {
	return r.pod != nil && r.pod.Crashed && !r.pod.Deleted && !r.isFinished()
}

func (r *replica) hasStarted() bool { return r.isRunning() || r.isFinished() }

// isOnNode reports whether the replica was last reported as starting or running on a node.
func (r *replica) isOnNode() bool {
	return r.hasUnterminatedPod() && r.pod.Node != "" && !r.isFinished()
}
