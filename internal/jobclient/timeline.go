package jobclient

import (
	"cmp"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
)

// Span is the time that a job spent in one phase. Pending covers everything before the latest start, including suspensions.
type Span struct {
	Phase trainyard.Phase `json:"phase"`
	From  metav1.Time     `json:"from"`
	// To is nil while the span lasts.
	To *metav1.Time `json:"to,omitempty"`
}

func buildTimeline(created metav1.Time, run trainyard.Run) []Span {
	// An adopted job is older than its object.
	start := created
	if run.StartTime != nil && run.StartTime.Before(&start) {
		start = *run.StartTime
	}
	spans := []Span{{Phase: trainyard.Pending, From: start}}
	enterPhase := func(phase trainyard.Phase, at *metav1.Time) {
		if last := &spans[len(spans)-1]; at != nil && phase != last.Phase && !at.Before(&last.From) {
			last.To = at
			spans = append(spans, Span{Phase: phase, From: *at})
		}
	}
	runningAt := run.RunningAt
	// RunningAt is unset if another operator wrote the status, or if the job succeeded before it was observed running.
	if run.Phase == trainyard.Running && len(run.Failures) == 0 || run.Phase == trainyard.Succeeded {
		runningAt = cmp.Or(runningAt, run.StartTime)
	}
	enterPhase(trainyard.Running, runningAt)
	for i, failure := range run.Failures {
		if failure.RecoveredAt != nil || i == len(run.Failures)-1 && run.Phase == trainyard.Restarting {
			enterPhase(trainyard.Restarting, &failure.Time)
			enterPhase(trainyard.Running, failure.RecoveredAt)
		}
	}
	if run.Phase == trainyard.Suspended {
		enterPhase(trainyard.Suspended, cmp.Or(run.SuspendedAt, &spans[len(spans)-1].From))
	}
	spans[len(spans)-1].To = run.EndTime
	return spans
}
