package owned

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trainyard/trainyard/internal/backend"
	"github.com/trainyard/trainyard/internal/engine"
	"github.com/trainyard/trainyard/internal/kube"
	"github.com/trainyard/trainyard/test/assert"
)

var testJobKey = backend.JobKey{Kind: "TFJob", Name: "j"}

func newTestManager() *Manager {
	return NewManager(Config{Now: func() time.Time { return testTime }}, ReplicaType{})
}

func newTestJob(generation int64, now time.Time) *backend.Job {
	return &backend.Job{Key: testJobKey, Object: &kube.Object{UID: "job", Generation: generation}, Now: func() time.Time { return now }}
}

func newOwnedMetadata(name, version string) metav1.ObjectMeta {
	owner := metav1.OwnerReference{Kind: testJobKey.Kind, Name: testJobKey.Name, UID: "job", Controller: new(true)}
	return metav1.ObjectMeta{Name: name, UID: types.UID(name), ResourceVersion: version, OwnerReferences: []metav1.OwnerReference{owner}}
}

func newReplica(name, version string, state engine.PodState) client.Object {
	return NewCachedReplica(new(newOwnedMetadata(name, version)), engine.Pod{Name: name, State: state})
}

func TestMergePods(t *testing.T) {
	succeeded := engine.Pod{State: engine.PodSucceeded, Termination: engine.Termination{Reason: "Completed"}}
	evicted := engine.Pod{State: engine.PodInterrupted, Termination: engine.Termination{Reason: "Evicted"}}
	failed := engine.Pod{State: engine.PodFailed, NonRetryable: true}
	failedWithLog := engine.Pod{State: engine.PodFailed, Termination: engine.Termination{Log: "error"}}
	stopping := engine.Pod{Terminating: true, Halted: true}
	for name, test := range map[string]struct{ older, newer, expected engine.Pod }{
		"first result":                {engine.Pod{State: engine.PodRunning}, succeeded, succeeded},
		"interruption after success":  {succeeded, evicted, succeeded},
		"success after interruption":  {evicted, succeeded, evicted},
		"NonRetryable is kept":        {failed, evicted, failed},
		"details of the same result":  {failed, failedWithLog, failedWithLog},
		"Terminating and Halted stay": {stopping, engine.Pod{}, stopping},
	} {
		t.Run(name, func(t *testing.T) { assert.Equal(t, mergePods(test.older, test.newer), test.expected) })
	}
}

func TestEventHandlerDelays(t *testing.T) {
	// The job has one replica, and a reconcile has just begun.
	const spacing = delayPerReplica
	starting := newReplica("p", "1", engine.PodStarting)
	service := &corev1.Service{ObjectMeta: newOwnedMetadata("s", "1")}
	for name, test := range map[string]struct {
		// after is nil for a deletion.
		before, after any
		expected      []time.Duration
	}{
		"progress":           {starting, newReplica("p", "2", engine.PodRunning), []time.Duration{spacing + batchDelay}},
		"success":            {starting, newReplica("p", "2", engine.PodSucceeded), []time.Duration{spacing + batchDelay}},
		"failure":            {starting, newReplica("p", "2", engine.PodFailed), []time.Duration{spacing}},
		"interruption":       {starting, newReplica("p", "2", engine.PodInterrupted), []time.Duration{spacing}},
		"deletion":           {starting, nil, []time.Duration{spacing}},
		"missed deletion":    {toolscache.DeletedFinalStateUnknown{Obj: starting}, nil, []time.Duration{spacing}},
		"owner removed":      {starting, NewCachedReplica(&metav1.ObjectMeta{Name: "p", UID: "p"}, engine.Pod{}), []time.Duration{spacing}},
		"irrelevant change":  {starting, newReplica("p", "2", engine.PodStarting), nil},
		"changed child":      {service, &corev1.Service{ObjectMeta: newOwnedMetadata("s", "2")}, []time.Duration{spacing + batchDelay}},
		"same child version": {service, service, nil},
	} {
		t.Run(name, func(t *testing.T) {
			var delays []time.Duration
			manager := newTestManager()
			handler := manager.NewEventHandler(func(key backend.JobKey, delay time.Duration) {
				assert.Equal(t, key, testJobKey)
				delays = append(delays, delay)
			})
			handler.OnAdd(starting, false)
			handler.OnAdd(service, false)
			manager.Open(newTestJob(1, testTime))
			delays = nil
			if test.after == nil {
				handler.OnDelete(test.before)
			} else {
				handler.OnUpdate(test.before, test.after)
			}
			assert.Equal(t, delays, test.expected)
		})
	}
}

func TestAcknowledgeDiscardsOnlyObservedDeletions(t *testing.T) {
	manager := newTestManager()
	handler := manager.NewEventHandler(func(backend.JobKey, time.Duration) {})
	replicas := manager.Open(newTestJob(1, testTime)).Replicas
	handler.OnDelete(newReplica("observed", "1", engine.PodFailed))
	replicas.Observe()
	handler.OnDelete(newReplica("later", "2", engine.PodFailed))
	replicas.DiscardDeletedReplicas()
	assert.Equal(t, replicas.Observe(), []engine.Pod{{Name: "later", State: engine.PodFailed, Deleted: true}})
}
