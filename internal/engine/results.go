package engine

import (
	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
	"github.com/trainyard/trainyard/internal/diagnosis"
)

// processResults applies what has happened to the pods since the last decision: failures, role deadlines, hangs
// and success. It returns how long the failures should wait for the reports of other replicas.
func processResults(job *jobState, out *output) failureReportWait {
	recordLateReports(job, out)
	// A deleted pod is absent from the next Observation, so its failure must be processed now.
	mayWait := !job.spec.Suspended && !job.roles.containsReplica(hasDeletedPod)

	failures := classifyFailures(job, out, recordSuccessesAndListFailures(job))
	mayWait = mayWait && hasUnreportedReplica(job, failures)
	probeTargets := findNodeProbeTargets(job, failures)

	handler := &failureHandler{job: job, out: out}
	for _, failure := range failures {
		handler.handleFailure(failure)
	}
	var wait failureReportWait
	if mayWait {
		wait = getFailureReportWait(job, failures[0], handler.outcome, probeTargets)
	}

	if handler.outcome == jobContinues && !job.spec.Suspended {
		enforceRoleDeadlines(job, out, handler)
	}
	if handler.outcome == jobContinues && !job.spec.Suspended && len(failures) == 0 {
		enforceSilenceTimeout(job, out, handler)
	}
	if handler.outcome != jobFailed {
		applySuccessPolicy(job, out, handler)
	}
	if rootCause := job.getLastFailure(); handler.outcome == jobFailed && rootCause != nil {
		setPhase(&job.run, trainyard.Failed, job.run.Reason, diagnosis.JoinMessage(job.run.Message, DescribeFailure(*rootCause)))
	}
	return wait
}

func hasDeletedPod(r *replica) bool {
	return r.state == replicaActive && (r.pod == nil || r.pod.Deleted)
}
