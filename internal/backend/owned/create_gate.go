package owned

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/trainyard/trainyard/internal/backend"
	"github.com/trainyard/trainyard/internal/engine"
	"github.com/trainyard/trainyard/internal/timing"
)

var createBackoff = timing.Backoff{Initial: time.Second, Max: 15 * time.Second}

// createState is what is remembered of a job's failed creates.
type createState struct {
	lastError *engine.CreateError
	// blocksReplicas means that lastError keeps replicas from starting.
	blocksReplicas bool
	retryAt        time.Time
	retryDelay     time.Duration
	// generation is the job's metadata.generation at the last reconcile.
	generation int64
	quota      quotaWait
}

// refresh ends the back-off if an edit of the job or a deletion may have removed the cause.
func (s *createState) refresh(generation int64, hasDeletion bool) {
	if s.generation != generation {
		s.generation, s.lastError = generation, nil
	}
	if hasDeletion || s.lastError == nil {
		s.retryAt = time.Time{}
	}
}

func (s *createState) recordError(err *engine.CreateError, blocksReplicas bool, now time.Time) {
	err.FirstSeen, err.LastSeen = now, now
	if s.lastError != nil && s.lastError.Kind == err.Kind {
		err.FirstSeen = s.lastError.FirstSeen
	}
	s.lastError, s.blocksReplicas = err, blocksReplicas
	s.retryDelay = createBackoff.Next(s.retryDelay)
	s.retryAt = now.Add(s.retryDelay)
}

// CreatePermission says which of a job's objects may be created now.
type CreatePermission int

// The permissions.
const (
	CreateAll CreatePermission = iota
	// CreateRequired allows the replicas and the objects that they need, during the back-off of another object.
	CreateRequired
	CreateNone
)

// CreateGate decides when a job whose creates have failed may try again.
type CreateGate struct {
	client client.Client
	job    *backend.Job
	queue  *quotaQueue
	state  *createState
}

// GetError returns the value for engine.Observation.CreateError.
func (g *CreateGate) GetError() *engine.CreateError { return g.state.lastError }

// ClearError is called if decision leaves nothing to create. It reports whether there was an error to clear.
func (g *CreateGate) ClearError(decision engine.Decision) bool {
	// A job that has released its pods waits for its quota, also while those pods terminate.
	if g.state.lastError == nil || len(decision.Actions.RequiredPods) > 0 {
		return false
	}
	g.state.lastError = nil
	return true
}

// CheckBackoff is called if there is something to create. During a back-off, it requeues the job for its end.
func (g *CreateGate) CheckBackoff() CreatePermission {
	if !g.job.Now().Before(g.state.retryAt) {
		return CreateAll
	}
	g.ScheduleRetry()
	if g.state.blocksReplicas {
		return CreateNone
	}
	return CreateRequired
}

// ScheduleRetry requeues the job for the end of the back-off, or at once if there is none.
func (g *CreateGate) ScheduleRetry() {
	g.job.Requeue.Schedule(timing.Latest(g.job.Now(), g.state.retryAt))
}

// RecordResult records the first error of a round of creates, or nil if all succeeded.
func (g *CreateGate) RecordResult(err error, blocksReplicas bool) {
	if err == nil {
		g.state.lastError, g.state.blocksReplicas, g.state.retryDelay = nil, false, 0
		return
	}
	g.state.recordError(classifyCreateError(err, blocksReplicas), blocksReplicas, g.job.Now())
	if g.state.lastError.Kind == engine.CreateErrorQuota {
		g.state.quota.recordRejection(parseQuotaRejection(err), g.job.Now())
	}
}

// AdmitUnderQuota reports whether replicas may be created. It is false only for a job that a quota has rejected before.
func (g *CreateGate) AdmitUnderQuota(ctx context.Context, decision engine.Decision) bool {
	if len(decision.Actions.RequiredPods) == 0 {
		return true
	}
	waitReason := g.checkQuota(ctx, g.newQuotaWaiter(decision))
	g.state.quota.admitted = waitReason == ""
	if waitReason != "" {
		message := "exceeded quota: " + g.state.quota.rejection.quotaName + ": " + waitReason
		g.state.recordError(&engine.CreateError{Kind: engine.CreateErrorQuota, Reason: engine.ReasonQuotaExceeded, Message: message}, true, g.job.Now())
	}
	return waitReason == ""
}

// checkQuota returns why the job may not launch now, or "".
func (g *CreateGate) checkQuota(ctx context.Context, waiter quotaWaiter) (waitReason string) {
	if relaunchAt := g.state.quota.relaunchAt; g.job.Now().Before(relaunchAt) {
		return "the last launch was refused although the quota seemed to fit it; retrying at " + relaunchAt.UTC().Format(time.RFC3339)
	}
	quota := &corev1.ResourceQuota{}
	if err := g.client.Get(ctx, waiter.quota, quota); client.IgnoreNotFound(err) != nil {
		log.FromContext(ctx).Error(err, "Cannot read a ResourceQuota, so the job tries to launch", "quota", waiter.quota.Name)
		return ""
	}
	return g.queue.admit(waiter, quota, g.job.Now())
}

// UpdateQuotaQueue enters a job that a quota has just rejected, and removes one that no longer waits.
func (g *CreateGate) UpdateQuotaQueue(decision engine.Decision, hasTriedLaunch bool) {
	isWaiting, hasCreates := len(decision.Actions.RequiredPods) > 0, len(decision.Actions.Create) > 0
	switch {
	case g.job.Now().Before(g.state.quota.relaunchAt), !isWaiting && !hasCreates:
		g.queue.remove(g.job.Key)
	case isWaiting && hasTriedLaunch:
		g.queue.put(g.newQuotaWaiter(decision))
	}
	if g.state.lastError == nil && !hasCreates {
		g.state.quota = quotaWait{}
	}
}

func (g *CreateGate) newQuotaWaiter(decision engine.Decision) quotaWaiter {
	rejection := g.state.quota.rejection
	return quotaWaiter{
		job: g.job.Key, createdAt: g.job.Object.CreationTimestamp.Time,
		quota:    client.ObjectKey{Namespace: g.job.Key.Namespace, Name: rejection.quotaName},
		required: decision.Actions.RequiredPods, rejection: rejection, expiresAt: g.job.Now().Add(quotaWaiterTTL),
	}
}
