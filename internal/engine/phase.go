package engine

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
	"github.com/trainyard/trainyard/internal/diagnosis"
)

func setPhase(run *trainyard.Run, phase trainyard.Phase, reason, message string) {
	run.Phase, run.Reason, run.Message = phase, diagnosis.TruncateMessage(reason), diagnosis.TruncateMessage(message)
}

// setFinalPhase also sets the end time, and clears the back-off and the pending timeout.
func setFinalPhase(run *trainyard.Run, phase trainyard.Phase, reason, message string, now time.Time) {
	setPhase(run, phase, reason, message)
	run.EndTime = &metav1.Time{Time: now}
	run.RetryAt, run.WaitingSince, run.WaitedSeconds = nil, nil, 0
}

// hasRun reports whether the job has ever been Running, and so may have progress to lose.
func hasRun(run *trainyard.Run) bool { return run.RunningAt != nil || run.RanBeforeSuspension }

// isLaunching reports whether the job's current pods have not yet run together, so that none holds progress.
func isLaunching(run *trainyard.Run) bool { return run.Relaunching || run.RunningAt == nil }
