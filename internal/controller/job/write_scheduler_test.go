package job

import (
	"testing"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/handler"

	"github.com/trainyard/trainyard/internal/timing"
	"github.com/trainyard/trainyard/test/assert"
)

func TestDeferWrite(t *testing.T) {
	for name, test := range map[string]struct {
		sinceLastCreate, deferredFor time.Duration
		expectedRequeueAfter         time.Duration
	}{
		"no launch":             {sinceLastCreate: createIdlePeriod},
		"launch":                {expectedRequeueAfter: createIdlePeriod},
		"long launch":           {deferredFor: 4 * time.Second, expectedRequeueAfter: 2 * time.Second},
		"deferred for too long": {deferredFor: maxWriteDeferral},
	} {
		t.Run(name, func(t *testing.T) {
			var launches launchMonitor
			launches.lastCreateUnixNano.Store(testTime.Add(-test.sinceLastCreate).UnixNano())
			scheduler := newWriteScheduler(&launches, new(testTime.Add(-test.deferredFor)), func() time.Time { return testTime })
			assert.Equal(t, scheduler.DeferWrite(), test.expectedRequeueAfter > 0)
			assert.Equal(t, scheduler.getResult(timing.Requeue{}).RequeueAfter, test.expectedRequeueAfter)
		})
	}
}

func TestGetResultLowersThePriorityOnlyOfDeferredWrites(t *testing.T) {
	for jobDelay, expectedPriority := range map[time.Duration]int{time.Millisecond: 0, time.Minute: handler.LowPriority} {
		scheduler := newWriteScheduler(&launchMonitor{}, &time.Time{}, func() time.Time { return testTime })
		scheduler.RecordCreate()
		scheduler.DeferWrite()
		var requeue timing.Requeue
		requeue.Schedule(testTime.Add(jobDelay))
		assert.Equal(t, *scheduler.getResult(requeue).Priority, expectedPriority)
	}
}
