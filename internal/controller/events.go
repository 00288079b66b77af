// Package controller holds what the reconcilers in its subpackages share: Events, metrics and per-object state.
package controller

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/record"

	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
	"github.com/trainyard/trainyard/internal/engine"
	"github.com/trainyard/trainyard/internal/kube"
)

// RecordTransition records Events and metrics for what a stored change of a job means to the user.
func RecordTransition(events record.EventRecorder, job *kube.Object, before, after trainyard.Run) {
	updateMetrics(job.Kind, before, after)
	event := func(eventType, reason, message string) { kube.RecordEvent(events, job, eventType, reason, message) }
	for _, warning := range after.Warnings {
		if !slices.Contains(before.Warnings, warning) {
			event(corev1.EventTypeWarning, kube.ReasonNoEffect, warning)
		}
	}
	if before.Phase == trainyard.Suspended && after.Phase != trainyard.Suspended {
		event(corev1.EventTypeNormal, job.Kind+"Resumed", "the job is resumed")
	}
	switch entered := after.Phase != before.Phase; {
	case entered && after.Phase == trainyard.Failed:
		event(corev1.EventTypeWarning, job.Kind+"Failed", after.Message)
	case entered && (after.Phase == trainyard.Succeeded || after.Phase == trainyard.Suspended):
		event(corev1.EventTypeNormal, job.Kind+string(after.Phase), after.Message)
	case after.Restarts > before.Restarts && len(after.Failures) > 0:
		event(corev1.EventTypeWarning, job.Kind+"Restarting", engine.DescribeFailure(after.Failures[len(after.Failures)-1]))
	case after.Reason != before.Reason && engine.NeedsAttention(after.Reason):
		event(corev1.EventTypeWarning, after.Reason, after.Message)
	}
}
