package engine

import (
	"testing"
	"time"

	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
	"github.com/trainyard/trainyard/internal/jobspec"
	"github.com/trainyard/trainyard/test/assert"
)

func TestDecideCopiesMirrorAndKeepsPhaseHistory(t *testing.T) {
	f := newFixture(t, newRole("w", 1, jobspec.OnFailureReplace))
	f.spec.Mirror = &trainyard.Run{Phase: trainyard.Running, Reason: ReasonMirrored, Message: "running", StartTime: new(getTime(0))}
	f.converge().advanceClock(time.Minute)
	f.assertPhase(trainyard.Running, ReasonMirrored)
	f.assertPods()
	f.spec.Mirror = &trainyard.Run{Phase: trainyard.Succeeded, Reason: ReasonCompleted, Message: "done", StartTime: new(getTime(0))}
	f.decide()
	f.assertAttempts()
	assert.Equal(t, f.Run.PhaseChanges, []trainyard.PhaseChange{
		{Phase: trainyard.Running, Time: getTime(0), Reason: ReasonMirrored},
		{Phase: trainyard.Succeeded, Time: getTime(time.Minute), Reason: ReasonCompleted},
	})
}
