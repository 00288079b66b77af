package kubeflowv1

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	kubeflow "github.com/trainyard/trainyard/api/kubeflow/v1"
	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
	"github.com/trainyard/trainyard/internal/adapter"
	"github.com/trainyard/trainyard/internal/engine"
	"github.com/trainyard/trainyard/internal/jobspec"
	"github.com/trainyard/trainyard/internal/kube"
)

var finalConditionTypes = map[trainyard.Phase]string{trainyard.Succeeded: kubeflow.ConditionSucceeded, trainyard.Failed: kubeflow.ConditionFailed}

// ReadStatus implements adapter.Adapter.
func (kindConfig) ReadStatus(object *kube.Object) (adapter.Status, error) {
	status, err := kube.DecodeStatus[kubeflow.JobStatus](object.Status)
	return adapter.Status{
		Run: getRun(status), HasRun: status.Run != nil,
		WasSuspended: findCondition(status.Conditions, kubeflow.ConditionSuspended) != nil,
	}, err
}

// getRun returns the stored state. For a status that training-operator wrote, it is derived from
// the conditions, so that a finished job stays finished.
func getRun(status kubeflow.JobStatus) trainyard.Run {
	if status.Run != nil {
		return *status.Run
	}
	findTrueCondition := func(conditionType string) *kubeflow.JobCondition {
		if condition := findCondition(status.Conditions, conditionType); condition != nil && condition.Status == corev1.ConditionTrue {
			return condition
		}
		return nil
	}
	run := trainyard.Run{StartTime: status.StartTime, ServicePerReplica: status.StartTime != nil}
	var final *kubeflow.JobCondition
	switch failed, succeeded := findTrueCondition(kubeflow.ConditionFailed), findTrueCondition(kubeflow.ConditionSucceeded); {
	case failed != nil:
		run.Phase, run.Reason, final = trainyard.Failed, engine.ReasonReplicaFailed, failed
	case succeeded != nil:
		run.Phase, run.Reason, final = trainyard.Succeeded, engine.ReasonCompleted, succeeded
	case findTrueCondition(kubeflow.ConditionSuspended) != nil:
		run.Phase = trainyard.Suspended
	}
	if final != nil {
		run.Message, run.EndTime = final.Message, cmp.Or(status.CompletionTime, &final.LastTransitionTime)
	}
	return run
}

// BuildStatus implements adapter.StatusBuilder.
func (c kindConfig) BuildStatus(stored json.RawMessage, spec *jobspec.Spec, decision engine.Decision, now time.Time) (json.RawMessage, error) {
	previous, err := kube.DecodeStatus[kubeflow.JobStatus](stored)
	if err != nil {
		return nil, err
	}
	status := previous
	if !getRun(previous).Phase.Final() {
		status.Conditions = c.buildConditions(previous.Conditions, spec, decision, now)
		status.ReplicaStatuses = c.buildReplicaStatuses(spec, decision)
	}
	status.Run, status.StartTime, status.CompletionTime = &decision.Run, decision.Run.StartTime, decision.Run.EndTime
	return kube.MarshalIfChanged(previous, status)
}

func (c kindConfig) buildReplicaStatuses(spec *jobspec.Spec, decision engine.Decision) map[string]kubeflow.ReplicaStatus {
	statuses := map[string]kubeflow.ReplicaStatus{}
	for name, counts := range decision.Counts {
		status := kubeflow.ReplicaStatus{Active: counts.Active, Succeeded: counts.Succeeded, Failed: counts.Failed}
		// Workflows wait for succeeded to reach the number of replicas.
		if decision.Run.Phase == trainyard.Succeeded {
			status.Active, status.Succeeded = 0, counts.Succeeded+counts.Active
		}
		if c.scalable {
			status.Selector = labels.Merge(spec.Labels, labels.Set{kubeflow.LabelReplicaType: strings.ToLower(name)}).String()
		}
		statuses[name] = status
	}
	return statuses
}

// buildConditions returns the list with the present state last, which is where clients look.
func (c kindConfig) buildConditions(previous []kubeflow.JobCondition, spec *jobspec.Spec, decision engine.Decision, now time.Time) []kubeflow.JobCondition {
	var conditions []kubeflow.JobCondition
	add := func(conditionType string, status corev1.ConditionStatus, state, message string) {
		condition := kubeflow.JobCondition{
			Type: conditionType, Status: status, Reason: c.kind + state, Message: message,
			LastUpdateTime: metav1.NewTime(now), LastTransitionTime: metav1.NewTime(now),
		}
		if old := findCondition(previous, conditionType); old != nil && old.Status == status {
			condition.LastTransitionTime = old.LastTransitionTime
			if old.Reason == condition.Reason && old.Message == message {
				condition.LastUpdateTime = old.LastUpdateTime
			}
		}
		conditions = append(conditions, condition)
	}
	run := decision.Run
	subject := c.kind + " " + spec.Name
	// As in training-operator, an active leader makes the Running condition true.
	leader := spec.Services.Leader
	running := run.Phase == trainyard.Running || run.Phase == trainyard.Pending && leader != nil && decision.Counts[leader.Role.Name].Active > 0
	hasRun := findCondition(previous, kubeflow.ConditionRunning) != nil || findCondition(previous, kubeflow.ConditionRestarting) != nil
	resumed := run.Phase != trainyard.Suspended && findCondition(previous, kubeflow.ConditionSuspended) != nil

	add(kubeflow.ConditionCreated, corev1.ConditionTrue, "Created", subject+" is created.")
	if hasRun && !running && (run.Phase == trainyard.Suspended || run.Phase == trainyard.Pending) {
		state := "Running"
		if resumed || run.Phase == trainyard.Suspended {
			state = "Suspended"
		}
		add(kubeflow.ConditionRunning, corev1.ConditionFalse, state, subject+" is not running.")
	}
	if resumed {
		add(kubeflow.ConditionSuspended, corev1.ConditionFalse, "Resumed", subject+" is resumed.")
	}
	switch {
	case running:
		add(kubeflow.ConditionRunning, corev1.ConditionTrue, "Running", subject+" is running.")
	case run.Phase == trainyard.Suspended:
		add(kubeflow.ConditionSuspended, corev1.ConditionTrue, "Suspended", subject+" is suspended.")
	case run.Phase == trainyard.Restarting:
		add(kubeflow.ConditionRestarting, corev1.ConditionTrue, "Restarting", subject+" is restarting: "+run.Message)
	case run.Phase.Final():
		if hasRun {
			add(kubeflow.ConditionRunning, corev1.ConditionFalse, "Running", subject+" is not running.")
		}
		add(finalConditionTypes[run.Phase], corev1.ConditionTrue, string(run.Phase), subject+" has "+strings.ToLower(string(run.Phase))+": "+run.Message)
	}
	return conditions
}

func findCondition(conditions []kubeflow.JobCondition, conditionType string) *kubeflow.JobCondition {
	if i := slices.IndexFunc(conditions, func(c kubeflow.JobCondition) bool { return c.Type == conditionType }); i >= 0 {
		return &conditions[i]
	}
	return nil
}
