package engine

import (
	"testing"
	"time"

	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
	"github.com/trainyard/trainyard/internal/jobspec"
	"github.com/trainyard/trainyard/test/assert"
)

// newTwoNodeFixture returns a running job whose worker is alone on node "other".
func newTwoNodeFixture(t *testing.T, onFailure jobspec.OnFailure, retryLimit int32, wholeJob bool) *fixture {
	f := newMasterWorkerFixture(t, onFailure)
	f.spec.RetryLimit, f.pods["w-0"].Node = &retryLimit, "other"
	if wholeJob {
		f.setJobScope()
	}
	return f
}

func TestDecideCountsNoRetryForLostNode(t *testing.T) {
	exitMaster := func(log string) func(*fixture) { return func(f *fixture) { f.failPod("m-0", 1, "", log) } }
	for name, test := range map[string]struct {
		onFailure  jobspec.OnFailure
		retryLimit int32
		wholeJob   bool
		event      func(*fixture)
	}{
		"replica scope, Never":       {jobspec.OnFailureFailJob, 0, false, exitMaster(peerDisconnectLog)},
		"replica scope, unknown log": {jobspec.OnFailureFailJob, 0, false, exitMaster("step failed")},
		"job scope, no retries":      {jobspec.OnFailureReplace, 0, true, exitMaster(peerDisconnectLog)},
		"job scope, Never":           {jobspec.OnFailureFailJob, 0, true, exitMaster(peerDisconnectLog)},
		"restarts in place": {jobspec.OnFailureReplace, 3, false, func(f *fixture) {
			for range 4 {
				f.restartContainerWithLog("m-0", peerDisconnectLog).decide().advanceClock(5 * time.Second)
			}
		}},
		"restarts in place, unknown log": {jobspec.OnFailureReplace, 3, false, func(f *fixture) {
			f.restartContainer("m-0").decide().advanceClock(10 * time.Second).restartContainer("m-0").decide()
			f.assertRestarts(2, 2)
		}},
	} {
		t.Run(name, func(t *testing.T) {
			f := newTwoNodeFixture(t, test.onFailure, test.retryLimit, test.wholeJob)
			test.event(f)
			f.decideAfterReports().advanceClock(20 * time.Second).decide().markNodeLost("other").decide()
			run := f.Run
			assert.Equal(t, run.Phase, trainyard.Restarting)
			assert.Equal(t, run.Retries, 0)
			f.assertMessage("last failure: w-0 on node other was interrupted (NodeLost)")
			f.advanceClock(time.Minute).converge()
			f.assertPhase(trainyard.Running, "")
		})
	}
}

func TestDecideAwaitsOnlyUnresponsiveNodes(t *testing.T) {
	failMaster := func() *fixture {
		f := newTwoNodeFixture(t, jobspec.OnFailureFailJob, 0, false).failPod("m-0", 1, "", peerDisconnectLog).decideAfterReports()
		assert.Equal(t, f.KubeletProbeTargets["other"].Pod, "w-0")
		f.assertPhase(trainyard.Running, ReasonNodeUnresponsive)
		f.assertMessage("node other")
		return f
	}
	f := failMaster()
	f.observation.ResponsiveNodes = map[string]time.Time{"other": f.now.Add(-time.Hour)}
	f.decide()
	f.assertPhase(trainyard.Running, ReasonNodeUnresponsive)
	f.observation.ResponsiveNodes["other"] = f.now
	f.decide()
	f.assertPhase(trainyard.Failed, ReasonReplicaFailed)
	f = failMaster().advanceClock(2 * time.Minute).decide()
	f.assertPhase(trainyard.Failed, ReasonReplicaFailed)
}

func TestDecideKeepsReplicaOnLostNodeUntilPeerFails(t *testing.T) {
	f := newTwoNodeFixture(t, jobspec.OnFailureFailJob, 0, false)
	f.pods["w-0"].MarkedNotReady = true
	f.decide()
	assert.Equal(t, f.Nodes, []string{"other"})
	f.markNodeLost("other").converge()
	f.assertPhase(trainyard.Running, ReasonNodeLost)
	f.assertMessage("node other of w-0")
	f.assertRestarts(0, 0)
}

func TestDecideCountsOOMKillDespiteLostNode(t *testing.T) {
	f := newTwoNodeFixture(t, jobspec.OnFailureReplace, 3, false).markNodeLost("other")
	f.failPod("m-0", 137, "OOMKilled", "").decide().decide()
	f.assertRestarts(1, 1)
}
