package engine

import (
	"cmp"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
	"github.com/trainyard/trainyard/internal/jobspec"
)

// jobState is a job's stored status joined with its pods. The policies update it during one decision.
type jobState struct {
	input
	// run is the next status. saveRoles writes roles into it.
	run   trainyard.Run
	roles roleList
	// stalePods belong to no replica any more. They have no effect on the result, and are deleted.
	stalePods []*Pod
	// hasSpecHashMismatch means that a newly observed pod was created from a different spec.
	hasSpecHashMismatch bool
	// attemptEndReason is set if this decision ends the current attempt in order to start another.
	attemptEndReason string
}

// newJobState returns a state without roles, which is all that a finished job needs.
func newJobState(in input) *jobState {
	job := &jobState{input: in, run: *in.stored.DeepCopy()}
	job.run.FailureReportDeadline = nil
	return job
}

// loadJobState restores the roles, assigns the pods to replicas, and updates the fields that come from the spec.
func loadJobState(in input) *jobState {
	job := newJobState(in)
	run := &job.run
	for _, spec := range in.spec.Roles {
		var record trainyard.RoleRecord
		if i := slices.IndexFunc(run.Roles, func(r trainyard.RoleRecord) bool { return r.Name == spec.Name }); i >= 0 {
			record = run.Roles[i]
		} else if len(run.Roles) == 0 {
			record.Replicas = int32(min(spec.Replicas, jobspec.MaxReplicas))
		}
		job.roles = append(job.roles, restoreRole(spec, record))
	}
	job.assignPods()

	run.Warnings = listWarnings(job)
	if run.Phase == trainyard.Running {
		// A stored status can lack these times, which show whether the job has run and has recovered.
		run.RunningAt = cmp.Or(run.RunningAt, run.StartTime)
		if rootCause := job.getLastFailure(); rootCause != nil {
			rootCause.RecoveredAt = cmp.Or(rootCause.RecoveredAt, new(rootCause.Time))
		}
	}
	// An invalid annotation may be the runtime's, and could not be corrected once it is in the snapshot.
	if job.hasStarted() || len(in.spec.AnnotationErrors) == 0 {
		run.RuntimeSnapshot = in.spec.Snapshot
	}
	return job
}

// assignPods makes each observed pod either the current pod of a replica or stale.
func (j *jobState) assignPods() {
	rolesByPrefix := map[string]*role{}
	for _, role := range j.roles {
		rolesByPrefix[role.NamePrefix] = role
	}
	specHash := j.spec.ComputeHash()
	for i := range j.observation.Pods {
		pod := &j.observation.Pods[i]
		prefix, index, _ := jobspec.ParseReplicaName(pod.Name)
		role := rolesByPrefix[prefix]
		if role == nil || index >= len(role.replicas) {
			// An invalid or unresolved spec can lack roles, so it does not show that a pod is surplus.
			isKeptResult := pod.State == PodSucceeded && j.spec.SuspendKeepsResults
			if isSpecComplete(j.spec) || j.spec.Suspended && !isKeptResult {
				j.stalePods = append(j.stalePods, pod)
			}
			continue
		}
		r := role.replicas[index]
		if !isCurrentPod(pod, r, &j.run) {
			r.previousPod = pod
			j.stalePods = append(j.stalePods, pod)
			continue
		}
		// The first pods are created before any status is stored, so the spec can change in between.
		// The pods of another operator have no hash.
		if !r.isCreated() && pod.SpecHash != "" && pod.SpecHash != specHash {
			j.hasSpecHashMismatch = true
		}
		r.attachPod(pod)
		j.run.StartTime = cmp.Or(j.run.StartTime, &metav1.Time{Time: j.now})
	}
}

// isSpecComplete reports whether spec is valid and its references are resolved.
func isSpecComplete(spec *jobspec.Spec) bool {
	return len(spec.ValidationErrors) == 0 && spec.Blocker == nil
}

// isCurrentPod reports whether pod's generation makes it r's current pod, and not one that was marked for replacement.
func isCurrentPod(pod *Pod, r *replica, run *trainyard.Run) bool {
	if r.isCreated() {
		return pod.Generation >= run.MinPodGeneration || r.hasSucceeded()
	}
	return pod.Generation >= run.PodGeneration
}

// saveRoles writes the state of the roles to run.Roles.
func (j *jobState) saveRoles() {
	if !j.hasStarted() {
		return
	}
	for r := range j.roles.allReplicas {
		if !r.isCreated() && len(j.run.Failures) > 0 {
			r.incident.isAffected = true
		}
	}
	records := make([]trainyard.RoleRecord, len(j.roles))
	for i, role := range j.roles {
		records[i] = buildRoleRecord(role)
	}
	// An invalid spec can lack roles. Keep their records until it is corrected.
	if len(j.spec.ValidationErrors) > 0 && (!j.spec.Suspended || j.spec.SuspendKeepsResults) {
		for _, record := range j.listRemovedRoles() {
			if j.spec.Suspended {
				record.Created, record.ContainerRestarts, record.StartTime = record.Succeeded, nil, nil
			}
			records = append(records, record)
		}
	}
	j.run.Roles = records
}

// listRemovedRoles returns the stored roles that the spec no longer has.
func (j *jobState) listRemovedRoles() []trainyard.RoleRecord {
	return slices.DeleteFunc(slices.Clone(j.run.Roles), func(r trainyard.RoleRecord) bool { return j.spec.FindRole(r.Name) != nil })
}

// hasStarted reports whether the job has ever been allowed to create pods.
func (j *jobState) hasStarted() bool { return j.run.StartTime != nil }

func (j *jobState) isFinished() bool { return j.run.Phase.Final() }

func (j *jobState) finish(phase trainyard.Phase, reason, message string) {
	setFinalPhase(&j.run, phase, reason, message, j.now)
}

// getLastFailure returns the root cause of the last incident, or nil.
func (j *jobState) getLastFailure() *trainyard.Failure {
	if len(j.run.Failures) == 0 {
		return nil
	}
	return &j.run.Failures[len(j.run.Failures)-1]
}

// incrementPodGeneration makes new pods distinguishable from stale ones. It takes effect once per decision.
func (j *jobState) incrementPodGeneration() { j.run.PodGeneration = j.stored.PodGeneration + 1 }

func (j *jobState) hasNewPodGeneration() bool { return j.run.PodGeneration != j.stored.PodGeneration }

// markForReplacement makes r's pod stale, so that it is deleted and then created again.
func (j *jobState) markForReplacement(r *replica) {
	if r.pod != nil {
		j.stalePods = append(j.stalePods, r.pod)
	}
	if r.isCreated() {
		j.incrementPodGeneration()
	}
	r.detachPod()
}

// resetScope selects the replicas that resetReplicas runs again.
type resetScope int

const (
	resetAll resetScope = iota
	// resetUnsucceeded keeps the results of the replicas that have succeeded.
	resetUnsucceeded
	// resetTraining keeps only the results of auxiliary roles, such as a download.
	resetTraining
)

// resetReplicas marks the replicas in scope for replacement, and lets no new pod start until their pods are gone.
// If any of them had a pod, the current attempt ends with attemptEndReason. An empty reason continues the attempt.
func (j *jobState) resetReplicas(scope resetScope, attemptEndReason string) {
	// Training replicas that run again need their peers, including those that have succeeded.
	if scope == resetUnsucceeded && j.run.SuccessRuleMetAt != nil {
		scope = resetTraining
	}
	j.run.SuccessRuleMetAt = nil
	for _, role := range j.roles {
		role.startTime = nil
		keepsResults := scope == resetUnsucceeded || scope == resetTraining && !isTrainingRole(j.spec, role.Role)
		for _, r := range role.replicas {
			if !keepsResults || !r.hasSucceeded() {
				j.markForReplacement(r)
				r.reset()
			}
		}
	}
	if j.hasNewPodGeneration() {
		j.run.MinPodGeneration, j.run.Relaunching = j.run.PodGeneration, true
		j.attemptEndReason = cmp.Or(j.attemptEndReason, attemptEndReason)
	}
}

// findFencedPod returns a pod from before the last resetReplicas that still exists, or nil.
func (j *jobState) findFencedPod() *Pod {
	for _, pod := range j.stalePods {
		if pod.Generation < j.run.MinPodGeneration && !pod.Deleted {
			return pod
		}
	}
	return nil
}
