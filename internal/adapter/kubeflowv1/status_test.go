package kubeflowv1

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"

	kubeflow "github.com/trainyard/trainyard/api/kubeflow/v1"
	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
	"github.com/trainyard/trainyard/internal/engine"
	"github.com/trainyard/trainyard/internal/jobspec"
	"github.com/trainyard/trainyard/internal/kube"
	"github.com/trainyard/trainyard/test/assert"
)

var testTime = time.Date(2030, time.January, 1, 0, 0, 0, 0, time.UTC)

func decodeStatus(t *testing.T, content json.RawMessage) kubeflow.JobStatus {
	t.Helper()
	status, err := kube.DecodeStatus[kubeflow.JobStatus](content)
	assert.NoError(t, err)
	return status
}

func TestBuildStatusConditions(t *testing.T) {
	// The job enters one of phases each minute. The number after "@" is the minute of lastTransitionTime.
	for _, test := range []struct{ phases, expected string }{
		{"Pending", "Created=True@0"},
		{"Pending Running", "Created=True@0 Running=True@1"},
		{"Pending Running Restarting", "Created=True@0 Restarting=True@2"},
		{"Running Restarting Running", "Created=True@0 Running=True@2"},
		{"Running Suspended", "Created=True@0 Running=False@1 Suspended=True@1"},
		{"Running Suspended Pending", "Created=True@0 Running=False@1 Suspended=False@2"},
		{"Suspended Pending Running", "Created=True@0 Suspended=False@1 Running=True@2"},
		{"Running Succeeded", "Created=True@0 Running=False@1 Succeeded=True@1"},
		{"Pending Failed", "Created=True@0 Failed=True@1"},
	} {
		t.Run(test.phases, func(t *testing.T) {
			var stored json.RawMessage
			spec := &jobspec.Spec{Name: "j"}
			for minute, phase := range strings.Fields(test.phases) {
				decision, now := engine.Decision{Run: trainyard.Run{Phase: trainyard.Phase(phase)}}, testTime.Add(time.Duration(minute)*time.Minute)
				var err error
				stored, err = tfJob.BuildStatus(stored, spec, decision, now)
				assert.NoError(t, err)
				repeated, err := tfJob.BuildStatus(stored, spec, decision, now.Add(time.Second))
				assert.NoError(t, err)
				assert.Equal(t, repeated, nil)
			}
			var conditions []string
			for _, condition := range decodeStatus(t, stored).Conditions {
				conditions = append(conditions, fmt.Sprintf("%s=%s@%d", condition.Type, condition.Status, condition.LastTransitionTime.Sub(testTime)/time.Minute))
			}
			assert.Equal(t, strings.Join(conditions, " "), test.expected)
		})
	}
}

func TestBuildStatusReplicaStatuses(t *testing.T) {
	for phase, expected := range map[trainyard.Phase]kubeflow.ReplicaStatus{
		trainyard.Running:   {Active: 2, Succeeded: 1},
		trainyard.Succeeded: {Succeeded: 3},
	} {
		decision := engine.Decision{Run: trainyard.Run{Phase: phase}, Counts: map[string]engine.Counts{"Worker": {Active: 2, Succeeded: 1}}}
		status, err := tfJob.BuildStatus(nil, &jobspec.Spec{}, decision, testTime)
		assert.NoError(t, err)
		assert.Equal(t, decodeStatus(t, status).ReplicaStatuses["Worker"], expected)
	}
}

func TestStatusOfAnotherOperator(t *testing.T) {
	for name, test := range map[string]struct {
		conditions   string
		phase        trainyard.Phase
		wasSuspended bool
	}{
		"running":                   {"{type: Running, status: 'True'}", "", false},
		"suspended":                 {"{type: Suspended, status: 'True'}", trainyard.Suspended, true},
		"resumed":                   {"{type: Suspended, status: 'False'}", "", true},
		"succeeded":                 {"{type: Succeeded, status: 'True', reason: Foreign}", trainyard.Succeeded, false},
		"failure overrides success": {"{type: Succeeded, status: 'True'}, {type: Failed, status: 'True'}", trainyard.Failed, false},
	} {
		t.Run(name, func(t *testing.T) {
			stored, err := yaml.YAMLToJSON([]byte("{startTime: '2029-01-01T00:00:00Z', replicaStatuses: {Worker: {active: 7}}, conditions: [" + test.conditions + "]}"))
			assert.NoError(t, err)
			status, err := tfJob.ReadStatus(&kube.Object{Status: stored})
			assert.NoError(t, err)
			assert.Equal(t, status.Run.Phase, test.phase)
			assert.Equal(t, status.WasSuspended, test.wasSuspended)
			assert.Equal(t, status.HasRun, false)
			assert.Equal(t, status.Run.ServicePerReplica, true)

			// Only a finished job keeps the other operator's conditions and counts.
			built, err := tfJob.BuildStatus(stored, &jobspec.Spec{}, engine.Decision{Run: status.Run}, testTime)
			assert.NoError(t, err)
			before, after := decodeStatus(t, stored), decodeStatus(t, built)
			assert.Equal(t, cmp.Equal(after.Conditions, before.Conditions), test.phase.Final())
			assert.Equal(t, cmp.Equal(after.ReplicaStatuses, before.ReplicaStatuses), test.phase.Final())
		})
	}
}
