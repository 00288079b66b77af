package trainjob

import (
	"cmp"
	"encoding/json"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	trainerv1 "github.com/trainyard/trainyard/api/trainer/v1alpha1"
	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
	"github.com/trainyard/trainyard/internal/adapter"
	"github.com/trainyard/trainyard/internal/engine"
	"github.com/trainyard/trainyard/internal/jobspec"
	"github.com/trainyard/trainyard/internal/kube"
)

// ReadStatus implements adapter.Adapter.
func (Adapter) ReadStatus(object *kube.Object) (adapter.Status, error) {
	status, err := kube.DecodeStatus[trainerv1.TrainJobStatus](object.Status)
	return adapter.Status{Run: getRun(status), HasRun: status.Run != nil}, err
}

// getRun returns the stored state. For a job that Kubeflow Trainer finished, it is derived from the
// conditions, so that the job stays finished.
func getRun(status trainerv1.TrainJobStatus) trainyard.Run {
	if status.Run != nil {
		return *status.Run
	}
	for _, final := range []struct {
		condition string
		phase     trainyard.Phase
	}{{trainerv1.ConditionFailed, trainyard.Failed}, {trainerv1.ConditionComplete, trainyard.Succeeded}} {
		if c := meta.FindStatusCondition(status.Conditions, final.condition); c != nil && c.Status == metav1.ConditionTrue {
			return trainyard.Run{Phase: final.phase, Reason: c.Reason, Message: c.Message, EndTime: &c.LastTransitionTime}
		}
	}
	return trainyard.Run{}
}

// statusBuilder holds what a TrainJob's status needs beyond the spec.
type statusBuilder struct {
	// replicatedJobs has the number of the spec's roles that belong to each replicated job, in order.
	replicatedJobs        []roleRange
	hasFailurePolicy      bool
	hasUnsupportedRuntime bool
	// mirroredJobs is the JobSet's own counts, for a job that runs as one.
	mirroredJobs []trainerv1.JobStatus
}

type roleRange struct {
	name      string
	roleCount int
}

func newStatusBuilder(t *translation) statusBuilder {
	_, isSupported := findRuntimeType(t.source.RuntimeRef)
	builder := statusBuilder{
		hasFailurePolicy:      t.runtime.Template.Spec.FailurePolicy != nil,
		hasUnsupportedRuntime: !isSupported && t.spec.Snapshot == "",
	}
	for _, job := range t.replicatedJobs {
		builder.replicatedJobs = append(builder.replicatedJobs, roleRange{job.Name, len(job.roles)})
	}
	return builder
}

// BuildStatus implements adapter.StatusBuilder.
func (b statusBuilder) BuildStatus(stored json.RawMessage, spec *jobspec.Spec, decision engine.Decision, now time.Time) (json.RawMessage, error) {
	previous, err := kube.DecodeStatus[trainerv1.TrainJobStatus](stored)
	if err != nil {
		return nil, err
	}
	status := previous
	if !getRun(previous).Phase.Final() {
		status.Conditions, status.JobsStatus = b.buildConditions(previous.Conditions, decision.Run, now), b.buildJobsStatus(spec, decision)
	}
	status.Run, status.StartTime, status.CompletionTime = &decision.Run, decision.Run.StartTime, decision.Run.EndTime
	return kube.MarshalIfChanged(previous, status)
}

// buildConditions returns none for a job that waits or runs: Kubeflow's SDK takes any for "not running".
func (b statusBuilder) buildConditions(previous []metav1.Condition, run trainyard.Run, now time.Time) []metav1.Condition {
	condition := metav1.Condition{Status: metav1.ConditionTrue, Message: run.Message, LastTransitionTime: metav1.NewTime(now)}
	switch run.Phase {
	case trainyard.Suspended:
		condition.Type, condition.Reason = trainerv1.ConditionSuspended, "Suspended"
	case trainyard.Succeeded:
		condition.Type, condition.Reason = trainerv1.ConditionComplete, "AllJobsCompleted"
	case trainyard.Failed:
		condition.Type, condition.Reason = trainerv1.ConditionFailed, b.getFailureReason(run.Reason)
	default:
		return nil
	}
	if old := meta.FindStatusCondition(previous, condition.Type); old != nil && old.Status == condition.Status {
		condition.LastTransitionTime = old.LastTransitionTime
	}
	return []metav1.Condition{condition}
}

// getFailureReason uses Kubeflow Trainer's reason where it has one.
func (b statusBuilder) getFailureReason(reason string) string {
	switch {
	case b.hasUnsupportedRuntime:
		return "TrainingRuntimeNotSupported"
	case reason != engine.ReasonBackoffLimit && reason != engine.ReasonPodFailurePolicy && reason != engine.ReasonRoleDeadline:
		return cmp.Or(reason, "FailedJobs")
	case b.hasFailurePolicy:
		return "FailJobSetFailurePolicyAction"
	}
	return "FailedJobs"
}

// buildJobsStatus counts Jobs, each of which is a role.
func (b statusBuilder) buildJobsStatus(spec *jobspec.Spec, decision engine.Decision) (statuses []trainerv1.JobStatus) {
	if spec.Mirror != nil {
		return b.mirroredJobs
	}
	phase, roles := decision.Run.Phase, spec.Roles
	for _, job := range b.replicatedJobs {
		status := trainerv1.JobStatus{Name: job.name}
		for _, role := range roles[:job.roleCount] {
			counts, size := decision.Counts[role.Name], int32(role.Replicas)
			switch {
			case counts.Failed > 0:
				status.Failed++
			case counts.Succeeded == size && size > 0:
				status.Succeeded++
			case phase.Final():
			case phase == trainyard.Suspended:
				status.Suspended++
				status.Active += min(1, counts.Live)
			default:
				status.Active += min(1, counts.Live)
				if counts.Ready+counts.Succeeded == size {
					status.Ready++
				}
			}
		}
		statuses, roles = append(statuses, status), roles[job.roleCount:]
	}
	return statuses
}
