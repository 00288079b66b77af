package engine

import (
	"testing"
	"time"

	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
	"github.com/trainyard/trainyard/internal/jobspec"
	"github.com/trainyard/trainyard/test/assert"
)

func TestDecideCountsDeadlineFromLastResume(t *testing.T) {
	f := newFixture(t, newRole("w", 1, jobspec.OnFailureFailJob))
	f.spec.Deadline = new(time.Minute)
	f.converge()
	assert.Equal(t, f.RequeueAt, f.now.Add(time.Minute))
	f.spec.Suspended = true
	f.advanceClock(50 * time.Second).converge().advanceClock(time.Hour).converge()
	f.assertPhase(trainyard.Suspended, ReasonSuspended)
	f.assertPods()
	f.spec.Suspended = false
	f.converge().advanceClock(59 * time.Second).decide()
	f.assertPhase(trainyard.Running, "")
	f.assertRestarts(0, 0)
	f.advanceClock(time.Second).converge()
	f.assertPhase(trainyard.Failed, ReasonDeadlineExceeded)
	f.assertPods()
}

func TestDecideRejectsSuccessAfterDeadline(t *testing.T) {
	for runTime, phase := range map[time.Duration]trainyard.Phase{59 * time.Second: trainyard.Succeeded, 61 * time.Second: trainyard.Failed} {
		f := newFixture(t, newRole("w", 1, jobspec.OnFailureFailJob))
		f.spec.Deadline = new(time.Minute)
		f.converge().advanceClock(runTime).exitPod("w-0", 0).advanceClock(time.Hour).decide()
		assert.Equal(t, f.Run.Phase, phase)
	}
}

func TestDecideCountsRoleDeadlineFromRoleStart(t *testing.T) {
	f := newPipelineFixture(t)
	f.spec.Roles[1].Deadline, f.spec.FailureRules = new(time.Minute), nil
	f.converge().advanceClock(time.Hour).runUntilTraining()
	assert.Equal(t, f.RequeueAt, f.now.Add(time.Minute))
	f.advanceClock(time.Minute).decide()
	f.assertPhase(trainyard.Failed, ReasonRoleDeadline)
}
