package engine

import (
	"fmt"
	"strings"
	"testing"
	"time"

	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
	"github.com/trainyard/trainyard/internal/jobspec"
	"github.com/trainyard/trainyard/test/assert"
)

// assertAttempts compares the attempts in the form NUMBER:END_REASON.
func (f *fixture) assertAttempts(expected ...string) {
	f.t.Helper()
	var actual []string
	for _, attempt := range f.Run.Attempts {
		actual = append(actual, fmt.Sprintf("%d:%s", attempt.Number, attempt.EndReason))
	}
	assert.Equal(f.t, actual, expected)
}

// removeHistory makes the status one that was stored before the history fields existed.
func (f *fixture) removeHistory() *fixture {
	f.Run.AttemptNumber, f.Run.Attempts, f.Run.PhaseChanges = nil, nil, nil
	for i := range f.Run.Failures {
		f.Run.Failures[i].AttemptNumber = nil
	}
	return f
}

func TestDecideRecordsAttempts(t *testing.T) {
	for name, test := range map[string]struct {
		replicas int
		event    func(*fixture)
		expected []string
	}{
		"one of two pods replaced": {2, func(f *fixture) { f.exitPod("w-0", 1) }, []string{"0:"}},
		"only pod replaced":        {1, func(f *fixture) { f.exitPod("w-0", 1) }, []string{"0:ReplicaFailed", "1:"}},
		"only pod evicted":         {1, func(f *fixture) { f.evictPod("w-0") }, []string{"0:Interrupted", "1:"}},
		"container restart":        {1, func(f *fixture) { f.restartContainer("w-0") }, []string{"0:"}},
		"whole-job restart":        {2, func(f *fixture) { f.setJobScope().exitPod("w-0", 1) }, []string{"0:ReplicaFailed", "1:"}},
		"whole-job restart after a replacement": {
			2, func(f *fixture) { f.evictPod("w-0").converge().setJobScope().exitPod("w-0", 1) }, []string{"0:ReplicaFailed", "1:"},
		},
		"root cause corrected": {
			2, func(f *fixture) { f.setJobScope().exitPod("w-0", 1).decide().evictPod("w-1") }, []string{"0:Interrupted", "1:"},
		},
		"hang": {2, func(f *fixture) {
			f.advanceClock(time.Minute)
			f.spec.SilenceTimeout, f.observation.LogActivity.SilentUntil = new(time.Minute), f.now
		}, []string{"0:Hung", "1:"}},
		"suspended": {2, func(f *fixture) { f.setSuspended(true) }, []string{"0:Suspended"}},
		"resumed":   {2, func(f *fixture) { f.setSuspended(true).converge().setSuspended(false) }, []string{"0:Suspended", "1:"}},
		"resized while suspended": {2, func(f *fixture) {
			f.setSuspended(true).converge().setSuspended(false)
			f.spec.Roles[0].Replicas = 3
		}, []string{"0:Suspended", "1:"}},
		"resized":              {2, func(f *fixture) { f.spec.Roles[0].Replicas = 3 }, []string{"0:Resized", "1:"}},
		"elastic role resized": {2, func(f *fixture) { f.spec.Roles[0].Elastic, f.spec.Roles[0].Replicas = true, 1 }, []string{"0:"}},
		"succeeded":            {1, func(f *fixture) { f.exitPod("w-0", 0) }, []string{"0:Completed"}},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, newRole("w", test.replicas, jobspec.OnFailureReplace)).converge()
			test.event(f)
			f.converge()
			f.assertAttempts(test.expected...)
		})
	}
}

func TestDecideRecordsTimesBackendAndPhases(t *testing.T) {
	f := newFixture(t, newRole("w", 1, jobspec.OnFailureReplace)).setSuspended(true).decide()
	f.assertAttempts()
	f.advanceClock(time.Minute).setSuspended(false).converge()
	f.advanceClock(time.Minute).exitPod("w-0", 1).converge()
	f.advanceClock(time.Minute).exitPod("w-0", 1).decide()
	f.Run = Abort(f.Run, "Aborted", "aborted", f.now)
	first, second, third := getTime(time.Minute), getTime(2*time.Minute), getTime(3*time.Minute)
	assert.Equal(t, f.Run.Attempts, []trainyard.Attempt{
		{Number: 0, Backend: "test", StartTime: first, EndTime: &second, EndReason: ReasonReplicaFailed},
		{Number: 1, Backend: "test", StartTime: second, EndTime: &third, EndReason: ReasonReplicaFailed},
		{Number: 2, Backend: "test", StartTime: third, EndTime: &third, EndReason: "Aborted"},
	})
	assert.Equal(t, f.Run.PhaseChanges, []trainyard.PhaseChange{
		{Phase: trainyard.Suspended, Time: getTime(0), Reason: ReasonSuspended},
		{Phase: trainyard.Pending, Time: first, Reason: ReasonStarting},
		{Phase: trainyard.Running, Time: first},
		{Phase: trainyard.Restarting, Time: second, Reason: ReasonTerminating},
		{Phase: trainyard.Running, Time: second},
		{Phase: trainyard.Restarting, Time: third, Reason: ReasonBackOff},
		{Phase: trainyard.Failed, Time: third, Reason: "Aborted"},
	})
	assert.Equal(t, []int32{f.Run.Failures[0].GetAttemptNumber(), f.Run.Failures[1].GetAttemptNumber()}, []int32{0, 1})
}

func TestDecideKeepsAttemptNumberWhenReleasingPartialLaunch(t *testing.T) {
	f := newFixture(t, newRole("w", 2, jobspec.OnFailureReplace))
	for range 3 {
		f.observation.CreateError = nil
		f.decide()
		delete(f.pods, "w-1")
		f.observation.CreateError = &CreateError{Kind: CreateErrorQuota, Reason: ReasonQuotaExceeded, Message: "exceeded quota"}
		f.converge()
	}
	assert.Equal(t, f.Run.MinPodGeneration, 3)
	f.assertAttempts("0:")
}

func TestDecideComputesFirstAttemptWithoutStoredStatus(t *testing.T) {
	f := newFixture(t, newRole("w", 2, jobspec.OnFailureReplace)).decide()
	f.Run = trainyard.Run{}
	f.converge()
	f.assertPhase(trainyard.Running, "")
	f.assertAttempts("0:")
}

func TestDecideContinuesStatusWithoutHistory(t *testing.T) {
	for name, test := range map[string]struct {
		beforeUpgrade, afterUpgrade func(*fixture)
		expectedNumber              int32
		expectedAttempts            []string
	}{
		"running":   {func(*fixture) {}, func(f *fixture) { f.exitPod("w-0", 1) }, 2, []string{"2:ReplicaFailed", "3:"}},
		"suspended": {func(f *fixture) { f.setSuspended(true) }, func(f *fixture) { f.setSuspended(false) }, 3, []string{"3:"}},
		"finished":  {func(f *fixture) { f.exitPod("w-0", 0).exitPod("w-1", 0) }, func(f *fixture) { f.removePod("w-0") }, 2, nil},
	} {
		t.Run(name, func(t *testing.T) {
			// One replacement and one whole-job restart make minAttempt 2.
			f := newFixture(t, newRole("w", 2, jobspec.OnFailureReplace)).converge().evictPod("w-0").converge()
			f.setJobScope().exitPod("w-0", 1).converge()
			test.beforeUpgrade(f)
			f.converge().removeHistory()
			stored := *f.Run.DeepCopy()

			f.advanceClock(time.Hour).converge()
			assert.Equal(t, f.Run, stored)
			assert.Equal(t, f.Run.GetAttemptNumber(), test.expectedNumber)
			test.afterUpgrade(f)
			f.converge()
			f.assertAttempts(test.expectedAttempts...)
		})
	}
}

func TestDecideBoundsHistory(t *testing.T) {
	const restarts = 100
	f := newFixture(t, newRole("w", 1, jobspec.OnFailureReplace)).converge()
	for range restarts {
		f.advanceClock(time.Hour).evictPod("w-0").converge()
	}
	var numbers []int32
	for _, attempt := range f.Run.Attempts {
		numbers = append(numbers, attempt.Number)
	}
	assert.Equal(t, numbers, []int32{0, 1, 2, 3, 85, 86, 87, 88, 89, 90, 91, 92, 93, 94, 95, 96, 97, 98, 99, 100})
	assert.Equal(t, len(f.Run.PhaseChanges), trainyard.MaxPhaseChanges)
	assert.Equal(t, f.Run.OmittedPhaseChanges, 2+2*restarts-trainyard.MaxPhaseChanges)
	assert.Equal(t, f.Run.PhaseChanges[0].Phase, trainyard.Pending)
}

func TestRecordPhaseChange(t *testing.T) {
	now, longReason := getTime(time.Hour), strings.Repeat("x", 1000)
	running := []trainyard.PhaseChange{{Phase: trainyard.Running, Time: getTime(0)}}
	for name, test := range map[string]struct {
		previous trainyard.Phase
		run      trainyard.Run
		expected []trainyard.PhaseChange
	}{
		"same phase":       {trainyard.Running, trainyard.Run{Phase: trainyard.Running}, nil},
		"already recorded": {trainyard.Pending, trainyard.Run{Phase: trainyard.Running, PhaseChanges: running}, running},
		"long reason": {
			"", trainyard.Run{Phase: trainyard.Pending, Reason: longReason},
			[]trainyard.PhaseChange{{Phase: trainyard.Pending, Time: now, Reason: longReason[:maxHistoryReasonBytes]}},
		},
		"final phase at the end time": {
			trainyard.Running, trainyard.Run{Phase: trainyard.Succeeded, EndTime: new(getTime(time.Minute)), PhaseChanges: running},
			[]trainyard.PhaseChange{running[0], {Phase: trainyard.Succeeded, Time: getTime(time.Minute)}},
		},
	} {
		t.Run(name, func(t *testing.T) {
			RecordPhaseChange(&test.run, test.previous, now.Time)
			assert.Equal(t, test.run.PhaseChanges, test.expected)
		})
	}
}

func TestAbortDoesNotModifyItsArgument(t *testing.T) {
	f := newFixture(t, newRole("w", 1, jobspec.OnFailureReplace)).converge()
	Abort(f.Run, "Aborted", "aborted", f.now)
	f.assertAttempts("0:")
}
