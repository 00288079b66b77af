package simulation

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	gracePeriod      = 30 * time.Second
	nodeMonitorGrace = 50 * time.Second
	// kubeletLag is the maximum delay before a healthy kubelet reports a status.
	kubeletLag = time.Second
)

// pod is a stored pod, and the actual state of its process.
type pod struct {
	*corev1.Pod
	job *job
	// isLateCreate marks a pod whose create request was in flight while the job changed, which nothing can prevent.
	isLateCreate      bool
	isAlive, isSilent bool
	printedAt         time.Time
	// report is the status that the kubelet has yet to write.
	report         *corev1.PodStatus
	reportDeadline time.Time
}

func (s *simulator) updatePod(p *pod, change func(*corev1.Pod)) {
	p.Pod = p.DeepCopy()
	change(p.Pod)
	s.api.put("Pod", p.Pod)
}

func (s *simulator) removePod(p *pod) {
	s.tracef("%s is gone", p.Name)
	s.api.remove("Pod", p.Pod)
	s.pods = slices.DeleteFunc(slices.Clone(s.pods), func(other *pod) bool { return other == p })
}

func (s *simulator) isLost(p *pod) bool { return !s.lostNodes[p.Spec.NodeName].IsZero() }

func (s *simulator) isMarkedLost(node string) bool {
	return !s.lostNodes[node].IsZero() && s.now.Sub(s.lostNodes[node]) >= nodeMonitorGrace
}

func (p *pod) isStopping() bool {
	return p.DeletionTimestamp != nil || p.Spec.ActiveDeadlineSeconds != nil
}

func (p *pod) hasEnded() bool {
	return p.Status.Phase == corev1.PodSucceeded || p.Status.Phase == corev1.PodFailed
}

// terminatePod simulates the API server's handling of a request to delete a pod.
func (s *simulator) terminatePod(p *pod, disruption string) {
	if p.DeletionTimestamp != nil {
		return
	}
	grace := gracePeriod
	if p.Spec.NodeName == "" || p.hasEnded() {
		grace = 0
	}
	s.updatePod(p, func(object *corev1.Pod) {
		object.DeletionTimestamp, object.DeletionGracePeriodSeconds = new(s.getTimestamp(grace)), new(int64(grace/time.Second))
		if disruption != "" {
			object.Status.Conditions = []corev1.PodCondition{{Type: corev1.DisruptionTarget, Status: corev1.ConditionTrue, Reason: disruption, LastTransitionTime: s.getTimestamp(0)}}
		}
	})
	if grace == 0 {
		s.removePod(p)
	}
}

func (s *simulator) getTimestamp(after time.Duration) metav1.Time {
	return metav1.NewTime(s.now.Add(after).Truncate(time.Second))
}

func (s *simulator) startProcess(p *pod, restarts int32, last corev1.ContainerState) {
	p.isAlive, p.isSilent, p.printedAt = true, false, s.now
	p.report, p.reportDeadline = &corev1.PodStatus{Phase: corev1.PodRunning, ContainerStatuses: []corev1.ContainerStatus{{
		Name: p.Spec.Containers[0].Name, RestartCount: restarts, LastTerminationState: last,
		State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: s.getTimestamp(0)}},
	}}}, s.now.Add(kubeletLag)
}

func (s *simulator) exitProcess(p *pod, code int32, log string) {
	s.tracef("%s exits with code %d", p.Name, code)
	s.writeReport(p)
	if !p.isStopping() && !p.isLateCreate {
		p.job.exits[p.Name] = processExit{at: s.now, crashed: code != 0 && log != peerDisconnectLog}
	}
	container := p.Status.ContainerStatuses[0]
	container.State = corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{ExitCode: code, Message: log, StartedAt: container.State.Running.StartedAt, FinishedAt: s.getTimestamp(0)}}
	phase := corev1.PodSucceeded
	if code != 0 {
		phase = corev1.PodFailed
	}
	p.isAlive, p.report, p.reportDeadline = false, &corev1.PodStatus{Phase: phase, ContainerStatuses: []corev1.ContainerStatus{container}}, s.now.Add(kubeletLag)
	if code != 0 && p.Spec.RestartPolicy == corev1.RestartPolicyOnFailure && !p.isStopping() {
		s.startProcess(p, container.RestartCount+1, container.State)
	}
}

func (s *simulator) writeReport(p *pod) {
	if report := p.report; report != nil {
		s.tracef("%s is reported %s", p.Name, report.Phase)
		p.report = nil
		s.updatePod(p, func(object *corev1.Pod) {
			object.Status.Phase, object.Status.ContainerStatuses = report.Phase, report.ContainerStatuses
		})
	}
}

// stepNodes lets a kubelet, the scheduler or the garbage collector take one step, and reports whether any was possible.
func (s *simulator) stepNodes() bool {
	var steps []func()
	for _, p := range s.pods {
		switch {
		case p.job != s.job && p.DeletionTimestamp == nil:
			steps = append(steps, func() { s.terminatePod(p, "") })
		case s.isMarkedLost(p.Spec.NodeName) && p.Status.Phase == corev1.PodRunning && len(p.Status.Conditions) == 0:
			steps = append(steps, func() {
				s.updatePod(p, func(object *corev1.Pod) {
					object.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionFalse}, {Type: corev1.ContainersReady, Status: corev1.ConditionTrue}}
				})
			})
		case s.isLost(p):
		case p.report != nil:
			steps = append(steps, func() { s.writeReport(p) })
		case p.isStopping() && p.isAlive:
			// A trainer that checkpoints on SIGTERM exits 0.
			steps = append(steps, func() { s.exitProcess(p, pickRandom(s, []int32{0, 143}), "") })
		case p.DeletionTimestamp != nil:
			steps = append(steps, func() { s.removePod(p) })
		case p.Spec.NodeName == "":
			steps = append(steps, func() {
				s.updatePod(p, func(object *corev1.Pod) { object.Spec.NodeName = "node-" + string(object.UID) })
				s.startProcess(p, 0, corev1.ContainerState{})
			})
		}
	}
	for _, object := range s.api.objects {
		if object.kind == "Service" && metav1.GetControllerOfNoCopy(object).UID != s.job.uid {
			steps = append(steps, func() { s.api.remove(object.kind, object.Object) })
		}
	}
	if len(steps) > 0 {
		pickRandom(s, steps)()
	}
	return len(steps) > 0
}

func (s *simulator) advanceClock(d time.Duration) {
	for _, p := range s.pods {
		if !s.isLost(p) && !s.now.Add(d).Before(p.reportDeadline) {
			s.writeReport(p)
		}
	}
	s.now = s.now.Add(d)
	for _, p := range s.pods {
		if p.isAlive && !p.isSilent {
			p.printedAt = s.now
		}
	}
}
