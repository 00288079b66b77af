package engine

import (
	"testing"
	"time"

	"github.com/trainyard/trainyard/internal/jobspec"
	"github.com/trainyard/trainyard/test/assert"
)

func TestClassifyFailures(t *testing.T) {
	type classification struct {
		Replica                                   string
		Kind                                      failureKind
		IsBeforePeers, IsAfterSuccess, IsNodeLoss bool
	}
	for name, test := range map[string]struct {
		event    func(*fixture)
		expected []classification
	}{
		"no failure":        {func(f *fixture) { f.exitPod("w-0", 0) }, nil},
		"container restart": {func(f *fixture) { f.restartContainer("w-0") }, []classification{{Replica: "w-0", Kind: containerRestarted}}},
		"deleted pod":       {func(f *fixture) { f.removePod("w-0") }, []classification{{Replica: "w-0", Kind: podInterrupted}}},
		"root cause first": {
			func(f *fixture) { f.failPod("m-0", 1, "", peerDisconnectLog).evictPod("w-0") },
			[]classification{{Replica: "w-0", Kind: podInterrupted}, {Replica: "m-0", Kind: podFailed}},
		},
		"peer on a lost node": {
			func(f *fixture) { f.failPod("m-0", 1, "", peerDisconnectLog).markNodeLost("other") },
			[]classification{{Replica: "w-0", Kind: podInterrupted, IsNodeLoss: true}, {Replica: "m-0", Kind: podFailed}},
		},
		"lost node without a failure": {func(f *fixture) { f.markNodeLost("other") }, nil},
		"before the master started": {
			func(f *fixture) { f.exitPod("w-0", 1).advanceClock(time.Second).startPod("m-0") },
			[]classification{{Replica: "w-0", Kind: podFailed, IsBeforePeers: true}},
		},
		"own error after success": {
			func(f *fixture) { f.exitPod("m-0", 0).failPod("w-0", 1, "", "KeyError") },
			[]classification{{Replica: "w-0", Kind: podFailed, IsAfterSuccess: true}},
		},
		"disconnection after success": {func(f *fixture) { f.exitPod("m-0", 0).failPod("w-0", 1, "", peerDisconnectLog) }, nil},
	} {
		t.Run(name, func(t *testing.T) {
			f := newTwoNodeFixture(t, jobspec.OnFailureReplace, 3, false)
			test.event(f)
			job := loadJobState(input{spec: f.spec, stored: f.Run, observation: f.observe(), now: f.now})
			var actual []classification
			for _, failure := range classifyFailures(job, newOutput(f.now), recordSuccessesAndListFailures(job)) {
				actual = append(actual, classification{
					failure.replica.Name(), failure.kind, failure.isBeforePeers, failure.isAfterSuccess, failure.isNodeLoss,
				})
			}
			assert.Equal(t, actual, test.expected)
		})
	}
}

func TestDecideDoesNotCountFailureOfDeletedPodTwice(t *testing.T) {
	f := newFixture(t, newRole("w", 1, jobspec.OnFailureReplace)).converge().exitPod("w-0", 1)
	firstPod := *f.pods["w-0"]
	f.converge().advanceClock(time.Second)
	f.assertRestarts(1, 1)
	// The replacement is deleted, and the cache still holds the first pod.
	f.pods["w-0"] = &firstPod
	f.removePod("w-0").decide()
	f.assertRestarts(2, 1)
	f.assertRootCause("w-0 on node node was interrupted (PodDeleted): the pod was deleted")
}
