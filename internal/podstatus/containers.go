package podstatus

import (
	"cmp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
	"github.com/trainyard/trainyard/internal/diagnosis"
	"github.com/trainyard/trainyard/internal/engine"
	"github.com/trainyard/trainyard/internal/jobspec"
)

// reasonRestartingAll is on the containers that a RestartAllContainers rule stops. The kubelet gives
// them exit code 137 and no time, in place of their real exit status.
const reasonRestartingAll = "RestartingAllContainers"

// containerSummary summarizes the statuses of the containers that decide a pod's result.
type containerSummary struct {
	// total and succeeded count regular containers only.
	total, succeeded int
	// activeAt is when one of them last started or ended.
	activeAt, finishedAt time.Time
	startedAt            time.Time
	// failure is the earliest exit after which the kubelet does not restart the container.
	failure *engine.Termination
	// crash is an exit after which the kubelet has not yet restarted the container.
	crash        *engine.Termination
	mainExitCode int32
	restarts     int32
	lastRestart  engine.Termination
	// restartTogether is set if one rule restarts all containers, which raises every restart count.
	restartTogether bool
	blocker         jobspec.Blocker
	initializing    bool
	probed          []string
	collector       string
	// anyRunning covers injected containers too.
	anyRunning bool
}

func summarizeContainers(pod *corev1.Pod) containerSummary {
	summary := containerSummary{mainExitCode: engine.NoExitCode, restartTogether: hasRestartAllRule(&pod.Spec)}
	var declared []string
	if names := pod.Annotations[trainyard.AnnotationContainers]; names != "" {
		declared = strings.Split(names, ",")
	} else {
		for _, container := range slices.Concat(pod.Spec.Containers, pod.Spec.InitContainers) {
			declared = append(declared, container.Name)
		}
	}
	for i := range pod.Spec.InitContainers {
		container := &pod.Spec.InitContainers[i]
		status := findContainerStatus(container, pod.Status.InitContainerStatuses)
		if status == nil {
			continue
		}
		summary.initializing = summary.initializing || status.State.Running != nil && !jobspec.IsSidecar(container)
		if slices.Contains(declared, container.Name) {
			summary.addStatus(pod, container, status, true)
		}
	}
	for i := range pod.Spec.Containers {
		container := &pod.Spec.Containers[i]
		status := findContainerStatus(container, pod.Status.ContainerStatuses)
		summary.anyRunning = summary.anyRunning || status != nil && status.State.Running != nil
		if !slices.Contains(declared, container.Name) {
			if !isKatibCollector(pod, container.Name) {
				continue
			}
			summary.collector = container.Name
		}
		summary.total++
		if container.LivenessProbe != nil || container.StartupProbe != nil {
			summary.probed = append(summary.probed, container.Name)
		}
		if status == nil {
			continue
		}
		summary.addStatus(pod, container, status, false)
		if container.Name == declared[0] {
			summary.addMainContainerStatus(status)
		}
	}
	return summary
}

func hasRestartAllRule(spec *corev1.PodSpec) bool {
	return slices.ContainsFunc(jobspec.ListContainers(spec), func(container *corev1.Container) bool {
		return slices.ContainsFunc(container.RestartPolicyRules, func(rule corev1.ContainerRestartRule) bool {
			return rule.Action == corev1.ContainerRestartRuleActionRestartAllContainers
		})
	})
}

// isKatibCollector reports whether an injected container is Katib's metrics collector. A trial has no
// result until that has exited. A custom collector can have any name, so only mesh proxies are ruled out.
func isKatibCollector(pod *corev1.Pod, name string) bool {
	_, isTrial := pod.Labels["katib.kubeflow.org/trial"]
	return name == "metrics-logger-and-collector" || isTrial && name != "istio-proxy" && name != "linkerd-proxy"
}

func (c *containerSummary) addMainContainerStatus(status *corev1.ContainerStatus) {
	state := status.State
	switch {
	case state.Terminated != nil:
		c.mainExitCode, c.startedAt = state.Terminated.ExitCode, state.Terminated.StartedAt.Time
	case state.Running != nil:
		c.startedAt = state.Running.StartedAt.Time
	}
	if status.RestartCount > 0 {
		c.startedAt = time.Time{}
	}
}

func findContainerStatus(container *corev1.Container, statuses []corev1.ContainerStatus) *corev1.ContainerStatus {
	for i := range statuses {
		if statuses[i].Name == container.Name {
			return &statuses[i]
		}
	}
	return nil
}

func (c *containerSummary) addStatus(pod *corev1.Pod, container *corev1.Container, status *corev1.ContainerStatus, isInit bool) {
	// As in a batch Job, a sidecar's restarts are not retries if the pod's restartPolicy is Never.
	if isInit && jobspec.IsSidecar(container) && pod.Spec.RestartPolicy == corev1.RestartPolicyNever {
		status = &corev1.ContainerStatus{State: status.State}
	}
	if running := status.State.Running; running != nil && running.StartedAt.After(c.activeAt) {
		c.activeAt = running.StartedAt.Time
	}
	if ended := cmp.Or(status.State.Terminated, status.LastTerminationState.Terminated); ended != nil && ended.FinishedAt.After(c.activeAt) {
		c.activeAt = ended.FinishedAt.Time
	}
	c.addRestarts(container, status)
	if waiting := status.State.Waiting; waiting != nil && c.blocker.Reason == "" {
		c.blocker = getContainerBlocker(waiting)
	}
	if isInit && jobspec.IsSidecar(container) {
		return
	}
	exit := status.State.Terminated
	isInBackoff := status.State.Waiting != nil && status.State.Waiting.Reason == engine.ReasonCrashLoop
	if last := status.LastTerminationState.Terminated; last != nil && isInBackoff {
		c.crash = cmp.Or(c.crash, new(newTermination(container.Name, last)))
	}
	if exit == nil {
		return
	}
	if pod.Status.Phase != corev1.PodFailed {
		if exit.Reason == reasonRestartingAll || findCondition(pod, corev1.AllContainersRestarting, corev1.ConditionTrue) != nil {
			return
		}
		if WillRestart(pod.Spec.RestartPolicy, container, exit.ExitCode) {
			// Under restartPolicy Always, an init container that has succeeded does not run again.
			if !isInit || exit.ExitCode != 0 {
				c.crash = cmp.Or(c.crash, new(newTermination(container.Name, exit)))
			}
			return
		}
	}
	switch {
	case exit.ExitCode != 0:
		if c.failure == nil || exit.FinishedAt.Time.Before(c.failure.Time) {
			c.failure = new(newTermination(container.Name, exit))
		}
	case !isInit:
		c.succeeded++
		if exit.FinishedAt.After(c.finishedAt) {
			c.finishedAt = exit.FinishedAt.Time
		}
	}
}

func (c *containerSummary) addRestarts(container *corev1.Container, status *corev1.ContainerStatus) {
	if c.restartTogether {
		c.restarts = max(c.restarts, status.RestartCount)
	} else {
		c.restarts += status.RestartCount
	}
	last := status.LastTerminationState.Terminated
	if last == nil {
		return
	}
	switch {
	case last.Reason == reasonRestartingAll:
		c.lastRestart = cmp.Or(c.lastRestart, engine.Termination{
			ExitCode: engine.NoExitCode, Reason: reasonRestartingAll, Message: "a restartPolicyRules entry restarted all containers",
		})
	case !last.FinishedAt.Time.Before(c.lastRestart.Time):
		c.lastRestart = newTermination(container.Name, last)
	}
}

// WillRestart reports whether the kubelet restarts a container that has exited with this code.
func WillRestart(policy corev1.RestartPolicy, container *corev1.Container, exitCode int32) bool {
	for _, rule := range container.RestartPolicyRules {
		if codes := rule.ExitCodes; codes != nil &&
			slices.Contains(codes.Values, exitCode) == (codes.Operator == corev1.ContainerRestartRuleOnExitCodesOpIn) {
			return true
		}
	}
	if container.RestartPolicy != nil {
		policy = corev1.RestartPolicy(*container.RestartPolicy)
	}
	return policy == corev1.RestartPolicyAlways || policy == corev1.RestartPolicyOnFailure && exitCode != 0
}

func (c *containerSummary) getResult(pod *corev1.Pod) (engine.PodState, engine.Termination) {
	success := engine.Termination{Time: c.finishedAt}
	allSucceeded := c.total > 0 && c.succeeded == c.total
	switch {
	case pod.Status.Phase == corev1.PodSucceeded && pod.Status.Reason == "":
		return engine.PodSucceeded, success
	case pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed:
		// A reason means that the kubelet ended the pod, so exit code 0 does not show success.
		if allSucceeded && pod.Status.Reason == "" {
			return engine.PodSucceeded, success
		}
		termination := engine.Termination{ExitCode: engine.NoExitCode, Reason: "PodFailed", Time: c.finishedAt}
		if c.failure != nil {
			termination = *c.failure
		}
		termination.Reason, termination.Message = cmp.Or(pod.Status.Reason, termination.Reason), diagnosis.TruncateMessage(pod.Status.Message)
		return engine.PodFailed, termination
	// If no container is running, wait for the final phase: only then does the kubelet report an eviction.
	case c.anyRunning && c.failure != nil:
		return engine.PodFailed, *c.failure
	case c.anyRunning && allSucceeded:
		return engine.PodSucceeded, success
	case pod.Status.Phase == corev1.PodRunning:
		return engine.PodRunning, engine.Termination{}
	}
	return engine.PodStarting, engine.Termination{}
}

func newTermination(container string, exit *corev1.ContainerStateTerminated) engine.Termination {
	return engine.Termination{
		Container: container, ExitCode: exit.ExitCode, Reason: exit.Reason,
		Log: diagnosis.TruncateLog(exit.Message), Time: exit.FinishedAt.Time,
	}
}

func getContainerBlocker(waiting *corev1.ContainerStateWaiting) jobspec.Blocker {
	switch waiting.Reason {
	case "", "PodInitializing", "ContainerCreating", reasonRestartingAll:
		return jobspec.Blocker{}
	case "ErrImagePull", "ImagePullBackOff", "ErrImageNeverPull", "InvalidImageName", "RegistryUnavailable":
		return jobspec.Blocker{Reason: engine.ReasonImagePull, Message: diagnosis.TruncateMessage(waiting.Message)}
	}
	return jobspec.Blocker{Reason: waiting.Reason, Message: diagnosis.TruncateMessage(waiting.Message)}
}
