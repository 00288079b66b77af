package jobclient

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"k8s.io/client-go/rest"

	"github.com/trainyard/trainyard/test/assert"
)

// startRecordingServer serves workloads to every GET, and sends each other request to the channel.
func startRecordingServer(t *testing.T, workloads string) (*Client, <-chan string) {
	writes := make(chan string, 1)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodGet {
			body, _ := io.ReadAll(r.Body)
			writes <- fmt.Sprintf("%s %s %s", r.Method, r.URL.Path, body)
		}
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"items": [%s]}`, workloads)
	}))
	t.Cleanup(server.Close)
	api, err := newAPIClient(&rest.Config{Host: server.URL})
	assert.NoError(t, err)
	return &Client{api: api}, writes
}

func TestSetSuspended(t *testing.T) {
	const jobPatch = `PATCH /apis/kubeflow.org/v1/namespaces/ns/pytorchjobs/j {"metadata":{"uid":"uid"},"spec":{"runPolicy":{"suspend":true}}}`
	for name, test := range map[string]struct{ workloads, expected string }{
		"no Workload":       {"", jobPatch},
		"finished Workload": {`{"status": {"conditions": [{"type": "Finished", "status": "True"}]}}`, jobPatch},
		"Workload": {
			`{"metadata": {"name": "w", "namespace": "ns", "uid": "w-uid"}, "spec": {"queueName": "q"}}`,
			`PATCH /apis/kueue.x-k8s.io/v1beta2/namespaces/ns/workloads/w {"metadata":{"uid":"w-uid"},"spec":{"active":false}}`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			client, writes := startRecordingServer(t, test.workloads)
			isQueued, err := client.SetSuspended(t.Context(), newTestJob(t, "PyTorchJob", workersSpec, ""), true)
			assert.NoError(t, err)
			assert.Equal(t, <-writes, test.expected)
			assert.Equal(t, isQueued, test.expected != jobPatch)
		})
	}
}

func TestDelete(t *testing.T) {
	client, writes := startRecordingServer(t, "")
	assert.NoError(t, client.Delete(t.Context(), newTestJob(t, "TFJob", "{}", "")))
	assert.Equal(t, <-writes, `DELETE /apis/kubeflow.org/v1/namespaces/ns/tfjobs/j {"preconditions":{"uid":"uid"},"propagationPolicy":"Background"}`)
}

func TestDescribeQueueState(t *testing.T) {
	for expected, workload := range map[string]string{
		"is on hold":          `{"spec": {"active": false}}`,
		"waits: no quota":     `{"status": {"conditions": [{"type": "QuotaReserved", "status": "False", "message": "no quota"}]}}`,
		"admission check c":   `{"status": {"admissionChecks": [{"name": "c", "state": "Pending"}]}}`,
		"is admitted":         `{"status": {"conditions": [{"type": "Admitted", "status": "True"}]}}`,
		"waits for admission": `{}`,
	} {
		client, _ := startRecordingServer(t, workload)
		assert.Contains(t, describeQueueState(t.Context(), client.api, newTestJob(t, "TFJob", "{}", "")), expected)
	}
}
