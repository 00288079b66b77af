package cli

import (
	"errors"
	"testing"
	"time"

	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
	"github.com/trainyard/trainyard/internal/jobclient"
	"github.com/trainyard/trainyard/test/assert"
)

func TestProgressTrackerUpdate(t *testing.T) {
	pending, running := &jobclient.Job{Phase: trainyard.Pending}, &jobclient.Job{Phase: trainyard.Running, Restarts: 1}
	waiting := []jobclient.Replica{{State: jobclient.ReplicaWaiting}, {State: jobclient.ReplicaWaiting}}
	halfRunning := []jobclient.Replica{{State: jobclient.ReplicaRunning}, {State: jobclient.ReplicaWaiting}}
	restarted := jobclient.Detail{Job: running, Failures: []jobclient.Failure{{Summary: "cause"}}, Warnings: []string{"w"}}
	tracker := progressTracker{seenWarnings: map[string]bool{}}
	for _, step := range []struct {
		second   int64
		detail   jobclient.Detail
		watchErr error
		expected []string
	}{
		{0, jobclient.Detail{Job: pending, Replicas: waiting, QueueState: "no quota"}, nil, []string{"Pending: no quota"}},
		{2, jobclient.Detail{Job: pending, Replicas: waiting}, nil, []string{"Pending: 0 of 2 replicas are running"}},
		{3, jobclient.Detail{Job: pending, Replicas: halfRunning}, nil, nil},
		{4, jobclient.Detail{Job: pending, Replicas: halfRunning}, nil, []string{"Pending: 1 of 2 replicas are running"}},
		{4, restarted, nil, []string{"warning: w", "restart 1: cause", "Running"}},
		{9, restarted, nil, nil},
		{9, restarted, errors.New("refused"), []string{"refused; retrying"}},
	} {
		assert.Equal(t, tracker.update(&step.detail, step.watchErr, time.Unix(step.second, 0)), step.expected)
	}
}
