package engine

import (
	"testing"
	"time"

	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
	"github.com/trainyard/trainyard/internal/jobspec"
	"github.com/trainyard/trainyard/test/assert"
)

func TestDecideHandlesStuckTerminatingPod(t *testing.T) {
	for name, test := range map[string]struct {
		isNodeLost           bool
		timeout, elapsed     time.Duration
		expectedReason       string
		expectedForceDeletes int
	}{
		"within the delay":              {false, time.Minute, stuckTerminatingDelay - time.Second, ReasonTerminating, 0},
		"healthy node":                  {false, time.Minute, time.Hour, ReasonStuckTerminating, 0},
		"lost node, no timeout":         {true, 0, time.Hour, ReasonNodeLost, 0},
		"lost node, before the timeout": {true, time.Minute, 59 * time.Second, ReasonNodeLost, 0},
		"lost node, at the timeout":     {true, time.Minute, time.Minute, ReasonNodeLost, 1},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, newRole("w", 1, jobspec.OnFailureReplace)).converge().evictPod("w-0").decide()
			f.observation.LostNodeTimeout, f.pods["w-0"].DeletionDeadline = test.timeout, f.now
			if test.isNodeLost {
				f.markNodeLost("node")
			}
			f.advanceClock(test.elapsed).decide()
			f.assertPhase(trainyard.Restarting, test.expectedReason)
			assert.Equal(t, f.Nodes, []string{"node"})
			assert.Equal(t, len(f.ForceDelete), test.expectedForceDeletes)
		})
	}
}
