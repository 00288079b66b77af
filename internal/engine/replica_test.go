package engine

import (
	"testing"

	"github.com/trainyard/trainyard/test/assert"
)

func TestReplicaTransitions(t *testing.T) {
	attach := func(r *replica) { r.attachPod(&Pod{}) }
	fail := func(r *replica) { r.markFinished(replicaFailed) }
	for name, test := range map[string]struct {
		from       replicaState
		transition func(*replica)
		expected   replicaState
	}{
		"attachPod activates":                 {replicaNotCreated, attach, replicaActive},
		"attachPod keeps a result":            {replicaSucceeded, attach, replicaSucceeded},
		"detachPod deactivates":               {replicaActive, (*replica).detachPod, replicaNotCreated},
		"detachPod keeps a result":            {replicaDisconnected, (*replica).detachPod, replicaDisconnected},
		"markFinished sets the result":        {replicaActive, fail, replicaFailed},
		"markFinished without a pod":          {replicaNotCreated, fail, replicaFailed},
		"markFinished keeps the first result": {replicaSucceeded, fail, replicaSucceeded},
		"reset discards a success":            {replicaSucceeded, (*replica).reset, replicaNotCreated},
		"reset discards a failure":            {replicaFailed, (*replica).reset, replicaNotCreated},
	} {
		t.Run(name, func(t *testing.T) {
			r := &replica{state: test.from}
			test.transition(r)
			assert.Equal(t, r.state, test.expected)
		})
	}
}

func TestDetachPodKeepsPreviousPodAndResetsRestarts(t *testing.T) {
	pod := &Pod{Name: "w-0"}
	r := &replica{state: replicaActive, pod: pod, countedRestarts: 2}
	r.detachPod()
	assert.Equal(t, []*Pod{r.pod, r.previousPod}, []*Pod{nil, pod})
	assert.Equal(t, r.countedRestarts, 0)
}
