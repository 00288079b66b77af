package trainjob

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	trainerv1 "github.com/trainyard/trainyard/api/trainer/v1alpha1"
	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
	"github.com/trainyard/trainyard/internal/engine"
	"github.com/trainyard/trainyard/internal/jobspec"
	"github.com/trainyard/trainyard/internal/kube"
	"github.com/trainyard/trainyard/test/assert"
)

var testTime = time.Date(2030, time.January, 1, 0, 0, 0, 0, time.UTC)

func decodeStatus(t *testing.T, content json.RawMessage) trainerv1.TrainJobStatus {
	t.Helper()
	status, err := kube.DecodeStatus[trainerv1.TrainJobStatus](content)
	assert.NoError(t, err)
	return status
}

func TestBuildStatusConditions(t *testing.T) {
	const (
		suspended = `{"conditions":[{"type":"Suspended","status":"True","lastTransitionTime":"2029-01-01T00:00:00Z"}]}`
		completed = `{"conditions":[{"type":"Complete","status":"True","reason":"Foreign","lastTransitionTime":"2029-01-01T00:00:00Z"}]}`
	)
	exhausted := trainyard.Run{Phase: trainyard.Failed, Reason: engine.ReasonBackoffLimit}
	// expected holds each condition's type, its reason and the year of its lastTransitionTime.
	for name, test := range map[string]struct {
		builder          statusBuilder
		run              trainyard.Run
		stored, expected string
	}{
		"running":                      {run: trainyard.Run{Phase: trainyard.Running}, stored: suspended},
		"suspended":                    {run: trainyard.Run{Phase: trainyard.Suspended}, expected: "Suspended Suspended 2030"},
		"still suspended":              {run: trainyard.Run{Phase: trainyard.Suspended}, stored: suspended, expected: "Suspended Suspended 2029"},
		"succeeded":                    {run: trainyard.Run{Phase: trainyard.Succeeded}, expected: "Complete AllJobsCompleted 2030"},
		"finished by another operator": {run: trainyard.Run{Phase: trainyard.Succeeded}, stored: completed, expected: "Complete Foreign 2029"},
		"retries exhausted":            {run: exhausted, expected: "Failed FailedJobs 2030"},
		"failure policy":               {builder: statusBuilder{hasFailurePolicy: true}, run: exhausted, expected: "Failed FailJobSetFailurePolicyAction 2030"},
		"unsupported runtime":          {builder: statusBuilder{hasUnsupportedRuntime: true}, run: exhausted, expected: "Failed TrainingRuntimeNotSupported 2030"},
		"reason of our own":            {run: trainyard.Run{Phase: trainyard.Failed, Reason: "Hung"}, expected: "Failed Hung 2030"},
	} {
		t.Run(name, func(t *testing.T) {
			var stored json.RawMessage
			if test.stored != "" {
				stored = []byte(test.stored)
			}
			status, err := test.builder.BuildStatus(stored, &jobspec.Spec{}, engine.Decision{Run: test.run}, testTime)
			assert.NoError(t, err)
			var conditions []string
			for _, condition := range decodeStatus(t, status).Conditions {
				conditions = append(conditions, fmt.Sprint(condition.Type, " ", condition.Reason, " ", condition.LastTransitionTime.UTC().Year()))
			}
			assert.Equal(t, strings.Join(conditions, ", "), test.expected)

			repeated, err := test.builder.BuildStatus(status, &jobspec.Spec{}, engine.Decision{Run: test.run}, testTime.Add(time.Hour))
			assert.NoError(t, err)
			assert.Equal(t, repeated, nil)
		})
	}
}

func TestBuildStatusCountsJobs(t *testing.T) {
	for name, test := range map[string]struct {
		phase    trainyard.Phase
		counts   engine.Counts
		expected trainerv1.JobStatus
	}{
		"partly ready":            {trainyard.Pending, engine.Counts{Live: 2, Ready: 1}, trainerv1.JobStatus{Active: 1}},
		"ready or succeeded":      {trainyard.Running, engine.Counts{Live: 1, Ready: 1, Succeeded: 1}, trainerv1.JobStatus{Active: 1, Ready: 1}},
		"succeeded":               {trainyard.Running, engine.Counts{Succeeded: 2}, trainerv1.JobStatus{Succeeded: 1}},
		"failed":                  {trainyard.Failed, engine.Counts{Live: 1, Failed: 1}, trainerv1.JobStatus{Failed: 1}},
		"stopped with the job":    {trainyard.Failed, engine.Counts{Live: 2}, trainerv1.JobStatus{}},
		"suspended with pods":     {trainyard.Suspended, engine.Counts{Live: 2}, trainerv1.JobStatus{Active: 1, Suspended: 1}},
		"suspended, pods deleted": {trainyard.Suspended, engine.Counts{}, trainerv1.JobStatus{Suspended: 1}},
	} {
		t.Run(name, func(t *testing.T) {
			builder := statusBuilder{replicatedJobs: []roleRange{{"setup", 2}, {"node", 1}}}
			spec := &jobspec.Spec{Roles: []*jobspec.Role{{Name: "setup-0", Replicas: 1}, {Name: "setup-1", Replicas: 1}, {Name: "node-0", Replicas: 2}}}
			counts := map[string]engine.Counts{"setup-0": {Succeeded: 1}, "setup-1": {Succeeded: 1}, "node-0": test.counts}
			status, err := builder.BuildStatus(nil, spec, engine.Decision{Run: trainyard.Run{Phase: test.phase}, Counts: counts}, testTime)
			assert.NoError(t, err)
			test.expected.Name = "node"
			assert.Equal(t, decodeStatus(t, status).JobsStatus, []trainerv1.JobStatus{{Name: "setup", Succeeded: 2}, test.expected})
		})
	}
}
