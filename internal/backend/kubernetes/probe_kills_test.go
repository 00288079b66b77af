package kubernetes

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/trainyard/trainyard/internal/engine"
)

var testTime = time.Date(2030, time.January, 1, 0, 0, 0, 0, time.UTC)

func TestFindProbeKill(t *testing.T) {
	restarted := engine.Pod{Restarts: 1, LastRestart: engine.Termination{Time: testTime}}
	for name, c := range map[string]struct {
		pod               engine.Pod
		message           string
		offset            time.Duration
		expectedContainer string
	}{
		"liveness probe":            {engine.Pod{}, "Container main failed liveness probe", 0, "main"},
		"last container of the pod": {engine.Pod{}, "Stopping container main", 0, "main"},
		"startup probe":             {engine.Pod{}, "Container main failed startup probe", 0, "main"},
		"sidecar stopped at end":    {engine.Pod{}, "Stopping container proxy", 0, ""},
		"injected container":        {engine.Pod{}, "Container proxy failed liveness probe", 0, ""},
		"sidecar's probe":           {engine.Pod{}, "Init container proxy failed liveness probe", 0, ""},
		"kill of an earlier run":    {restarted, "Container main failed liveness probe, will be restarted", 0, ""},
		"kill of the restarted run": {restarted, "Container main failed liveness probe, will be restarted", time.Minute, "main"},
	} {
		t.Run(name, func(t *testing.T) {
			c.pod.ProbedContainers = "main"
			container := findProbeKill(c.pod, []corev1.Event{{Message: c.message, LastTimestamp: metav1.NewTime(testTime.Add(c.offset))}})
			if container != c.expectedContainer {
				t.Errorf("the container is %q, expected container %q", container, c.expectedContainer)
			}
		})
	}
}
