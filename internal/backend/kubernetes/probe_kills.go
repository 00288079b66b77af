package kubernetes

import (
	"context"
	"regexp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
	"github.com/trainyard/trainyard/internal/engine"
	"github.com/trainyard/trainyard/internal/jobspec"
)

// probeKillMessage matches both Events of a probe kill. If no container is left to run, the kubelet
// stops the whole pod, and its Event does not mention the probe.
var probeKillMessage = regexp.MustCompile(`^(?:Container (\S+) failed (?:liveness|startup) probe|Stopping container (\S+)$)`)

// eventsRetryDelay is the wait after a failure to list Events.
const eventsRetryDelay = 15 * time.Second

// probeKillCache holds, for each succeeded pod whose Events were read, the container that a probe killed, or "".
type probeKillCache struct{ byPod map[types.UID]string }

// markKilledPods turns the success of a pod that a probe killed into a failure. A container that
// exits 0 on SIGTERM leaves no trace of that in the pod's status, so only the kubelet's Event shows it.
func (c *probeKillCache) markKilledPods(ctx context.Context, s *syncContext, pods []engine.Pod) {
	var candidates []*engine.Pod
	isCached := true
	for i := range pods {
		if pod := &pods[i]; pod.State == engine.PodSucceeded && pod.ProbedContainers != "" {
			_, isChecked := c.byPod[pod.UID]
			candidates, isCached = append(candidates, pod), isCached && isChecked
		}
	}
	var err error
	if !isCached {
		err = c.readEvents(ctx, s, candidates)
	}
	for _, pod := range candidates {
		switch container, isChecked := c.byPod[pod.UID]; {
		case !isChecked:
			pod.State = engine.PodRunning
			pod.Blocker = jobspec.Blocker{
				Reason: trainyard.ReasonReconcileError, Message: "cannot list Events, to tell whether a probe killed the container: " + err.Error(),
			}
			s.job.Requeue.Schedule(s.job.Now().Add(eventsRetryDelay))
		case container != "":
			pod.State, pod.MainExitCode = engine.PodFailed, engine.NoExitCode
			pod.Termination = engine.Termination{
				Container: container, ExitCode: engine.NoExitCode, Reason: engine.ReasonProbeFailed, Time: pod.Termination.Time,
				Message: "the kubelet stopped container " + container + " for its liveness or startup probe",
			}
		}
	}
}

func (c *probeKillCache) readEvents(ctx context.Context, s *syncContext, succeeded []*engine.Pod) error {
	var events corev1.EventList
	if err := s.Client.List(ctx, &events, client.InNamespace(s.job.Key.Namespace), client.MatchingFields{"reason": "Killing"}); err != nil {
		return err
	}
	eventsByPod := map[types.UID][]corev1.Event{}
	for _, event := range events.Items {
		eventsByPod[event.InvolvedObject.UID] = append(eventsByPod[event.InvolvedObject.UID], event)
	}
	kills := make(map[types.UID]string, len(succeeded))
	for _, pod := range succeeded {
		kills[pod.UID] = findProbeKill(*pod, eventsByPod[pod.UID])
	}
	c.byPod = kills
	return nil
}

// findProbeKill returns the container that the kubelet stopped, if there is one. It ignores the kills
// that the kubelet has followed with a restart, which are counted as such.
func findProbeKill(pod engine.Pod, events []corev1.Event) (container string) {
	for _, event := range events {
		match := probeKillMessage.FindStringSubmatch(event.Message)
		if match == nil || pod.Restarts > 0 && !event.LastTimestamp.After(pod.LastRestart.Time) {
			continue
		}
		if container := match[1] + match[2]; slices.Contains(strings.Split(pod.ProbedContainers, ","), container) {
			return container
		}
	}
	return ""
}
