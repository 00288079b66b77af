package podstatus_test

import (
	"maps"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
	"github.com/trainyard/trainyard/internal/engine"
	"github.com/trainyard/trainyard/internal/podstatus"
	"github.com/trainyard/trainyard/test/assert"
)

func TestObserve(t *testing.T) {
	const (
		succeeded = `{name: main, state: {terminated: {exitCode: 0, finishedAt: "2030-01-01T00:00:10Z"}}}`
		oomKilled = `{name: main, state: {terminated: {exitCode: 137, reason: OOMKilled}}}`
		sidecar   = `{name: injected, state: {running: {}}}`
		evicted   = `conditions: [{type: DisruptionTarget, status: "True", reason: PreemptionByScheduler}]`
	)
	for name, test := range map[string]struct {
		metadata, status string
		policy           corev1.RestartPolicy
		state            engine.PodState
		reason           string
	}{
		"succeeded": {status: `phase: Succeeded, containerStatuses: [` + succeeded + `]`, state: engine.PodSucceeded},
		"failed": {
			status: `phase: Failed, containerStatuses: [` + oomKilled + `]`, state: engine.PodFailed, reason: "OOMKilled",
		},
		"succeeded beside a sidecar": {
			status: `phase: Running, containerStatuses: [` + succeeded + `,` + sidecar + `]`, state: engine.PodSucceeded,
		},
		"failed beside a sidecar": {
			status: `phase: Running, containerStatuses: [` + oomKilled + `,` + sidecar + `]`, state: engine.PodFailed, reason: "OOMKilled",
		},
		"about to be restarted": {
			status: `phase: Running, containerStatuses: [` + oomKilled + `,` + sidecar + `]`, policy: corev1.RestartPolicyOnFailure,
			state: engine.PodRunning, reason: engine.ReasonCrashLoop,
		},
		"always restarted": {
			status: `phase: Running, containerStatuses: [` + succeeded + `,` + sidecar + `]`, policy: corev1.RestartPolicyAlways,
			state: engine.PodRunning, reason: engine.ReasonCrashLoop,
		},
		"exited before the final phase": {status: `phase: Running, containerStatuses: [` + succeeded + `]`, state: engine.PodRunning},
		"only the sidecar failed": {
			status: `phase: Failed, containerStatuses: [` + succeeded + `, {name: injected, state: {terminated: {exitCode: 1}}}]`,
			state:  engine.PodSucceeded,
		},
		"exit 0 past the pod's deadline": {
			status: `phase: Failed, reason: DeadlineExceeded, containerStatuses: [` + succeeded + `]`, state: engine.PodFailed,
			reason: "DeadlineExceeded",
		},
		"exit 0 when preempted": {
			status: `phase: Succeeded, ` + evicted + `, containerStatuses: [` + succeeded + `]`, state: engine.PodInterrupted,
			reason: "PreemptionByScheduler",
		},
		"marked but not yet preempted": {status: `phase: Running, ` + evicted, state: engine.PodRunning},
		"exit 0 when deleted, on a node whose clock is behind": {
			metadata: `deletionTimestamp: "2030-01-01T00:01:00Z", deletionGracePeriodSeconds: 30`,
			status:   `phase: Succeeded, containerStatuses: [` + succeeded + `]`, state: engine.PodInterrupted, reason: "PodDeleted",
		},
		"exit 0 when force-deleted": {
			metadata: `deletionTimestamp: "2030-01-01T00:00:05Z", deletionGracePeriodSeconds: 0`,
			status:   `phase: Succeeded, containerStatuses: [` + succeeded + `]`, state: engine.PodInterrupted, reason: "PodDeleted",
		},
		"exit 0 before the kubelet's final delete": {
			metadata: `deletionTimestamp: "2030-01-01T00:01:00Z", deletionGracePeriodSeconds: 0`,
			status:   `phase: Succeeded, containerStatuses: [` + succeeded + `]`, state: engine.PodInterrupted, reason: "PodDeleted",
		},
		"rejected by the kubelet": {
			status: `phase: Failed, reason: OutOfcpu, message: "Pod was rejected: Node didn't have enough resource"`,
			state:  engine.PodInterrupted, reason: "OutOfcpu",
		},
		"terminated by Kueue": {
			status: `phase: Failed, conditions: [{type: TerminatedByKueue, status: "True"}]`, state: engine.PodInterrupted,
			reason: "TerminatedByKueue",
		},
		"evicted for its own storage": {
			status: `phase: Failed, reason: Evicted, message: "Pod ephemeral local storage usage exceeds the total limit"`,
			state:  engine.PodFailed, reason: "Evicted",
		},
		"stopped to restart all containers": {
			status: `phase: Running, containerStatuses: [{name: main, state: {terminated: {exitCode: 137, reason: RestartingAllContainers}}}, ` +
				sidecar + `]`,
			state: engine.PodRunning,
		},
		"unschedulable": {
			status: `phase: Pending, conditions: [{type: PodScheduled, status: "False", reason: Unschedulable}]`,
			reason: engine.ReasonUnschedulable,
		},
		"no such image": {
			status: `phase: Pending, containerStatuses: [{name: main, state: {waiting: {reason: ImagePullBackOff}}}]`,
			reason: engine.ReasonImagePull,
		},
	} {
		t.Run(name, func(t *testing.T) {
			var pod corev1.Pod
			if err := yaml.UnmarshalStrict([]byte(`{metadata: {`+test.metadata+`}, status: {`+test.status+`}}`), &pod); err != nil {
				t.Fatal(err)
			}
			pod.Annotations = map[string]string{trainyard.AnnotationContainers: "main"}
			pod.Spec = corev1.PodSpec{RestartPolicy: test.policy, Containers: []corev1.Container{{Name: "injected"}, {Name: "main"}}}
			observed := podstatus.Observe(&pod)
			assert.Equal(t, observed.State, test.state)
			assert.Equal(t, observed.Termination.Reason+observed.Blocker.Reason, test.reason)
		})
	}
}

// The kubelet reports a container's exit before the pod's final phase. The interval must not count as silence.
func TestObserveCountsContainerExitAsActivity(t *testing.T) {
	ended := metav1.Now()
	pod := &corev1.Pod{Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "main"}}}, Status: corev1.PodStatus{
		Phase: corev1.PodRunning,
		ContainerStatuses: []corev1.ContainerStatus{{
			Name: "main", State: corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{FinishedAt: ended}},
		}},
	}}
	assert.Equal(t, podstatus.Observe(pod).State, engine.PodRunning)
	assert.Equal(t, podstatus.Observe(pod).ActiveAt, ended.Time)
}

func observeYAML(t *testing.T, text string) engine.Pod {
	t.Helper()
	var pod corev1.Pod
	if err := yaml.UnmarshalStrict([]byte(strings.ReplaceAll(text, "\t", " ")), &pod); err != nil {
		t.Fatal(err)
	}
	return podstatus.Observe(&pod)
}

func TestObserveCountsRestartAllContainersOnce(t *testing.T) {
	const restarted = `restartCount: 1, lastState: {terminated: {exitCode: 137, reason: RestartingAllContainers}}`
	observed := observeYAML(t, `{spec: {restartPolicy: OnFailure, initContainers: [{name: init}],
		containers: [{name: main, restartPolicy: Never,
			restartPolicyRules: [{action: RestartAllContainers, exitCodes: {operator: In, values: [42]}}]}]},
		status: {phase: Running, initContainerStatuses: [{name: init, state: {terminated: {exitCode: 0}}, `+restarted+`}],
		containerStatuses: [{name: main, state: {running: {}}, `+restarted+`}]}}`)
	assert.Equal(t, []int32{observed.Restarts, observed.LastRestart.ExitCode}, []int32{1, engine.NoExitCode})
}

func TestObserveWaitsForKatibCollector(t *testing.T) {
	for name, test := range map[string]struct {
		labels, container, phase, state string
		expected                        engine.PodState
	}{
		"still collecting": {"", "metrics-logger-and-collector", "Running", "running: {}", engine.PodRunning},
		"has reported":     {"", "metrics-logger-and-collector", "Succeeded", "terminated: {exitCode: 0}", engine.PodSucceeded},
		"has failed":       {"", "metrics-logger-and-collector", "Failed", "terminated: {exitCode: 1}", engine.PodFailed},
		"custom collector": {"katib.kubeflow.org/trial: t", "mine", "Running", "running: {}", engine.PodRunning},
		"mesh proxy":       {"katib.kubeflow.org/trial: t", "istio-proxy", "Running", "running: {}", engine.PodSucceeded},
	} {
		t.Run(name, func(t *testing.T) {
			assert.Equal(t, observeYAML(t, `{metadata: {labels: {`+test.labels+`}, annotations: {trainyard.dev/containers: main}},
				spec: {restartPolicy: Never, containers: [{name: main}, {name: `+test.container+`}]},
				status: {phase: `+test.phase+`, containerStatuses: [
				{name: main, state: {terminated: {exitCode: 0}}}, {name: `+test.container+`, state: {`+test.state+`}}]}}`).State, test.expected)
		})
	}
}

func TestObserveListsSecrets(t *testing.T) {
	observed := observeYAML(t, `{spec: {
		initContainers: [{name: i, envFrom: [{secretRef: {name: a, optional: true}}]}],
		containers: [{name: c, env: [{name: V, valueFrom: {secretKeyRef: {name: b, key: k}}}]}],
		volumes: [{name: v, secret: {secretName: c}}, {name: w, projected: {sources: [{secret: {name: d}}]}}]}}`)
	assert.Equal(t, maps.Collect(observed.Secrets.All()), map[string]bool{"a": true, "b": false, "c": false, "d": false})
}
