package engine

import (
	"testing"

	"k8s.io/apimachinery/pkg/types"

	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
	"github.com/trainyard/trainyard/test/assert"
)

func TestRedactLogTails(t *testing.T) {
	const log = "token=hunter2\n"
	for name, test := range map[string]struct {
		refs             SecretRefs
		secrets          map[types.UID]SecretValues
		stored           []trainyard.Failure
		expectedLog      string
		expectedRequests int
	}{
		"pod without Secrets": {expectedLog: log},
		"values not yet read": {refs: "s=false", expectedRequests: 1},
		"values read": {
			refs: "s=false", secrets: map[types.UID]SecretValues{"uid": {Values: []string{"hunter2"}}}, expectedLog: "token=***\n",
		},
		"log already stored": {
			refs: "s=false", stored: []trainyard.Failure{{Replica: "w-0", LogTail: log}}, expectedLog: log,
		},
		"same log stored for another replica": {
			refs: "s=false", stored: []trainyard.Failure{{Replica: "w-1", LogTail: log}}, expectedRequests: 1,
		},
		"read error": {
			refs: "s=false", secrets: map[types.UID]SecretValues{"uid": {ReadError: "forbidden"}},
			expectedLog: "(the log is not shown, since its Secret values cannot be masked: forbidden)\n",
		},
	} {
		t.Run(name, func(t *testing.T) {
			failures := []trainyard.Failure{{Replica: "w-0", LogTail: log}}
			observation := Observation{Pods: []Pod{{Name: "w-0", UID: "uid", Secrets: test.refs}}, Secrets: test.secrets}
			requested := redactLogTails(failures, test.stored, observation)
			assert.Equal(t, failures[0].LogTail, test.expectedLog)
			assert.Equal(t, len(requested), test.expectedRequests)
		})
	}
}
