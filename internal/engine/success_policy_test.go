package engine

import (
	"testing"

	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
	"github.com/trainyard/trainyard/internal/jobspec"
	"github.com/trainyard/trainyard/test/assert"
)

func TestDecideAppliesSuccessOperator(t *testing.T) {
	for operator, sufficient := range map[jobspec.SuccessOperator][]string{
		jobspec.AllReplicas:  {"w-1", "w-0", "w-2"},
		jobspec.FirstReplica: {"w-1", "w-0"},
		jobspec.AnyReplica:   {"w-1"},
	} {
		f := newFixture(t, newRole("w", 3, jobspec.OnFailureFailJob))
		f.spec.SuccessPolicy.Operator, f.spec.CleanupPolicy = operator, jobspec.CleanupRunning
		for _, name := range sufficient {
			f.converge()
			f.assertPhase(trainyard.Running, "")
			f.exitPod(name, 0)
		}
		f.decide()
		f.assertPhase(trainyard.Succeeded, ReasonCompleted)
	}
}

func TestDecideKeepsJobWithoutReplicasPending(t *testing.T) {
	f := newFixture(t, newRole("w", 0, jobspec.OnFailureFailJob)).converge()
	f.assertPhase(trainyard.Pending, ReasonNoReplicas)
}

func TestDecideFailsJobIfSuccessIsUnreachable(t *testing.T) {
	f := newFixture(t, newRole("w", 2, jobspec.OnFailureTolerate)).converge()
	f.exitPod("w-0", 1).converge()
	f.assertPhase(trainyard.Running, "")
	f.exitPod("w-1", 0).decide()
	f.assertPhase(trainyard.Failed, ReasonReplicaFailed)
}

func TestDecideDoesNotRecreateSucceededReplica(t *testing.T) {
	f := newFixture(t, newRole("w", 5, jobspec.OnFailureFailJob)).converge()
	for _, name := range []string{"w-0", "w-1", "w-2", "w-4"} {
		f.exitPod(name, 0).decide()
		delete(f.pods, name)
	}
	f.converge()
	f.assertPods("w-3")
	f.assertRestarts(0, 0)
	assert.Equal(t, f.Run.Roles[0].Succeeded, "0-2,4")
	assert.Equal(t, f.Counts["w"], Counts{Live: 1, Active: 1, Succeeded: 4})
}
