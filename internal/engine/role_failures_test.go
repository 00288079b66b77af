package engine

import (
	"regexp"
	"testing"
	"time"

	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
	"github.com/trainyard/trainyard/internal/jobspec"
	"github.com/trainyard/trainyard/test/assert"
)

func TestDecideRestartsWholeJob(t *testing.T) {
	f := newPipelineFixture(t).runUntilTraining().exitPod("n-0", 1).exitPod("n-1", 1).decide()
	f.assertRestarts(1, 1)
	assert.Equal(t, len(f.Delete), 3)
	delete(f.pods, "fetch-0")
	f.decide()
	f.assertPhase(trainyard.Restarting, ReasonTerminating)
	f.assertPods("n-0", "n-1")
	f.runUntilTraining().exitPod("n-1", 1).decide()
	f.assertPhase(trainyard.Failed, ReasonMaxRestarts)
	assert.Equal(t, f.Counts["n"].Failed, 1)
}

func TestDecideRestartsWholeJobWithoutRetryAfterEviction(t *testing.T) {
	f := newPipelineFixture(t)
	f.spec.RetryLimit = new(int32)
	f.runUntilTraining().evictPod("n-0").exitPod("n-1", 1).decide()
	f.assertRestarts(1, 0)
	f.runUntilTraining()
	assert.Equal(t, f.Run.JobRestarts, 1)
}

func TestDecideUsesRoleRetriesBeforeJobRetries(t *testing.T) {
	f := newPipelineFixture(t)
	f.spec.Roles[1].RetryLimit = new(int32(1))
	f.runUntilTraining().exitPod("n-0", 1).converge()
	f.assertPhase(trainyard.Running, "")
	f.assertRestarts(1, 0)
	f.exitPod("n-0", 1).decide()
	f.assertRestarts(2, 1)
	assert.Equal(t, f.Run.Roles[1].Retries, 0)
}

func TestDecideAppliesPodRulesAndFailureRules(t *testing.T) {
	exitCode := func(code int32, action jobspec.PodAction) []jobspec.PodRule {
		return []jobspec.PodRule{{ExitCodes: []int32{code}, Action: action}}
	}
	for name, test := range map[string]struct {
		pod                  []jobspec.PodRule
		rule                 jobspec.FailureRule
		phase                trainyard.Phase
		retries, jobRestarts int32
	}{
		"ignored":      {pod: exitCode(42, jobspec.PodActionIgnore), phase: trainyard.Restarting},
		"another code": {pod: exitCode(43, jobspec.PodActionIgnore), phase: trainyard.Failed},
		"all other codes": {
			pod:   []jobspec.PodRule{{ExitCodes: []int32{43}, InvertExitCodes: true, Action: jobspec.PodActionIgnore}},
			phase: trainyard.Restarting,
		},
		"another container": {
			pod: []jobspec.PodRule{{Container: "other", ExitCodes: []int32{42}, Action: jobspec.PodActionIgnore}}, phase: trainyard.Failed,
		},
		"by reason": {
			pod: exitCode(42, jobspec.PodActionFailRole), rule: jobspec.FailureRule{Reasons: []string{"PodFailurePolicy"}},
			phase: trainyard.Failed,
		},
		"for another reason": {
			rule: jobspec.FailureRule{Reasons: []string{"PodFailurePolicy"}}, phase: trainyard.Restarting, retries: 1, jobRestarts: 1,
		},
		"uncounted, by message": {pod: exitCode(42, jobspec.PodActionFailRole), phase: trainyard.Restarting, jobRestarts: 1,
			rule: jobspec.FailureRule{
				Messages: []*regexp.Regexp{regexp.MustCompile("exit code 42 matching FailJob rule at index 0")},
				Restart:  true, IgnoreRetryLimit: true,
			}},
	} {
		t.Run(name, func(t *testing.T) {
			f := newPipelineFixture(t)
			f.spec.Roles[1].PodRules, f.spec.FailureRules = test.pod, append([]jobspec.FailureRule{test.rule}, f.spec.FailureRules...)
			f.runUntilTraining().exitPod("n-0", 42).decide()
			assert.Equal(t, f.Run.Phase, test.phase)
			assert.Equal(t, []int32{f.Run.Retries, f.Run.JobRestarts}, []int32{test.retries, test.jobRestarts})
		})
	}
}

func TestDecideCountsNoRetryForEvictionAfterFailure(t *testing.T) {
	f := newPipelineFixture(t)
	f.spec.RetryLimit, f.spec.Roles[1].RetryLimit = new(int32), new(int32(1))
	f.runUntilTraining().exitPod("n-0", 1).converge().advanceClock(20 * time.Second).evictPod("n-1").decide()
	f.assertRestarts(2, 0)
}
