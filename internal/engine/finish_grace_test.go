package engine

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
	"github.com/trainyard/trainyard/internal/jobspec"
	"github.com/trainyard/trainyard/test/assert"
)

func TestDecideAfterMasterSucceeds(t *testing.T) {
	const s3Error = "botocore.exceptions.ConnectionClosedError: Connection reset by peer"
	for name, test := range map[string]struct {
		onFailure         jobspec.OnFailure
		event             func(*fixture)
		phase             trainyard.Phase
		message           string
		restarts, retries int32
	}{
		"worker succeeds": {
			jobspec.OnFailureFailJob, func(f *fixture) { f.exitPod("w-0", 0) }, trainyard.Succeeded, "m-0 succeeded", 0, 0,
		},
		"worker fails": {
			jobspec.OnFailureFailJob, func(f *fixture) { f.failPod("w-0", 1, "", "OSError") }, trainyard.Failed,
			"w-0 on node node exited with code 1", 0, 0,
		},
		"worker is OOM-killed": {
			jobspec.OnFailureFailJob, func(f *fixture) { f.failPod("w-0", 137, "OOMKilled", peerDisconnectLog) }, trainyard.Failed,
			"OOMKilled", 0, 0,
		},
		"worker loses its connection": {
			jobspec.OnFailureFailJob, func(f *fixture) { f.failPod("w-0", 1, "", peerDisconnectLog) }, trainyard.Succeeded,
			"w-0 lost the connection", 0, 0,
		},
		"worker loses a web service": {
			jobspec.OnFailureFailJob, func(f *fixture) { f.failPod("w-0", 1, "", s3Error) }, trainyard.Failed, "w-0", 0, 0,
		},
		"worker loses a database": {
			jobspec.OnFailureFailJob, func(f *fixture) { f.failPod("w-0", 1, "", "psycopg2.OperationalError: Connection refused") },
			trainyard.Failed, "w-0", 0, 0,
		},
		"worker fails, and so does its clean-up": {jobspec.OnFailureFailJob, func(f *fixture) {
			f.failPod("w-0", 1, "", "[rank1]: OSError: No space left\nTraceback (most recent call last):\n"+peerDisconnectLog)
		}, trainyard.Failed, "w-0", 0, 0},
		"worker's own pipe breaks": {
			jobspec.OnFailureFailJob, func(f *fixture) { f.failPod("w-0", 1, "", "BrokenPipeError: [Errno 32] Broken pipe") },
			trainyard.Failed, "w-0", 0, 0,
		},
		"worker outlasts the grace": {
			jobspec.OnFailureFailJob, func(f *fixture) { f.advanceClock(FinishGracePeriod) }, trainyard.Succeeded, "w-0 had not finished",
			0, 0,
		},
		"worker fails, and may retry": {
			jobspec.OnFailureReplace, func(f *fixture) { f.failPod("w-0", 1, "", "OSError") }, trainyard.Restarting, "last failure: w-0",
			1, 1,
		},
		"worker restarts in place": {
			jobspec.OnFailureReplace, func(f *fixture) { f.restartContainer("w-0") }, trainyard.Restarting, "last failure: w-0", 1, 1,
		},
		"worker disconnects in place": {
			jobspec.OnFailureReplace, func(f *fixture) { f.restartContainerWithLog("w-0", peerDisconnectLog) }, trainyard.Succeeded,
			"lost the connection", 0, 0,
		},
		"worker is evicted": {
			jobspec.OnFailureFailJob, func(f *fixture) { f.evictPod("w-0") }, trainyard.Restarting, "was interrupted", 1, 0,
		},
		"tolerated worker fails": {
			jobspec.OnFailureTolerate, func(f *fixture) { f.failPod("w-0", 1, "", "OSError") }, trainyard.Succeeded, "m-0 succeeded", 0, 0,
		},
		"worker is down when grace ends": {
			jobspec.OnFailureReplace, func(f *fixture) { f.advanceClock(FinishGracePeriod).markCrashed("w-0") }, trainyard.Restarting,
			"last failure: w-0", 1, 1,
		},
		"worker exits 0 under Always": {jobspec.OnFailureReplace, func(f *fixture) {
			f.restartContainer("w-0")
			pod := f.pods["w-0"]
			pod.RestartPolicy, pod.LastRestart.ExitCode = corev1.RestartPolicyAlways, 0
		}, trainyard.Succeeded, "m-0 succeeded", 0, 0},
	} {
		t.Run(name, func(t *testing.T) {
			f := newMasterWorkerFixture(t, test.onFailure).exitPod("m-0", 0).decide()
			f.assertPhase(trainyard.Running, ReasonFinishing)
			f.advanceClock(time.Minute)
			test.event(f)
			f.decide()
			assert.Equal(t, f.Run.Phase, test.phase)
			f.assertMessage(test.message)
			f.assertRestarts(test.restarts, test.retries)
			if test.phase == trainyard.Restarting {
				f.converge()
				f.assertPhase(trainyard.Running, "")
				assert.Equal(t, f.pods["m-0"].State, PodRunning)
			}
		})
	}
}

func TestDecideFailsJobForFailureReportedAfterSuccess(t *testing.T) {
	for _, cleanup := range []jobspec.CleanupPolicy{jobspec.CleanupDefault, jobspec.CleanupNone, jobspec.CleanupRunning, jobspec.CleanupAll} {
		f := newMasterWorkerFixture(t, jobspec.OnFailureFailJob)
		f.spec.CleanupPolicy = cleanup
		f.exitPod("m-0", 0).decide().advanceClock(-time.Second).exitPod("w-0", 1).advanceClock(3 * time.Second).decide()
		f.assertPhase(trainyard.Failed, ReasonReplicaFailed)
	}
}

func TestDecideShortensGracePeriodForExplicitCleanupPolicy(t *testing.T) {
	f := newMasterWorkerFixture(t, jobspec.OnFailureFailJob)
	f.spec.CleanupPolicy = jobspec.CleanupRunning
	f.exitPod("m-0", 0).decide().advanceClock(2 * time.Second).decide()
	f.assertPhase(trainyard.Running, ReasonFinishing)
	f.advanceClock(time.Second).converge()
	f.assertPhase(trainyard.Succeeded, ReasonCompleted)
	f.assertPods("m-0")
}

func TestDecideDoesNotAwaitServersOrEvaluators(t *testing.T) {
	for _, afterSuccess := range []jobspec.AfterSuccess{jobspec.StopAfterOtherReplicas, jobspec.StopWhenIdle} {
		f := newMasterWorkerFixture(t, jobspec.OnFailureFailJob)
		f.spec.Roles[1].AfterSuccess = afterSuccess
		f.exitPod("m-0", 0).decide()
		f.assertPhase(trainyard.Succeeded, ReasonCompleted)
	}
}

func TestDecideRequiresSuccessOfRecentlyRestartedWorker(t *testing.T) {
	restartWorker := func(interval time.Duration) *fixture {
		f := newMasterWorkerFixture(t, jobspec.OnFailureReplace).restartContainer("w-0").decide()
		return f.advanceClock(interval).exitPod("m-0", 0).decide().advanceClock(time.Minute)
	}
	f := restartWorker(time.Second).exitPod("w-0", 0).decide()
	f.assertPhase(trainyard.Succeeded, ReasonCompleted)
	// The whole-job restart that follows belongs to the incident whose retry was counted.
	f = restartWorker(time.Second).restartContainerWithLog("w-0", peerDisconnectLog).decide()
	f.assertPhase(trainyard.Restarting, ReasonBackOff)
	f.assertRestarts(2, 1)
	f = restartWorker(time.Second).advanceClock(FinishGracePeriod).decide()
	f.assertRestarts(2, 1)
	assert.Equal(t, f.Run.Phase, trainyard.Restarting)
	f = restartWorker(5*time.Minute).restartContainerWithLog("w-0", peerDisconnectLog).decide()
	assert.Equal(t, f.Run.Phase, trainyard.Restarting)
	f = restartWorker(time.Hour).restartContainerWithLog("w-0", peerDisconnectLog).decide()
	f.assertPhase(trainyard.Succeeded, ReasonCompleted)
}

func TestDecideRerunsMasterAfterSuspensionInGracePeriod(t *testing.T) {
	f := newMasterWorkerFixture(t, jobspec.OnFailureFailJob)
	f.spec.SuspendKeepsResults = true
	f.exitPod("m-0", 0).decide()
	f.spec.Suspended = true
	f.converge()
	f.assertPods()
	f.spec.Suspended = false
	f.converge()
	f.assertPhase(trainyard.Running, "")
	assert.Equal(t, f.pods["m-0"].State, PodRunning)
}

func TestDecideRestartsForCrashDespiteOtherDisconnection(t *testing.T) {
	f := newFixture(t, newRole("m", 1, jobspec.OnFailureReplace), newRole("w", 2, jobspec.OnFailureReplace))
	f.spec.CleanupPolicy, f.observation.ReportLag = jobspec.CleanupRunning, 2*time.Second
	f.converge().exitPod("m-0", 0).decide().markCrashed("w-0").decide()
	f.assertPhase(trainyard.Running, ReasonCrashLoop)
	f.advanceClock(3*time.Second).restartContainerWithLog("w-1", peerDisconnectLog).decide()
	assert.Equal(t, f.Run.Phase, trainyard.Restarting)
}

func TestDecideLimitsConsecutiveFailuresInGracePeriod(t *testing.T) {
	f := newMasterWorkerFixture(t, jobspec.OnFailureReplace)
	for range MaxConsecutiveFailures - 1 {
		f.restartContainer("w-0").decide().advanceClock(time.Second).exitPod("m-0", 0).decide().advanceClock(FinishGracePeriod).decide()
		f.advanceClock(5 * time.Minute).converge()
		f.assertPhase(trainyard.Running, "")
		f.advanceClock(5 * time.Minute)
	}
	f.restartContainer("w-0").decideAfterReports()
	f.assertPhase(trainyard.Failed, ReasonBackoffLimit)
}

func TestDecideTreatsStoredFailureWithoutRecoveredAtAsRecovered(t *testing.T) {
	f := newMasterWorkerFixture(t, jobspec.OnFailureReplace).restartContainer("w-0").decide()
	f.Run.Failures[0].RecoveredAt = nil
	f.advanceClock(24*time.Hour).exitPod("m-0", 0).decide().restartContainerWithLog("w-0", peerDisconnectLog).decide()
	f.assertPhase(trainyard.Succeeded, ReasonCompleted)
}

func TestDecideCountsNoRetryIfEvictedWorkerCannotRejoin(t *testing.T) {
	f := newMasterWorkerFixture(t, jobspec.OnFailureFailJob).evictPod("w-0").converge().advanceClock(time.Second).exitPod("m-0", 0).decide()
	f.advanceClock(time.Minute).failPod("w-0", 1, "", "Name or service not known").decide()
	f.assertRestarts(2, 0)
	assert.Equal(t, f.Run.Phase, trainyard.Restarting)
}
