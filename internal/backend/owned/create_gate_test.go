package owned

import (
	"errors"
	"testing"
	"time"

	"github.com/trainyard/trainyard/internal/backend"
	"github.com/trainyard/trainyard/internal/engine"
	"github.com/trainyard/trainyard/test/assert"
)

var errUnavailable = errors.New("unavailable")

func TestCreateGateBacksOffExponentially(t *testing.T) {
	manager, now := newTestManager(), testTime
	failCreate := func() time.Duration {
		job := newTestJob(1, now)
		gate := manager.Open(job).CreateGate
		assert.Equal(t, gate.CheckBackoff(), CreateAll)
		gate.RecordResult(errUnavailable, true)
		assert.Equal(t, gate.CheckBackoff(), CreateNone)
		now = job.Requeue.Time()
		return now.Sub(job.Now())
	}
	for _, seconds := range []time.Duration{1, 2, 4, 8, 15, 15} {
		assert.Equal(t, failCreate(), seconds*time.Second)
	}
	gate := manager.Open(newTestJob(1, now)).CreateGate
	assert.Equal(t, gate.GetError().FirstSeen, testTime)
	gate.RecordResult(nil, true)
	assert.Equal(t, gate.GetError(), nil)
	assert.Equal(t, failCreate(), time.Second)
}

func TestCreateGateCheckBackoff(t *testing.T) {
	for name, test := range map[string]struct {
		isOptional, hasDeletion bool
		generation              int64
		elapsed                 time.Duration
		expected                CreatePermission
		hasError                bool
	}{
		"during the back-off":      {elapsed: time.Second - 1, expected: CreateNone, hasError: true},
		"at its end":               {elapsed: time.Second, expected: CreateAll, hasError: true},
		"error of optional object": {isOptional: true, expected: CreateRequired, hasError: true},
		"job was edited":           {generation: 1, expected: CreateAll},
		"object was deleted":       {hasDeletion: true, expected: CreateAll, hasError: true},
	} {
		t.Run(name, func(t *testing.T) {
			manager := newTestManager()
			manager.Open(newTestJob(0, testTime)).CreateGate.RecordResult(errUnavailable, !test.isOptional)
			if test.hasDeletion {
				manager.NewEventHandler(func(backend.JobKey, time.Duration) {}).OnDelete(newReplica("p", "1", engine.PodRunning))
			}
			gate := manager.Open(newTestJob(test.generation, testTime.Add(test.elapsed))).CreateGate
			assert.Equal(t, gate.CheckBackoff(), test.expected)
			assert.Equal(t, gate.GetError() != nil, test.hasError)
		})
	}
}

func TestCreateGateClearError(t *testing.T) {
	gate := newTestManager().Open(newTestJob(1, testTime)).CreateGate
	gate.RecordResult(errUnavailable, true)
	assert.Equal(t, gate.ClearError(engine.Decision{RequiredPods: []engine.RoleCount{{Count: 1}}}), false)
	assert.Equal(t, gate.ClearError(engine.Decision{}), true)
	assert.Equal(t, gate.ClearError(engine.Decision{}), false)
}
