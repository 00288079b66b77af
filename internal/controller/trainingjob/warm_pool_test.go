package trainingjob

import (
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/trainyard/trainyard/api/sagemaker/v1alpha1"
)

func TestResolveWarmPool(t *testing.T) {
	const maxLag = 5 * time.Minute
	now := time.Now()
	newPool := func(state string) *v1alpha1.WarmPoolStatus {
		if state == "" {
			return nil
		}
		return &v1alpha1.WarmPoolStatus{Status: state}
	}
	for name, test := range map[string]struct {
		jobStatus, reported, previous, expected string
		keepAlive, sinceEnd                     time.Duration
		neverStarted                            bool
	}{
		"reported pool":                {jobStatus: "Completed", reported: poolAvailable, previous: poolUnknown, expected: poolAvailable},
		"no keep-alive":                {jobStatus: "Completed"},
		"running without a pool":       {jobStatus: "InProgress", keepAlive: time.Hour},
		"omitted while stopping":       {jobStatus: "Stopping", previous: poolInUse, expected: poolInUse},
		"omitted after completion":     {jobStatus: "Completed", keepAlive: time.Hour, expected: poolUnknown},
		"omitted after a stop":         {jobStatus: "Stopped", previous: poolInUse, expected: poolUnknown},
		"omitted after being reported": {jobStatus: "Failed", previous: poolAvailable, expected: poolUnknown},
		"omitted just within maxLag":   {jobStatus: "Completed", previous: poolUnknown, sinceEnd: maxLag - time.Second, expected: poolUnknown},
		"omitted for maxLag":           {jobStatus: "Completed", previous: poolUnknown, keepAlive: time.Hour, sinceEnd: maxLag},
		"omitted after termination":    {jobStatus: "Completed", previous: "Terminated", keepAlive: time.Hour, expected: "Terminated"},
		"job never had instances":      {jobStatus: "Failed", keepAlive: time.Hour, neverStarted: true},
	} {
		t.Run(name, func(t *testing.T) {
			report := v1alpha1.Report{
				TrainingJobStatus: test.jobStatus, WarmPoolStatus: newPool(test.reported),
				LastModifiedTime: &metav1.Time{Time: now.Add(-test.sinceEnd)},
			}
			if !test.neverStarted {
				report.TrainingStartTime = &metav1.Time{Time: now.Add(-time.Hour)}
			}
			if actual := getWarmPoolState(resolveWarmPool(report, newPool(test.previous), test.keepAlive, maxLag, now)); actual != test.expected {
				t.Errorf("the pool status is %q, expected %q", actual, test.expected)
			}
		})
	}
}
