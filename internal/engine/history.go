package engine

import (
	"cmp"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
	"github.com/trainyard/trainyard/internal/diagnosis"
	"github.com/trainyard/trainyard/internal/jobspec"
	"github.com/trainyard/trainyard/internal/timing"
)

// maxHistoryReasonBytes bounds a reason in the histories. Reasons can come from pods and other controllers.
const maxHistoryReasonBytes = 64

// RecordPhaseChange appends run.Phase and run.Reason to run.PhaseChanges, unless run.Phase equals previous or is
// recorded already. A final phase also ends the current attempt. It does not modify the elements of run's slices,
// so run can be a shallow copy. Decide and Abort call it; it is exported for controllers that set Run.Phase themselves.
func RecordPhaseChange(run *trainyard.Run, previous trainyard.Phase, now time.Time) {
	count := len(run.PhaseChanges)
	if run.Phase == previous || count > 0 && run.PhaseChanges[count-1].Phase == run.Phase {
		return
	}
	change := trainyard.PhaseChange{Phase: run.Phase, Time: metav1.Time{Time: now}, Reason: truncateReason(run.Reason)}
	if run.Phase.Final() {
		change.Time = *cmp.Or(run.EndTime, &change.Time)
		endAttempt(run, change.Reason, change.Time.Time)
	}
	run.PhaseChanges = appendBounded(run.PhaseChanges, change, trainyard.MaxPhaseChanges)
	run.OmittedPhaseChanges += int32(count + 1 - len(run.PhaseChanges))
}

// recordHistory records the changes from stored to run. attemptEndReason is set if the decision ends the current attempt.
//
// It changes run only together with the phase, the start time or the pod generation. So it causes no status write
// of its own, even if stored has no history.
func recordHistory(run *trainyard.Run, stored trainyard.Run, attemptEndReason string, spec *jobspec.Spec, now time.Time) {
	hasChanged := run.Phase != stored.Phase || run.PodGeneration != stored.PodGeneration || stored.StartTime == nil
	if hasChanged && run.StartTime != nil && spec.Mirror == nil {
		recordAttempts(run, stored, attemptEndReason, spec.Backend, now)
	}
	RecordPhaseChange(run, stored.Phase, now)
}

// recordAttempts starts the next attempt in the decision that ends the previous one, or in the one that resumes the job.
// Both are stored before any pod is created, so every controller gives the new pods the same number.
func recordAttempts(run *trainyard.Run, stored trainyard.Run, endReason, backend string, now time.Time) {
	run.AttemptNumber = new(stored.GetAttemptNumber())
	isActive := run.Phase != trainyard.Suspended && !run.Phase.Final()
	if len(run.Attempts) == 0 && (isActive || stored.Phase != trainyard.Suspended) {
		// This is the first launch, or a stored status without history.
		startTime := timing.Latest(run.StartTime.Time, cmp.Or(stored.RestartedAt, run.StartTime).Time)
		startAttempt(run, stored.GetAttemptNumber(), backend, startTime)
	}
	if endReason != "" {
		endAttempt(run, endReason, now)
	}
	if isActive && run.Attempts[len(run.Attempts)-1].EndTime != nil {
		startAttempt(run, stored.GetAttemptNumber()+1, backend, now)
	}
}

func startAttempt(run *trainyard.Run, number int32, backend string, startTime time.Time) {
	attempt := trainyard.Attempt{Number: number, Backend: backend, StartTime: metav1.Time{Time: startTime}}
	run.AttemptNumber, run.Attempts = &number, appendBounded(run.Attempts, attempt, trainyard.MaxAttempts)
}

// endAttempt ends the current attempt, unless there is none or it has ended.
func endAttempt(run *trainyard.Run, reason string, endTime time.Time) {
	last := len(run.Attempts) - 1
	if last < 0 || run.Attempts[last].EndTime != nil {
		return
	}
	run.Attempts = slices.Clone(run.Attempts)
	run.Attempts[last].EndTime, run.Attempts[last].EndReason = &metav1.Time{Time: endTime}, reason
}

// getAttemptEndReason returns the end reason of an attempt that is restarted because of rootCause.
func getAttemptEndReason(rootCause *trainyard.Failure) string {
	switch {
	case rootCause.Interrupted:
		return ReasonInterrupted
	case rootCause.Reason == ReasonOutputTimeout:
		return ReasonOutputTimeout
	}
	return ReasonReplicaFailed
}

// correctAttemptEndReason updates the attempt that an incident ended, after a late report has replaced its root cause.
func correctAttemptEndReason(attempts []trainyard.Attempt, rootCause *trainyard.Failure) {
	for i, attempt := range attempts {
		isRestartedByIncident := attempt.EndReason == ReasonReplicaFailed || attempt.EndReason == ReasonInterrupted
		if attempt.Number == rootCause.GetAttemptNumber() && isRestartedByIncident {
			attempts[i].EndReason = getAttemptEndReason(rootCause)
		}
	}
}

// appendBounded returns a copy of history with entry appended. Beyond limit, it drops the oldest entries
// that follow the first trainyard.RetainedFirstEntries.
func appendBounded[T any](history []T, entry T, limit int) []T {
	history = append(slices.Clone(history), entry)
	if excess := len(history) - limit; excess > 0 {
		return slices.Delete(history, trainyard.RetainedFirstEntries, trainyard.RetainedFirstEntries+excess)
	}
	return history
}

func truncateReason(reason string) string {
	return diagnosis.SanitizeText(reason[:min(len(reason), maxHistoryReasonBytes)])
}
