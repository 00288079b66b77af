package engine

import (
	"slices"

	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
)

// resizeRoles changes each role from its stored size to that of the spec. Only an elastic role keeps its pods.
func resizeRoles(job *jobState) {
	if !isSpecComplete(job.spec) {
		return
	}
	if reason := findReconfigurationReason(job); reason != "" {
		job.resetReplicas(resetAll, reason)
		if job.run.Phase == trainyard.Running {
			job.run.Phase = trainyard.Restarting
		}
	}
	for _, role := range job.roles {
		role.grow(role.Replicas)
		for _, surplus := range role.replicas[role.Replicas:] {
			job.markForReplacement(surplus)
		}
		role.replicas = role.replicas[:role.Replicas]
	}
	// A surplus pod of an earlier, larger size may still hold the name of a new replica.
	stalePodsByName := map[string]*Pod{}
	for _, pod := range job.stalePods {
		stalePodsByName[pod.Name] = pod
	}
	for r := range job.roles.allReplicas {
		if len(stalePodsByName) > 0 && r.pod == nil {
			r.previousPod = stalePodsByName[r.Name()]
		}
	}
}

// findReconfigurationReason returns why the sizes or peer addresses in the existing pods are out of date, or "".
func findReconfigurationReason(job *jobState) string {
	isResized := func(r *role) bool { return !r.Elastic && len(r.replicas) != r.Replicas }
	switch {
	case slices.ContainsFunc(job.roles, isResized) || len(job.listRemovedRoles()) > 0:
		return ReasonResized
	case job.hasSpecHashMismatch || job.observation.AddressesChanged:
		return ReasonReconfigured
	}
	return ""
}
