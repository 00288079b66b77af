package engine

import (
	"testing"

	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
	"github.com/trainyard/trainyard/internal/jobspec"
	"github.com/trainyard/trainyard/test/assert"
)

func TestBuildRoleRecordInvertsRestoreRole(t *testing.T) {
	record := trainyard.RoleRecord{
		Name: "w", Replicas: 8, Retries: 2, StartTime: new(getTime(0)),
		Created: "0-4,6", Succeeded: "0,2", Failed: "1", Disconnected: "3",
		FailedBeforePeers: "5", InLastIncident: "4-5,7", AwaitingTermination: "7",
		ContainerRestarts: []trainyard.RestartCount{{Count: 1, Replicas: "4"}, {Count: 3, Replicas: "6"}},
	}
	assert.Equal(t, buildRoleRecord(restoreRole(newRole("w", 8, jobspec.OnFailureReplace), record)), record)
}
