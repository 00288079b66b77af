package engine

import (
	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
)

// Counts holds the numbers of a role's replicas by state.
type Counts struct {
	// Live counts the pods that are starting or running. Active and Ready count subsets of those.
	Live, Active, Ready int32
	Succeeded           int32
	// Failed excludes replicas that are being replaced.
	Failed int32
}

// countReplicas returns each role's Counts. For a failed job, it excludes the pods that actions stop.
func countReplicas(job *jobState, actions Actions) map[string]Counts {
	isStopping := map[string]bool{}
	if job.run.Phase == trainyard.Failed {
		for _, pod := range actions.ListStops() {
			isStopping[pod.Name] = true
		}
	}
	countsByRole := make(map[string]Counts, len(job.roles))
	for _, role := range job.roles {
		var counts Counts
		for _, r := range role.replicas {
			switch {
			case r.state == replicaSucceeded || r.state == replicaDisconnected:
				counts.Succeeded++
			case r.state == replicaFailed:
				counts.Failed++
			case r.pod != nil && !isStopping[r.pod.Name]:
				counts.Live++
				if r.hasRunningPod() {
					counts.Active++
				}
				if r.isReady() {
					counts.Ready++
				}
			case job.run.Phase == trainyard.Suspended && r.previousPod != nil && r.previousPod.holdsResources():
				// Queueing systems release the job's quota as soon as no replica is active.
				counts.Live++
				counts.Active++
			}
		}
		countsByRole[role.Name] = counts
	}
	return countsByRole
}
