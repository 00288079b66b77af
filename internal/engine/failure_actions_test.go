package engine

import (
	"testing"

	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
	"github.com/trainyard/trainyard/internal/jobspec"
	"github.com/trainyard/trainyard/test/assert"
)

func TestDecideAppliesOnFailurePolicy(t *testing.T) {
	for name, test := range map[string]struct {
		onFailure jobspec.OnFailure
		code      int32
		phase     trainyard.Phase
		failed    int32
	}{
		"fail the job":      {jobspec.OnFailureFailJob, 137, trainyard.Failed, 1},
		"replace":           {jobspec.OnFailureReplace, 1, trainyard.Restarting, 0},
		"killed":            {jobspec.OnFailureReplaceIfKilled, 128, trainyard.Restarting, 0},
		"no code recorded":  {jobspec.OnFailureReplaceIfKilled, NoExitCode, trainyard.Restarting, 0},
		"exited on its own": {jobspec.OnFailureReplaceIfKilled, 127, trainyard.Failed, 1},
		"tolerate":          {jobspec.OnFailureTolerate, 1, trainyard.Running, 1},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, newRole("w", 2, test.onFailure)).converge().exitPod("w-1", test.code).decide()
			assert.Equal(t, f.Run.Phase, test.phase)
			assert.Equal(t, f.Counts["w"].Failed, test.failed)
			assert.Equal(t, f.Run.Failures[0].Replica, "w-1")
			assert.Equal(t, f.LiveList, true)
		})
	}
}

func TestDecideCountsNoRetryForInterruption(t *testing.T) {
	for name, interrupt := range map[string]func(*fixture){
		"evicted": func(f *fixture) { f.evictPod("w-0") },
		"deleted": func(f *fixture) { delete(f.pods, "w-0") },
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, newRole("w", 1, jobspec.OnFailureFailJob))
			f.spec.RetryLimit = new(int32(0))
			f.converge()
			interrupt(f)
			f.decide()
			assert.Equal(t, f.Counts["w"], Counts{})
			f.converge()
			f.assertPhase(trainyard.Running, "")
			f.assertRestarts(1, 0)
			assert.Equal(t, f.Run.Failures[0].Interrupted, true)
		})
	}
}
