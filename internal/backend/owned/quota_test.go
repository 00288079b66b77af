package owned

import (
	"strings"
	"testing"
	"time"

	"github.com/trainyard/trainyard/internal/backend"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/trainyard/trainyard/internal/engine"
	"github.com/trainyard/trainyard/internal/jobspec"
)

const gpuRequests = "requests.nvidia.com/gpu"

var testTime = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

// newGPUWaiter returns a job with one GPU for each worker, and one server that has none.
func newGPUWaiter(name string, age time.Duration, workerCount int) quotaWaiter {
	worker := &jobspec.Role{Name: "Worker"}
	worker.Template.Spec.Containers = []corev1.Container{{Resources: corev1.ResourceRequirements{Limits: corev1.ResourceList{"nvidia.com/gpu": resource.MustParse("1")}}}}
	return quotaWaiter{
		job: backend.JobKey{Name: name}, createdAt: testTime.Add(-age), expiresAt: testTime.Add(quotaWaiterTTL),
		required: []engine.RoleCount{{Role: worker, Count: workerCount}, {Role: &jobspec.Role{Name: "PS"}, Count: 1}},
	}
}

func newQuota(name corev1.ResourceName, used, limit string) *corev1.ResourceQuota {
	return &corev1.ResourceQuota{Status: corev1.ResourceQuotaStatus{
		Used: corev1.ResourceList{name: resource.MustParse(used)}, Hard: corev1.ResourceList{name: resource.MustParse(limit)},
	}}
}

func TestQuotaQueueAdmit(t *testing.T) {
	launching, expired := newGPUWaiter("other", 0, 2), newGPUWaiter("other", time.Hour, 2)
	launching.launching, expired.expiresAt = true, testTime.Add(-time.Second)
	for name, c := range map[string]struct {
		quota *corev1.ResourceQuota
		other quotaWaiter
		// wait is part of why a job of four workers waits, or empty if it is admitted.
		wait string
	}{
		"fits exactly":           {newQuota(gpuRequests, "4", "8"), quotaWaiter{}, ""},
		"does not fit yet":       {newQuota(gpuRequests, "5", "8"), quotaWaiter{}, "needs requests.nvidia.com/gpu=4 at once, and waits"},
		"never fits":             {newQuota("pods", "0", "4"), quotaWaiter{}, "needs pods=5 at once, which is more than the whole limit of 4"},
		"unused resource":        {newQuota("services", "9", "1"), quotaWaiter{}, ""},
		"older job fits":         {newQuota(gpuRequests, "0", "8"), newGPUWaiter("other", time.Hour, 8), "other also waits"},
		"older job does not fit": {newQuota(gpuRequests, "1", "8"), newGPUWaiter("other", time.Hour, 8), ""},
		"younger job fits":       {newQuota(gpuRequests, "0", "8"), newGPUWaiter("other", 0, 8), ""},
		"younger job launches":   {newQuota(gpuRequests, "0", "8"), launching, "other also waits"},
		"older job has left":     {newQuota(gpuRequests, "0", "8"), expired, ""},
	} {
		t.Run(name, func(t *testing.T) {
			queue := quotaQueue{waiters: map[backend.JobKey]quotaWaiter{}}
			queue.put(c.other)
			wait := queue.admit(newGPUWaiter("job", time.Minute, 4), c.quota, testTime)
			if !strings.Contains(wait, c.wait) || (wait == "") != (c.wait == "") {
				t.Errorf("the wait reason is %q, expected %q", wait, c.wait)
			}
		})
	}
}

func TestDemandIncludesWhatAdmissionAddedToTheRejectedPod(t *testing.T) {
	waiter := newGPUWaiter("job", 0, 4)
	waiter.rejection = parseQuotaRejection(&CreateError{
		role: waiter.required[0].Role, cause: newForbidden("exceeded quota: q, requested: limits.cpu=500m,pods=1, used: limits.cpu=1,pods=1, limited: limits.cpu=1,pods=1"),
	})
	if wait := waiter.describeShortage(newQuota("limits.cpu", "1", "2")); waiter.rejection.quotaName != "q" || !strings.Contains(wait, "limits.cpu=2 at once") {
		t.Errorf("quota %q gives %q", waiter.rejection.quotaName, wait)
	}
}

func TestRelaunchBacksOffOnlyAfterAnAdmittedLaunchIsRejected(t *testing.T) {
	var wait quotaWait
	for i, step := range []struct {
		admitted bool
		expected time.Duration
	}{{false, 0}, {true, 15 * time.Second}, {false, 15 * time.Second}, {true, 30 * time.Second}} {
		wait.admitted = step.admitted
		wait.recordRejection(quotaRejection{}, testTime)
		if wait.relaunchDelay != step.expected {
			t.Errorf("step %d: the delay is %s, expected %s", i, wait.relaunchDelay, step.expected)
		}
	}
}
