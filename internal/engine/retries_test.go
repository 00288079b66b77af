package engine

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
	"github.com/trainyard/trainyard/internal/jobspec"
	"github.com/trainyard/trainyard/test/assert"
)

func TestGetBackoffDelay(t *testing.T) {
	for name, test := range map[string]struct {
		// incidents has one character per minute: F for a failure, I for an interruption, and a dot for neither.
		incidents string
		expected  time.Duration
	}{
		"first incident":                        {"F", 0},
		"second incident":                       {"FF", time.Second},
		"doubles":                               {"FFFFFFFFFF", 256 * time.Second},
		"interruptions are capped":              {"IIIIIIIIII", 30 * time.Second},
		"interruptions do not delay a failure":  {"IIIF", 0},
		"failures do not delay an interruption": {"IFFFI", time.Second},
		"before the reset period":               {"FF........F", 2 * time.Second},
		"after the reset period":                {"FF.........F", 0},
	} {
		t.Run(name, func(t *testing.T) {
			var failures []trainyard.Failure
			for minute, incident := range test.incidents {
				if incident != '.' {
					failedAt := getTime(time.Duration(minute) * time.Minute)
					failures = append(failures, trainyard.Failure{Time: failedAt, Interrupted: incident == 'I'})
				}
			}
			assert.Equal(t, getBackoffDelay(failures), test.expected)
		})
	}
}

func TestDecideLimitsConsecutiveFailures(t *testing.T) {
	const rounds = 20
	crash, exit := func(f *fixture) { f.restartContainer("w-0") }, func(f *fixture) { f.exitPod("w-0", 1) }
	for name, test := range map[string]struct {
		wholeJob   bool
		retryLimit *int32
		fail       func(*fixture)
		uptime     time.Duration
		// endsAt is the number of the failure that ends the job, or 0.
		endsAt int
	}{
		"container restarts":     {false, nil, crash, 9 * time.Minute, 6},
		"pod replacements":       {false, nil, exit, 9 * time.Minute, 6},
		"whole-job restarts":     {true, nil, exit, 9 * time.Minute, 6},
		"healthy between":        {false, nil, crash, 10 * time.Minute, 0},
		"healthy between, whole": {true, nil, exit, 10 * time.Minute, 0},
		"a limit is set":         {false, new(int32(100)), crash, time.Minute, 0},
		"evictions":              {true, nil, func(f *fixture) { f.evictPod("w-0") }, time.Minute, 0},
		"exit 0 under Always": {false, nil, func(f *fixture) {
			f.restartContainer("w-0")
			pod := f.pods["w-0"]
			pod.RestartPolicy, pod.LastRestart.ExitCode = corev1.RestartPolicyAlways, 0
		}, time.Minute, 0},
		"restart rules of a Never pod, under a limit": {false, new(int32(0)), func(f *fixture) {
			f.restartContainer("w-0")
			f.pods["w-0"].RestartPolicy = corev1.RestartPolicyNever
		}, time.Minute, 0},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, newRole("w", 1, jobspec.OnFailureReplace))
			f.spec.RetryLimit = test.retryLimit
			if test.wholeJob {
				f.setJobScope()
			}
			endedAt := 0
			for round := 1; round <= rounds && endedAt == 0; round++ {
				f.converge()
				f.assertPhase(trainyard.Running, "")
				f.advanceClock(test.uptime)
				test.fail(f)
				f.decide()
				if f.Run.Phase.Final() {
					endedAt = round
					f.assertPhase(trainyard.Failed, ReasonBackoffLimit)
					f.assertMessage("6 failures in a row")
					f.assertMessage("w-0 on node node exited with code 1")
				} else if f.Run.RetryAt != nil {
					f.now = f.Run.RetryAt.Time
				}
			}
			assert.Equal(t, endedAt, test.endsAt)
		})
	}
}

func TestDecideCountsLastCrashBeforeContainerRestart(t *testing.T) {
	f := newMasterWorkerFixture(t, jobspec.OnFailureReplace)
	for range MaxConsecutiveFailures - 1 {
		f.restartContainer("w-0").decide().advanceClock(time.Minute)
	}
	f.markCrashed("w-0").decideAfterReports()
	f.assertPhase(trainyard.Failed, ReasonBackoffLimit)
	f.assertRestarts(5, 5)
	// The pod that crashed keeps its log.
	f.converge()
	f.assertPods("w-0")
	assert.Equal(t, f.pods["w-0"].Halted, true)
}

func TestDecideCountsReplacementsAndContainerRestarts(t *testing.T) {
	f := newFixture(t, newRole("w", 1, jobspec.OnFailureReplace))
	f.spec.RetryLimit = new(int32(3))
	f.converge().restartContainer("w-0").converge()
	f.assertRestarts(1, 1)
	f.exitPod("w-0", 1).decide().advanceClock(time.Minute).converge()
	f.assertPhase(trainyard.Running, "")
	f.assertRestarts(2, 2)
	f.restartContainer("w-0").decide()
	f.assertPhase(trainyard.Failed, ReasonBackoffLimit)
	f.assertMessage("w-0 on node node exited with code 1")
}

func TestDecideEnforcesRetryLimit(t *testing.T) {
	for limit := range int32(3) {
		f := newFixture(t, newRole("w", 1, jobspec.OnFailureReplace))
		f.spec.RetryLimit = &limit
		for range limit {
			f.converge().exitPod("w-0", 1).decide().advanceClock(time.Minute)
		}
		f.converge()
		f.assertPhase(trainyard.Running, "")
		f.exitPod("w-0", 1).decide()
		f.assertPhase(trainyard.Failed, ReasonBackoffLimit)
		f.assertRestarts(limit, limit)
	}
}

func TestDecideCountsUnobservedContainerRestarts(t *testing.T) {
	f := newFixture(t, newRole("w", 1, jobspec.OnFailureReplace)).converge().restartContainer("w-0")
	f.restartContainer("w-0").restartContainer("w-0").converge()
	f.assertRestarts(3, 3)
}

func TestDecideBacksOffRepeatedRestarts(t *testing.T) {
	f := newFixture(t, newRole("w", 1, jobspec.OnFailureReplace)).converge()
	f.exitPod("w-0", 1).converge()
	f.assertPhase(trainyard.Running, "")
	for _, delay := range []time.Duration{time.Second, 2 * time.Second, 4 * time.Second} {
		f.exitPod("w-0", 1).converge()
		f.assertPhase(trainyard.Restarting, ReasonBackOff)
		f.assertPods()
		assert.Equal(t, f.RequeueAt, f.now.Add(delay))
		f.advanceClock(delay).converge()
		f.assertPhase(trainyard.Running, "")
	}
	f.advanceClock(time.Hour).exitPod("w-0", 1).converge()
	f.assertPhase(trainyard.Running, "")
}

func TestDecideCountsEachUnobservedRestartRoundOnce(t *testing.T) {
	f := newFixture(t, newRole("w", 8, jobspec.OnFailureReplace)).converge()
	for name := range f.pods {
		f.restartContainer(name).restartContainer(name)
	}
	f.decide()
	f.assertRestarts(2, 2)
}

func TestDecideDecrementsRetriesIfEvictionWasRootCause(t *testing.T) {
	f := newFixture(t, newRole("w", 2, jobspec.OnFailureReplace)).converge().exitPod("w-1", 134).decide()
	f.assertRestarts(1, 1)
	f.advanceClock(-time.Second).evictPod("w-0").advanceClock(2 * time.Second).decide()
	f.assertRestarts(1, 0)
}
