// Package podstatus reduces a pod to the engine.Pod that the engine decides on. It does no I/O.
package podstatus

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
	"github.com/trainyard/trainyard/internal/diagnosis"
	"github.com/trainyard/trainyard/internal/engine"
	"github.com/trainyard/trainyard/internal/jobspec"
)

// Observe returns the engine's view of pod.
func Observe(pod *corev1.Pod) engine.Pod {
	containers := summarizeContainers(pod)
	observed := ObserveMetadata(pod)
	observed.Node, observed.RestartPolicy = pod.Spec.NodeName, pod.Spec.RestartPolicy
	observed.Secrets = findSecretRefs(&pod.Spec)
	observed.Halted = ptr.Deref(pod.Spec.ActiveDeadlineSeconds, 0) == engine.HaltDeadlineSeconds
	observed.Live = pod.Status.Phase != corev1.PodSucceeded && pod.Status.Phase != corev1.PodFailed
	observed.Ready = findCondition(pod, corev1.PodReady, corev1.ConditionTrue) != nil
	observed.MarkedNotReady = len(pod.Spec.ReadinessGates) == 0 &&
		findCondition(pod, corev1.PodReady, corev1.ConditionFalse) != nil &&
		findCondition(pod, corev1.ContainersReady, corev1.ConditionTrue) != nil
	if observed.Terminating && ptr.Deref(pod.DeletionGracePeriodSeconds, 0) > 0 {
		observed.DeletionDeadline = pod.DeletionTimestamp.Time
	}

	observed.StartedAt, observed.ActiveAt, observed.Initializing = containers.startedAt, containers.activeAt, containers.initializing
	observed.MainExitCode, observed.Restarts, observed.LastRestart = containers.mainExitCode, containers.restarts, containers.lastRestart
	observed.ProbedContainers, observed.Collector = strings.Join(containers.probed, ","), containers.collector

	observed.State, observed.Termination = containers.getResult(pod)
	observed.Exited, observed.ContainerExit = observed.State.IsTerminal(), observed.Termination
	if interruption, isInterrupted := findInterruption(pod, observed); isInterrupted {
		observed.State, observed.Termination = engine.PodInterrupted, interruption
	} else if rejection, isRejected := findRejection(pod); isRejected {
		observed.State, observed.Termination = engine.PodInterrupted, rejection
	}
	if observed.State.IsTerminal() {
		return observed
	}
	observed.Blocker = cmp.Or(getSchedulingBlocker(pod), containers.blocker)
	if crash := containers.crash; crash != nil {
		message := fmt.Sprintf("container %s exited with code %d, and waits to be restarted", crash.Container, crash.ExitCode)
		observed.Crashed, observed.Crash = true, *crash
		observed.Blocker = jobspec.Blocker{Reason: engine.ReasonCrashLoop, Message: message}
	}
	return observed
}

// ObserveMetadata returns the fields of engine.Pod that come from the metadata of a replica's object.
func ObserveMetadata(object metav1.Object) engine.Pod {
	// Another operator's pods have no label, and so have generation 0.
	generation, _ := strconv.ParseInt(object.GetLabels()[trainyard.LabelPodGeneration], 10, 32)
	return engine.Pod{
		Name: object.GetName(), UID: object.GetUID(), Terminating: object.GetDeletionTimestamp() != nil,
		Generation: int32(generation), SpecHash: object.GetAnnotations()[trainyard.AnnotationSpecHash],
	}
}

// findInterruption recognizes a deleted or disrupted pod whatever its exit code, since a trainer that
// checkpoints on SIGTERM exits 0. Timestamps cannot show that a pod exited before its deletion was
// requested, because the kubelet's final delete changes them; only an earlier observation can.
func findInterruption(pod *corev1.Pod, observed engine.Pod) (engine.Termination, bool) {
	termination := engine.PodDeletion
	if observed.Terminating {
		termination.GracePeriod = time.Duration(ptr.Deref(pod.DeletionGracePeriodSeconds, 0)) * time.Second
		termination.Time = pod.DeletionTimestamp.Add(-termination.GracePeriod)
	}
	// On a pod that is still running, the condition can be removed again.
	disruption := findCondition(pod, corev1.DisruptionTarget, corev1.ConditionTrue)
	if disruption == nil || !observed.State.IsTerminal() && !observed.Terminating {
		return termination, observed.Terminating
	}
	termination.Reason, termination.Message = disruption.Reason, diagnosis.TruncateMessage(disruption.Message)
	termination.Time = disruption.LastTransitionTime.Time
	// The kubelet sets the condition only after the pod has stopped, when its peers may already have failed.
	if exitedAt := observed.Termination.Time; !exitedAt.IsZero() && exitedAt.Before(termination.Time) {
		termination.Time = exitedAt
	}
	return termination, true
}

// findRejection recognizes a pod that the kubelet or Kueue failed because of its node.
func findRejection(pod *corev1.Pod) (engine.Termination, bool) {
	if pod.Status.Phase != corev1.PodFailed {
		return engine.Termination{}, false
	}
	rejection := engine.Termination{ExitCode: engine.NoExitCode, Rejected: true}
	if condition := findCondition(pod, engine.ReasonTerminatedByKueue, corev1.ConditionTrue); condition != nil {
		rejection.Reason, rejection.Message = engine.ReasonTerminatedByKueue, diagnosis.TruncateMessage(condition.Message)
		rejection.Time = condition.LastTransitionTime.Time
		return rejection, true
	}
	// The kubelet has an open set of reasons, such as OutOfcpu, and one prefix for all their messages.
	rejection.Reason, rejection.Message = pod.Status.Reason, diagnosis.TruncateMessage(pod.Status.Message)
	return rejection, strings.HasPrefix(pod.Status.Message, "Pod was rejected")
}

func getSchedulingBlocker(pod *corev1.Pod) jobspec.Blocker {
	if unscheduled := findCondition(pod, corev1.PodScheduled, corev1.ConditionFalse); unscheduled != nil {
		reason := cmp.Or(unscheduled.Reason, engine.ReasonUnschedulable)
		return jobspec.Blocker{Reason: reason, Message: diagnosis.TruncateMessage(unscheduled.Message)}
	}
	return jobspec.Blocker{}
}

func findCondition(pod *corev1.Pod, conditionType corev1.PodConditionType, status corev1.ConditionStatus) *corev1.PodCondition {
	for i, condition := range pod.Status.Conditions {
		if condition.Type == conditionType && condition.Status == status {
			return &pod.Status.Conditions[i]
		}
	}
	return nil
}
