package jobclient

import (
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/trainyard/trainyard/internal/engine"
	"github.com/trainyard/trainyard/internal/jobspec"
	"github.com/trainyard/trainyard/test/assert"
)

func TestGetReplicaState(t *testing.T) {
	for name, test := range map[string]struct {
		pod      engine.Pod
		expected ReplicaState
	}{
		"starting":    {engine.Pod{State: engine.PodStarting}, ReplicaStarting},
		"running":     {engine.Pod{State: engine.PodRunning}, ReplicaRunning},
		"blocked":     {engine.Pod{State: engine.PodRunning, Blocker: jobspec.Blocker{Reason: "ErrImagePull"}}, ReplicaStarting},
		"crashed":     {engine.Pod{State: engine.PodRunning, Crashed: true}, ReplicaRestarting},
		"succeeded":   {engine.Pod{State: engine.PodSucceeded}, ReplicaSucceeded},
		"failed":      {engine.Pod{State: engine.PodFailed}, ReplicaFailed},
		"halted":      {engine.Pod{State: engine.PodFailed, Halted: true}, ReplicaStopped},
		"interrupted": {engine.Pod{State: engine.PodInterrupted}, ReplicaStopped},
		"terminating": {engine.Pod{State: engine.PodInterrupted, Terminating: true}, ReplicaTerminating},
	} {
		t.Run(name, func(t *testing.T) { assert.Equal(t, getReplicaState(test.pod), test.expected) })
	}
}

func TestListReplicas(t *testing.T) {
	for name, test := range map[string]struct {
		run      string
		podNames []string
		expected []string
	}{
		"pending": {`{"phase": "Pending"}`, []string{"j-worker-1"}, []string{"worker-0 Waiting", "worker-1 Starting", "worker-2 Waiting"}},
		"pod outside the spec": {
			`{"phase": "Suspended"}`, []string{"j-worker-7"},
			[]string{"worker-0 Stopped", "worker-1 Stopped", "worker-2 Stopped", "worker-7 Starting"},
		},
		"stored results override pods": {
			`{"phase": "Running", "roles": [{"name": "Worker", "succeeded": "0", "failed": "1", "disconnected": "2-9"}]}`, []string{"j-worker-1"},
			[]string{"worker-0 Succeeded", "worker-1 Failed", "worker-2 Stopped"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			job := newTestJob(t, "PyTorchJob", workersSpec, `{"run": `+test.run+`}`)
			var pods []*corev1.Pod
			for _, podName := range test.podNames {
				pods = append(pods, &corev1.Pod{Name: podName, Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "pytorch"}}}})
			}
			var actual []string
			for _, replica := range listReplicas(job, job.kind.translate(job.Object), pods) {
				actual = append(actual, replica.Name+" "+string(replica.State))
			}
			assert.Equal(t, actual, test.expected)
		})
	}
}
