package sagemaker

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	sagemakerv1 "github.com/trainyard/trainyard/api/sagemaker/v1alpha1"
	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
	"github.com/trainyard/trainyard/internal/engine"
	"github.com/trainyard/trainyard/test/assert"
)

func TestObserveTrainingJob(t *testing.T) {
	type result struct {
		State              engine.PodState
		Live, NonRetryable bool
		Reason, Blocker    string
	}
	for name, test := range map[string]struct {
		run       *trainyard.Run
		isDeleted bool
		expected  result
	}{
		"no status":             {expected: result{State: engine.PodStarting, Live: true}},
		"starting":              {run: &trainyard.Run{Reason: engine.ReasonStarting}, expected: result{Live: true}},
		"blocked":               {run: &trainyard.Run{Reason: engine.ReasonQuotaExceeded}, expected: result{Live: true, Blocker: engine.ReasonQuotaExceeded}},
		"running":               {run: &trainyard.Run{Phase: trainyard.Running}, expected: result{State: engine.PodRunning, Live: true}},
		"deleted while running": {&trainyard.Run{Phase: trainyard.Running}, true, result{State: engine.PodInterrupted, Live: true, Reason: "Deleted"}},
		"deleted after success": {&trainyard.Run{Phase: trainyard.Succeeded}, true, result{State: engine.PodSucceeded}},
		"no capacity": {
			run:      &trainyard.Run{Phase: trainyard.Failed, Reason: sagemakerv1.ReasonNoCapacity},
			expected: result{State: engine.PodInterrupted, Reason: sagemakerv1.ReasonNoCapacity},
		},
		"training failed": {
			run:      &trainyard.Run{Phase: trainyard.Failed, Reason: sagemakerv1.ReasonTrainingFailed},
			expected: result{State: engine.PodFailed, Reason: sagemakerv1.ReasonTrainingFailed},
		},
		"time limit": {
			run:      &trainyard.Run{Phase: trainyard.Failed, Reason: sagemakerv1.ReasonTimeLimit},
			expected: result{State: engine.PodFailed, Reason: sagemakerv1.ReasonTimeLimit},
		},
		"other failure": {
			run:      &trainyard.Run{Phase: trainyard.Failed, Reason: "Stopped"},
			expected: result{State: engine.PodFailed, NonRetryable: true, Reason: "Stopped"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			trainingJob := &sagemakerv1.TrainingJob{Status: sagemakerv1.TrainingJobStatus{Run: test.run}}
			if test.isDeleted {
				trainingJob.DeletionTimestamp = new(metav1.NewTime(testTime))
			}
			pod := observeTrainingJob(trainingJob)
			assert.Equal(t, result{pod.State, pod.Live, pod.NonRetryable, pod.Termination.Reason, pod.Blocker.Reason}, test.expected)
			assert.Equal(t, pod.External, true)
		})
	}
}
