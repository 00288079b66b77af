package engine

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
	"github.com/trainyard/trainyard/internal/jobspec"
	"github.com/trainyard/trainyard/test/assert"
)

func TestDecideHaltsRestartingPodOfFinishedJob(t *testing.T) {
	f := newFixture(t, newRole("w", 3, jobspec.OnFailureReplace))
	f.spec.CleanupPolicy, f.spec.RetryLimit = jobspec.CleanupNone, new(int32(1))
	f.converge().restartContainer("w-0").converge()
	f.assertPhase(trainyard.Failed, ReasonBackoffLimit)
	f.advanceClock(time.Hour).markCrashed("w-1").converge()
	f.assertPods("w-0", "w-1", "w-2")
	assert.Equal(t, []bool{f.pods["w-0"].Halted, f.pods["w-1"].Halted, f.pods["w-2"].Halted}, []bool{true, true, false})
	assert.Equal(t, len(f.Halt), 0)
}

func TestDecideHaltsEvaluatorAfterTimeout(t *testing.T) {
	f := newFixture(t, newRole("c", 1, jobspec.OnFailureFailJob), newRole("e", 1, jobspec.OnFailureFailJob))
	f.spec.Roles[1].AfterSuccess = jobspec.StopWhenIdle
	f.spec.Roles[1].Template.Spec.Containers = []corev1.Container{{Name: "main"}}
	f.converge().exitPod("c-0", 0).decide().advanceClock(5 * time.Hour).decide()
	assert.Equal(t, []int{len(f.LogProbeTargets), len(f.Halt)}, []int{1, 0})
	f.observation.LogActivity = LogActivity{LastOutputAt: f.now.Add(-59 * time.Minute), SilentUntil: f.now}
	f.decide()
	assert.Equal(t, len(f.Halt), 0)
	f.advanceClock(time.Minute)
	f.observation.LogActivity.SilentUntil = f.now
	f.decide()
	assert.Equal(t, len(f.Halt), 1)
}

func TestDecideAppliesCleanupPolicy(t *testing.T) {
	for name, test := range map[string]struct {
		policy                        jobspec.CleanupPolicy
		code                          int32
		immediately, afterGracePeriod []string
	}{
		"default after success": {jobspec.CleanupDefault, 0, []string{"c-0", "e-0", "ps-0", "w-0"}, []string{"c-0", "e-0"}},
		"default after failure": {jobspec.CleanupDefault, 1, []string{"c-0"}, []string{"c-0"}},
		"none":                  {jobspec.CleanupNone, 1, []string{"c-0", "e-0", "ps-0", "w-0"}, []string{"c-0", "e-0", "ps-0", "w-0"}},
		"live":                  {jobspec.CleanupRunning, 0, []string{"c-0"}, []string{"c-0"}},
		"all":                   {jobspec.CleanupAll, 0, nil, nil},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, newRole("c", 1, jobspec.OnFailureFailJob), newRole("ps", 1, jobspec.OnFailureFailJob),
				newRole("w", 1, jobspec.OnFailureFailJob), newRole("e", 1, jobspec.OnFailureFailJob))
			f.spec.CleanupPolicy = test.policy
			f.spec.Roles[1].AfterSuccess, f.spec.Roles[3].AfterSuccess = jobspec.StopAfterOtherReplicas, jobspec.StopWhenIdle
			f.converge().exitPod("c-0", test.code).converge()
			f.assertPods(test.immediately...)
			f.advanceClock(FinishGracePeriod).converge()
			f.assertPods(test.afterGracePeriod...)
		})
	}
}

func TestDecideDeletesServersAfterLastClient(t *testing.T) {
	f := newFixture(t, newRole("c", 1, jobspec.OnFailureFailJob), newRole("ps", 1, jobspec.OnFailureFailJob),
		newRole("w", 1, jobspec.OnFailureFailJob))
	f.spec.Roles[1].AfterSuccess = jobspec.StopAfterOtherReplicas
	f.converge().exitPod("c-0", 0).converge()
	f.assertPods("c-0", "ps-0", "w-0")
	f.exitPod("w-0", 0).converge()
	f.assertPods("c-0", "w-0")
}

func TestDecideDeletesJobAfterTTL(t *testing.T) {
	f := newFixture(t, newRole("w", 1, jobspec.OnFailureFailJob))
	f.spec.TTL = new(time.Minute)
	f.converge().advanceClock(time.Hour).exitPod("w-0", 1).decide()
	assert.Equal(t, f.RequeueAt, f.now.Add(time.Minute))
	f.advanceClock(59 * time.Second).decide()
	assert.Equal(t, f.DeleteJob, false)
	f.advanceClock(time.Second).decide()
	assert.Equal(t, f.DeleteJob, true)
}

func TestDecideDeletesOnlyPodsAfterPodTTL(t *testing.T) {
	f := newFixture(t, newRole("w", 1, jobspec.OnFailureFailJob))
	f.spec.PodTTL = new(time.Minute)
	f.converge().exitPod("w-0", 0).converge()
	f.assertPods("w-0")
	f.advanceClock(time.Minute).converge()
	f.assertPods()
	assert.Equal(t, f.DeleteJob, false)
}
