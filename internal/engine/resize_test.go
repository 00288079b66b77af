package engine

import (
	"testing"

	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
	"github.com/trainyard/trainyard/internal/jobspec"
	"github.com/trainyard/trainyard/test/assert"
)

func TestDecideResizesRoles(t *testing.T) {
	t.Run("an elastic role keeps its pods", func(t *testing.T) {
		f := newFixture(t, newRole("w", 2, jobspec.OnFailureFailJob)).converge()
		first := f.pods["w-0"]
		f.spec.Roles[0].Elastic = true
		for _, size := range []int{3, 1, 2} {
			f.spec.Roles[0].Replicas = size
			f.converge()
			f.assertPhase(trainyard.Running, "")
			f.assertRestarts(0, 0)
			assert.Equal(t, len(f.pods), size)
		}
		assert.Equal(t, f.pods["w-0"] == first, true)
	})
	t.Run("pods of different world sizes never coexist", func(t *testing.T) {
		f := newFixture(t, newRole("m", 1, jobspec.OnFailureFailJob), newRole("w", 1, jobspec.OnFailureFailJob)).converge()
		f.spec.Roles[1].Replicas = 2
		f.decide()
		assert.Equal(t, len(f.Delete), 2)
		delete(f.pods, "w-0")
		f.decide()
		f.assertPhase(trainyard.Restarting, ReasonTerminating)
		f.assertPods("m-0")
		f.converge()
		f.assertPods("m-0", "w-0", "w-1")
		f.assertRestarts(0, 0)
	})
}

func TestDecideReplacesPodWithOtherSpecHash(t *testing.T) {
	f := newFixture(t, newRole("w", 1, jobspec.OnFailureFailJob)).decide()
	f.Run, f.spec.Snapshot, f.pods["w-0"].SpecHash = trainyard.Run{}, "new", jobspec.ComputeDigest("old")
	f.decide()
	assert.Equal(t, len(f.Delete), 1)
}
