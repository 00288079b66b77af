package engine

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
	"github.com/trainyard/trainyard/internal/diagnosis"
)

// suspendJob deletes the job's pods and child resources, and pauses its pending timeout. setStartTimes resumes it.
func suspendJob(job *jobState, out *output) {
	scope := resetAll
	if job.spec.SuspendKeepsResults {
		scope = resetUnsucceeded
	}
	job.resetReplicas(scope, ReasonSuspended)
	run := &job.run
	if run.WaitingSince != nil {
		run.WaitedSeconds += int64(job.now.Sub(run.WaitingSince.Time) / time.Second)
	}
	run.WaitingSince, run.RetryAt = nil, nil
	if run.Phase != trainyard.Suspended {
		run.SuspendedAt = &metav1.Time{Time: job.now}
	}
	out.ChildResources = DeleteChildResources
	setPhase(run, trainyard.Suspended, ReasonSuspended, diagnosis.JoinMessage("the job is suspended", describeStuckPod(job).Message))
}
