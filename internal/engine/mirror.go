package engine

import (
	"cmp"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// decideMirroredJob decides for a job that another controller started and still runs. The status is a copy of
// Spec.Mirror with the stored phase history. The engine creates no pods, and only cleans up once the job has finished.
func decideMirroredJob(in input) Decision {
	job := &jobState{input: in, run: *in.spec.Mirror}
	job.run.PhaseChanges, job.run.OmittedPhaseChanges = in.stored.PhaseChanges, in.stored.OmittedPhaseChanges
	if job.isFinished() {
		job.run.EndTime = cmp.Or(job.run.EndTime, &metav1.Time{Time: in.now})
	}
	return buildDecision(job, newOutput(in.now))
}
