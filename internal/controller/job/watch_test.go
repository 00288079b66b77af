package job

import (
	"encoding/json"
	"fmt"
	"testing"

	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
	"github.com/trainyard/trainyard/internal/kube"
	"github.com/trainyard/trainyard/test/assert"
)

func TestFindUnresolvedJobs(t *testing.T) {
	encodeStatus := func(run trainyard.Run) json.RawMessage {
		content, err := json.Marshal(map[string]trainyard.Run{"run": run})
		assert.NoError(t, err)
		return content
	}
	jobs := []*kube.Object{
		{Namespace: "a", Name: "new"},
		{Namespace: "a", Name: "resolved", Status: encodeStatus(trainyard.Run{RuntimeSnapshot: "{}"})},
		{Namespace: "b", Name: "waiting", Status: encodeStatus(trainyard.Run{Message: `no runtime "snapshot": not found`})},
	}
	for namespace, expected := range map[string]string{"": "[a/new b/waiting]", "a": "[a/new]", "c": "[]"} {
		assert.Equal(t, fmt.Sprint(findUnresolvedJobs(namespace, jobs)), expected)
	}
}
