package cli

import (
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
	"github.com/trainyard/trainyard/internal/jobclient"
	"github.com/trainyard/trainyard/test/assert"
)

func TestFormatNameRanges(t *testing.T) {
	for names, expected := range map[string]string{
		"worker-0":                            "worker-0",
		"worker-0 worker-1 worker-2 worker-4": "worker-0..2 worker-4",
		"master-0 worker-1 worker-2":          "master-0 worker-1..2",
		"launcher node-0-9 node-0-10":         "launcher node-0-9..10",
	} {
		assert.Equal(t, strings.Join(formatNameRanges(strings.Fields(names)), " "), expected)
	}
}

func TestStatusFormatterFormat(t *testing.T) {
	start, end := metav1.Unix(0, 0), metav1.Unix(30, 0)
	cause := trainyard.Failure{Replica: "j-worker-2", Container: "main", Time: end, LogTail: "\x1b[31mKeyError\x1b[0m\a\n"}
	for name, test := range map[string]struct {
		phase                   trainyard.Phase
		backend                 jobclient.Backend
		remoteName, expectedEnd string
	}{
		"failed": {trainyard.Failed, jobclient.BackendCluster, "", `Attempt:   0; restarts: 1; retries spent: 1
           60s ago: first

First failure, 30s ago: second
  | KeyError\a
Whole log: trainyard logs tfjob/j --replica worker-2 -c main
`},
		"failed outside the cluster": {trainyard.Failed, "other", "remote-j", "\nWhole log: trainyard logs tfjob/j\n"},
		"restarting":                 {trainyard.Restarting, jobclient.BackendCluster, "", "  | KeyError\\a\n"},
		"succeeded":                  {trainyard.Succeeded, jobclient.BackendCluster, "", "60s ago: first\n           30s ago: second\n"},
	} {
		t.Run(name, func(t *testing.T) {
			detail := &jobclient.Detail{
				Job: &jobclient.Job{
					Kind: "TFJob", Namespace: "ns", Name: "j", Phase: test.phase, Reason: "Reason", Backend: test.backend,
					Restarts: 1, Created: start, Started: &start, Ended: &end,
				},
				MessageWithoutCause: "message", Retries: 1, RemoteService: "Service", RemoteName: test.remoteName,
				Failures: []jobclient.Failure{{Time: start, Summary: "first"}, {Failure: cause, Summary: "second"}},
				Replicas: []jobclient.Replica{
					{Name: "worker-0", State: jobclient.ReplicaStarting, Reason: "Unschedulable"},
					{Name: "worker-1", State: jobclient.ReplicaStarting},
					{Name: "worker-2", State: jobclient.ReplicaFailed, Node: "node"},
				},
			}
			text := (&statusFormatter{now: time.Unix(60, 0)}).format(detail, "tfjob/j")
			assert.Contains(t, text, "TFJob ns/j: "+string(test.phase)+" (Reason)\nWhy:       message\n", `
Time:      created 60s ago, ended 30s ago after 30s
Replicas:  1 Failed: worker-2
           2 Starting: worker-0..1 (Unschedulable)
`)
			assert.Equal(t, strings.Contains(text, "Service:"), test.remoteName != "")
			assert.Equal(t, text[len(text)-len(test.expectedEnd):], test.expectedEnd)
		})
	}
}
