package engine

import (
	"testing"
	"time"

	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
	"github.com/trainyard/trainyard/internal/jobspec"
	"github.com/trainyard/trainyard/test/assert"
)

// newPartiallyStartedFixture returns a job with no retries, in which only the named replica of m-0 and w-0 runs.
func newPartiallyStartedFixture(t *testing.T, running string) *fixture {
	f := newFixture(t, newRole("m", 1, jobspec.OnFailureFailJob), newRole("w", 1, jobspec.OnFailureFailJob))
	f.spec.RetryLimit = new(int32(0))
	return f.decide().startPod(running).decide().advanceClock(time.Minute)
}

func TestDecideExemptsFailureBeforePeersStart(t *testing.T) {
	const unresolved = "nc: bad address 'm-0'"
	for name, test := range map[string]struct {
		running  string
		event    func(*fixture)
		isExempt bool
	}{
		"worker, with any log": {"w-0", func(f *fixture) { f.exitPod("w-0", 1) }, true},
		"worker, OOM-killed":   {"w-0", func(f *fixture) { f.failPod("w-0", 137, "OOMKilled", "") }, false},
		"worker, reported late": {
			"w-0", func(f *fixture) { f.exitPod("w-0", 1).advanceClock(2 * time.Second).startPod("m-0") }, true,
		},
		"worker, master reported late": {"w-0", func(f *fixture) { f.startPod("m-0").advanceClock(time.Second).exitPod("w-0", 1) }, false},
		"worker, name not yet resolved": {
			"w-0", func(f *fixture) { f.startPod("m-0").advanceClock(5*time.Second).failPod("w-0", 1, "", unresolved) }, true,
		},
		"worker, name never resolved": {
			"w-0", func(f *fixture) { f.startPod("m-0").advanceClock(time.Minute).failPod("w-0", 1, "", unresolved) }, false,
		},
		"worker, master's init crashes": {"w-0", func(f *fixture) { f.pods["m-0"].Restarts = 1; f.exitPod("w-0", 1) }, false},
		"master, of its own error":      {"m-0", func(f *fixture) { f.failPod("m-0", 1, "", "KeyError") }, false},
		"master, refused by a service": {
			"m-0", func(f *fixture) { f.failPod("m-0", 1, "", "requests.exceptions.ConnectionError: Connection refused") }, false,
		},
		"master, after an hour of init": {"m-0", func(f *fixture) {
			f.pods["w-0"].Initializing, f.pods["w-0"].ActiveAt = true, f.now
			f.advanceClock(time.Hour).failPod("m-0", 1, "", "Connection refused")
		}, false},
		"master, waiting for workers": {
			"m-0", func(f *fixture) { f.failPod("m-0", 1, "", "DistStoreError: Timed out waiting for clients") }, true,
		},
		"launcher, before its servers": {
			"m-0", func(f *fixture) { f.spec.Roles[1].AfterSuccess = jobspec.StopAfterOtherReplicas; f.exitPod("m-0", 255) }, true,
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := newPartiallyStartedFixture(t, test.running)
			test.event(f)
			f.decideAfterReports()
			run := f.Run
			assert.Equal(t, run.Phase != trainyard.Failed, test.isExempt)
			assert.Equal(t, run.Failures[0].BeforePeersStarted && run.Retries == 0, test.isExempt)
		})
	}
}

func TestDecideCountsFailureOncePeersHaveStarted(t *testing.T) {
	f := newPartiallyStartedFixture(t, "w-0").exitPod("w-0", 1).decideAfterReports()
	delete(f.pods, "w-0")
	f.advanceClock(time.Hour).decide()
	f.assertPods("m-0")
	f.assertMessage("waiting for m-0; last failure: w-0 on node node exited with code 1 before its peers had started")
	f.startPod("m-0").decide().startPod("w-0").decide()
	f.assertPhase(trainyard.Running, "")
	f.assertRestarts(1, 0)
	f.advanceClock(time.Second).exitPod("w-0", 1).decideAfterReports()
	f.assertPhase(trainyard.Failed, ReasonReplicaFailed)
}

func TestDecideAwaitsInitializingPeerUntilTimeout(t *testing.T) {
	f := newPartiallyStartedFixture(t, "w-0")
	f.pods["m-0"].Initializing, f.pods["m-0"].ActiveAt = true, f.now
	f.exitPod("w-0", 1).decideAfterReports()
	delete(f.pods, "w-0")
	f.advanceClock(9 * time.Minute).decide()
	f.assertPods("m-0")
	f.advanceClock(time.Minute).decide()
	f.startPod("w-0").exitPod("w-0", 1).decideAfterReports()
	f.assertPhase(trainyard.Failed, ReasonReplicaFailed)
}

func TestDecideRecreatesGangMemberWhilePeerIsUnscheduled(t *testing.T) {
	f := newPartiallyStartedFixture(t, "w-0")
	f.spec.Gang, f.pods["m-0"].Node = &jobspec.Gang{}, ""
	f.exitPod("w-0", 1).decideAfterReports()
	delete(f.pods, "w-0")
	f.decide()
	f.assertPods("m-0", "w-0")
}

func TestDecideMergesContainerRestartsBeforePeersStart(t *testing.T) {
	f := newPartiallyStartedFixture(t, "w-0")
	for range 20 {
		f.restartContainer("w-0").decideAfterReports().advanceClock(time.Minute)
	}
	f.startPod("m-0").decide()
	f.assertPhase(trainyard.Running, "")
	f.assertRestarts(1, 0)
	assert.Equal(t, len(f.Run.Failures), 1)
}

func TestDecideExemptsWorkerWhileMasterIsInBackoff(t *testing.T) {
	f := newPartiallyStartedFixture(t, "m-0").restartContainerWithLog("m-0", "DistStoreError").decideAfterReports().markCrashed("m-0")
	f.startPod("w-0").decide().advanceClock(time.Minute).exitPod("w-0", 1).decideAfterReports()
	assert.Equal(t, []bool{f.Run.Phase.Final(), f.Run.Retries > 0}, []bool{false, false})
}

func TestDecideRecreatesMasterBeforeWorker(t *testing.T) {
	f := newFixture(t, newRole("m", 1, jobspec.OnFailureFailJob), newRole("w", 2, jobspec.OnFailureFailJob)).decide()
	f.startPod("m-0").startPod("w-0").decide()
	f.advanceClock(time.Hour).failPod("m-0", 1, "", "DistStoreError").exitPod("w-0", 1).decideAfterReports()
	delete(f.pods, "m-0")
	delete(f.pods, "w-0")
	f.decide()
	f.assertPods("w-1")
	f.startPod("w-1").decide()
	f.assertPods("m-0", "w-1")
	f.startPod("m-0").decide()
	f.assertPods("m-0", "w-0", "w-1")
}

func TestDecideCompletesShortRunAfterFailureBeforePeers(t *testing.T) {
	f := newPartiallyStartedFixture(t, "w-0").exitPod("w-0", 1).decideAfterReports().converge()
	f.assertPhase(trainyard.Running, "")
	f.advanceClock(20*time.Second).exitPod("m-0", 0).decide().failPod("w-0", 1, "", peerDisconnectLog).decide()
	f.assertPhase(trainyard.Succeeded, ReasonCompleted)
}
