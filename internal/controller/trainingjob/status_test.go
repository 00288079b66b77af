package trainingjob

import (
	"testing"

	"github.com/trainyard/trainyard/api/sagemaker/v1alpha1"
	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
	"github.com/trainyard/trainyard/test/assert"
)

func TestMapPhase(t *testing.T) {
	const pending, running, restarting, failed = trainyard.Pending, trainyard.Running, trainyard.Restarting, trainyard.Failed
	for _, test := range []struct {
		previous                         trainyard.Phase
		status, secondary, failureReason string
		expectedPhase                    trainyard.Phase
		expectedReason                   string
	}{
		{pending, "InProgress", "Starting", "", pending, "Starting"},
		{pending, "InProgress", "Pending", "", pending, "WaitingForCapacity"},
		{pending, "InProgress", "Downloading", "", running, ""},
		{pending, "Stopping", "Stopping", "", pending, "Stopping"},
		{running, "Stopping", "Stopping", "", running, ""},
		{running, "InProgress", "Interrupted", "", restarting, "Interrupted"},
		{running, "InProgress", "Starting", "", restarting, "Starting"},
		{restarting, "InProgress", "Pending", "", restarting, "WaitingForCapacity"},
		{running, "Completed", "Completed", "", trainyard.Succeeded, "Completed"},
		{running, "Failed", "Failed", "AlgorithmError: NaN", failed, "TrainingFailed"},
		{pending, "Failed", "Failed", "CapacityError: no instances", failed, "CapacityError"},
		{running, "Stopped", "MaxRuntimeExceeded", "", failed, "TimeLimitExceeded"},
		{running, "Stopped", "Stopped", "", failed, "Stopped"},
	} {
		t.Run(string(test.previous)+" to "+test.secondary, func(t *testing.T) {
			report := v1alpha1.Report{TrainingJobStatus: test.status, SecondaryStatus: test.secondary, FailureReason: test.failureReason}
			phase, reason, message := mapPhase(report, "", test.previous)
			assert.Equal(t, phase, test.expectedPhase)
			assert.Equal(t, reason, test.expectedReason)
			assert.Contains(t, message, test.failureReason)
		})
	}
}
