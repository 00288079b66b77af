package owned

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/trainyard/trainyard/internal/backend"
	"github.com/trainyard/trainyard/internal/podspec"
	"github.com/trainyard/trainyard/internal/timing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	quotautil "k8s.io/apiserver/pkg/quota/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trainyard/trainyard/internal/engine"
)

// quotaWaiterTTL is how long a job stays in the queue without an admission check. It outlasts the default
// grace period of the pods that the job releases.
const quotaWaiterTTL = 45 * time.Second

// The demand is a lower bound, so a launch that seemed to fit can be rejected. The next one then backs off.
var relaunchBackoff = timing.Backoff{Initial: 15 * time.Second, Max: 10 * time.Minute}

var quotaRejectionPattern = regexp.MustCompile(`exceeded quota: (\S+), requested: (\S+), used: `)

// quotaRejection is what the API server says when a quota has no capacity for a pod.
type quotaRejection struct {
	quotaName, roleName string
	// requested is the pod's use of the exceeded resources, after admission has changed the pod.
	requested corev1.ResourceList
}

func parseQuotaRejection(err error) (details quotaRejection) {
	create, _ := errors.AsType[*CreateError](err)
	match := quotaRejectionPattern.FindStringSubmatch(err.Error())
	if create == nil || create.role == nil || match == nil {
		return details
	}
	details = quotaRejection{quotaName: match[1], roleName: create.role.Name, requested: corev1.ResourceList{}}
	for item := range strings.SplitSeq(match[2], ",") {
		name, text, _ := strings.Cut(item, "=")
		if amount, err := resource.ParseQuantity(text); err == nil {
			details.requested[corev1.ResourceName(name)] = amount
		}
	}
	return details
}

// quotaWaiter is a job that waits for capacity in a quota.
type quotaWaiter struct {
	job       backend.JobKey
	createdAt time.Time
	// quota is the ResourceQuota's namespace and name.
	quota     client.ObjectKey
	required  []engine.RoleCount
	rejection quotaRejection
	// launching is set while the job creates its pods, and so uses the capacity that it needs.
	launching bool
	expiresAt time.Time
}

// compareAge orders the oldest job first.
func compareAge(a, b quotaWaiter) int {
	return cmp.Or(a.createdAt.Compare(b.createdAt), strings.Compare(a.job.Name, b.job.Name), strings.Compare(a.job.Kind, b.job.Kind))
}

// quotaWait is a job's own record of its wait for a quota.
type quotaWait struct {
	rejection quotaRejection
	// admitted is set from the admission of a launch until its first rejection.
	admitted      bool
	relaunchDelay time.Duration
	relaunchAt    time.Time
}

// recordRejection starts a back-off if the rejected launch had been admitted.
func (w *quotaWait) recordRejection(rejection quotaRejection, now time.Time) {
	if w.admitted {
		w.relaunchDelay = relaunchBackoff.Next(w.relaunchDelay)
		w.relaunchAt = now.Add(w.relaunchDelay)
	}
	w.rejection, w.admitted = rejection, false
}

// getDemand returns a lower bound of what the required pods use of a quota.
func (w quotaWaiter) getDemand(quota *corev1.ResourceQuota) corev1.ResourceList {
	demand := corev1.ResourceList{}
	for _, required := range w.required {
		usage := podspec.GetQuotaUsage(required.Role)
		if required.Role.Name == w.rejection.roleName {
			usage = quotautil.Max(usage, w.rejection.requested)
		} else if len(quota.Spec.Scopes) > 0 || quota.Spec.ScopeSelector != nil {
			// Only the rejected pod is known to be in the quota's scope.
			continue
		}
		for name, amount := range usage {
			amount.Mul(int64(required.Count))
			amount.Add(demand[name])
			demand[name] = amount
		}
	}
	return demand
}

// describeShortage says which of a quota's resources is insufficient for the job, if any is.
func (w quotaWaiter) describeShortage(quota *corev1.ResourceQuota) string {
	demand := w.getDemand(quota)
	for _, name := range slices.Sorted(maps.Keys(quota.Status.Hard)) {
		needed, limit, total := demand[name], quota.Status.Hard[name], quota.Status.Used[name]
		total.Add(needed)
		switch {
		case needed.Cmp(limit) > 0:
			return fmt.Sprintf("the job needs %s=%s at once, which is more than the whole limit of %s", name, &needed, &limit)
		case !needed.IsZero() && total.Cmp(limit) > 0:
			return fmt.Sprintf("the job needs %s=%s at once, and waits for that much of the limit of %s to be free", name, &needed, &limit)
		}
	}
	return ""
}

// quotaQueue orders the jobs that wait for quotas. Losing it costs each job one more partial launch.
type quotaQueue struct {
	mu      sync.Mutex
	waiters map[backend.JobKey]quotaWaiter
}

func (q *quotaQueue) put(waiter quotaWaiter) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.waiters[waiter.job] = waiter
}

func (q *quotaQueue) remove(job backend.JobKey) {
	q.mu.Lock()
	defer q.mu.Unlock()
	delete(q.waiters, job)
}

// admit lets a job launch if the quota has capacity for it, unless that capacity should go to another job:
// one that is launching, or an older one that fits. Otherwise it returns why the job waits.
// An older job that does not fit reserves nothing, since the capacity would then be idle.
func (q *quotaQueue) admit(waiter quotaWaiter, quota *corev1.ResourceQuota, now time.Time) (waitReason string) {
	waitReason = waiter.describeShortage(quota)
	q.mu.Lock()
	defer q.mu.Unlock()
	maps.DeleteFunc(q.waiters, func(_ backend.JobKey, other quotaWaiter) bool { return now.After(other.expiresAt) })
	for _, other := range slices.SortedFunc(maps.Values(q.waiters), compareAge) {
		if waitReason != "" || other.job == waiter.job || other.quota != waiter.quota {
			continue
		}
		if other.launching || compareAge(other, waiter) < 0 && other.describeShortage(quota) == "" {
			waitReason = fmt.Sprintf("%s %s also waits for this quota, and goes first", other.job.Kind, other.job.Name)
		}
	}
	waiter.launching = waitReason == ""
	q.waiters[waiter.job] = waiter
	return waitReason
}
