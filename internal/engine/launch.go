package engine

import (
	"cmp"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
)

// startOrResumeJob makes a new or resumed job Pending, and starts its pending timeout and its deadline.
func startOrResumeJob(job *jobState) {
	run, now := &job.run, &metav1.Time{Time: job.now}
	isResumed := run.Phase == trainyard.Suspended
	if isResumed || run.Phase == "" {
		run.Phase, run.WaitingSince, run.SuspendedAt = trainyard.Pending, now, nil
	}
	isFirstStart := !job.hasStarted() && len(job.spec.AnnotationErrors) == 0 && job.spec.Blocker == nil
	if isFirstStart || isResumed && job.hasStarted() {
		run.RanBeforeSuspension = hasRun(run)
		run.StartTime, run.RunningAt = now, nil
	}
}

// launchJob creates the missing pods, and sets the phase and what the job waits for.
func launchJob(job *jobState, out *output) {
	run := &job.run
	if blocker := job.spec.Blocker; blocker != nil {
		setPhase(run, trainyard.Pending, blocker.Reason, blocker.Message)
		return
	}
	if !job.hasStarted() {
		setPhase(run, trainyard.Pending, ReasonInvalidAnnotation, job.spec.AnnotationErrors.ToAggregate().Error())
		return
	}
	if run.RetryAt != nil {
		out.requeueAt(run.RetryAt.Time)
		if job.isExpired(run.RetryAt.Time) {
			run.RetryAt = nil
		}
	}
	if len(job.spec.ValidationErrors) == 0 {
		out.ChildResources = EnsureChildResources
		releasePartialLaunch(job, out)
		if run.RetryAt == nil && job.findFencedPod() == nil {
			requestPods(job, out)
		}
	}
	updatePhase(job)
	blocker := describeBlocker(job)
	setPhase(run, run.Phase, blocker.Reason, blocker.Message)
}

// requestPods requests a pod for each replica that needs one and whose dependencies are met.
func requestPods(job *jobState, out *output) {
	peers := newPeerIndex(job)
	for _, role := range job.roles {
		// The peers of a new elastic replica would have finished.
		isTooLate := job.run.SuccessRuleMetAt != nil && role.Elastic && delaysSuccess(job.spec, role.Role)
		if isTooLate || role.HasInvalidOverrides || job.roles.findUnmetDependency(role) != nil {
			continue
		}
		setRoleStartTime(job, out, role)
		for _, r := range role.replicas {
			isNameFree := r.previousPod == nil || r.previousPod.Deleted
			if r.needsPod() && isNameFree && !peers.mustAwaitPeers(r) {
				out.Create = append(out.Create, r.Replica)
			}
		}
	}
	out.requeueAt(peers.initDeadlines.Time())
}

// setRoleStartTime starts the deadline of a role that has one, and the pending timeout for a role with dependencies.
func setRoleStartTime(job *jobState, out *output, r *role) {
	needsStartTime := r.Deadline != nil || len(r.DependsOn) > 0
	if r.startTime != nil || !needsStartTime || len(r.replicas) > 0 && r.isComplete() {
		return
	}
	r.startTime = &metav1.Time{Time: job.now}
	if r.Deadline != nil {
		out.requeueAt(job.now.Add(*r.Deadline))
	}
	if len(r.DependsOn) > 0 {
		job.run.WaitingSince, job.run.Relaunching = cmp.Or(job.run.WaitingSince, r.startTime), true
	}
}

// updatePhase makes the job Running once enough replicas have started, and Restarting while a container is in back-off.
func updatePhase(job *jobState) {
	run, now := &job.run, &metav1.Time{Time: job.now}
	switch {
	case job.roles.hasMinReplicas():
		run.Phase, run.RunningAt = trainyard.Running, cmp.Or(run.RunningAt, now)
		run.WaitingSince, run.WaitedSeconds, run.Relaunching = nil, 0, false
		if rootCause := job.getLastFailure(); rootCause != nil {
			rootCause.RecoveredAt = cmp.Or(rootCause.RecoveredAt, now)
		}
	case run.Phase == trainyard.Running && run.SuccessRuleMetAt == nil && job.roles.containsReplica((*replica).isCrashed):
		run.Phase = trainyard.Restarting
	case run.Phase == trainyard.Restarting && run.RetryAt == nil && job.roles.containsReplica((*replica).needsPod):
		// The pending timeout covers a restart's wait for new pods, but not its back-off.
		run.WaitingSince = cmp.Or(run.WaitingSince, now)
	}
}
