package job

import (
	"cmp"
	"sync/atomic"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/trainyard/trainyard/internal/timing"
)

// Writes that no replica waits for are postponed while any job creates replicas: until none has been
// created for createIdlePeriod, and for at most maxWriteDeferral.
const (
	createIdlePeriod = 200 * time.Millisecond
	maxWriteDeferral = 10 * time.Second
)

// launchMonitor records when any job last created a replica.
type launchMonitor struct{ lastCreateUnixNano atomic.Int64 }

func (m *launchMonitor) isLaunching(now time.Time) bool {
	return now.Sub(time.Unix(0, m.lastCreateUnixNano.Load())) < createIdlePeriod
}

// writeScheduler implements backend.WriteScheduler for one reconcile.
type writeScheduler struct {
	launches *launchMonitor
	// deferringSince points into the job's state.
	deferringSince *time.Time
	now            func() time.Time
	// requeue holds when the postponed writes are due.
	requeue timing.Requeue
}

func newWriteScheduler(launches *launchMonitor, deferringSince *time.Time, now func() time.Time) *writeScheduler {
	if !launches.isLaunching(now()) {
		*deferringSince = time.Time{}
	}
	return &writeScheduler{launches: launches, deferringSince: deferringSince, now: now}
}

// RecordCreate implements backend.WriteScheduler.
func (s *writeScheduler) RecordCreate() { s.launches.lastCreateUnixNano.Store(s.now().UnixNano()) }

// DeferWrite implements backend.WriteScheduler.
func (s *writeScheduler) DeferWrite() bool {
	now := s.now()
	if !s.launches.isLaunching(now) {
		return false
	}
	*s.deferringSince = cmp.Or(*s.deferringSince, now)
	deferredFor := now.Sub(*s.deferringSince)
	if deferredFor >= maxWriteDeferral {
		return false
	}
	s.requeue.Schedule(now.Add(max(createIdlePeriod, deferredFor/2)))
	return true
}

// getResult combines the job's requeue time with that of its postponed writes, which alone get a low priority.
func (s *writeScheduler) getResult(requeue timing.Requeue) reconcile.Result {
	jobTime, priority := requeue.Time(), 0
	requeue.Schedule(s.requeue.Time())
	if requeue.Time().IsZero() {
		return reconcile.Result{}
	}
	if !requeue.Time().Equal(jobTime) {
		priority = handler.LowPriority
	}
	return reconcile.Result{RequeueAfter: requeue.Delay(s.now()), Priority: &priority}
}
