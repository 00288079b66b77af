package engine

import (
	"testing"

	"k8s.io/apimachinery/pkg/util/validation/field"

	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
	"github.com/trainyard/trainyard/internal/jobspec"
	"github.com/trainyard/trainyard/test/assert"
)

func TestDecideCountsSuspendedPodsAsActiveUntilDeleted(t *testing.T) {
	f := newFixture(t, newRole("w", 2, jobspec.OnFailureFailJob)).converge().exitPod("w-0", 0).decide()
	f.spec.Suspended = true
	f.decide().decide()
	assert.Equal(t, f.Counts["w"], Counts{Live: 1, Active: 1})
	f.spec.Suspended = false
	f.exitPod("w-1", 0).decide()
	f.assertPhase(trainyard.Pending, ReasonTerminating)
	f.converge()
	f.assertPhase(trainyard.Running, "")
	f.assertRestarts(0, 0)
	assert.Equal(t, f.Counts["w"], Counts{Live: 2, Active: 2})
}

func TestDecideKeepsResultsAcrossSuspension(t *testing.T) {
	f := newPipelineFixture(t).runUntilTraining()
	f.spec.Suspended = true
	f.converge()
	f.assertPods("fetch-0")
	f.spec.Suspended = false
	f.converge()
	f.assertPhase(trainyard.Running, "")
	f.assertPods("fetch-0", "n-0", "n-1")
	assert.Equal(t, f.pods["fetch-0"].State, PodSucceeded)
}

func TestDecideKeepsResultsIfSuspendedSpecIsInvalid(t *testing.T) {
	f := newPipelineFixture(t).runUntilTraining()
	validSpec := f.spec
	f.spec = newSpec()
	f.spec.Suspended, f.spec.SuspendKeepsResults = true, true
	f.spec.ValidationErrors = field.ErrorList{field.Forbidden(field.NewPath("patch"), "no")}
	f.converge()
	f.assertPods("fetch-0")
	assert.Equal(t, f.Run.Warnings, []string{"patch: Forbidden: no"})
	f.spec = validSpec
	f.converge()
	f.assertPhase(trainyard.Running, "")
	f.assertPods("fetch-0", "n-0", "n-1")
	f.assertRestarts(0, 0)
	assert.Equal(t, f.pods["fetch-0"].State, PodSucceeded)
}
