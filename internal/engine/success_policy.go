package engine

import (
	"slices"
	"time"

	"github.com/trainyard/trainyard/internal/jobspec"
	"github.com/trainyard/trainyard/internal/timing"
)

// applySuccessPolicy completes a job that has met its success policy, and fails one that no longer can.
func applySuccessPolicy(job *jobState, out *output, handler *failureHandler) {
	if succeeded, succeededAt := findSucceededTargets(job); succeeded != nil && !isPastJobDeadline(job, succeededAt) {
		completeJob(job, out, succeeded)
		return
	}
	job.run.SuccessRuleMetAt = nil
	if isSuccessUnreachable(job) {
		handler.failJob(ReasonReplicaFailed, "the replicas that decide success have failed")
	}
}

// getSuccessTargets returns sets of replicas. The success policy is met when all replicas of any one set have succeeded.
func getSuccessTargets(job *jobState) [][]*replica {
	var byRole [][]*replica
	for _, role := range job.spec.SuccessPolicy.Roles {
		byRole = append(byRole, job.roles.get(role).replicas)
	}
	all := slices.Concat(byRole...)
	switch job.spec.SuccessPolicy.Operator {
	case jobspec.AnyRole:
		return byRole
	case jobspec.AnyReplica:
		return slices.Collect(slices.Chunk(all, 1))
	case jobspec.FirstReplica:
		return [][]*replica{all[:min(1, len(all))]}
	default:
		return [][]*replica{all}
	}
}

// findSucceededTargets returns the replicas that met the success policy first, or nil. succeededAt is zero
// if their pods are gone.
func findSucceededTargets(job *jobState) (succeeded []*replica, succeededAt time.Time) {
	for _, targets := range getSuccessTargets(job) {
		if len(targets) == 0 || slices.ContainsFunc(targets, func(r *replica) bool { return !r.hasSucceeded() }) {
			continue
		}
		var lastExit time.Time
		for _, r := range targets {
			if r.pod != nil {
				lastExit = timing.Latest(r.pod.Termination.Time, lastExit)
			}
		}
		if succeeded == nil || lastExit.Before(succeededAt) {
			succeeded, succeededAt = targets, lastExit
		}
	}
	return succeeded, succeededAt
}

func isSuccessPolicyMet(job *jobState) bool {
	succeeded, _ := findSucceededTargets(job)
	return succeeded != nil
}

// isPastJobDeadline reports whether the job's deadline expired before succeededAt. Such a job fails,
// whether or not the controller was running at the deadline.
func isPastJobDeadline(job *jobState, succeededAt time.Time) bool {
	deadline, isSet := getJobDeadline(job)
	return isSet && !job.spec.Suspended && succeededAt.Before(job.now) && succeededAt.After(deadline)
}

// isSuccessUnreachable reports whether all replicas of the success policy's roles have finished, and one has failed.
func isSuccessUnreachable(job *jobState) bool {
	hasFailed := false
	for _, role := range job.spec.SuccessPolicy.Roles {
		for _, r := range job.roles.get(role).replicas {
			if !r.isFinished() {
				return false
			}
			hasFailed = hasFailed || r.state == replicaFailed
		}
	}
	return hasFailed
}
