package engine

import (
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/validation/field"

	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
	"github.com/trainyard/trainyard/internal/jobspec"
	"github.com/trainyard/trainyard/test/assert"
)

func TestDecideReportsRestartingForCrashedContainer(t *testing.T) {
	f := newMasterWorkerFixture(t, jobspec.OnFailureReplace).markCrashed("w-0").decide()
	f.assertPhase(trainyard.Restarting, ReasonCrashLoop)
	assert.Equal(t, f.Counts["w"].Active, 1)
	f.pods["w-0"].Crashed, f.pods["w-0"].Blocker = false, jobspec.Blocker{}
	f.restartContainer("w-0").decide()
	f.assertPhase(trainyard.Running, "")
	f.assertRestarts(1, 1)
}

func TestDecideReportsValidationAndAnnotationErrors(t *testing.T) {
	errs := field.ErrorList{field.Forbidden(field.NewPath("some", "field"), "why")}

	f := newFixture(t, newRole("w", 1, jobspec.OnFailureFailJob))
	f.spec.ValidationErrors = errs
	f.converge()
	f.assertPhase(trainyard.Failed, ReasonInvalidSpec)
	f.assertMessage("some.field")
	f.assertPods()

	f = newFixture(t, newRole("w", 1, jobspec.OnFailureFailJob))
	f.spec.AnnotationErrors = errs
	f.converge()
	f.assertPhase(trainyard.Pending, ReasonInvalidAnnotation)
	f.assertMessage("some.field")
	f.assertPods()
	f.spec.AnnotationErrors = nil
	f.converge()
	f.spec.AnnotationErrors = errs
	f.converge()
	f.assertPhase(trainyard.Running, "")
	assert.Equal(t, len(f.Run.Warnings), 1)
	f.spec.ValidationErrors, f.spec.Roles[0].Replicas = errs, 5
	f.converge()
	f.assertPhase(trainyard.Running, ReasonInvalidSpec)
	f.assertPods("w-0")
	f.exitPod("w-0", 0).decide()
	f.assertPhase(trainyard.Succeeded, ReasonCompleted)
}

func TestDecideSetsRunningAtAfterInterruptedLaunch(t *testing.T) {
	f := newFixture(t, newRole("w", 2, jobspec.OnFailureFailJob)).decide().decide().evictPod("w-0").decide()
	assert.Equal(t, f.Run.Phase, trainyard.Restarting)
	f.advanceClock(time.Minute).converge()
	assert.Equal(t, f.Run.RunningAt.UTC(), f.now)
}

func TestDecideStartsRolesInDependencyOrder(t *testing.T) {
	f := newPipelineFixture(t).runUntilTraining().exitPod("n-0", 0).exitPod("n-1", 0).decide()
	f.assertPhase(trainyard.Succeeded, ReasonCompleted)

	f = newPipelineFixture(t)
	f.spec.Roles[1].DependsOn[0].Complete = false
	f.converge()
	f.assertPhase(trainyard.Pending, ReasonDependency)
	f.assertMessage("n waits for fetch to be ready")
	f.assertPods("fetch-0")
	f.pods["fetch-0"].Ready = true
	f.converge()
	f.pods["fetch-0"].Ready = false
	f.spec.FailureRules = nil
	f.evictPod("n-0").converge()
	f.assertPhase(trainyard.Running, "")
	f.assertPods("fetch-0", "n-0", "n-1")
}

func TestDecideReportsRunningDuringFirstStep(t *testing.T) {
	f := newPipelineFixture(t)
	launcher := newRole("launcher", 1, jobspec.OnFailureReplace)
	launcher.DependsOn = []jobspec.Dependency{{Role: f.spec.Roles[1]}}
	f.spec.Roles = append(f.spec.Roles, launcher)
	f.converge()
	f.assertPhase(trainyard.Running, ReasonDependency)
}
