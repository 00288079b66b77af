package engine

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
	"github.com/trainyard/trainyard/internal/jobspec"
	"github.com/trainyard/trainyard/test/assert"
)

func TestCheckSilence(t *testing.T) {
	const timeout = 100 * time.Second
	at := func(seconds time.Duration) time.Time { return fixtureStart.Add(seconds * time.Second) }
	for name, test := range map[string]struct {
		activity LogActivity
		now      time.Time
		expected silenceCheck
	}{
		"before the first probe": {LogActivity{}, at(9), silenceCheck{nextCheckAt: at(10)}},
		"no output seen yet":     {LogActivity{}, at(10), silenceCheck{needsProbe: true, nextCheckAt: at(100)}},
		"recent output":          {LogActivity{LastOutputAt: at(50)}, at(149), silenceCheck{nextCheckAt: at(150)}},
		"silence not confirmed":  {LogActivity{LastOutputAt: at(50), SilentUntil: at(149)}, at(150), silenceCheck{needsProbe: true}},
		"silence confirmed":      {LogActivity{LastOutputAt: at(50), SilentUntil: at(150)}, at(150), silenceCheck{isSilent: true}},
	} {
		t.Run(name, func(t *testing.T) {
			assert.Equal(t, checkSilence(test.activity, fixtureStart, timeout, test.now), test.expected, cmp.AllowUnexported(silenceCheck{}))
		})
	}
}

func TestDecideAppliesFailurePolicyToHang(t *testing.T) {
	newHungFixture := func(onFailure jobspec.OnFailure) *fixture {
		f := newFixture(t, newRole("w", 2, onFailure))
		f.spec.SilenceTimeout, f.spec.RetryLimit = new(time.Minute), new(int32(1))
		f.observation.LogActivity.LastOutputAt = f.now
		f.converge()
		assert.Equal(t, f.RequeueAt, f.now.Add(time.Minute))
		// There is no hang until a log probe confirms the silence.
		f.advanceClock(time.Hour).decide()
		f.assertPhase(trainyard.Running, "")
		f.observation.LogActivity.SilentUntil = f.now
		return f.decide()
	}
	f := newHungFixture(jobspec.OnFailureFailJob)
	f.assertPhase(trainyard.Failed, "Hung")
	f.assertMessage("no replica printed anything for 1m0s")
	f = newHungFixture(jobspec.OnFailureReplaceIfKilled)
	f.assertRestarts(1, 1)
	assert.Equal(t, len(f.Delete), 2)
	f.observation.LogActivity.LastOutputAt = f.now
	f.converge()
	f.assertPhase(trainyard.Running, "")
	f.advanceClock(time.Minute)
	f.observation.LogActivity.SilentUntil = f.now
	f.decide()
	f.assertPhase(trainyard.Failed, "BackoffLimitExceeded")
	f.assertMessage("the job hung")
}

func TestDecideIgnoresSilenceOfPreviousAttempt(t *testing.T) {
	f := newJobScopeFixture(t)
	f.advanceClock(time.Minute)
	f.spec.SilenceTimeout, f.observation.LogActivity.SilentUntil = new(time.Minute), f.now
	f.decide()
	f.assertRestarts(1, 1)
	// A replica that the restart stops is not the root cause, whatever its exit code.
	f.failPod("w-1", 139, "", "").decide()
	f.assertRootCause("the job hung: no replica printed anything for 1m0s")
	f.converge().advanceClock(time.Hour).decide()
	f.assertPhase(trainyard.Running, "")
	f.assertRestarts(1, 1)
}

func TestDecideProbesLogOfKatibCollector(t *testing.T) {
	f := newFixture(t, newRole("w", 1, jobspec.OnFailureFailJob))
	f.spec.SilenceTimeout = new(time.Minute)
	f.converge()
	f.pods["w-0"].Collector = "metrics-logger-and-collector"
	f.advanceClock(time.Minute).decide()
	assert.Equal(t, f.LogProbeTargets, []ContainerRef{{Pod: "w-0", Container: "metrics-logger-and-collector"}})
}
