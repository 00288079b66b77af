package engine

import (
	"testing"
	"time"

	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
	"github.com/trainyard/trainyard/internal/jobspec"
	"github.com/trainyard/trainyard/test/assert"
)

func TestGetReportWaitState(t *testing.T) {
	for name, test := range map[string]struct {
		sinceDeadline         time.Duration
		unresponsiveNodeCount int
		expected              reportWaitState
	}{
		"before the deadline":       {-time.Second, 0, awaitingFailureReports},
		"all nodes respond":         {0, 0, reportWaitOver},
		"one node does not respond": {0, 1, awaitingNodeProbes},
		"node probes time out":      {nodeLossDetectionTimeout, 1, reportWaitOver},
	} {
		t.Run(name, func(t *testing.T) {
			assert.Equal(t, getReportWaitState(fixtureStart, test.unresponsiveNodeCount, fixtureStart.Add(test.sinceDeadline)), test.expected)
		})
	}
}

func TestDecideAwaitsReportLagBeforeFailingJob(t *testing.T) {
	f := newMasterWorkerFixture(t, jobspec.OnFailureFailJob).exitPod("m-0", 1).decide()
	f.assertPhase(trainyard.Running, "")
	assert.Equal(t, f.RequeueAt, f.now.Add(reportLag))
	assert.Equal(t, f.Run.FailureReportDeadline.UTC(), f.now.Add(reportLag))
	// The worker failed a second before the master, and is reported late.
	f.advanceClock(-time.Second).exitPod("w-0", 2).advanceClock(reportLag).decide()
	f.assertPhase(trainyard.Failed, ReasonReplicaFailed)
	f.assertRootCause("w-0 on node node exited with code 2, and 1 other replica followed")
	assert.Equal(t, f.Run.FailureReportDeadline, nil)
}

func TestDecideDoesNotAwaitReportsForDeletedPod(t *testing.T) {
	f := newMasterWorkerFixture(t, jobspec.OnFailureFailJob).exitPod("m-0", 1).removePod("m-0").decide()
	f.assertPhase(trainyard.Failed, ReasonReplicaFailed)
}

func TestDecideAwaitsReportsAfterSecondaryFailure(t *testing.T) {
	f := newJobScopeFixture(t).failPod("w-0", 1, "", peerDisconnectLog).decide()
	f.assertRestarts(0, 0)
	assert.Equal(t, f.RequeueAt, f.now.Add(5*time.Second))
	f.advanceClock(time.Second).failPod("w-2", 1, "", "KeyError").decide()
	f.assertRestarts(1, 1)
	f.assertMessage("last failure: w-2")

	f = newJobScopeFixture(t)
	f.pods["w-1"].State, f.pods["w-2"].State = PodStarting, PodStarting
	f.failPod("w-0", 1, "", peerDisconnectLog).decide()
	f.assertRestarts(0, 0)

	f = newJobScopeFixture(t).failPod("w-0", 1, "", peerDisconnectLog).decide().advanceClock(5 * time.Second).decide()
	f.assertRestarts(1, 1)
}
