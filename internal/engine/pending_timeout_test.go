package engine

import (
	"testing"
	"time"

	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
	"github.com/trainyard/trainyard/internal/jobspec"
	"github.com/trainyard/trainyard/test/assert"
)

func TestPendingTimeout(t *testing.T) {
	for name, test := range map[string]struct {
		run               trainyard.Run
		expectedRemaining time.Duration
		expectedMessage   string
	}{
		"first start": {
			trainyard.Run{Phase: trainyard.Pending, Message: "no GPUs"}, time.Minute, "the job did not start within 1m0s: no GPUs",
		},
		"after a suspension": {
			trainyard.Run{Phase: trainyard.Pending, WaitedSeconds: 40}, 20 * time.Second, "the job did not start within 1m0s",
		},
		"restart": {trainyard.Run{Phase: trainyard.Restarting}, time.Minute, "the job did not restart within 1m0s"},
	} {
		t.Run(name, func(t *testing.T) {
			timeout := PendingTimeout(time.Minute)
			assert.Equal(t, timeout.Deadline(test.run, fixtureStart), fixtureStart.Add(test.expectedRemaining))
			assert.Equal(t, timeout.FormatMessage(test.run), test.expectedMessage)
		})
	}
}

func TestDecidePausesPendingTimeoutWhileSuspended(t *testing.T) {
	f := newFixture(t, newRole("m", 1, jobspec.OnFailureFailJob), newRole("w", 1, jobspec.OnFailureFailJob))
	f.spec.PendingTimeout = new(time.Minute)
	f.observation.CreateError = &CreateError{Reason: ReasonQuotaExceeded, Message: "no GPUs left"}
	f.decide()
	f.assertPhase(trainyard.Pending, ReasonQuotaExceeded)
	f.advanceClock(40 * time.Second)
	f.spec.Suspended = true
	f.decide().advanceClock(time.Hour)
	f.spec.Suspended = false
	f.decide().advanceClock(19 * time.Second).decide()
	f.assertPhase(trainyard.Pending, ReasonQuotaExceeded)
	f.advanceClock(time.Second).decide()
	f.assertPhase(trainyard.Failed, ReasonPendingTimeout)
	f.assertMessage("no GPUs left")
}

func TestDecideAppliesPendingTimeoutUntilRunning(t *testing.T) {
	f := newFixture(t, newRole("m", 1, jobspec.OnFailureFailJob), newRole("w", 1, jobspec.OnFailureFailJob))
	f.spec.PendingTimeout = new(time.Minute)
	f.decide()
	f.pods["m-0"].State = PodRunning
	f.pods["w-0"].Blocker = jobspec.Blocker{Reason: ReasonUnschedulable, Message: "0/1 nodes"}
	f.decide()
	f.assertPhase(trainyard.Pending, ReasonUnschedulable)
	f.assertMessage("w-0: 0/1 nodes")
	f.advanceClock(time.Minute).decide()
	f.assertPhase(trainyard.Failed, ReasonPendingTimeout)

	f = newFixture(t, newRole("w", 1, jobspec.OnFailureFailJob))
	f.spec.PendingTimeout = new(time.Minute)
	f.converge().advanceClock(time.Hour).decide()
	f.assertPhase(trainyard.Running, "")
}

func TestDecideAppliesPendingTimeoutToRestartAfterBackoff(t *testing.T) {
	f := newFixture(t, newRole("w", 1, jobspec.OnFailureReplace))
	f.spec.PendingTimeout, f.spec.RetryLimit = new(5*time.Second), new(int32(100))
	for range 6 {
		f.converge()
		f.assertPhase(trainyard.Running, "")
		f.exitPod("w-0", 1).converge().advanceClock(time.Minute)
	}
	f.observation.CreateError = &CreateError{Reason: ReasonCreateFailed, Message: "no service account"}
	f.decide()
	f.assertPhase(trainyard.Restarting, ReasonCreateFailed)
	f.advanceClock(5 * time.Second).decide()
	f.assertPhase(trainyard.Failed, ReasonPendingTimeout)
	f.assertMessage("did not restart within 5s: no service account")
}

func TestDecideAppliesPendingTimeoutToEachStep(t *testing.T) {
	f := newPipelineFixture(t)
	f.spec.PendingTimeout = new(time.Minute)
	f.converge().advanceClock(time.Hour).exitPod("fetch-0", 0).decide().advanceClock(59 * time.Second).decide()
	f.assertPhase(trainyard.Running, ReasonStarting)
	f.advanceClock(time.Second).decide()
	f.assertPhase(trainyard.Failed, ReasonPendingTimeout)
}
